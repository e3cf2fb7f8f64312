/** Searches a file's text for a short pattern, on threads. */
import { statSync } from "node:fs";
import type { Duck } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import { mapAhead } from "../../util/schedule.js";
import { type Block, blocksOf, textOf } from "./blocks.js";

/** How far a match may reach across the end of a block. */
const OVERLAP = 4096;

interface Searched {
  isFound: boolean;
  head: string;
  tail: string;
}

export function searchBlock({ block, pattern }: { block: Block; pattern: RegExp }): Searched {
  const text = textOf(block).text.toString();
  return { isFound: pattern.test(text), head: text.slice(0, OVERLAP), tail: text.slice(-OVERLAP) };
}

export async function hasMatch({ pool }: Duck, file: InputFile, pattern: RegExp): Promise<boolean> {
  const bytes = statSync(file.path).size;
  const search = (block: Block): Promise<Searched> =>
    pool.run("searchBlock", searchBlock, { block, pattern }, { bytes });
  let before = "";
  for await (const { isFound, head, tail } of mapAhead(blocksOf(file, undefined, true), pool.size + 1, search)) {
    if (isFound || pattern.test(before + head)) return true;
    before = tail;
  }
  return false;
}
