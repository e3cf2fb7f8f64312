import { columnsOf, graphFilesOf, type LoadPlan, type Source } from "../plan/plan.js";
import { at } from "../util/lists.js";
import { endsOf, type Folded, type GroupCounts, keyOf } from "./folded.js";
import { columnId, gapsInKey, gapsOf, type InputGap, isOf, isPartOf } from "./gaps.js";
import type { ProtectedRows } from "./protectedrows.js";

/** What a node must have to be one that the input could have written. With no labels here, it must have none. */
export interface NodePattern {
  labels: string[];
  key: string[];
}

/** What a sync may take away from the stored rows of one set. */
export interface Owned {
  /** A node's labels, or the relationship types. */
  names: string[];
  properties: string[];
  /** The set's nodes fit one of these, also where the input only refers to them. */
  patterns?: NodePattern[];
  /** Without it, the sync takes nothing away: no row, label or value. */
  deletesRows: boolean;
  gaps?: InputGap[];
  protectedRows?: ProtectedRows;
}

export interface Ownership extends Record<keyof GroupCounts, Owned[]> {
  /** As under `--replace`. */
  hasEverything?: boolean;
  /** All the nodes and relationship types of a dump, whose sets come and go with its rows. */
  pooled?: { nodes: Pick<Owned, "patterns" | "properties">; edges: string[] };
}

/** `patterns` are as JSON. `columns` are those that all of a resource's files had, each by its `columnId`. */
const PARTS = ["names", "properties", "patterns", "columns"] as const;
type Used = Partial<Record<(typeof PARTS)[number], string[]>>;

/** By the name of a set, what only its rows tell. A later sync must still know a label that no row has any more. */
export type NamesInUse = Record<string, Used>;

function joined(all: Used[]): Required<Used> {
  const parts = PARTS.map((part) => [part, [...new Set(all.flatMap((used) => used[part] ?? []))]]);
  return Object.fromEntries(parts);
}

function nameOf(folded: Folded, kind: keyof GroupCounts, set: number): string {
  if (kind === "nodes") return JSON.stringify(at(folded.vertexSets, set).name);
  return JSON.stringify([...endsOf(folded, set).map(({ name }) => name), at(folded.edgeSets, set).relation]);
}

/** `propertiesOf` gives those of a set that no column declares. */
export function namesInUse(
  folded: Folded,
  isDump: boolean,
  propertiesOf: (kind: keyof GroupCounts, set: number) => string[],
  earlier: NamesInUse = {},
): NamesInUse {
  const sets = new Map(Object.entries(earlier).map(([name, used]) => [name, [used]]));
  const add = (kind: keyof GroupCounts, set: number, used: Used): void => {
    const name = nameOf(folded, kind, set);
    if (!sets.get(name)?.push(used)) sets.set(name, [used]);
  };
  for (const [group, { set, labels, folded: rows }] of folded.nodeGroups.entries()) {
    // A dump's set is named after one label of its rows, which does not by itself make a node the dump's.
    const label = isDump ? undefined : at(folded.vertexSets, set).label;
    const key = keyOf(folded, group).map(({ name }) => name);
    const pattern: NodePattern = { labels: label === undefined ? labels : [label], key };
    add("nodes", set, { names: labels, patterns: label !== undefined || rows > 0 ? [JSON.stringify(pattern)] : [] });
  }
  for (const { set, type } of folded.edgeGroups) add("edges", set, { names: [type] });
  for (const kind of ["nodes", "edges"] as const) {
    for (const set of (kind === "nodes" ? folded.vertexSets : folded.edgeSets).keys()) {
      const uses = folded.evidence?.columns.filter(isOf({ kind, set })) ?? [];
      add(kind, set, { properties: propertiesOf(kind, set), columns: uses.filter(({ lack }) => !lack).map(columnId) });
    }
  }
  return Object.fromEntries([...sets].map(([name, all]) => [name, joined(all)]));
}

const patternsIn = ({ patterns = [] }: Used): NodePattern[] => patterns.map((text) => JSON.parse(text));

