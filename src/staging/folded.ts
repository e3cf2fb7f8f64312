import { join } from "node:path";
import { type Column, columnsOf, type DuplicatePolicy, type Layout, type Peculiarity } from "../plan/plan.js";
import { at, groupBy } from "../util/lists.js";
import type { Scalar } from "../values/types.js";
import type { Evidence } from "./evidence.js";
import type { Fingerprint } from "./fingerprint.js";
import { Overflow } from "./overflow.js";
import type { FileSpan, Losses, RecordCounts } from "./staged.js";

/** Rows of one set that are stored alike: under the same labels, or the same relation type. */
export interface Group extends Losses {
  set: number;
  /** Rows before and after duplicates were folded. */
  staged: number;
  folded: number;
}

export interface NodeGroup extends Group {
  labels: string[];
  /** The property that holds the key, where the set's own is hidden. */
  keyName?: string;
}

export interface EdgeGroup extends Group {
  type: string;
}

/** Properties that, in some row of one group, are together too long for an entry of an index. */
export interface LongValue {
  on: "label" | "type";
  /** The group's labels, or its type. */
  names: string[];
  properties: string[];
  /** Of the values alone, in the longest row. */
  bytes: number;
  /** `file:line`, if the input asks for an index on these properties. */
  place?: string;
}

/** Stored rows that the input `deletes`, or else that a rejected record stands for. Its ends are ordinals. */
export interface Mark {
  deletes: boolean;
  /** The rejected record would have given the row values, and not only its key. */
  hasValues?: boolean;
  set: number;
  /** The node itself, if there is no target. */
  source: number;
  target: number | null;
  /** Without one, any. */
  type: string | null;
  /** An edge's, as JSON text. */
  key: string;
}

/** It rises when a release reads some input differently, so that an earlier release's fold does not stand in for a new one. */
export const FOLD_REVISION = 1;

/** A file with no bytes, or a resource that gives no rows. */
export interface EmptyPart {
  message: string;
  /** The place in the plan of a resource that reads only a database, and got no record from it. */
  emptyTable?: number;
  /** It does give edges, but each has an end that only a database with data could supply. */
  onlyDangling?: boolean;
}

/**
 * `fold/fold.json`, written last. Vertices have the ordinals below `vertexCount`. The ordinals from there up are
 * phantoms: keys that edges refer to and the input does not hold, which a target with data may have.
 */
export interface Folded extends Layout {
  fingerprint: Fingerprint;
  onDuplicate: DuplicatePolicy;
  nodeGroups: NodeGroup[];
  edgeGroups: EdgeGroup[];
  vertexCount: number;
  phantomCount: number;
  /** In the order of their ordinals. */
  phantomsBySet: number[];
  longValues: LongValue[];
  emptyParts: EmptyPart[];
  /** A digest of the groups and of each key's ordinal. A ledger holds for any fold that has the same. Only a fold with checksums has it. */
  numbering?: string;
  /** How many there are, if the input can delete rows, or has rejects under `--sync`. */
  marks?: number;
  /** For a sync, the sets with a rejected record whose key is not known. */
  unnamedRejects?: GroupCounts;
  evidence?: Evidence;
  /** See `FOLD_REVISION`. */
  revision?: number;
  /** Only if some values have stand-ins, or get them when they are unpacked. */
  longTextMarker?: string;
  /** Of the input files. */
  bytes: number;
  spans: FileSpan[];
  records: RecordCounts;
  notices: string[];
}

/** The fold's files. `grp` indexes the groups, `staged` counts the rows folded into one, and `p0`… are the columns, but for those in `packed`. */
export class FoldFiles {
  constructor(readonly folder: string) {}

  readonly path = (name = ""): string => join(this.folder, name);
  readonly description = (): string => this.path("fold.json");
  /** ordinal, grp, p0…. */
  readonly vertices = (set: number): string => this.path(`vertices-${set}.parquet`);
  /** ordinal, grp, and the key's columns. */
  readonly phantoms = (set: number): string => this.path(`phantoms-${set}.parquet`);
  /** s, t, grp, staged, p0…. */
  readonly edges = (set: number): string => this.path(`edges-${set}.parquet`);
  /** Packed rows and long values. It has its name from the formats that had only long texts in it. */
  readonly rows = (): string => this.path("long-texts.txt");
  /** record, problem. */
  readonly problems = (): string => this.path("problems.parquet");
  /** record, ordinal, repeats: every staged vertex of a one-set plan that logs its ignored duplicates. */
  readonly origins = (): string => this.path("origins.parquet");
  /** The fields of a `Mark`. */
  readonly marks = (): string => this.path("marks.parquet");
  /** record, s, t: every staged edge with a phantom end. */
  readonly dangling = (): string => this.path("dangling.parquet");
}

