import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { replaceFile } from "../util/replace.js";
import { flush } from "./files.js";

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
      await replaceFile(path, cells);
      await flush(dirname(path));
    },
  };
}
