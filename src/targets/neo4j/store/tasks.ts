/** What the worker threads do for a store. */
import type { Batch } from "../../../duckdb/vectors.js";
import type { Column } from "../../../plan/plan.js";
import { cellsOf, type Referents } from "../../../staging/cells.js";
import { Overflow } from "../../../staging/overflow.js";
import { RowProperties } from "../../../staging/properties.js";
import { countNodes, countRelationships, type Ids } from "./census.js";
import { linkBack, RELATIONSHIP } from "./chains.js";
import { NODE } from "./nodes.js";
import { PropertyEncoder } from "./properties.js";
import { RecordFile, rebase, type StoreFiles, viewOf } from "./records.js";

/** What every thread starts with. */
export interface StoreSetup {
  files: StoreFiles;
  keyIds: Map<string, number>;
  rowsPath: string;
  marker?: string;
}

/** Rows with consecutive ids, whose records lack only their properties. */
export interface RowsTask {
  kind: "nodes" | "relationships";
  first: number;
  columns: Column[];
  batches: Batch[];
  /** In memory that all threads share. */
  records: Uint8Array;
}

export type StoreTask =
  | RowsTask
  | { kind: "links"; chains: Uint32Array }
  | { kind: "node census" }
  | { kind: "relationship census"; ids: Ids; ofNode: Uint32Array };

/** Long values can make few rows large. */
const FLUSH_BYTES = 1 << 21;

export class StoreWorker {
  private readonly encoder = new PropertyEncoder();
  private readonly referents: Referents;

  constructor(private readonly setup: StoreSetup) {
    const { rowsPath: path, marker } = setup;
    this.referents = { path, overflow: marker === undefined ? undefined : new Overflow(path, marker) };
  }

  run(task: StoreTask): unknown {
    const { files } = this.setup;
    if (task.kind === "links") return linkBack(files, task.chains);
    if (task.kind === "node census") return countNodes(files);
    if (task.kind === "relationship census") return countRelationships(files, task.ids, task.ofNode);
    return this.writeRows(task);
  }

  private writeRows({ kind, first, columns, batches, records }: RowsTask): void {
    const { encoder, setup } = this;
    const file = new RecordFile(setup.files.folder, kind);
    const view = viewOf(records);
    const properties = new RowProperties(columns, (name) => this.keyIdOf(name));
    let place = kind === "nodes" ? NODE.property : RELATIONSHIP.property;
    let flushed = place;
    const flush = (end: number): void => {
      for (const base = encoder.flush(setup.files); flushed < end; flushed += file.size) rebase(view, flushed, base);
    };
    for (const { rows, vectors } of batches) {
      const cells = cellsOf(columns, vectors, this.referents);
      for (let row = 0; row < rows; row++, place += file.size) {
        if (encoder.bytes > FLUSH_BYTES) flush(place);
        properties.write(cells, row, encoder);
        view.setUint32(place, encoder.endRow());
      }
    }
    flush(place);
    file.write(first, records);
  }

  private keyIdOf(name: string): number {
    const id = this.setup.keyIds.get(name);
    if (id === undefined) throw new Error(`The property ${name} has no token.`);
    return id;
  }
}
