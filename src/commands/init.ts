import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { renderObject } from "../init/yaml.js";
import type { ReadOptions } from "../plan/plan.js";
import { mapTables } from "../plan/relational/mapping.js";
import { TEXT_FLAGS, type TextFlags, textOptionsOf, toReadOptions } from "../plan/textoptions.js";
import type { CommandContext } from "../run/context.js";
import type { SourceOptions } from "../run/options.js";
import { isDatabase, openDatabase, publicLocation } from "../sources/databases/connect.js";
import { isUrl, shownUrl } from "../sources/found.js";
import { withRetries } from "../sources/remote.js";
import { Store } from "../sources/store.js";
import { checkOptions } from "../util/check.js";
import { messageOf, refuse } from "../util/errors.js";
import type { Run } from "../util/runs.js";
import { inTemporaryFolder } from "../util/temporary.js";
import { draftFor, isTable } from "./drafting.js";
import { fold } from "./fold.js";
import { runCommand } from "./run.js";

export interface InitOptions extends SourceOptions, TextFlags {
  /** A new file to save the manifest in. Without it, the manifest's paths start from the working directory. */
  out?: string;
}

export interface InitSummary {
  status: "finished";
  manifest: string;
  path?: string;
  /** What folding the draft gave. Only for local files, which cost little to read again. */
  runs?: Run[];
  rejected?: number;
}

function draftForFiles(
  locations: string[],
  base: string,
  options: ReadOptions,
  run: CommandContext,
): Promise<Omit<InitSummary, "status">> {
  const { settings, progress } = run;
  return inTemporaryFolder(async (folder) => {
    const store = new Store({ ...settings, folder: join(folder, "copies") }, progress);
    const found = await store.expect(locations);
    for (const url of locations.filter((location) => shownUrl(location) !== location))
      progress.notice(`The query of ${shownUrl(url)} may be secret, so the manifest lacks it. Add it to sub_path.`);
    await store.fetch(found.filter(isTable));
    const draft = await draftFor(found, options, run);
    const manifest = draft.render(base);
    if (found.some(({ remote }) => remote)) return { manifest };
    const trial = { stagingDir: join(folder, "staging"), maxRejects: "unlimited" as const, signal: settings.signal };
    const { runs, rejected } = await fold(parse(draft.render(process.cwd())), trial);
    return { manifest, runs, rejected };
  });
}

/** The mapping that `load` gives the database. */
async function draftForDatabase(
  location: string,
  base: string,
  { settings, progress }: CommandContext,
): Promise<string> {
  const { signal, sourcePassword } = settings;
  const { manifest, notices } = await withRetries(location, { signal, notice: () => {} }, async () => {
    const database = await openDatabase(location, ".", signal, sourcePassword);
    return mapTables(database, isUrl(location) ? publicLocation(location) : relative(base, location)).finally(() =>
      database.close(),
    );
  });
  for (const notice of notices) progress.notice(notice);
  const password = isUrl(location) ? " The password comes from GRAPHFOLD_SOURCE_PASSWORD." : "";
  return renderObject(manifest, `Drafted by graphfold init from the tables' keys.${password}`);
}

/** Drafts a manifest that loads these files as it stands. */
export function init(
  locations: string[],
  { out, storage, sourcePassword, signal, onProgress, ...text }: InitOptions = {},
): Promise<InitSummary> {
  return runCommand({ storage, signal, onProgress }, async ({ settings, progress }) => {
    const options = toReadOptions(textOptionsOf(checkOptions(z.strictObject(TEXT_FLAGS), text)));
    if (out && existsSync(out)) refuse(`${out} exists, and is left as it is. Give another --out.`);
    const [base, [first = ""]] = [out ? dirname(resolve(out)) : process.cwd(), locations];
    const draft =
      locations.length === 1 && isDatabase(first)
        ? { manifest: await draftForDatabase(first, base, { settings: { ...settings, sourcePassword }, progress }) }
        : await draftForFiles(locations, base, options, { settings, progress });
    if (out)
      await writeFile(out, draft.manifest, { flag: "wx" }).catch((error: unknown) =>
        refuse(`Cannot write ${out}: ${messageOf(error)}.`),
      );
    return { status: "finished", ...draft, path: out };
  });
}
