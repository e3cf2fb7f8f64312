import { columnsOf, graphFilesOf, type LoadPlan, type Source } from "../plan/plan.js";
import { at } from "../util/lists.js";
import { endsOf, type Folded, type GroupCounts } from "./folded.js";

/** What a sync may take away from the stored rows of one set. */
export interface Owned {
  /** A node's labels, or the relationship types. */
  names: string[];
  properties: string[];
  deletesRows: boolean;
}

export interface Ownership extends Record<keyof GroupCounts, Owned[]> {
  /** As under `--replace`. */
  hasEverything?: boolean;
  /** The labels and types of a dump, whose sets come and go with its rows. The empty name stands for no label. */
  pooled?: Record<keyof GroupCounts, string[]>;
}

/** By the name of a set, what only its rows tell. A later sync must still know a label that no row has any more. */
export type NamesInUse = Record<string, Pick<Owned, "names" | "properties">>;

function nameOf(folded: Folded, kind: keyof GroupCounts, set: number): string {
  if (kind === "nodes") return JSON.stringify(at(folded.vertexSets, set).name);
  return JSON.stringify([...endsOf(folded, set).map(({ name }) => name), at(folded.edgeSets, set).relation]);
}

/** `propertiesOf` gives those of a set that no column declares. */
export function namesInUse(
  folded: Folded,
  propertiesOf: (kind: keyof GroupCounts, set: number) => string[],
  earlier: NamesInUse = {},
): NamesInUse {
  const sets = new Map(
    Object.entries(earlier).map(([name, used]) => [
      name,
      { names: new Set(used.names), properties: new Set(used.properties) },
    ]),
  );
  const add = (kind: keyof GroupCounts, set: number, names: string[]): void => {
    const name = nameOf(folded, kind, set);
    const used = sets.get(name) ?? { names: new Set(), properties: new Set() };
    sets.set(name, used);
    for (const each of names) used.names.add(each);
    for (const each of propertiesOf(kind, set)) used.properties.add(each);
  };
  for (const { set, labels, folded: rows } of folded.nodeGroups)
    add("nodes", set, labels.length === 0 && rows > 0 ? [""] : labels);
  for (const { set, type } of folded.edgeGroups) add("edges", set, [type]);
  return Object.fromEntries(
    [...sets].map(([name, { names, properties }]) => [name, { names: [...names], properties: [...properties] }]),
  );
}

/** A set that the input only refers to, or shares with a resource that is left out, owns nothing. */
export function ownershipOf(plan: LoadPlan, folded: Folded, used: NamesInUse): Ownership {
  const pool = (kind: keyof GroupCounts): NamesInUse[string] => {
    const all = Object.entries(used).flatMap(([name, each]) =>
      name.startsWith("[") === (kind === "edges") ? each : [],
    );
    return {
      names: [...new Set(all.flatMap(({ names }) => names))],
      properties: [...new Set(all.flatMap(({ properties }) => properties))],
    };
  };
  const pools = plan.dump && { nodes: pool("nodes"), edges: pool("edges") };
  const pooled =
    pools && folded.records.rejected === 0 ? { nodes: pools.nodes.names, edges: pools.edges.names } : undefined;
  const ownedIn = (kind: keyof GroupCounts): Owned[] =>
    (kind === "nodes" ? folded.vertexSets : folded.edgeSets).map((rowSet, set) => {
      const supplies = ({ vertices, edges }: Pick<Source, "vertices" | "edges">): boolean =>
        (kind === "nodes" ? vertices.filter(({ lookupOnly }) => !lookupOnly) : edges).some((step) => step.set === set);
      const isWhole = graphFilesOf(plan) !== undefined;
      if (!isWhole && (!plan.sources.some(supplies) || plan.leftOut?.some(supplies)))
        return { names: [], properties: [], deletesRows: false };
      const { names = [], properties = [] } = pools?.[kind] ?? used[nameOf(folded, kind, set)] ?? {};
      const declared = columnsOf(rowSet).flatMap(({ name, hidden, type }) => (hidden || type === "MAP" ? [] : name));
      const hasUnnamedReject = isWhole ? folded.records.rejected > 0 : folded.unnamedRejects?.[kind].includes(set);
      return { names, properties: [...new Set([...declared, ...properties])], deletesRows: !hasUnnamedReject };
    });
  return { nodes: ownedIn("nodes"), edges: ownedIn("edges"), pooled };
}
