import type { Undeclared } from "../changes/scope.js";
import type { AcceptedFold, ChangeCounts, ServerReport } from "../destinations/destination.js";
import { serverShare } from "../report/time.js";
import type { RunContext } from "../run/context.js";
import type { Accepted } from "../staging/accepted.js";
import { endsOf, type Folded, type Group, type GroupCounts } from "../staging/folded.js";
import type { RecordCounts } from "../staging/staged.js";
import { at } from "../util/lists.js";
import type { Seconds } from "../util/progress.js";
import type { Run, RunType } from "../util/runs.js";

export interface Summary {
  status: "finished";
  resumed: boolean;
  /** The records in rejects.csv. */
  rejected: number;
  retries: number;
  runs: Run[];
  seconds: Seconds;
  /** The share of the time that was spent waiting on the database. */
  serverShare: number;
  records: RecordCounts;
  /** Of the input files. */
  bytes: number;
  /** Folded vertices that the database held before a merge. */
  alreadyStored: number;
  /** Rows that were deleted and are of no entry of `runs`, such as pruned ones, and others' relationships to a deleted node. */
  othersDeleted?: { nodes: number; edges: number };
  /** Only from a dry run, whose `runs` say what would be created, changed and deleted. */
  examples?: ChangeCounts["examples"];
  /** After a sync: what earlier loads wrote and the input no longer declares. It stays until a sync with this `flag`. */
  undeclared?: Undeclared & { flag: "--prune" };
  notices: string[];
  stagingDir: string;
  server?: ServerReport;
}

export interface Outcome {
  resumed?: boolean;
  changes?: ChangeCounts;
  undeclared?: Undeclared;
  verified?: GroupCounts;
  server?: ServerReport;
}

/** A set's own group is left out where all its rows went to others. */
function withoutUnused(runs: Run[], groups: Group[]): Run[] {
  const filled = new Set(groups.filter(({ staged }) => staged > 0).map(({ set }) => set));
  return runs.filter(({ read, deleted }, index) => read + deleted > 0 || !filled.has(at(groups, index).set));
}

export function runsOf(folded: Folded, accepted: Accepted, outcome: Outcome = {}): Run[] {
  const toRun = (type: RunType, group: Group, dangling: number, kind: keyof GroupCounts, index: number): Run => {
    const { staged, skipped, rejected, folded } = group;
    const [read, duplicates] = [staged - dangling + skipped + rejected, staged - dangling - folded];
    const of = (counts?: GroupCounts): number => counts?.[kind][index] ?? 0;
    const { changes } = outcome;
    const [created, changed, deleted] = [of(changes?.created), of(changes?.changed), of(changes?.deleted)];
    const written = changes?.examples ? 0 : created + changed;
    return {
      type,
      read,
      staged,
      skipped,
      rejected,
      duplicates,
      folded,
      written,
      created,
      changed,
      deleted,
      verified: of(outcome.verified),
    };
  };
  const vertexRuns = folded.nodeGroups.map((group, index) => {
    const { name, label } = at(folded.vertexSets, group.set);
    const ownLabels = group.labels.filter((other) => other !== label);
    const shown = [...(label !== undefined || ownLabels.length === 0 ? [name] : []), ...ownLabels].join(":");
    return toRun({ kind: "vertex", name: shown }, group, 0, "nodes", index);
  });
  const edgeRuns = accepted.edgeGroups.map((group, index) => {
    const { relation, type } = at(folded.edgeSets, group.set);
    const [source, target] = endsOf(folded, group.set);
    const name = group.type === type ? relation : group.type;
    const dangling = at(accepted.dangling, index);
    return toRun({ kind: "edge", edge_id: [source.name, target.name, name] }, group, dangling, "edges", index);
  });
  return [...withoutUnused(vertexRuns, folded.nodeGroups), ...withoutUnused(edgeRuns, folded.edgeGroups)];
}

export function summarize(run: RunContext, { folded, accepted }: AcceptedFold, outcome: Outcome = {}): Summary {
  const { progress, staging } = run;
  return {
    status: "finished",
    resumed: outcome.resumed ?? false,
    rejected: accepted.rejected,
    retries: progress.retries,
    runs: runsOf(folded, accepted, outcome),
    seconds: progress.seconds(),
    serverShare: Math.round(100 * serverShare(progress.seconds(), progress.chunks)) / 100,
    records: { ...folded.records, rejected: accepted.rejected },
    bytes: folded.bytes,
    alreadyStored: accepted.alreadyStored,
    othersDeleted: outcome.changes?.deleted?.others,
    examples: outcome.changes?.examples,
    undeclared: outcome.undeclared && { ...outcome.undeclared, flag: "--prune" },
    notices: progress.notices,
    stagingDir: staging.root,
    server: outcome.server && { ...outcome.server, memory: progress.serverMemory },
  };
}
