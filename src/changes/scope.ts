/** What a sync may take away: what tonight's input declares, and what earlier loads wrote under the same names. */
import { columnsOf, graphFilesOf, type LoadPlan, type Source } from "../plan/plan.js";
import { isOf } from "../staging/evidence.js";
import { type Folded, KINDS, type Kind, setsOf } from "../staging/folded.js";
import {
  idOf,
  joined,
  kindOf,
  type NodePattern,
  patternsIn,
  union,
  type Written,
  type WrittenSet,
} from "../staging/written.js";
import { at } from "../util/lists.js";
import { gapsInKey, gapsOf, type InputGap, isPartOf } from "./gaps.js";

/** What a sync may take away from the stored rows of one set. */
export interface Owned {
  /** A node's labels, or the relationship types. */
  names: string[];
  properties: string[];
  /** The set's nodes fit one of these, also where the input only refers to them. */
  patterns: NodePattern[];
  /** An edge set's ends, among the scope's vertex sets. */
  ends?: [source: number, target: number];
  /** Without it, the sync takes nothing away: no row, label or value. */
  deletesRows: boolean;
  gaps: InputGap[];
}

/** By the fold's sets, and after them by the sets of earlier loads that are deleted whole. */
export type Scope = Record<Kind, Owned[]>;

/** What earlier loads wrote, and the input no longer declares. A property is named after its label or type and a dot. */
export type Undeclared = Record<"labels" | "types" | "properties", string[]>;

export interface Ownership {
  scope: Scope;
  undeclared: Undeclared;
  /** The sets of which no row is deleted, since a rejected record has no key that can be read. */
  heldBack: string[];
  /** What the graph holds once the sync is done. */
  after: Written;
}

export interface SyncFacts {
  plan: Pick<LoadPlan, "sources" | "leftOut" | "rdf" | "dump">;
  folded: Folded;
  earlier: Written;
  tonight: Written;
  prunes: boolean;
  ignoresGaps: boolean;
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];

/** A dump's sets come and go with its rows, so all its nodes are one pool, and so are its edges. */
function poolOf({ earlier, tonight }: SyncFacts, kind: Kind): Required<WrittenSet> {
  return joined([earlier, tonight].flatMap(Object.entries).flatMap(([id, each]) => (kindOf(id) === kind ? each : [])));
}

/** Also returns the properties that the set no longer has. */
function ownedIn(facts: SyncFacts, kind: Kind, set: number): [Owned, dropped: string[]] {
  const { plan, folded, earlier, tonight, prunes } = facts;
  const [rowSet, id] = [at(setsOf(folded, kind).sets, set), idOf(folded, kind, set)];
  const [own, isWhole] = [joined([earlier[id], tonight[id]]), graphFilesOf(plan) !== undefined];
  // A dump's set is named after one label of its rows, which does not by itself make a node the dump's.
  const label = "name" in rowSet && !plan.dump ? rowSet.label : undefined;
  const patterns = distinct(patternsIn(own).map((each) => (label === undefined ? each : { ...each, labels: [label] })));
  const ends = "source" in rowSet ? ([rowSet.source, rowSet.target] as Owned["ends"]) : undefined;
  const supplies = ({ vertices, edges }: Pick<Source, "vertices" | "edges">): boolean =>
    (kind === "nodes" ? vertices.filter(({ lookupOnly }) => !lookupOnly) : edges).some((step) => step.set === set);
  // A set that the input only refers to, or shares with a resource that is left out, owns nothing.
  if (!isWhole && (!plan.sources.some(supplies) || plan.leftOut?.some(supplies)))
    return [{ names: [], properties: [], patterns, ends, deletesRows: false, gaps: [] }, []];
  const { names, properties } = plan.dump ? poolOf(facts, kind) : own;
  const declared = columnsOf(rowSet).flatMap(({ name, hidden, type }) => (hidden || type === "MAP" ? [] : name));
  const uses = folded.evidence?.columns.filter(isOf({ kind, set })) ?? [];
  const kept = new Set([...declared, ...(tonight[id]?.properties ?? [])]);
  // A path in a nested object is the input's for as long as the object is.
  const isDeclared = (name: string): boolean =>
    isWhole || kept.has(name) || uses.some(({ property }) => isPartOf(property, name));
  // An ID space or a dump may have several keys at once.
  const hasOneKey = "name" in rowSet && !rowSet.convention && !isWhole;
  const gaps = [...gapsOf(folded, { kind, set }, own.columns), ...(hasOneKey ? gapsInKey(rowSet, patterns) : [])];
  const owned = {
    names: distinct([...names, ...("type" in rowSet ? [rowSet.type] : label === undefined ? [] : [label])]),
    properties: distinct([...declared, ...properties.filter((name) => prunes || isDeclared(name))]),
    patterns,
    ends,
    deletesRows: isWhole ? folded.records.rejected === 0 : !folded.unnamedRejects?.[kind].includes(set),
    gaps: facts.ignoresGaps ? [] : gaps,
  };
  return [owned, properties.filter((name) => !isDeclared(name))];
}

