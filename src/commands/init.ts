import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { z } from "zod";
import { Duck } from "../duckdb/duck.js";
import { draftManifest } from "../init/draft.js";
import { TEXT_FLAGS, type TextFlags, textOptionsOf, toReadOptions } from "../plan/textoptions.js";
import { duckSettings } from "../run/context.js";
import type { SourceOptions } from "../run/options.js";
import { shownUrl } from "../sources/found.js";
import { Store } from "../sources/store.js";
import { checkOptions } from "../util/check.js";
import { messageOf, refuse } from "../util/errors.js";
import { runCommand } from "./run.js";

export interface InitOptions extends SourceOptions, TextFlags {
  /** A new file to save the manifest in. Without it, the manifest's paths start from the working directory. */
  out?: string;
}

export interface InitSummary {
  status: "finished";
  manifest: string;
  path?: string;
}

/** Drafts a manifest that loads these files as it stands. */
export function init(
  locations: string[],
  { out, storage, signal, onProgress, ...text }: InitOptions = {},
): Promise<InitSummary> {
  return runCommand({ storage, signal, onProgress }, async ({ settings, progress }) => {
    const options = toReadOptions(textOptionsOf(checkOptions(z.strictObject(TEXT_FLAGS), text)));
    if (out && existsSync(out)) refuse(`${out} exists, and is left as it is. Give another --out.`);
    const folder = await mkdtemp(join(tmpdir(), "graphfold-init-"));
    try {
      const store = new Store({ ...settings, folder, claim: async () => {} }, progress);
      const found = await store.expect(locations);
      for (const url of locations.filter((location) => shownUrl(location) !== location))
        progress.notice(`The query of ${shownUrl(url)} may be secret, so the manifest lacks it. Add it to sub_path.`);
      const data = found.filter(({ name }) => !/\.(ya?ml|md)$/i.test(name));
      await store.fetch(data);
      const files = data.map((file) => ({ ...file, options }));
      const manifest = await progress.during("fold", () =>
        Duck.use(duckSettings(settings, join(folder, "spill")), (duck) =>
          draftManifest(duck, files, out ? dirname(resolve(out)) : process.cwd(), progress),
        ),
      );
      if (out)
        await writeFile(out, manifest, { flag: "wx" }).catch((error: unknown) =>
          refuse(`Cannot write ${out}: ${messageOf(error)}.`),
        );
      return { status: "finished", manifest, path: out };
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  });
}
