/** Options that an input has no use for. To pass over them would load something else than was asked for. */
import { TEXT_FLAGS, type TextFlags } from "../plan/textoptions.js";
import { type FilterOptions, hasFilter } from "../sources/filter.js";
import { flagOf } from "../util/check.js";
import { refuse } from "../util/errors.js";

export function refuseFilter(options: FilterOptions, input: string): void {
  if (hasFilter(options))
    refuse(`--include and --exclude are for a folder or a database, and do not go with ${input}.`);
}

export function refuseTextFlags(options: TextFlags, input: string): void {
  for (const name of Object.keys(TEXT_FLAGS).filter((each) => options[each as keyof TextFlags] !== undefined))
    refuse(`${flagOf(name)} is for text files that have no manifest, and does not go with ${input}.`);
}
