import { type Folded, KINDS, type Kind } from "../staging/folded.js";
import type { NodeIds } from "../staging/nodeids.js";
import { RowBits } from "../staging/rowbits.js";
import type { RowCounts } from "../staging/rowcounts.js";
import type { RowsFile } from "../staging/rowsfile.js";
import type { Chunk } from "../staging/shards.js";
import { sortedPairs, sum } from "../util/lists.js";
import {
  addNotes,
  type Findings,
  type NoteKind,
  noFindings,
  OUTCOMES,
  type Outcome,
  othersOf,
  type Span,
} from "./findings.js";
import { addRuns, noRuns, type Runs } from "./hashjoin.js";
import { IdSet } from "./idset.js";
import type { Rules } from "./rules.js";
import { UniqueValues } from "./unique.js";
import type { Job } from "./work.js";

/** What is known of the nodes, or of the edges. */
export interface Part extends Pick<Findings, "counts" | "notes"> {
  wanted: Runs;
  stored: Runs;
  /** By the id of each chunk that was compared, the number of its first row. */
  firstRows: Map<number, number>;
  missing: RowBits;
  changed: Span[];
  stale: Span[];
  unique: UniqueValues;
}

/**
 * How a database differs from the fold. A load applies it, a dry run prints it, and `verify` wants it empty. The rows
 * to change and the edges to delete are in its file. Its ids hold only as long as the lease under which it was found.
 */
export class ChangeSet {
  readonly nodes: Part;
  readonly edges: Part;
  readonly staleNodes: IdSet = new IdSet();
  readonly matchedNodes: IdSet = new IdSet();
  marks?: Uint8Array;
  private readonly members: IdSet[];
  private readonly baselines: Float64Array[] = [];

  constructor(
    readonly folded: Folded,
    readonly ids: NodeIds,
    readonly rules: Rules,
    readonly file: RowsFile,
    /** All the nodes and edges that the database holds. */
    readonly storedRows: number,
  ) {
    const partOf = (kind: Kind): Part => {
      const { counts, notes, changed, stale } = noFindings(folded, kind);
      const rest = { firstRows: new Map(), missing: RowBits.withRoomFor(0), unique: new UniqueValues() };
      return { counts, notes, changed, stale, wanted: noRuns(), stored: noRuns(), ...rest };
    };
    [this.nodes, this.edges] = [partOf("nodes"), partOf("edges")];
    this.members = (rules.scope?.nodes ?? folded.vertexSets).map(() => new IdSet());
  }

  /** Numbers the rows that will be compared. */
  expect(kind: Kind, chunks: Chunk[]): void {
    let rows = 0;
    for (const chunk of chunks) {
      this[kind].firstRows.set(chunk.id, rows);
      rows += chunk.rows;
    }
    this[kind].missing = RowBits.withRoomFor(rows);
  }

  /** A set that grows gets a new table, so each step needs a job of its own. */
  jobFor(kind: Kind): Job {
    const { rules, file, marks, members } = this;
    const [matched, stale] = [this.matchedNodes.table, this.staleNodes.table];
    const tables = kind === "edges" ? members.map(({ table }) => table) : [];
    return { kind, rules, file, marks, missing: this[kind].missing.words, members: tables, matched, stale };
  }

  add(kind: Kind, findings: Findings): void {
    const part = this[kind];
    for (const side of ["wanted", "stored"] as const) if (findings[side]) addRuns(part[side], findings[side]);
    for (const outcome of OUTCOMES)
      for (const [group, rows] of findings.counts[outcome].entries()) (part.counts[outcome][group] as number) += rows;
    addNotes(part, findings);
    part.changed.push(...findings.changed);
    part.stale.push(...findings.stale);
    part.unique.add(findings);
    this.matchedNodes.addAll(findings.matchedNodes);
    for (const [set, members] of this.members.entries()) members.addAll(findings.members[set] ?? []);
    for (let place = 0, { staleNodes } = findings; place < staleNodes.length; place += 2)
      if (this.staleNodes.add(staleNodes[place] as number))
        (this.nodes.counts.deleted[staleNodes[place + 1] as number] as number)++;
    if (findings.baseline.length > 0) this.baselines.push(Float64Array.from(findings.baseline));
  }

  counts(outcome: Outcome): RowCounts {
    const [nodes = [], edges = []] = KINDS.map((kind) => [...this[kind].counts[outcome]]);
    const others = { nodes: sum(nodes.splice(-2)), edges: sum(edges.splice(-2)) };
    return { nodes, edges, others };
  }

  rows(outcome: Outcome, kinds: readonly Kind[] = KINDS): number {
    return sum(kinds.flatMap((kind) => [...this[kind].counts[outcome]]));
  }

  /** The deleted rows that no load from this staging directory can have written. */
  foreign(kind: Kind): number {
    return this[kind].counts.deleted[othersOf(this.folded, kind).foreign] as number;
  }

  /** They may refer to nodes, which `Comparison.describe` names. */
  notes(noteKind: NoteKind, most = Infinity): string[] {
    return KINDS.flatMap((kind) => this[kind].notes[noteKind]?.first.slice(0, most).map(([, text]) => text) ?? []);
  }

  /** Whether a chunk that was compared has rows to create. */
  lacksRowsOf(kind: Kind, { id, rows }: Chunk): boolean {
    const first = this[kind].firstRows.get(id) as number;
    return !this[kind].missing.between(first, first + rows).next().done;
  }

  /** To be saved before the first write. */
  baseline(): Float64Array {
    return sortedPairs(this.baselines);
  }
}
