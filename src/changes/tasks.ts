/** The tasks of a comparison that need no database. Any thread can do them. */
import type { Mark } from "../staging/folded.js";
import { type Chunk, SHARD_FILES, type ShardFiles } from "../staging/shards.js";
import { unchanged } from "../targets/store.js";
import { shortened } from "../util/wording.js";
import { decodedEdge, EdgeJoin, storedSubject } from "./edges.js";
import { type Findings, referenceTo } from "./findings.js";
import { type Partition, readPartition } from "./hashjoin.js";
import { nameNode } from "./identity.js";
import { IdSet } from "./idset.js";
import { candidateAt, decoded, NodeJoin, subjectOf } from "./nodes.js";
import { storedAt, wantedAt } from "./rows.js";
import { inRuns, spillEdges, spillMarks, spillNodes, spillTable, type TableRows } from "./spill.js";
import { DigestSet, type Moves, noteClash } from "./unique.js";
import { type Job, receivedGraph, type SentGraph, Work } from "./work.js";

const LONGEST_NAME = 160;

/**
 * spill: writes a chunk's rows as records, numbered from `first`. mark: the same for marks. table: the same for the rows
 * of an embedded database's table. join: compares a partition. sweep: finds its stored nodes that must go. clash: finds
 * its stored rows that keep a unique value which another takes. name: names the nodes of one side that have these ordinals or ids.
 */
export type LocalTask = { job: Job } & (
  | { action: "spill"; folder: string; chunk: Chunk; first: number }
  | { action: "mark"; marks: Mark[] }
  | ({ action: "table" } & TableRows)
  | { action: "join" | "sweep"; partition: Partition }
  | ({ action: "clash"; partition: Partition } & Moves<IdSet["table"]>)
  | { action: "name"; partition: Partition; side: "wanted" | "stored"; numbers: Set<number> }
);

function nameNodes(work: Work, { partition, side, numbers }: Extract<LocalTask, { action: "name" }>): void {
  const records = readPartition(work.job.file.path, partition);
  for (const record of records.all()) {
    const row = side === "wanted" ? wantedAt(records, record) : undefined;
    const number = row?.source ?? records.reader.integerAt(storedAt(records, record).id);
    if (!numbers.has(number)) continue;
    const name = row
      ? subjectOf(work, records, row).name()
      : nameNode(work.shape, decoded(work, records, candidateAt(work, records, record)));
    work.findings.names.push([referenceTo(side, number), shortened(name, LONGEST_NAME)]);
  }
}

function findClashes(work: Work, task: Extract<LocalTask, { action: "clash" }>): void {
  const [records, stale] = [readPartition(work.job.file.path, task.partition), new IdSet(work.job.stale)];
  const moves = { claimed: new DigestSet(task.claimed), freed: new DigestSet(task.freed) };
  for (const record of records.all()) {
    if (work.job.kind === "edges") {
      const edge = decodedEdge(work, records, storedAt(records, record));
      noteClash(work, unchanged(edge), moves, storedSubject(edge).name);
    } else {
      const node = decoded(work, records, candidateAt(work, records, record));
      if (!stale.has(node.id)) noteClash(work, unchanged(node), moves, () => nameNode(work.shape, node));
    }
  }
}

export async function performLocal(work: Work, task: LocalTask, files: ShardFiles): Promise<Findings> {
  const { job, findings, shape } = work;
  if (task.action === "name") nameNodes(work, task);
  else if (task.action === "clash") findClashes(work, task);
  else if (task.action === "table") findings.stored = await inRuns(work, (out) => spillTable(work, out, task));
  else if (task.action === "mark") findings.wanted = await inRuns(work, (out) => spillMarks(work, out, task.marks));
  else if (task.action === "spill")
    findings.wanted = await inRuns(work, (out) =>
      job.kind === "nodes"
        ? spillNodes(work, out, files.readNodes(task.folder, task.chunk), task.first)
        : spillEdges(work, out, files.readEdges(task.folder, task.chunk, shape), task.first),
    );
  else {
    const records = readPartition(job.file.path, task.partition);
    if (job.kind === "edges") new EdgeJoin(work, records).join();
    else new NodeJoin(work, records)[task.action]();
  }
  return findings;
}

/** On a thread that knows nothing else of the load. */
export function performAlone({ graph, task }: { graph: SentGraph; task: LocalTask }): Promise<Findings> {
  return performLocal(new Work(receivedGraph(graph), task.job), task, SHARD_FILES);
}
