/** Writes both sides of a comparison as runs of records: the fold's rows, and the stored ones. */
import type { Batch } from "../duckdb/vectors.js";
import { type Column, columnsOf, IS_NEW } from "../plan/plan.js";
import { cellsOf, VectorCells } from "../staging/cells.js";
import { keyOf, type Mark } from "../staging/folded.js";
import type { EdgeRow, NodeRow } from "../staging/shards.js";
import { readProperties } from "../targets/unpack.js";
import { formatNode } from "../targets/values.js";
import { shortDigest } from "../util/digest.js";
import { at, memoized } from "../util/lists.js";
import { PackReader } from "../values/packreader.js";
import { PackWriter } from "../values/packstream.js";
import { writeText } from "../values/sink.js";
import { type Runs, RunWriter } from "./hashjoin.js";
import { Identities, keyNames } from "./identity.js";
import { beginStored, beginWanted, endEdge, LOADED, MARK, NEW, PLAIN, PropertyWriter } from "./rows.js";
import { sweeps } from "./rules.js";
import type { Work } from "./work.js";

/** New memory costs more than the copy into it, so a thread keeps its writers. */
const idle: RunWriter[] = [];

/** A writer that fails is not used again, since it may be inside a record. */
export async function inRuns({ job }: Work, write: (out: RunWriter) => unknown): Promise<Runs> {
  const out = Object.assign(idle.pop() ?? new RunWriter(job.file), { file: job.file });
  await write(out);
  const runs = out.finish();
  idle.push(out);
  return runs;
}

/** The rows are of one set, and either all phantoms or none. */
export function spillNodes(work: Work, out: RunWriter, rows: NodeRow[], firstNumber: number): void {
  const { shape, graph, rules } = work;
  const identities = new Identities(work);
  const { group, ordinal } = at(rows, 0);
  const set = at(shape.vertexSets, at(shape.nodeGroups, group).set);
  const properties = new PropertyWriter(ordinal < graph.vertexCount ? columnsOf(set) : keyOf(shape, group));
  for (let index = 0; index < rows.length; index++) {
    const { group, ordinal, cells, place } = rows[index] as NodeRow;
    beginWanted(out, firstNumber + index, { group, source: ordinal, target: 0 }, PLAIN);
    const map = out.length;
    properties.write(out, cells, place);
    if (rules.baseline?.keyHashes) {
      const key = formatNode([set.name], readProperties(out.reader, map), keyNames(shape, group));
      rules.baseline.keyHashes[ordinal] = shortDigest(key);
    }
    identities.writeWanted(out, map, group, ordinal);
    out.endRecord();
  }
}

/** An end that is yet to be created gets an id that no stored node has. An edge to an unknown phantom is left out. */
export function spillEdges(work: Work, out: RunWriter, rows: EdgeRow[], firstNumber: number): void {
  const { shape, ids, vertexCount } = work.graph;
  const layoutOf = memoized((group: number) => {
    const columns = columnsOf(at(shape.edgeSets, at(shape.edgeGroups, group).set));
    return { properties: new PropertyWriter(columns), isNew: columns.findIndex(({ name }) => name === IS_NEW.name) };
  });
  for (let index = 0; index < rows.length; index++) {
    const row = rows[index] as EdgeRow;
    const source = ids.get(row.source) ?? -1 - row.source;
    const target = ids.get(row.target) ?? -1 - row.target;
    if (source < -vertexCount || target < -vertexCount) continue;
    const layout = layoutOf(row.group);
    const isNew = layout.isNew < 0 ? null : at(row.cells, layout.isNew).json(row.place);
    beginWanted(out, firstNumber + index, row, isNew === null ? PLAIN : isNew ? NEW : LOADED);
    layout.properties.write(out, row.cells, row.place);
    endEdge(out, source, target);
  }
}

/** The marks of edges. */
export function spillMarks({ ids }: Work, out: RunWriter, marks: Mark[]): void {
  for (const mark of marks) {
    const ends = { group: mark.set, source: mark.source, target: mark.target ?? -1 };
    const [source, target] = [ids.get(ends.source), ids.get(ends.target)];
    if (source === undefined || target === undefined) continue;
    beginWanted(out, 0, ends, MARK);
    writeText(JSON.stringify(mark), out);
    endEdge(out, source, target);
  }
}

/** Takes a list of rows, each of which is a list: a node's id, labels and properties. */
export function storedNodesTo(work: Work, out: RunWriter): (bytes: Buffer, start: number) => void {
  const [identities, { members }] = [new Identities(work), work.findings];
  const needsMembers = sweeps(work.rules) || work.job.marks !== undefined;
  return (bytes, start) => {
    const reader = new PackReader(bytes);
    for (let left = reader.sizeAt(start), { place } = reader; left > 0; left--) {
      const first = place + 1;
      const id = reader.integerAt(first);
      const names = reader.place;
      const map = reader.endOf(names);
      const end = reader.endOf(map);
      const labels = work.labelsAt(reader, names);
      let records = 0;
      identities.writeStored(out, reader, labels, map, id, () => beginStored(out, records++ === 0, bytes, first, end));
      for (const set of needsMembers ? identities.setsOf(reader, labels, map) : [])
        if (!members[set]?.push(id)) members[set] = [id];
      place = end;
    }
  };
}

/** The same for edges: the ids of each one's ends, its own id, its type and its properties. */
export function storedEdgesTo(out: RunWriter, ends?: Set<number>): (bytes: Buffer, start: number) => void {
  return (bytes, start) => {
    const reader = new PackReader(bytes);
    for (let left = reader.sizeAt(start), { place } = reader; left > 0; left--) {
      const source = reader.integerAt(place + 1);
      const target = reader.integerAt(reader.place);
      const id = reader.place;
      place = reader.endOf(reader.endOf(reader.endOf(id)));
      beginStored(out, true, bytes, id, place);
      endEdge(out, source, target);
      ends?.add(source).add(target);
    }
  };
}

/** Stored rows of one label or type, as vectors: the ids that a server's row begins with, and then the columns. */
export interface TableRows {
  name: string;
  columns: Pick<Column, "name" | "type">[];
  batches: Batch[];
}

const REPLY = new PackWriter();

export function spillTable(work: Work, out: RunWriter, { name, columns, batches }: TableRows): void {
  const isOfNodes = work.job.kind === "nodes";
  const [take, properties] = [isOfNodes ? storedNodesTo(work, out) : storedEdgesTo(out), new PropertyWriter(columns)];
  for (const { rows, vectors } of batches) {
    const ids = vectors.slice(0, isOfNodes ? 1 : 3).map((vector) => new VectorCells("INT", vector));
    const cells = cellsOf(columns, vectors.slice(ids.length), { path: "" });
    REPLY.list("INT", rows);
    for (let row = 0; row < rows; row++) {
      REPLY.list("INT", ids.length + 2);
      for (const id of ids) id.write(row, REPLY);
      if (isOfNodes) REPLY.list("STRING", 1);
      writeText(name, REPLY);
      properties.write(REPLY, cells, row);
    }
    take(REPLY.drain(), 0);
  }
}