/** A set that the input only refers to, or shares with a resource that is left out, owns nothing. */
export function ownershipOf(plan: LoadPlan, folded: Folded, used: NamesInUse): Ownership {
  const pool = (kind: keyof GroupCounts): Required<Used> =>
    joined(Object.entries(used).flatMap(([name, each]) => (name.startsWith("[") === (kind === "edges") ? each : [])));
  const pools = plan.dump && { nodes: pool("nodes"), edges: pool("edges") };
  const pooled =
    pools && folded.records.rejected === 0
      ? { nodes: { patterns: patternsIn(pools.nodes), properties: pools.nodes.properties }, edges: pools.edges.names }
      : undefined;
  const ownedIn = (kind: keyof GroupCounts): Owned[] =>
    (kind === "nodes" ? folded.vertexSets : folded.edgeSets).map((rowSet, set) => {
      const supplies = ({ vertices, edges }: Pick<Source, "vertices" | "edges">): boolean =>
        (kind === "nodes" ? vertices.filter(({ lookupOnly }) => !lookupOnly) : edges).some((step) => step.set === set);
      const [isWhole, own] = [graphFilesOf(plan) !== undefined, used[nameOf(folded, kind, set)] ?? {}];
      const patterns = patternsIn(own);
      if (!isWhole && (!plan.sources.some(supplies) || plan.leftOut?.some(supplies)))
        return { names: [], properties: [], patterns, deletesRows: false };
      const { names = [], properties: earlier = [] } = pools?.[kind] ?? own;
      const uses = folded.evidence?.columns.filter(isOf({ kind, set }));
      // A path in a nested object is the input's for as long as the object is.
      const properties = earlier.filter((name) => uses?.some(({ property }) => isPartOf(property, name)) ?? true);
      const declared = columnsOf(rowSet).flatMap(({ name, hidden, type }) => (hidden || type === "MAP" ? [] : name));
      const hasUnnamedReject = isWhole ? folded.records.rejected > 0 : folded.unnamedRejects?.[kind].includes(set);
      // An ID space or a dump may have several keys at once.
      const hasOneKey = "name" in rowSet && !rowSet.convention && !isWhole;
      const ofKey = hasOneKey
        ? gapsInKey(
            rowSet,
            patterns.map(({ key }) => key),
          )
        : [];
      return {
        names,
        properties: [...new Set([...declared, ...properties])],
        patterns,
        deletesRows: !hasUnnamedReject,
        gaps: [...gapsOf(folded, { kind, set }, own.columns ?? []), ...ofKey],
      };
    });
  return { nodes: ownedIn("nodes"), edges: ownedIn("edges"), pooled };
}

/** The labels, relationship types and properties that an earlier load wrote, and that this input has no place for. */
export function noLongerDeclared(folded: Folded, used: NamesInUse): string[] {
  const present = new Map(
    (["nodes", "edges"] as const).flatMap((kind) =>
      (kind === "nodes" ? folded.vertexSets : folded.edgeSets).map(
        (rowSet, set) => [nameOf(folded, kind, set), columnsOf(rowSet)] as const,
      ),
    ),
  );
  return Object.entries(used).flatMap(([id, { columns = [] }]) => {
    // An edge set's id is its two ends and then its relation.
    const [title, stored] = [`${[JSON.parse(id)].flat().at(-1)}`, present.get(id)];
    if (!stored) return title;
    const properties = new Set<string>(columns.map((column) => JSON.parse(column)[1]));
    const isGone = (property: string): boolean =>
      !property.startsWith("\0") && !stored.some(({ name }) => isPartOf(property, name));
    return [...properties].filter(isGone).map((property) => `${title}.${property}`);
  });
}

/** Whether a stored node has the labels and the key of one of the patterns. */
export function fitsPattern(
  { patterns = [] }: Pick<Owned, "patterns">,
  { labels, properties }: { labels: string[]; properties: Map<string, unknown> },
): boolean {
  return patterns.some(
    (pattern) =>
      (pattern.labels.length > 0 ? pattern.labels.every((label) => labels.includes(label)) : labels.length === 0) &&
      pattern.key.every((name) => properties.has(name)),
  );
}

/** Where a pattern has no key, a node whose values are all under names that the input does not use is another client's. */
export function isOwnNode(
  { patterns = [], properties }: Pick<Owned, "patterns" | "properties">,
  node: { labels: string[]; properties: Map<string, unknown> },
): boolean {
  const mayBeKeyless = node.properties.size === 0 || properties.some((name) => node.properties.has(name));
  return fitsPattern({ patterns: patterns.filter(({ key }) => key.length > 0 || mayBeKeyless) }, node);
}
