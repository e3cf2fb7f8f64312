import type { ChangeSet } from "../changes/changeset.js";
import type { OnFindings, StoredGraph } from "../changes/comparison.js";
import { keyNames } from "../changes/identity.js";
import { checksEveryRow, sweeps } from "../changes/rules.js";
import type { LocalTask } from "../changes/tasks.js";
import { isKeyless, type Kind } from "../staging/folded.js";
import { chunkSizeFor } from "../staging/shards.js";
import { keyLabels } from "../targets/schema.js";
import type { IdRange, StoredIndex } from "../targets/target.js";
import { sum } from "../util/lists.js";
import type { WriterPool } from "./pool.js";
import type { AnyTask, ReadTask } from "./task.js";

/** To look a row up costs a server about this many times what it costs in a scan. */
const LOOKUP_COST = 6;
/** Past this many labels or types, a statement that names them is slower than one that reads all. */
const MOST_NAMES = 100;
const MOST_ROWS_AT_ONCE = 250;
/**
 * Once a transaction has read a long value, Neo4j goes over that many bytes for each list that it reads. So the rows
 * that one transaction asks for, times the input's longest value, stay below this.
 */
const READ_BYTES = 1 << 27;

/** What a server said of itself before a comparison. */
export interface Census extends Record<Kind, number> {
  indexes: StoredIndex[];
}

const fewOf = (names: (string | undefined)[]): string[] | undefined => {
  const distinct = [...new Set(names)];
  return distinct.includes(undefined) || distinct.length > MOST_NAMES ? undefined : (distinct as string[]);
};

/** A server's rows, read under one lease. It scans them, or looks them up if that costs less. */
export class ServerGraph implements StoredGraph {
  readonly threads: number;
  private readonly isScanned = { nodes: false, edges: false };
  private readonly reading: ReadTask["reading"];
  private ranges?: IdRange[];

  constructor(
    private readonly pool: WriterPool,
    private readonly lease: string,
    private readonly changes: ChangeSet,
    private readonly census: Census,
  ) {
    this.threads = pool.settings.workers;
    const longest = pool.folded.longValues.reduce((most, { bytes }) => Math.max(most, bytes), 1);
    this.reading = { atOnce: MOST_ROWS_AT_ONCE, most: Math.ceil(READ_BYTES / longest) };
  }

  run(tasks: LocalTask[], onFindings: OnFindings): Promise<void> {
    return this.pool.performAll(this.lease, tasks, (_, { findings }) => findings && onFindings(findings));
  }

  async read(kind: Kind, own: LocalTask[]): Promise<void> {
    const sought = own.filter((task) => task.action === "spill" || task.action === "mark");
    const rows = sum(sought.map((task) => (task.action === "spill" ? task.chunk.rows : task.marks.length)));
    // A chunk of wide rows has few of them, and so should a record of the reply.
    const atOnce = Math.max(1, Math.min(MOST_ROWS_AT_ONCE, Math.floor(rows / own.length) || Infinity));
    const [{ most }, job] = [this.reading, this.changes.jobFor(kind)];
    let reads: ReadTask[] = [];
    if (this.census[kind] > 0 && !this.isScanned[kind]) {
      this.isScanned[kind] = this.mustScan(kind, rows);
      const reading = { atOnce, most, labels: this.labels(), types: kind === "edges" ? this.types() : undefined };
      if (!this.isScanned[kind])
        reads = sought.map((rows) => ({ action: "seek", job, rows, reading: { atOnce, most } }));
      else if (reading.labels?.length !== 0 && reading.types?.length !== 0) {
        this.ranges ??= await this.idRanges(reading.labels);
        reads = this.ranges.map((range) => ({ action: "scan", job, range, reading }));
      }
    }
    // In turn, so that the server and the threads are at work at the same time.
    const tasks = [reads, own].flatMap((all) => all.map((task, index) => ({ task, turn: index / all.length })));
    await this.perform(
      kind,
      tasks.sort((a, b) => a.turn - b.turn).map(({ task }) => task),
    );
  }

  async readAttached(): Promise<void> {
    const { changes, pool } = this;
    if (changes.rules.policy === "exact") return;
    const [job, reading] = [changes.jobFor("edges"), this.reading];
    // Where the nodes were looked up, an edge's other end is not known to be of any set.
    const withEnds = !this.isScanned.nodes;
    const parts = changes.staleNodes.inParts(pool.settings.chunkSize);
    await this.perform(
      "edges",
      parts.map((ids) => ({ action: "attach", job, reading, ids, withEnds })),
    );
  }

  async readAll(kind: Kind): Promise<void> {
    const [job, reading] = [this.changes.jobFor(kind), this.reading];
    const ranges = await this.idRanges();
    await this.perform(
      kind,
      ranges.map((range) => ({ action: "scan", job, range, reading })),
    );
  }

  private perform(kind: Kind, tasks: AnyTask[]): Promise<void> {
    const { pool, changes } = this;
    return pool.performAll(this.lease, tasks, (task, { findings, ends }) => {
      if (findings) changes.add(kind, findings);
      if (ends) changes.add("nodes", ends);
      if (task.action === "spill") pool.progress.advance(task.chunk.rows);
    });
  }

  private mustScan(kind: Kind, rows: number): boolean {
    const { folded, rules } = this.changes;
    if (sweeps(rules) || checksEveryRow(rules) || LOOKUP_COST * rows >= this.census[kind]) return true;
    const idOf = (label: string | undefined, key: string[]): string => JSON.stringify([label, key.toSorted()]);
    const indexes = this.census.indexes.filter(({ on, isSeekable }) => on === "label" && isSeekable);
    const indexed = new Set(indexes.map(({ name, properties }) => idOf(name, properties)));
    const sought = new Set(this.soughtGroups());
    const lacksIndex = (label: string | undefined, group: number): boolean =>
      (isKeyless(folded, group) || !indexed.has(idOf(label, keyNames(folded, group)))) && sought.has(group);
    return kind === "nodes" && keyLabels(folded).some(lacksIndex);
  }

  /** Those that have rows, and the sets' own groups that have phantoms. */
  private soughtGroups(): number[] {
    const { nodeGroups, phantomsBySet } = this.changes.folded;
    return nodeGroups.flatMap(({ folded }, group) => (folded > 0 || (phantomsBySet[group] ?? 1) > 0 ? group : []));
  }

  /** A node that a row could match, or that the scope has, has one of these. Nothing, if it may have any. */
  private labels(): string[] | undefined {
    const { folded, rules } = this.changes;
    if (rules.policy === "exact" || checksEveryRow(rules)) return undefined;
    const own = keyLabels(folded);
    const patterns = rules.scope?.nodes.flatMap((owned) => owned.patterns) ?? [];
    return fewOf([...this.soughtGroups().map((group) => own[group]), ...patterns.map(({ labels }) => labels[0])]);
  }

  private types(): string[] | undefined {
    const { folded, rules } = this.changes;
    // A mark may name a type that no row has.
    if (rules.policy === "exact" || checksEveryRow(rules) || (folded.marks && !rules.scope)) return undefined;
    const owned = rules.scope?.edges.flatMap(({ names }) => names) ?? [];
    return fewOf([...folded.edgeGroups.map(({ type }) => type), ...owned]);
  }

  private idRanges(labels?: string[]): Promise<IdRange[]> {
    const { target, capabilities, settings } = this.pool;
    return target.idRanges(chunkSizeFor(capabilities, settings), labels);
  }
}
