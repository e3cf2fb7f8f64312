import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { parse } from "yaml";
import * as z from "zod";
import { readOptionsOf, TEXT_FLAGS, type TextFlags } from "../plan/textoptions.js";
import type { CommandContext } from "../run/context.js";
import type { SourceOptions } from "../run/options.js";
import { isDatabase } from "../sources/databases/connect.js";
import type { FilterOptions } from "../sources/filter.js";
import { type FoundFile, shownUrl } from "../sources/found.js";
import { Store } from "../sources/store.js";
import { checkOptions } from "../util/check.js";
import { messageOf, refuse } from "../util/errors.js";
import type { Run } from "../util/runs.js";
import { inTemporaryFolder } from "../util/temporary.js";
import { draftForDatabase } from "./database.js";
import { draftFor, isTable } from "./drafting.js";
import { fold } from "./fold.js";
import { filesInFolder, isFolder } from "./folderfiles.js";
import { refuseFilter } from "./misplaced.js";
import { runCommand } from "./run.js";

export interface InitOptions extends SourceOptions, FilterOptions, TextFlags {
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

function draftForFiles(locations: string[], base: string, run: CommandContext): Promise<Omit<InitSummary, "status">> {
  const { settings, progress } = run;
  return inTemporaryFolder(async (folder) => {
    const store = new Store({ ...settings, folder: join(folder, "copies") }, progress);
    const [found, notices]: [FoundFile[], string[]] = [[], []];
    for (const location of locations) {
      const own = (await isFolder(location)) ? await filesInFolder(location, store, settings) : undefined;
      if (!own) refuseFilter(settings, "files that are named");
      found.push(...(own?.found ?? (await store.expect([location]))));
      notices.push(...(own?.notices ?? []));
    }
    for (const url of locations.filter((location) => shownUrl(location) !== location))
      progress.notice(`The query of ${shownUrl(url)} may be secret, so the manifest lacks it. Add it to sub_path.`);
    await store.fetch(found.filter(isTable));
    const draft = await draftFor({ found, notices }, readOptionsOf(settings), run);
    const manifest = draft.render(base);
    if (found.some(({ remote }) => remote)) return { manifest };
    const trial = { stagingDir: join(folder, "staging"), maxRejects: "unlimited" as const, signal: settings.signal };
    const { runs, rejected } = await fold(parse(draft.render(process.cwd())), trial);
    return { manifest, runs, rejected };
  });
}

/** Drafts a manifest that loads these files as it stands. */
export function init(
  locations: string[],
  { out, storage, sourcePassword, signal, onProgress, include, exclude, ...text }: InitOptions = {},
): Promise<InitSummary> {
  return runCommand({ storage, sourcePassword, signal, onProgress, include, exclude, ...text }, async (run) => {
    checkOptions(z.strictObject(TEXT_FLAGS), text);
    if (out && existsSync(out)) refuse(`${out} exists, and is left as it is. Give another --out.`);
    const [base, [first = ""]] = [out ? dirname(resolve(out)) : process.cwd(), locations];
    const draft =
      locations.length === 1 && isDatabase(first)
        ? { manifest: await draftForDatabase(first, base, run) }
        : await draftForFiles(locations, base, run);
    if (out)
      await writeFile(out, draft.manifest, { flag: "wx" }).catch((error: unknown) =>
        refuse(`Cannot write ${out}: ${messageOf(error)}.`),
      );
    return { status: "finished", ...draft, path: out };
  });
}
