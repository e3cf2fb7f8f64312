import { closeSync, openSync } from "node:fs";
import { writeAt } from "../../../staging/files.js";
import { BY_NEAR_ENDS, type FoldReader } from "../../../staging/foldreader.js";
import { RowProperties } from "../../../staging/properties.js";
import { refuse } from "../../../util/errors.js";
import { at, sum } from "../../../util/lists.js";
import { figure } from "../../../util/wording.js";
import type { MemgraphSchema } from "../schema.js";
import { INTEGER_BYTES, MARKERS, SnapshotEncoder } from "./encoder.js";
import { HEADER_BYTES, lowestFormat, type SnapshotBatch, writeHeader, writeSections } from "./sections.js";

/** Small enough to keep many of the server's threads at work. */
const BATCH_BYTES = 1 << 22;
const FLUSH_BYTES = 1 << 19;
const MOST_ROWS = 2 ** 31 - 1;

/** The edges at one end of each vertex. Those of vertex `v` are from `starts[v]` to `starts[v + 1]`. */
interface Incidence {
  starts: Int32Array;
  /** Two for each: its number and its other end. */
  entries: Int32Array;
}

function incidenceOf(own: Int32Array, other: Int32Array, vertices: number): Incidence {
  const [starts, entries] = [new Int32Array(vertices + 2), new Int32Array(2 * own.length)];
  for (let edge = 0; edge < own.length; edge++) (starts[(own[edge] as number) + 2] as number)++;
  for (let vertex = 2; vertex < starts.length; vertex++) (starts[vertex] as number) += starts[vertex - 1] as number;
  for (let edge = 0; edge < own.length; edge++) {
    const place = 2 * (starts[(own[edge] as number) + 1] as number)++;
    entries[place] = edge;
    entries[place + 1] = other[edge] as number;
  }
  return { starts, entries };
}

function putId(view: DataView, place: number, id: number): void {
  view.setUint8(place, MARKERS.integer);
  view.setUint32(place + 1, id, true);
  view.setUint32(place + 5, 0);
}

/** Writes a fold as a snapshot, front to back. A vertex's id is its ordinal. */
class SnapshotWriter {
  private readonly out = new SnapshotEncoder();
  private readonly batches: Record<"edges" | "vertices", SnapshotBatch[]> = { edges: [], vertices: [] };
  /** Of the start of `out`. */
  private offset = HEADER_BYTES;

  constructor(
    private readonly reader: FoldReader,
    private readonly file: number,
    private readonly onRows: (rows: number) => void,
  ) {}

  async write(schema: MemgraphSchema): Promise<number> {
    const { out, batches } = this;
    const [sources, targets, types] = await this.writeEdges();
    const { vertexCount } = this.reader.folded;
    await this.writeVertices(
      [incidenceOf(targets, sources, vertexCount), incidenceOf(sources, targets, vertexCount)],
      types,
    );
    const format = lowestFormat(schema, out.kinds);
    const offsets = writeSections(out, this.offset, format, schema, batches);
    this.flush();
    writeHeader(out, format, offsets);
    writeAt(this.file, out.drain(), 0);
    return format;
  }

  private async writeEdges(): Promise<[sources: Int32Array, targets: Int32Array, types: Int32Array]> {
    const { out, reader } = this;
    const { edgeGroups, vertexCount } = reader.folded;
    const most = sum(edgeGroups.map(({ folded }) => folded));
    if (Math.max(most, vertexCount) > MOST_ROWS)
      refuse(`A snapshot takes at most ${figure(MOST_ROWS)} nodes, and as many relationships. Load over Bolt.`);
    const [sources, targets, types] = [new Int32Array(most), new Int32Array(most), new Int32Array(most)];
    const typeIds = edgeGroups.map(({ type }) => out.idOf(type));
    let edge = 0;
    for (const set of new Set(edgeGroups.flatMap((group) => (group.folded > 0 ? group.set : [])))) {
      const table = reader.edges(set);
      const properties = new RowProperties(table.columns, (name) => out.idOf(name));
      for await (const { rows, numbers, cells } of reader.batches(table, ["s", "t", "grp"], BY_NEAR_ENDS)) {
        sources.set(at(numbers, 0), edge);
        targets.set(at(numbers, 1), edge);
        const groups = at(numbers, 2);
        for (let row = 0; row < rows; row++, edge++) {
          types[edge] = typeIds[groups[row] as number] as number;
          this.beginRecord(this.batches.edges, MARKERS.edge, edge);
          const place = out.marker(MARKERS.integer, 8) - 1;
          out.setNumber(place, properties.write(cells, row, out));
        }
        this.onRows(rows);
      }
    }
    return [sources.subarray(0, edge), targets.subarray(0, edge), types.subarray(0, edge)];
  }

  /** `sides` are the edges that come in, and those that go out. */
  private async writeVertices(sides: Incidence[], types: Int32Array): Promise<void> {
    const { out, reader } = this;
    const labelIds = reader.folded.nodeGroups.map(({ labels }) => labels.map((label) => out.idOf(label)));
    for (const set of reader.folded.vertexSets.keys()) {
      const table = await reader.verticesInOrder(set);
      const properties = new RowProperties(table.columns, (name) => out.idOf(name));
      for await (const { rows, numbers, cells } of reader.batches(table, ["ordinal", "grp"])) {
        const [ordinals, groups] = [at(numbers, 0), at(numbers, 1)];
        for (let row = 0; row < rows; row++) {
          const vertex = ordinals[row] as number;
          const labels = at(labelIds, groups[row] as number);
          this.beginRecord(this.batches.vertices, MARKERS.vertex, vertex);
          out.number(labels.length);
          for (const label of labels) out.number(label);
          const place = out.marker(MARKERS.integer, 8) - 1;
          out.setNumber(place, properties.write(cells, row, out));
          for (const side of sides) this.writeEdgesOf(vertex, side, types);
        }
        this.onRows(rows);
      }
    }
    this.flush();
  }

  private writeEdgesOf(vertex: number, { starts, entries }: Incidence, types: Int32Array): void {
    const { out } = this;
    const start = starts[vertex] as number;
    const end = starts[vertex + 1] as number;
    out.number(end - start);
    let place = out.take(3 * INTEGER_BYTES * (end - start));
    for (let index = 2 * start; index < 2 * end; index += 2, place += 3 * INTEGER_BYTES) {
      const edge = entries[index] as number;
      putId(out.view, place, edge);
      putId(out.view, place + INTEGER_BYTES, entries[index + 1] as number);
      putId(out.view, place + 2 * INTEGER_BYTES, types[edge] as number);
    }
  }

  private beginRecord(batches: SnapshotBatch[], marker: number, id: number): void {
    if (this.out.length > FLUSH_BYTES) this.flush();
    const offset = this.offset + this.out.length;
    const last = batches[batches.length - 1];
    if (last && offset - last.offset < BATCH_BYTES) last.count++;
    else batches.push({ offset, count: 1 });
    this.out.marker(marker, 0);
    this.out.number(id);
  }

  private flush(): void {
    const bytes = this.out.drain();
    writeAt(this.file, bytes, this.offset);
    this.offset += bytes.length;
  }
}

/** Returns the snapshot's format. */
export async function writeSnapshot(
  reader: FoldReader,
  path: string,
  schema: MemgraphSchema,
  onRows: (rows: number) => void,
): Promise<number> {
  const file = openSync(path, "w");
  return new SnapshotWriter(reader, file, onRows).write(schema).finally(() => closeSync(file));
}
