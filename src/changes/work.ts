import { type Column, columnsOf } from "../plan/plan.js";
import { type Folded, type Kind, type Shape, setsOf } from "../staging/folded.js";
import { NodeIds } from "../staging/nodeids.js";
import { appendRows, type RowsFile } from "../staging/rowsfile.js";
import { valueAt } from "../targets/unpack.js";
import { ByteWriter } from "../util/bytewriter.js";
import { at } from "../util/lists.js";
import type { PackReader } from "../values/packreader.js";
import { type Findings, type NoteKind, noFindings, note, type Span } from "./findings.js";
import type { IdSet } from "./idset.js";
import type { Rules } from "./rules.js";
import type { Owned } from "./scope.js";

/** The bits of a node's mark: the input deletes it, a rejected record has its key, and that record had values too. */
export const [DELETED, SPARED, PROTECTED] = [1, 2, 4];

/** What each task of a comparison is given. Plain data, whose arrays all threads share. */
export interface Job {
  kind: Kind;
  rules: Rules;
  file: RowsFile;
  /** The rows to create, by their numbers. */
  missing: Int32Array;
  /** By ordinal, if the input has marks. */
  marks?: Uint8Array;
  /** Stored nodes: those that fit each of the scope's sets, those that a row has matched, and those to delete. */
  members: IdSet["table"][];
  matched: IdSet["table"];
  stale: IdSet["table"];
}

/** What a thread knows for the whole load. */
export interface Graph {
  shape: Shape;
  vertexCount: number;
  phantomsBySet: number[];
  ids: NodeIds;
}

/** A `Graph` as plain data, which can be sent to a thread. */
export type SentGraph = Omit<Graph, "ids"> & { ids: Float64Array };

export function graphToSend(folded: Folded, ids: NodeIds): SentGraph {
  const { vertexSets, edgeSets, nodeGroups, edgeGroups, vertexCount, phantomsBySet } = folded;
  return { shape: { vertexSets, edgeSets, nodeGroups, edgeGroups }, vertexCount, phantomsBySet, ids: ids.cells };
}

export const receivedGraph = (sent: SentGraph): Graph => ({ ...sent, ids: new NodeIds(sent.ids) });

const SPAN_BYTES = 1 << 18;

/** Collects rows for the comparison's file. */
export class SpanWriter extends ByteWriter {
  private rows = 0;

  constructor(
    private readonly file: RowsFile,
    private readonly spans: Span[],
  ) {
    super();
  }

  endRow(): void {
    this.rows++;
    if (this.length > SPAN_BYTES) this.finish();
  }

  finish(): void {
    const { length: bytes, rows } = this;
    if (rows > 0) this.spans.push({ offset: appendRows(this.file, this.drain()), bytes, rows });
    this.rows = 0;
  }
}

/** What is the same for all rows of a set. */
export interface SetRules {
  columns: Column[];
  /** Nothing, unless the policy keeps others' labels and properties. */
  owned?: Owned;
  /** Whether the policy minds a stored property that the row lacks. */
  minds(name: string): boolean;
}

/** One task of a comparison, on its thread. */
export class Work {
  readonly findings: Findings;
  readonly rules: Rules;
  readonly shape: Shape;
  readonly ids: NodeIds;
  private readonly sets: SetRules[] = [];
  private readonly labelLists = new Map<string, string[]>();

  constructor(
    readonly graph: Graph,
    readonly job: Job,
  ) {
    [this.shape, this.ids, this.rules] = [graph.shape, graph.ids, job.rules];
    this.findings = noFindings(graph.shape, job.kind);
  }

  note(kind: NoteKind, order: number, describe: () => string): void {
    note(this.findings, kind, order, describe);
  }

  rulesOf(set: number): SetRules {
    this.sets[set] ??= this.findRules(set);
    return this.sets[set];
  }

  /** Nodes with the same labels get the same list. */
  labelsAt(reader: PackReader, start: number): string[] {
    const text = reader.bytes.toString("latin1", start, reader.endOf(start));
    const labels = this.labelLists.get(text) ?? valueAt<string[]>(reader, start);
    this.labelLists.set(text, labels);
    return labels;
  }

  private findRules(set: number): SetRules {
    const { policy, scope } = this.rules;
    const [columns, owned] = [columnsOf(at(setsOf(this.shape, this.job.kind).sets, set)), scope?.[this.job.kind][set]];
    const erased = new Set(owned?.deletesRows ? owned.properties : []);
    const mindsAll = policy === "exact" || policy === "repair" || policy === "overwrite";
    return { columns, owned, minds: (name) => mindsAll || erased.has(name) };
  }
}
