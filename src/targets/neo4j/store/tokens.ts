/** The names of labels, types and properties. A token's id is its record's, which points to its name. */
import { statSync } from "node:fs";
import { range } from "../../../util/lists.js";
import { DynamicRecords, readChain } from "./dynamic.js";
import { append, PAGE, RecordFile, recordSize, type StoreFiles } from "./records.js";

const NAMES = { labels: "labelNames", types: "typeNames", keys: "keyNames" } as const;
export type TokenKind = keyof typeof NAMES;
const [IN_USE, INTERNAL] = [1, 2];

export class Tokens {
  readonly ids = new Map<string, number>();
  private readonly internalIds = new Map<string, number>();

  constructor(private readonly kind: TokenKind) {}

  /** Neo4j's own names are kept apart from users'. */
  idOf(name: string, isInternal = false): number {
    const ids = isInternal ? this.internalIds : this.ids;
    if (!ids.has(name)) ids.set(name, this.ids.size + this.internalIds.size);
    return ids.get(name) as number;
  }

  write(files: StoreFiles): void {
    const [names, size] = [new DynamicRecords(NAMES[this.kind]), recordSize(this.kind)];
    const tokens = [...this.ids, ...this.internalIds].map(([name, id]) => ({ id, name: names.add(Buffer.from(name)) }));
    const [base, records] = [names.flush(files), Buffer.alloc(size * tokens.length)];
    for (const [index, { id, name }] of tokens.entries()) {
      records[id * size] = index < this.ids.size ? IN_USE : IN_USE | INTERNAL;
      records.writeUInt32BE(base + name, (id + 1) * size - 4);
    }
    append(files, this.kind, records);
  }
}

export function readTokens(store: string, kind: TokenKind): Map<string, number> {
  const file = new RecordFile(store, kind);
  const count = Math.floor(statSync(file.path).size / PAGE) * Math.floor(PAGE / file.size);
  const records = count > 0 ? file.read(0, count) : Buffer.alloc(0);
  const nameOf = (id: number): string =>
    `${readChain(store, NAMES[kind], records.readUInt32BE((id + 1) * file.size - 4))}`;
  return new Map(range(count).flatMap((id) => (records[id * file.size] === IN_USE ? [[nameOf(id), id]] : [])));
}
