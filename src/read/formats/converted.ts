/** Formats that are written as Parquet in the scratch folder, and then read as that. */
import type { Duck, DuckSettings } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import { remember } from "../../util/lists.js";
import type { Format } from "./format.js";
import { PARQUET } from "./parquet.js";

/** Writes the file to `path`, and returns any notices. */
export type Conversion = (duck: Duck, file: InputFile, path: string) => Promise<string[]>;

function asParquet(load: () => Promise<Conversion>): Format {
  // A draft opens a file several times, and so does a search for a reject's record.
  const copies = new WeakMap<DuckSettings, Map<string, Promise<[path: string, notices: string[]]>>>();
  const copyOf = (duck: Duck, file: InputFile): Promise<[path: string, notices: string[]]> => {
    const own = copies.get(duck.settings) ?? new Map();
    copies.set(duck.settings, own);
    return remember(own, file.path, async () => {
      const path = duck.scratchPath("converted.parquet");
      return [path, await (await load())(duck, file, path)];
    });
  };
  return {
    describe: async (duck, file) => PARQUET.describe(duck, { ...file, path: (await copyOf(duck, file))[0] }),
    async open(duck, file, wanted, progress) {
      const [path, notices] = await copyOf(duck, file);
      for (const notice of notices) progress.notice(notice);
      const table = await PARQUET.open(duck, { ...file, path }, wanted, progress);
      // Files that share a statement are named by their own paths.
      return table && Object.assign(table, { layoutKey: undefined });
    },
  };
}

export const ORC: Format = asParquet(async () => (await import("./orc.js")).convertOrc);
export const AVRO: Format = asParquet(async () => (await import("./avro.js")).convertAvro);