function deletedWhole(written: WrittenSet, ends?: Owned["ends"]): Owned {
  const { names, properties } = joined([written]);
  const deletesRows = names.length + properties.length > 0;
  return { names, properties, patterns: patternsIn(written), ends, deletesRows, gaps: [] };
}

/** Adds the sets that only earlier loads had. */
function addFormer(scope: Scope, { folded, earlier }: SyncFacts, former: string[]): void {
  const nodeIds = folded.vertexSets.map((_, set) => idOf(folded, "nodes", set));
  for (const id of former.filter((each) => kindOf(each) === "nodes")) {
    nodeIds.push(id);
    scope.nodes.push(deletedWhole(earlier[id] ?? {}));
  }
  for (const id of former.filter((each) => kindOf(each) === "edges")) {
    const [source = -1, target = -1] = JSON.parse(id).map((end: string) => nodeIds.indexOf(JSON.stringify(end)));
    if (source >= 0 && target >= 0) scope.edges.push(deletedWhole(earlier[id] ?? {}, [source, target]));
  }
}

/** The labels and types of former sets, but for those that a present set has taken over. */
function formerNames(scope: Scope, { folded, earlier }: SyncFacts, former: string[], kind: Kind): string[] {
  const endsIn = (id: string): string => (kind === "edges" ? `${JSON.parse(id).slice(0, 2)}` : "");
  const isTaken = (id: string, name: string): boolean =>
    scope[kind].some(({ names }, set) => names.includes(name) && endsIn(idOf(folded, kind, set)) === endsIn(id));
  const ids = former.filter((id) => kindOf(id) === kind);
  // A type that other pairs of vertices still have is named with its ends.
  const titleOf = (id: string, name: string): string => {
    const [source, target] = JSON.parse(id);
    const isInUse = kind === "edges" && scope.edges.some(({ names }) => names.includes(name));
    return isInUse ? `(${source})-[${name}]->(${target})` : name;
  };
  return distinct(
    ids.flatMap((id) => earlier[id]?.names?.flatMap((name) => (isTaken(id, name) ? [] : titleOf(id, name))) ?? []),
  );
}

export function ownershipOf(facts: SyncFacts): Ownership {
  const { plan, folded, earlier, tonight, prunes } = facts;
  const [scope, properties, heldBack]: [Scope, string[], string[]] = [{ nodes: [], edges: [] }, [], []];
  const left = new Map(Object.entries(earlier));
  for (const kind of KINDS) {
    for (const [set, rowSet] of setsOf(folded, kind).sets.entries()) {
      const [[owned, dropped], id] = [ownedIn(facts, kind, set), idOf(folded, kind, set)];
      const title = "name" in rowSet ? rowSet.name : rowSet.relation;
      scope[kind].push(owned);
      properties.push(...dropped.map((name) => `${title}.${name}`));
      if (!owned.deletesRows && owned.names.length + owned.properties.length > 0) heldBack.push(title);
      // A row that a rejected record stands for keeps what it had.
      if (owned.deletesRows && folded.records.rejected === 0) left.set(id, { properties: prunes ? [] : dropped });
    }
  }
  const former = Object.keys(earlier).filter((id) => !(id in tonight));
  const named = plan.dump ? [] : former;
  const [labels = [], types = []] = KINDS.map((kind) => formerNames(scope, facts, named, kind));
  const isPooled = plan.dump !== undefined && folded.records.rejected === 0;
  if (isPooled) {
    const pool = scope.nodes.push(deletedWhole(poolOf(facts, "nodes"))) - 1;
    scope.edges.push(deletedWhole(poolOf(facts, "edges"), [pool, pool]));
  } else if (prunes) addFormer(scope, facts, named);
  for (const id of isPooled ? former : prunes ? named : []) left.delete(id);
  const after = union([...left, ...Object.entries(tonight)]);
  return { scope, undeclared: { labels, types, properties }, heldBack, after };
}

/** A stored node's properties, as far as a pattern asks about them. */
interface Names {
  has(name: string): boolean;
}

export function hasLabelsOf({ labels: wanted }: NodePattern, labels: string[]): boolean {
  return wanted.length > 0 ? wanted.every((label) => labels.includes(label)) : labels.length === 0;
}

export function fitsPattern(patterns: NodePattern[], labels: string[], properties: Names): boolean {
  return patterns.some((pattern) => hasLabelsOf(pattern, labels) && pattern.key.every((name) => properties.has(name)));
}

/** Where a pattern has no key, a node whose values are all under names that the input does not use is another client's. */
export function isOwnNode(owned: Owned, labels: string[], properties: Names & { size: number }): boolean {
  const mayBeKeyless = properties.size === 0 || owned.properties.some((name) => properties.has(name));
  return fitsPattern(
    owned.patterns.filter(({ key }) => key.length > 0 || mayBeKeyless),
    labels,
    properties,
  );
}
