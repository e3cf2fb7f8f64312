/** A worker thread's part in reading a server's rows for a comparison. */
import { inRuns, storedEdgesTo, storedNodesTo } from "../changes/spill.js";
import { type Graph, Work } from "../changes/work.js";
import { columnsOf } from "../plan/plan.js";
import { keyOf } from "../staging/folded.js";
import type { ShardFiles } from "../staging/shards.js";
import { keyLabels } from "../targets/schema.js";
import type { Reading } from "../targets/store.js";
import { at, groupBy, range } from "../util/lists.js";
import type { ReadTask, TaskResult } from "./task.js";
import type { InBatches } from "./transactions.js";

type Sought = Extract<ReadTask, { action: "seek" }>["rows"];

/** By their keys, and by their other unique values, to find the stored nodes that those would clash with. */
async function seekNodes(
  { shape }: Graph,
  task: Sought,
  files: ShardFiles,
  reading: Reading,
  inBatches: InBatches,
): Promise<void> {
  const [labels, rows] = [keyLabels(shape), task.action === "spill" ? files.readNodes(task.folder, task.chunk) : []];
  const wayOf = ({ group }: { group: number }): string => `${labels[group]}\0${at(shape.nodeGroups, group).keyName}`;
  for (const alike of groupBy(rows, wayOf).values()) {
    const { group } = at(alike, 0);
    await inBatches(alike, (graph, batch) => graph.seekNodes(`${labels[group]}`, keyOf(shape, group), batch, reading));
  }
  for (const { name, properties } of task.job.rules.constraints?.filter(
    ({ on, isSeekable }) => on === "label" && isSeekable,
  ) ?? []) {
    const labelled = rows.filter(({ group }) => at(shape.nodeGroups, group).labels.includes(name));
    const [first] = labelled;
    if (!first || keyOf(shape, first.group).every((column) => properties.includes(column.name))) continue;
    const all = columnsOf(at(shape.vertexSets, at(shape.nodeGroups, first.group).set));
    const places = properties.map((property) => all.findIndex((column) => column.name === property));
    const holders = labelled.filter(({ cells, place }) => places.every((index) => cells[index]?.has(place)));
    const columns = all.map((column, index) => ({ ...column, hidden: !places.includes(index) }));
    await inBatches(holders, (graph, batch) => graph.seekNodes(name, columns, batch, reading));
  }
}

function seekEdges(
  { shape, ids }: Graph,
  task: Sought,
  files: ShardFiles,
  reading: Reading,
  inBatches: InBatches,
): Promise<void> {
  const rows = task.action === "spill" ? files.readEdges(task.folder, task.chunk, shape) : task.marks;
  const [links, types] = [new Map<string, [number, number]>(), new Set<string>()];
  for (const row of rows) {
    const [source, target] = [ids.get(row.source), ids.get(row.target ?? -1)];
    const type = "group" in row ? at(shape.edgeGroups, row.group).type : row.type;
    if (source === undefined || target === undefined || type === null) continue;
    links.set(`${source} ${target}`, [source, target]);
    types.add(type);
  }
  return inBatches([...links.values()], (graph, batch) =>
    graph.seekEdges(batch, { ...reading, types: [...types].sort() }),
  );
}

export async function readStored(
  graph: Graph,
  task: ReadTask,
  files: ShardFiles,
  inBatches: InBatches,
): Promise<Pick<TaskResult, "findings" | "ends">> {
  const [work, isOfNodes] = [new Work(graph, task.job), task.job.kind === "nodes"];
  const ends = task.action === "attach" && task.withEnds ? new Set<number>() : undefined;
  work.findings.stored = await inRuns(work, async (out) => {
    const reading = { ...task.reading, onRows: isOfNodes ? storedNodesTo(work, out) : storedEdgesTo(out, ends) };
    if (task.action === "seek") return (isOfNodes ? seekNodes : seekEdges)(graph, task.rows, files, reading, inBatches);
    const ids =
      task.action === "scan" ? range(task.range.size).map((offset) => task.range.first + offset) : [...task.ids];
    if (isOfNodes) return inBatches(ids, (store, batch) => store.readNodes(batch, reading));
    for (const way of task.action === "scan" ? (["out"] as const) : (["out", "in"] as const))
      await inBatches(ids, (store, batch) => store.readEdges(batch, way, reading));
  });
  if (!ends) return { findings: work.findings };
  const nodes = {
    ...task,
    job: { ...task.job, kind: "nodes" as const },
    ids: Float64Array.from(ends),
    withEnds: false,
  };
  return { findings: work.findings, ends: (await readStored(graph, nodes, files, inBatches)).findings };
}