/** Each vertex set and then each edge set. `kind` and `set` name its file in `FoldFiles`. */
export function tablesOf(layout: Layout): { kind: "vertices" | "edges"; set: number; columns: Column[] }[] {
  return [
    ...layout.vertexSets.map((each, set) => ({ kind: "vertices" as const, set, columns: columnsOf(each) })),
    ...layout.edgeSets.map((each, set) => ({ kind: "edges" as const, set, columns: columnsOf(each) })),
  ];
}

/** An undeclared column may hold any type. RDF has only its own few. */
export function mayHold(layout: Layout, scalar: Scalar, peculiarity: Peculiarity): boolean {
  const fits = ({ type, holds }: Column): boolean =>
    (type === "ANY" || type.replace("[]", "") === scalar) && (holds?.peculiarities.includes(peculiarity) ?? true);
  return tablesOf(layout).some(({ columns }) => columns.some(fits));
}

export function overflowOf({ longTextMarker }: Folded, files: FoldFiles): Overflow | undefined {
  return longTextMarker === undefined ? undefined : new Overflow(files.rows(), longTextMarker);
}

export function endsOf(layout: Layout, edgeSet: number): [Layout["vertexSets"][0], Layout["vertexSets"][0]] {
  const { source, target } = at(layout.edgeSets, edgeSet);
  return [at(layout.vertexSets, source), at(layout.vertexSets, target)];
}

/** A number for each of the fold's groups. */
export interface GroupCounts {
  nodes: number[];
  edges: number[];
}

export const KINDS = ["nodes", "edges"] as const;
export type Kind = (typeof KINDS)[number];

/** What it takes to read the fold's rows. */
export type Shape = Pick<Folded, "vertexSets" | "edgeSets" | "nodeGroups" | "edgeGroups" | "indexes">;

export function setsOf(
  shape: Shape,
  kind: Kind,
): { sets: Shape["vertexSets" | "edgeSets"][0][]; groups: (NodeGroup | EdgeGroup)[] } {
  return kind === "nodes"
    ? { sets: shape.vertexSets, groups: shape.nodeGroups }
    : { sets: shape.edgeSets, groups: shape.edgeGroups };
}

export function isKeyless({ vertexSets, nodeGroups }: Shape, group: number): boolean {
  return vertexSets[nodeGroups[group]?.set ?? -1]?.isKeyless === true;
}

export function hasKeyless(shape: Shape): boolean {
  return shape.nodeGroups.some(({ folded }, group) => folded > 0 && isKeyless(shape, group));
}

/** A node group's key, as it is stored. */
export function keyOf({ vertexSets, nodeGroups }: Shape, group: number): Column[] {
  const { set, keyName } = at(nodeGroups, group);
  if (at(vertexSets, set).isKeyless) return [];
  return at(vertexSets, set).key.map(({ name, type }) => ({ name: keyName ?? name, type }));
}

/**
 * The edge sets that have rows, in families. Sets are of one family if they can have edges of the same type between
 * the same two nodes, as files with relationship IDs and files without them can. Most are alone in theirs.
 */
export function familiesOf({ edgeSets, edgeGroups }: Shape): number[][] {
  const filled = edgeGroups.filter(({ folded }) => folded > 0);
  const placeOf = ({ set, type }: EdgeGroup): string =>
    `${at(edgeSets, set).source} ${at(edgeSets, set).target} ${type}`;
  const families = new Map(filled.map(({ set }) => [set, [set]]));
  for (const alike of groupBy(filled, placeOf).values()) {
    const family = [...new Set(alike.flatMap(({ set }) => families.get(set) ?? []))].sort((a, b) => a - b);
    for (const set of family) families.set(set, family);
  }
  return [...new Set(families.values())];
}
