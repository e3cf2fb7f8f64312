import { copyFile, link } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import { onDuckThreads } from "../duckdb/duckthreads.js";
import type { Checksums } from "../staging/files.js";
import { type Folded, FoldFiles, tablesOf } from "../staging/folded.js";
import { FoldReader, type FoldTable } from "../staging/foldreader.js";
import { isPacked } from "../staging/packedrows.js";
import { RowBits } from "../staging/rowbits.js";
import { newRowsFile, type RowsFile } from "../staging/rowsfile.js";
import { type Chunk, type NodeBlock, OVERFLOW } from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { range, sum } from "../util/lists.js";
import { type ChunkSpan, cutChunks, type Weighed, weigh } from "./cut.js";
import { packEdges } from "./packedges.js";
import { listedEdges, sortedEdges } from "./sortededges.js";

export interface ShardContext {
  duck: Duck;
  folded: Folded;
  files: FoldFiles;
  folder: string;
  chunkSize: number;
  /** Rows of a group stay together, for a server that needs a statement for each group. */
  byGroup?: boolean;
  /** Where chunks that run at once must share no node, how many do. */
  writers?: number;
  packerBytes: number;
}

const EDGES = "edges.vectors";
/** A chunk that is only compared has the rows of this many, since it is no transaction. */
const LISTED_CHUNKS = 6;
const WRITERS_PER_PACKER = 4;
const LEAST_EDGES_PER_PACKER = 1_000_000;

const ROWS_WORTH_A_THREAD = 2_000_000;
const NODES_PER_TASK = 500_000;

/** What a thread needs of the context, as plain data. */
interface CutTask extends Omit<ShardContext, "duck" | "files"> {
  foldFolder: string;
  file: RowsFile;
}

interface NodesTask extends CutTask {
  kind: "vertices" | "phantoms";
  set: number;
  /** SQL for which of the set's rows are its own, if not all. */
  share?: string;
}

function taskFor({ duck: _, files, ...context }: ShardContext, name: string): CutTask {
  return { ...context, foldFolder: files.folder, file: newRowsFile(join(context.folder, name)) };
}

const readerOf = (duck: Duck, { folded, foldFolder }: CutTask): FoldReader =>
  new FoldReader(duck, folded, new FoldFiles(foldFolder));
const countEdges = ({ edgeGroups }: Folded): number => sum(edgeGroups.map((group) => group.folded));

function toChunks({ folded }: ShardContext, spans: ChunkSpan[], file: string, firstId: number): Chunk[] {
  return spans.map((span, index) => ({ id: firstId + index, file, ...span, marker: folded.longTextMarker }));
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

async function* nodeBlocks(reader: FoldReader, table: FoldTable, order?: string): AsyncGenerator<Weighed<NodeBlock>> {
  const [types, slots] = [table.columns.map(({ type }) => type), table.columns.map(({ slot }) => slot)];
  for await (const { rows, vectors } of reader.batches(table, ["ordinal", "grp"], order)) {
    const weights = new Float64Array(rows);
    weigh(table.columns, vectors.slice(2), reader.referents, weights);
    yield { block: { types, slots, vectors }, weights };
  }
}

export function cutNodes(duck: Duck, task: NodesTask): Promise<ChunkSpan[]> {
  const { folded, kind, set, share, file, chunkSize, byGroup } = task;
  const reader = readerOf(duck, task);
  const { from, columns } = reader[kind](set);
  const order = byGroup && folded.nodeGroups.length > folded.vertexSets.length ? "grp, ordinal" : undefined;
  const table = { from: share ? `(FROM ${from} WHERE ${share})` : from, columns };
  return cutChunks(nodeBlocks(reader, table, order), file, chunkSize);
}

/** Each chunk holds rows of one set. A large set is shared among threads, in the same way for any number of them. */
export async function shardNodes(context: ShardContext, kind: NodesTask["kind"], firstId = 0): Promise<Chunk[]> {
  const { duck, folded, chunkSize } = context;
  const name = `${kind}.vectors`;
  const isLarge = (kind === "vertices" ? folded.vertexCount : folded.phantomCount) >= ROWS_WORTH_A_THREAD;
  const [common, size] = [{ ...taskFor(context, name), kind }, chunkSize * Math.ceil(NODES_PER_TASK / chunkSize)];
  const tasks = folded.vertexSets.flatMap((_, set): NodesTask[] => {
    const rows = sum(folded.nodeGroups.map((group) => (group.set === set ? group.folded : 0)));
    if (!isLarge || kind === "phantoms") return [{ ...common, set }];
    return range(Math.ceil(rows / size)).map((part) => ({
      ...common,
      set,
      share: `file_row_number >= ${part * size} AND file_row_number < ${(part + 1) * size}`,
    }));
  });
  const spans = await onDuckThreads(duck, "cutNodes", cutNodes, tasks, { isLarge });
  return toChunks(context, spans.flat(), name, firstId);
}

/** Each thread packs a window of its own, less tightly than the whole, so there are only as many as it takes to keep the writers busy. */
function packingThreads(writers: number, edges: number): number {
  return Math.max(1, Math.floor(Math.min(writers / WRITERS_PER_PACKER, edges / LEAST_EDGES_PER_PACKER)));
}

interface EdgesTask extends CutTask {
  /** The edges to shard, if not all, and how many there are. */
  only?: Int32Array;
  edges: number;
  isListed?: boolean;
}

export async function cutEdges(duck: Duck, task: EdgesTask): Promise<ChunkSpan[]> {
  const { folded, only, edges, file, chunkSize, writers, byGroup = false } = task;
  const reader = only ? readerOf(duck, task).keepOnly(new RowBits(only)) : readerOf(duck, task);
  if (task.isListed) return cutChunks(listedEdges(reader), file, LISTED_CHUNKS * chunkSize);
  const sorted = sortedEdges(reader, { byGroup, byNearEnds: writers === undefined });
  if (writers === undefined) return cutChunks(sorted, file, chunkSize);
  return packEdges(sorted, {
    file,
    nodes: folded.vertexCount + folded.phantomCount,
    edges,
    chunkSize,
    writers,
    threads: packingThreads(writers, edges),
    byGroup,
    hasTypes: new Set(folded.edgeGroups.flatMap((group) => (group.folded > 0 ? group.type : []))).size > 1,
    memoryBytes: task.packerBytes,
    signal: duck.settings.signal,
  });
}

/** Many edges get a thread, since this one is handing out the nodes. With `isListed`, they stay in the fold's order. */
export async function shardEdges(
  context: ShardContext,
  { firstId = 0, only, isListed }: { firstId?: number; only?: RowBits; isListed?: boolean } = {},
): Promise<Chunk[]> {
  const edges = only?.size() ?? countEdges(context.folded);
  if (edges === 0) return [];
  const task = { ...taskFor(context, EDGES), only: only?.words, edges, isListed };
  const spans = await onDuckThreads(context.duck, "cutEdges", cutEdges, [task], {
    isLarge: edges >= ROWS_WORTH_A_THREAD,
  });
  return toChunks(context, spans.flat(), EDGES, firstId);
}
