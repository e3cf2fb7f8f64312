/** `scope.json`: the names that loads from a staging directory have written. A sync must still know a label that no row has any more. */
import { at, groupBy } from "../util/lists.js";
import { namesInMaps } from "../values/encoding.js";
import { columnId, isOf } from "./evidence.js";
import {
  type EdgeGroup,
  endsOf,
  type Folded,
  type Kind,
  keyOf,
  type NodeGroup,
  type Shape,
  setsOf,
  tablesOf,
} from "./folded.js";
import type { WithReader } from "./foldreader.js";

/** What a node must have to be one that a load could have written. With no labels here, it must have none. */
export interface NodePattern {
  labels: string[];
  key: string[];
}

/** `names` are labels or types. `patterns` are as JSON. `columns` are those that all of a resource's files had, each by its `columnId`. */
const PARTS = ["names", "properties", "patterns", "columns"] as const;
export type WrittenSet = Partial<Record<(typeof PARTS)[number], string[]>>;

/** By `idOf` each set. */
export type Written = Record<string, WrittenSet>;

/** As JSON: a vertex set's label, or an edge set's two ends and its type. */
export function idOf(shape: Shape, kind: Kind, set: number): string {
  const titleOf = ({ name, label }: Shape["vertexSets"][0]): string => label ?? name;
  if (kind === "nodes") return JSON.stringify(titleOf(at(shape.vertexSets, set)));
  return JSON.stringify([...endsOf(shape, set).map(titleOf), at(shape.edgeSets, set).type]);
}

export const kindOf = (id: string): Kind => (id.startsWith("[") ? "edges" : "nodes");

export const patternsIn = ({ patterns = [] }: WrittenSet): NodePattern[] => patterns.map((text) => JSON.parse(text));

export function joined(all: (WrittenSet | undefined)[]): Required<WrittenSet> {
  return Object.fromEntries(
    PARTS.map((part) => [part, [...new Set(all.flatMap((each) => each?.[part] ?? []))]]),
  ) as never;
}

export function union(entries: [id: string, WrittenSet][]): Written {
  const sets = groupBy(entries, ([id]) => id);
  return Object.fromEntries([...sets].map(([id, all]) => [id, joined(all.map(([, each]) => each))]));
}

/** The patterns that a set's rows fit. A set that the input only refers to has just its label. */
export function patternsOf(shape: Shape, set: number): NodePattern[] {
  const groups = shape.nodeGroups.flatMap((group, index) => (group.set === set && group.folded > 0 ? index : []));
  const used = groups.length > 0 || at(shape.vertexSets, set).label === undefined ? groups : [set];
  return used.map((group) => ({
    labels: at(shape.nodeGroups, group).labels,
    key: keyOf(shape, group).map(({ name }) => name),
  }));
}

/** What a load of this fold writes. */
export async function writtenBy(folded: Folded, withReader: WithReader): Promise<Written> {
  const entries: [string, WrittenSet][] = [];
  for (const { kind: table, set, columns } of tablesOf(folded)) {
    const kind = table === "vertices" ? "nodes" : "edges";
    const groups = setsOf(folded, kind).groups.filter((group) => group.set === set && group.folded > 0);
    const properties = columns.flatMap(({ name, hidden, type }) => (hidden || type === "MAP" ? [] : name));
    for (const [index, { type }] of columns.entries()) {
      if (type !== "MAP") continue;
      const rows = await withReader((reader) =>
        reader.duck.rows<{ name: string }>(namesInMaps(`p${index}`, reader.table(table, set).from)),
      );
      for (const { name } of rows) properties.push(name);
    }
    const uses = folded.evidence?.columns.filter(isOf({ kind, set })) ?? [];
    entries.push([
      idOf(folded, kind, set),
      {
        names: groups.flatMap((group) => (kind === "nodes" ? (group as NodeGroup).labels : (group as EdgeGroup).type)),
        properties: groups.length > 0 ? properties : [],
        patterns: kind === "nodes" ? patternsOf(folded, set).map((pattern) => JSON.stringify(pattern)) : [],
        columns: uses.filter(({ lack }) => !lack).map(columnId),
      },
    ]);
  }
  return union(entries);
}
