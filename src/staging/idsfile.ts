import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { flush, PARTIAL_SUFFIX } from "./files.js";

/** Where a load keeps the server's id for each ordinal. They are only hints, which are checked before they are used. */
export interface IdsFile {
  read(): Promise<Float64Array | undefined>;
  write(cells: Float64Array): Promise<void>;
}

export function idsFile(path: string): IdsFile {
  return {
    async read() {
      const bytes = existsSync(path) ? new Uint8Array(await readFile(path)) : undefined;
      return bytes && new Float64Array(bytes.buffer, 0, Math.floor(bytes.length / 8));
    },
    async write(cells) {
      await writeFile(path + PARTIAL_SUFFIX, cells, { flush: true });
      await rename(path + PARTIAL_SUFFIX, path);
      await flush(dirname(path));
    },
  };
}
