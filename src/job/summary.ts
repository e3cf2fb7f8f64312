import { at } from "../lists.js";
import type { Seconds, ServerMemory } from "../progress.js";
import type { Accepted } from "../staging/accepted.js";
import { endsOf, type Folded, type Group, type GroupCounts } from "../staging/folded.js";
import type { RecordCounts } from "../staging/staged.js";
import type { Job } from "./job.js";

export type RunType = { kind: "vertex"; name: string } | { kind: "edge"; edge_id: [string, string, string] };

/** The rows of one vertex or edge type. `read` is `skipped` + `rejected` + `duplicates` + `folded`. */
export interface Run {
  type: RunType;
  read: number;
  /** Rows that were readable and had an identity, edges to an unknown vertex included. */
  staged: number;
  /** Rows without this type's identity, in records that gave something else. */
  skipped: number;
  rejected: number;
  duplicates: number;
  folded: number;
  /** Created or changed by this run. */
  written: number;
  verified: number;
}

export interface Summary {
  status: "finished";
  resumed: boolean;
  /** The records in rejects.csv. */
  rejected: number;
  retries: number;
  runs: Run[];
  seconds: Seconds;
  records: RecordCounts;
  /** Of the input files. */
  bytes: number;
  /** Folded vertices that the database held before a merge. */
  alreadyStored: number;
  notices: string[];
  stagingDir: string;
  server?: ServerReport;
}

export interface ServerReport {
  name: string;
  version: string;
  /** Memgraph's storage mode during the load. */
  storageMode?: string;
  memory?: ServerMemory;
}

export interface Outcome {
  resumed?: boolean;
  written?: GroupCounts;
  /** Every folded row was found in the database. */
  verified?: boolean;
  server?: ServerReport;
}

/** A set's own group is left out where all its rows went to others. */
function withoutIdle(runs: Run[], groups: Group[]): Run[] {
  const filled = new Set(groups.filter(({ staged }) => staged > 0).map(({ set }) => set));
  return runs.filter(({ read }, index) => read > 0 || !filled.has(at(groups, index).set));
}

export function runsOf(folded: Folded, accepted: Accepted, outcome: Outcome = {}): Run[] {
  const toRun = (type: RunType, group: Group, dangling: number, written = 0): Run => {
    const { staged, skipped, rejected, folded } = group;
    const read = staged - dangling + skipped + rejected;
    const duplicates = staged - dangling - folded;
    return {
      type,
      read,
      staged,
      skipped,
      rejected,
      duplicates,
      folded,
      written,
      verified: outcome.verified ? folded : 0,
    };
  };
  const vertexRuns = folded.nodeGroups.map((group, index) => {
    const { name, label } = at(folded.vertexSets, group.set);
    const ownLabels = group.labels.filter((other) => other !== label);
    const shown = [...(label !== undefined || ownLabels.length === 0 ? [name] : []), ...ownLabels].join(":");
    return toRun({ kind: "vertex", name: shown }, group, 0, outcome.written?.nodes[index]);
  });
  const edgeRuns = accepted.edgeGroups.map((group, index) => {
    const { relation, type } = at(folded.edgeSets, group.set);
    const [source, target] = endsOf(folded, group.set);
    const id: RunType = {
      kind: "edge",
      edge_id: [source.name, target.name, group.type === type ? relation : group.type],
    };
    return toRun(id, group, at(accepted.dangling, index), outcome.written?.edges[index]);
  });
  return [...withoutIdle(vertexRuns, folded.nodeGroups), ...withoutIdle(edgeRuns, folded.edgeGroups)];
}

export function summarize(
  { progress, staging }: Job,
  folded: Folded,
  accepted: Accepted,
  outcome: Outcome = {},
): Summary {
  return {
    status: "finished",
    resumed: outcome.resumed ?? false,
    rejected: accepted.rejected,
    retries: progress.retries,
    runs: runsOf(folded, accepted, outcome),
    seconds: progress.seconds(),
    records: { ...folded.records, rejected: accepted.rejected },
    bytes: folded.bytes,
    alreadyStored: accepted.alreadyStored,
    notices: progress.notices,
    stagingDir: staging.root,
    server: outcome.server && { ...outcome.server, memory: progress.serverMemory },
  };
}
