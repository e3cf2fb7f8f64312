/** Work on packed rows that SQL cannot do. The rows of a query go through threads, which write them back as Parquet. */
import type { Duck } from "../duckdb/duck.js";
import { type ParquetColumn, writeParquet } from "../duckdb/parquet.js";
import { parquet } from "../duckdb/sql.js";
import { VectorBuilder } from "../duckdb/vectorbuilder.js";
import { type Batch, bytesOfVector, integersOf, sliceOf } from "../duckdb/vectors.js";
import type { Column } from "../plan/plan.js";
import { ByteWriter } from "../util/bytewriter.js";
import { at, sum } from "../util/lists.js";
import { mapAhead } from "../util/schedule.js";
import { VectorSink } from "../values/decoding.js";
import { NULL } from "../values/packstream.js";
import { writeText } from "../values/sink.js";
import { sqlType } from "../values/types.js";
import { LONGEST_INLINE_BYTES, textStandIn } from "./overflow.js";
import { isPacked, PACKED, PackedCells, PackedRows, packedBytes, slotsOf, toBlobs } from "./packedrows.js";
import type { RowsFile } from "./rowsfile.js";

interface Part {
  out: string;
  /** Of the batches' vectors. The last is `PACKED`. */
  columns: ParquetColumn[];
  batches: Batch[];
}

/** What it takes to read a set's packed rows. */
export interface Packing {
  path: string;
  slots: number;
}

export interface UnpackTask extends Part, Packing {
  wanted: (Pick<Column, "type" | "slot"> & { as: string })[];
  /** For the stand-ins of long texts. */
  marker?: string;
}

export interface MergeTask extends Part, Packing {
  file: RowsFile;
  mostInline: number;
}

/** Of the packed rows that one thread gets at a time, and that one row group holds. */
const [PART_BYTES, GROUP_BYTES] = [1 << 23, 1 << 22];

/** A packed byte takes about this share of the time that a byte of input takes to read. */
const COST_BESIDE_READING = 1 / 4;

function* unpacked({ batches, wanted, slots, path, marker }: UnpackTask): Generator<Batch> {
  const builders = wanted.map(({ type }) => new VectorBuilder(sqlType(type)));
  const sinks = builders.map((builder) => new VectorSink(builder));
  for (const { rows, vectors } of batches) {
    const packed = new PackedRows(at(vectors, vectors.length - 1), slots, path);
    for (let start = 0, end = 0; start < rows; start = end) {
      for (let bytes = 0; end < rows && bytes < GROUP_BYTES; ) bytes += packed.lengthOf(end++);
      const cells = wanted.map((column) => new PackedCells(column, packed));
      for (let row = start; row < end; row++) {
        const mayBeLong = marker !== undefined && packed.lengthOf(row) > LONGEST_INLINE_BYTES;
        for (let index = 0; index < cells.length; index++) {
          const [column, sink] = [cells[index] as PackedCells, sinks[index] as VectorSink];
          const long = mayBeLong ? column.longText(row, LONGEST_INLINE_BYTES) : undefined;
          if (long) writeText(textStandIn(marker as string, ...long), sink);
          else if (column.has(row)) column.write(row, sink);
          else builders[index]?.missing();
        }
      }
      const own = vectors.map((vector) => sliceOf(vector, start, end));
      yield { rows: end - start, vectors: [...own, ...builders.map((builder) => builder.finish())] };
    }
  }
}

export function unpackPart(task: UnpackTask): void {
  const added = task.wanted.map(({ as, type }) => ({ name: as, type: sqlType(type) }));
  writeParquet(task.out, [...task.columns, ...added], unpacked(task));
}

/** The batches have `first_pos`, which is the same for the rows of one identity, and `PACKED`. */
function* merged({ batches, slots, path, file, mostInline }: MergeTask): Generator<Batch> {
  const [out, identities, ends] = [new ByteWriter(), new VectorBuilder("BIGINT"), [0]];
  // Where each slot's last value is. A window of packed rows stays as it is when the next is read.
  const [sources, from, to] = [new Array<Buffer | undefined>(slots), new Int32Array(slots), new Int32Array(slots)];
  const endRow = (): void => {
    for (let slot = 0; slot < slots; slot++) {
      const source = sources[slot];
      if (source) out.append(source, from[slot] as number, to[slot] as number);
      else out.marker(NULL, 0);
      sources[slot] = undefined;
    }
    ends.push(out.length);
  };
  const finish = (): Batch => {
    const starts = Int32Array.from(ends);
    ends.length = 1;
    return { rows: starts.length - 1, vectors: [identities.finish(), toBlobs(out.drain(), starts, mostInline, file)] };
  };
  let [high, low] = [-1, -1];
  for (const { rows, vectors } of batches) {
    const [halves, packed] = [integersOf(at(vectors, 0)), new PackedRows(at(vectors, 1), slots, path)];
    for (let row = 0; row < rows; row++) {
      if (halves[2 * row] !== low || halves[2 * row + 1] !== high) {
        if (high >= 0) endRow();
        if (out.length > GROUP_BYTES) yield finish();
        low = halves[2 * row] as number;
        high = halves[2 * row + 1] as number;
        identities.integer(high, low >>> 0);
      }
      for (let slot = 0; slot < slots; slot++) {
        if (!packed.has(row, slot)) continue;
        sources[slot] = packed.reader.bytes;
        from[slot] = packed.startOf(row, slot);
        to[slot] = packed.startOf(row, slot + 1);
      }
    }
  }
  if (high >= 0) endRow();
  yield finish();
}

