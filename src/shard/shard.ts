import { copyFile, link } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import { literal, unionAll } from "../duckdb/sql.js";
import type { Column } from "../plan/plan.js";
import type { Checksums } from "../staging/files.js";
import { type Folded, type FoldFiles, tablesOf } from "../staging/folded.js";
import { BY_NEAR_ENDS, FoldReader } from "../staging/foldreader.js";
import { mayOverflow } from "../staging/overflow.js";
import { isPacked, MOST_INLINE_BYTES, PACKED, withoutReferences } from "../staging/packedrows.js";
import { type Chunk, OVERFLOW } from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { at, sum } from "../util/lists.js";
import { Pool } from "../util/pool.js";
import { replaceFile } from "../util/replace.js";
import { mapAtOnce } from "../util/schedule.js";
import { jsonValues } from "../values/encoding.js";
import { cutNodes } from "./nodeshards.js";
import { packEdges } from "./packedges.js";
import { type ChunkSpan, cut, readBlocks, split } from "./spans.js";

export interface ShardContext {
  duck: Duck;
  folded: Folded;
  files: FoldFiles;
  folder: string;
  chunkSize: number;
  /** Rows of a group stay together, for a server that needs a statement for each group. */
  byGroup?: boolean;
  /** For edges that are cut as they are sorted, and not packed. */
  byNearEnds?: boolean;
}

export interface Cutting {
  chunkSize: number;
  /** This many chunks will be able to run at once without sharing a node. */
  writers?: number;
  byGroup: boolean;
  memoryLimit: number;
  signal: AbortSignal;
}

const EDGES = "edges.jsonl";
const WRITERS_PER_PACKER = 4;
const LEAST_EDGES_PER_PACKER = 1_000_000;
const EDGES_WORTH_A_THREAD = 20_000;

const readerOf = ({ duck, folded, files }: ShardContext): FoldReader => new FoldReader(duck, folded, files, true);

function toChunks(spans: ChunkSpan[], file: string, firstId: number): Chunk[] {
  return spans.map((span, index) => ({ id: firstId + index, file, ...span }));
}

/** The shards get the rows file under a name of their own, to outlast a fold that is made again. Returns what is sealed. */
export async function linkOverflow(folded: StoredFold, files: FoldFiles, folder: string): Promise<Checksums> {
  if (!folded.longTextMarker && !tablesOf(folded).some(({ columns }) => columns.some(isPacked))) return {};
  const [from, to] = [files.rows(), join(folder, OVERFLOW)];
  const checksum = folded.checksums?.[basename(from)];
  return link(from, to).then(
    (): Checksums => (checksum ? { [OVERFLOW]: checksum } : {}),
    () => copyFile(from, to).then(() => ({})),
  );
}

/** Each chunk holds rows of one set. */
export async function shardNodes(context: ShardContext, kind: "vertices" | "phantoms", firstId = 0): Promise<Chunk[]> {
  const { folded, folder, chunkSize, byGroup } = context;
  const reader = readerOf(context);
  const order = byGroup && folded.nodeGroups.length > folded.vertexSets.length ? "grp, ordinal" : undefined;
  let chunks: Chunk[] = [];
  for (const set of folded.vertexSets.keys()) {
    const file = `${kind}-${set}.vectors`;
    const table = reader[kind](set);
    const spans = await cutNodes(
      reader.batches(table, ["ordinal", "grp"], order),
      table.columns,
      join(folder, file),
      chunkSize,
      folded.longTextMarker,
    );
    chunks = chunks.concat(toChunks(spans, file, firstId + chunks.length));
  }
  return chunks;
}

function countEdges({ edgeGroups }: Folded): number {
  return sum(edgeGroups.map(({ folded }) => folded));
}

/** Arguments of `concat` for what follows an edge's group in its line. */
function restOfLine(columns: Column[]): string {
  const values = jsonValues(columns).filter((_, index) => !isPacked(at(columns, index)));
  const packed = columns.some(isPacked) ? [`',"'`, `hex(${PACKED})`, `'"'`] : [];
  return [...packed, `',${values.length},'`, ...values.map((value) => `${value}, ','`)].join();
}

