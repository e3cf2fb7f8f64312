/** The one comparison of a database with a fold, behind `verify`, a merge, a sync, a dry run and a repair. */
import type { GroupCounts, Kind, Mark } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import type { Chunk } from "../staging/shards.js";
import { DIFFERENCES_SHOWN, EXAMPLES, mismatch } from "../targets/counts.js";
import type { ChangeSet } from "./changeset.js";
import { type Findings, type NoteKind, note, REFERENCES } from "./findings.js";
import { partitionsOf } from "./hashjoin.js";
import { checksEveryRow, sweeps } from "./rules.js";
import type { LocalTask } from "./tasks.js";
import { COLLISION } from "./unique.js";
import { DELETED, PROTECTED, SPARED } from "./work.js";

export type OnFindings = (findings: Findings) => void;

/** The rows of the fold that are compared. */
export interface Rows {
  /** Of the shards. */
  folder: string;
  withReader: WithReader;
}

/** A database, as a comparison reads it. */
export interface StoredGraph {
  threads: number;
  run(tasks: LocalTask[], onFindings: OnFindings): Promise<void>;
  /**
   * Adds to the change set at least the stored rows that the tasks' rows or marks could match, and runs those tasks
   * meanwhile. Where the rules sweep, that is all rows in their scope. It also adds the nodes that have one of a row's
   * unique values, where an index finds them. It may add a row twice.
   */
  read(kind: Kind, tasks: LocalTask[]): Promise<void>;
  /** Adds the edges of the nodes to delete, whoever wrote them. */
  readAttached(): Promise<void>;
  /** Adds all rows of a kind, whatever their labels or types. A database whose `read` always does so has no need of it. */
  readAll?(kind: Kind): Promise<void>;
}

export class Comparison {
  constructor(
    readonly changes: ChangeSet,
    private readonly graph: StoredGraph,
    private readonly rows: Rows,
  ) {}

  /** Afterwards, each of these rows has the id of its stored node, or none. */
  async compareNodes(chunks: Chunk[]): Promise<void> {
    const { changes } = this;
    await this.readNodeMarks();
    await this.graph.read("nodes", this.spills("nodes", chunks));
    await this.eachPartition("nodes", "join");
    if (sweeps(changes.rules) || checksEveryRow(changes.rules)) await this.eachPartition("nodes", "sweep");
    await this.findClashes("nodes");
  }

  /** Once every node has its id, or is known to be missing. */
  async compareEdges(chunks: Chunk[]): Promise<void> {
    const { changes, graph } = this;
    await graph.read("edges", this.spills("edges", chunks));
    const readMarks = async (all: Mark[]): Promise<void> => {
      const marks = all.filter(({ target }) => target !== null);
      if (marks.length > 0) await graph.read("edges", [{ action: "mark", job: changes.jobFor("edges"), marks }]);
    };
    if (changes.marks) await this.eachMarks(readMarks);
    await graph.readAttached();
    await this.eachPartition("edges", "join");
    await this.findClashes("edges");
  }

  /** The first notes of a kind, with their nodes named. */
  async describe(noteKind: NoteKind, most = Infinity): Promise<string[]> {
    const { changes, graph } = this;
    const [texts, names, job] = [changes.notes(noteKind, most), new Map<string, string>(), changes.jobFor("nodes")];
    const references = texts.flatMap((text) => text.match(REFERENCES) ?? []);
    const tasks = (["wanted", "stored"] as const).flatMap((side) => {
      const numbers = new Set(references.flatMap((each) => (each[1] === side[0] ? Number(each.slice(2, -1)) : [])));
      const partitions = numbers.size > 0 ? partitionsOf([changes.nodes[side]], graph.threads) : [];
      return partitions.map((partition): LocalTask => ({ action: "name", job, partition, side, numbers }));
    });
    await graph.run(tasks, (findings) => {
      for (const [reference, name] of findings.names) names.set(reference, name);
    });
    return texts.map((text) => text.replace(REFERENCES, (reference) => names.get(reference) ?? "()"));
  }

  async examples(): Promise<Record<"created" | "changed" | "deleted", string[]>> {
    const of = (outcome: NoteKind): Promise<string[]> => this.describe(outcome, EXAMPLES);
    return { created: await of("created"), changed: await of("changed"), deleted: await of("deleted") };
  }

  /** Throws a mismatch that names the first differences. Returns the rows that were found. */
  async expectNone(): Promise<GroupCounts> {
    const { changes } = this;
    const total = changes.rows("created") + changes.rows("changed") + changes.rows("deleted");
    if (total === 0) return changes.counts("matched");
    const first = (await this.describe("difference")).slice(0, DIFFERENCES_SHOWN);
    throw mismatch(first, Math.max(total, first.length));
  }

  private async findClashes(kind: Kind): Promise<void> {
    const { changes, graph } = this;
    const { unique, stored } = changes[kind];
    if (changes.rules.isAfterLoad || changes.rules.policy === "exact") return;
    if (unique.collide) note(changes[kind], "refusal", 0, () => COLLISION);
    if (unique.claimed.parts.size === 0) return;
    // A clash after a value has left its old row would lose it. So then no stored row is left out, whatever that costs.
    if (unique.move) await graph.readAll?.(kind);
    const task = {
      action: "clash" as const,
      job: changes.jobFor(kind),
      claimed: unique.claimed.parts.table,
      freed: unique.freed.parts.table,
    };
    const tasks = partitionsOf([stored], graph.threads).map((partition) => ({ ...task, partition }));
    await graph.run(tasks, (findings) => changes.add(kind, findings));
  }

  private eachMarks(visit: (marks: Mark[]) => unknown): Promise<void> {
    return this.rows.withReader((reader) => reader.eachMarks(visit));
  }

  private async readNodeMarks(): Promise<void> {
    const { changes } = this;
    const { policy } = changes.rules;
    if (!changes.folded.marks || policy === "exact" || policy === "repair") return;
    const bits = new Uint8Array(new SharedArrayBuffer(changes.ids.cells.length));
    await this.eachMarks((marks) => {
      for (const { source, target, deletes, hasValues } of marks)
        if (target === null) (bits[source] as number) |= deletes ? DELETED : SPARED | (hasValues ? PROTECTED : 0);
    });
    changes.marks = bits;
  }

  private spills(kind: Kind, chunks: Chunk[]): LocalTask[] {
    const [{ changes }, { folder }] = [this, this.rows];
    changes.expect(kind, chunks);
    const job = changes.jobFor(kind);
    return chunks.map((chunk) => ({
      action: "spill",
      job,
      folder,
      chunk,
      first: changes[kind].firstRows.get(chunk.id) ?? 0,
    }));
  }

  private eachPartition(kind: Kind, action: "join" | "sweep"): Promise<void> {
    const { changes, graph } = this;
    const [{ wanted, stored }, job] = [changes[kind], changes.jobFor(kind)];
    const partitions = partitionsOf(action === "join" ? [wanted, stored] : [stored], graph.threads);
    return graph.run(
      partitions.map((partition) => ({ action, job, partition })),
      (findings) => changes.add(kind, findings),
    );
  }
}