/** How many of the first rows have the first row's `first_pos`. */
function rowsOfFirstIdentity({ rows, vectors }: Batch): number {
  const halves = integersOf(at(vectors, 0));
  const other = halves.findIndex((half, index) => half !== halves[index & 1]);
  return other < 0 ? rows : other >> 1;
}

export function mergePart(task: MergeTask): void {
  writeParquet(task.out, task.columns, merged(task));
}

/** The rows that one thread gets at a time. */
interface Share {
  batches: Batch[];
  bytes: number;
}

/** There is always one. `heldTogether` tells how many of a batch's first rows may belong with the batch before it. */
async function* sharesOf(all: AsyncIterable<Batch>, heldTogether: (batch: Batch) => number): AsyncGenerator<Share> {
  let share: Share = { batches: [], bytes: 0 };
  const add = (batch: Batch, first: number, end: number): void => {
    if (first === end) return;
    const vectors = batch.vectors.map((vector) => sliceOf(vector, first, end));
    share.bytes += sum(vectors.map(bytesOfVector)) + packedBytes([{ slot: 0 }], vectors);
    share.batches.push({ rows: end - first, vectors });
  };
  for await (const batch of all) {
    const cut = share.bytes < PART_BYTES ? batch.rows : heldTogether(batch);
    add(batch, 0, cut);
    if (cut === batch.rows) continue;
    yield share;
    share = { batches: [], bytes: 0 };
    add(batch, cut, batch.rows);
  }
  yield share;
}

/** Returns SQL for what `work` made of the query's rows, in their order. */
async function inParts<Task extends Part & Packing>(
  duck: Duck,
  query: string,
  [name, work]: [string, (task: Task) => void],
  rest: Omit<Task, keyof Part>,
  heldTogether: (batch: Batch) => number = () => 0,
): Promise<string> {
  const ordered = `SELECT * EXCLUDE (${PACKED}), ${PACKED} FROM (${query})`;
  const described = await duck.rows<{ column_name: string; column_type: string }>(`DESCRIBE ${ordered}`);
  const columns = described.map(({ column_name, column_type }) => ({ name: column_name, type: column_type }));
  const prefix = duck.scratchPath(name);
  let [parts, total] = [0, 0];
  const start = async ({ batches, bytes }: Share): Promise<string> => {
    const task = { ...rest, columns, batches, out: `${prefix}-${parts++}.parquet` } as unknown as Task;
    total += bytes;
    await duck.pool.run(name, work, task, { bytes: total * COST_BESIDE_READING });
    return task.out;
  };
  const paths: string[] = [];
  for await (const path of mapAhead(sharesOf(duck.batches(ordered), heldTogether), 2 * duck.pool.size + 1, start))
    paths.push(path);
  return parquet(...paths);
}

/** SQL for the rows of `from`, which now also have the wanted ones of its packed `columns`, as `p0`…. */
export async function unpack(
  duck: Duck,
  from: string,
  columns: Column[],
  { path, marker }: { path: string; marker?: string },
  isWanted: (column: Column) => boolean = () => true,
): Promise<string> {
  const wanted = columns.flatMap((column, index) =>
    isPacked(column) && isWanted(column) ? { ...column, as: `p${index}` } : [],
  );
  if (wanted.length === 0) return from;
  return inParts<UnpackTask>(duck, `FROM ${from}`, ["unpackPart", unpackPart], {
    path,
    marker,
    wanted,
    slots: slotsOf(columns),
  });
}

/** The query has `first_pos` and `PACKED`, in order. The result has one row for each `first_pos`, with the last value of each slot. */
export function mergePacked(duck: Duck, query: string, task: Omit<MergeTask, keyof Part>): Promise<string> {
  return inParts<MergeTask>(duck, query, ["mergePart", mergePart], task, rowsOfFirstIdentity);
}