/** Writes the edges' lines, in order of their ends. Needs the table of unknown phantoms. */
export async function sortEdges(context: ShardContext): Promise<void> {
  const { folded, folder, byGroup, byNearEnds } = context;
  if (countEdges(folded) === 0) return;
  const reader = readerOf(context);
  const filled = new Set(folded.edgeGroups.flatMap((group) => (group.folded > 0 ? group.set : [])));
  const sets = [...filled].map((set) => {
    const { from, columns } = reader.edges(set);
    return { from: `FROM ${from}`, rest: restOfLine(columns) };
  });
  const asText = sets.map(({ from, rest }) => `SELECT s, t, grp, concat(${rest}) AS rest ${from}`);
  // Values sort faster than their text, but only one set's are alike.
  const { from, rest } = sets.length === 1 ? at(sets, 0) : { from: unionAll(asText), rest: "rest" };
  const lines = `SELECT concat(s, ',', t, ',', grp, ${rest})
    FROM (FROM (${from}) ORDER BY ${byGroup ? "grp," : ""} ${byNearEnds ? BY_NEAR_ENDS : "s"}, t)`;
  const [path, { overflow, duck }] = [join(folder, EDGES), reader];
  await duck.run(
    `COPY (${lines}) TO ${literal(path)} (FORMAT csv, HEADER false, QUOTE '', DELIMITER '\x01', NEW_LINE '\\n')`,
  );
  // Packing goes by the lines' own bytes, so edges get their long values back.
  const properties = folded.edgeSets.map((set) => set.properties);
  const hasStandIns = overflow && properties.flat().some((column) => !isPacked(column) && mayOverflow(column.type));
  const mayRefer = (columns: Column[]): boolean =>
    sum(columns.map(({ holds }) => (holds ? holds.longest || 1 : 0))) > MOST_INLINE_BYTES.edges;
  if (!hasStandIns && !properties.some(mayRefer)) return;
  const restored = async function* (): AsyncGenerator<string | Buffer> {
    for await (const block of readBlocks(path, duck.settings.signal))
      for (const text of withoutReferences(block.toString(), context.files.rows()))
        yield* hasStandIns ? overflow.restored(text) : [text];
  };
  await replaceFile(path, restored(), { isScratch: true });
}

/** A part is packed less tightly than the whole, so there are only as many as it takes to keep the writers busy. */
function packingThreads(writers: number, edges: number): number {
  return Math.max(1, Math.floor(Math.min(writers / WRITERS_PER_PACKER, edges / LEAST_EDGES_PER_PACKER)));
}

/** Cuts the sorted edges. */
export async function cutEdges(folder: string, folded: Folded, cutting: Cutting, firstId = 0): Promise<Chunk[]> {
  const { chunkSize, writers, byGroup, memoryLimit: memoryBytes, signal } = cutting;
  const [path, nodes, edges] = [join(folder, EDGES), folded.vertexCount + folded.phantomCount, countEdges(folded)];
  if (edges === 0) return [];
  const keyCells = byGroup ? 3 : 2;
  if (writers === undefined) return toChunks(await cut(path, chunkSize, keyCells, signal), EDGES, firstId);
  const hasTypes = new Set(folded.edgeGroups.flatMap((group) => (group.folded > 0 ? group.type : []))).size > 1;
  const parts = await split(path, packingThreads(writers, edges), keyCells);
  const request = {
    path,
    nodes,
    edges,
    chunkSize,
    writers,
    byGroup,
    hasTypes,
    memoryBytes: memoryBytes / parts.length,
  };
  const packed = await mapAtOnce(parts, parts.length, (part) =>
    edges < EDGES_WORTH_A_THREAD
      ? packEdges({ ...request, part })
      : Pool.once<ChunkSpan[]>("pack", { ...request, part }, signal),
  );
  return toChunks(packed.flat(), EDGES, firstId);
}
