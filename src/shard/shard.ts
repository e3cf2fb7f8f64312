import { copyFile, link } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import type { Checksums } from "../staging/files.js";
import { type Folded, type FoldFiles, tablesOf } from "../staging/folded.js";
import { FoldReader, type FoldTable } from "../staging/foldreader.js";
import { isPacked } from "../staging/packedrows.js";
import { newRowsFile } from "../staging/rowsfile.js";
import { type Chunk, type NodeBlock, OVERFLOW } from "../staging/shards.js";
import type { StoredFold } from "../staging/storedfold.js";
import { sum } from "../util/lists.js";
import { type ChunkSpan, cutChunks, type Weighed, weigh } from "./cut.js";
import { packEdges } from "./packedges.js";
import { sortedEdges } from "./sortededges.js";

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
const WRITERS_PER_PACKER = 4;
const LEAST_EDGES_PER_PACKER = 1_000_000;

const readerOf = ({ duck, folded, files }: ShardContext): FoldReader => new FoldReader(duck, folded, files, true);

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

/** Each chunk holds rows of one set. */
export async function shardNodes(context: ShardContext, kind: "vertices" | "phantoms", firstId = 0): Promise<Chunk[]> {
  const { folded, folder, chunkSize, byGroup } = context;
  const reader = readerOf(context);
  const order = byGroup && folded.nodeGroups.length > folded.vertexSets.length ? "grp, ordinal" : undefined;
  const name = `${kind}.vectors`;
  const [file, spans] = [newRowsFile(join(folder, name)), [] as ChunkSpan[][]];
  for (const set of folded.vertexSets.keys())
    spans.push(await cutChunks(nodeBlocks(reader, reader[kind](set), order), file, chunkSize));
  return toChunks(context, spans.flat(), name, firstId);
}

/** A part is packed less tightly than the whole, so there are only as many as it takes to keep the writers busy. */
function packingThreads(writers: number, edges: number): number {
  return Math.max(1, Math.floor(Math.min(writers / WRITERS_PER_PACKER, edges / LEAST_EDGES_PER_PACKER)));
}

/** Needs the table of unknown phantoms. */
export async function shardEdges(context: ShardContext, firstId = 0): Promise<Chunk[]> {
  const { duck, folded, folder, chunkSize, writers, byGroup = false } = context;
  const edges = sum(folded.edgeGroups.map((group) => group.folded));
  const sorted = sortedEdges(readerOf(context), { byGroup, byNearEnds: writers === undefined });
  const file = newRowsFile(join(folder, EDGES));
  if (writers === undefined) return toChunks(context, await cutChunks(sorted, file, chunkSize), EDGES, firstId);
  const spans = await packEdges(sorted, {
    file,
    nodes: folded.vertexCount + folded.phantomCount,
    edges,
    chunkSize,
    writers,
    threads: packingThreads(writers, edges),
    byGroup,
    hasTypes: new Set(folded.edgeGroups.flatMap((group) => (group.folded > 0 ? group.type : []))).size > 1,
    memoryBytes: context.packerBytes,
    signal: duck.settings.signal,
  });
  return toChunks(context, spans, EDGES, firstId);
}
