import { closeSync, existsSync, openSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { range } from "../util/lists.js";
import { replaceFile } from "../util/replace.js";
import { flush } from "./files.js";
import type { Folded } from "./folded.js";

/** The database's id for each ordinal, in memory that all threads share. */
export class NodeIds {
  /** Each id plus one, so that fresh memory knows none. */
  constructor(readonly cells: Float64Array = new Float64Array()) {}

  static of({ vertexCount, phantomCount }: Folded): NodeIds {
    return new NodeIds(new Float64Array(new SharedArrayBuffer(8 * (vertexCount + phantomCount))));
  }

  get(ordinal: number): number | undefined {
    const cell = this.cells[ordinal];
    return cell ? cell - 1 : undefined;
  }

  set(ordinal: number, id: number | undefined): void {
    this.cells[ordinal] = id === undefined ? 0 : id + 1;
  }
}

/** Where a load keeps its ids. A later run takes them only as hints, to tell equal nodes with no key apart. */
export interface IdsFile {
  readInto(ids: NodeIds): void;
  write(ids: NodeIds): Promise<void>;
}

/** One read or write takes less than 2 GiB. */
const PART_CELLS = 1 << 24;

function partsOf({ cells }: NodeIds): Float64Array[] {
  const parts = range(Math.ceil(cells.length / PART_CELLS));
  return parts.map((part) => cells.subarray(part * PART_CELLS, (part + 1) * PART_CELLS));
}

export function idsFile(path: string): IdsFile {
  return {
    readInto(ids) {
      if (!existsSync(path)) return;
      const file = openSync(path, "r");
      try {
        for (const part of partsOf(ids)) readSync(file, part);
      } finally {
        closeSync(file);
      }
    },
    async write(ids) {
      await replaceFile(path, partsOf(ids));
      await flush(dirname(path));
    },
  };
}
