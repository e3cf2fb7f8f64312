import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { all, type Expr, first, type Test } from "../expr.js";
import { columnsOf, type EdgeSet, TYPE } from "../plan.js";
import type { End, SourceDraft } from "./resource.js";
import { findVertexSet } from "./sets.js";
import type { YamlPath } from "./yaml.js";

export type Pair = [from: End, to: End];

export interface EdgeChoice {
  set: number;
  when?: Test;
  where?: Test;
  deletes?: Test;
  /** In place of the columns of the same name. */
  values?: [string, Expr][];
  dropsLoops?: boolean;
}

/** Among steps of one type, an outer one links to those nested in it. At one level, earlier links to later. */
function amongThemselves(ends: End[]): Pair[] {
  return ends.flatMap((to) => {
    const outer = to.scope.chain.find((scope) => scope !== to.scope && ends.some((end) => end.scope === scope));
    const peers = ends.filter(({ scope }) =>
      outer ? scope === outer : !ends.some((end) => end.scope !== scope && end.scope.holds(scope)),
    );
    // With roles, only the first links to the others.
    const starts = !outer && peers.some(({ role }) => role) ? [at(peers, 0)] : peers;
    return starts.filter((from) => outer || from.step < to.step).map((from): Pair => [from, to]);
  });
}

/** Different steps pair as a cross product. */
export function pairUp(sources: End[], targets: End[]): Pair[] {
  const isSame = sources.length === targets.length && sources.every((end, index) => end === targets[index]);
  const pairs = isSame ? amongThemselves(sources) : sources.flatMap((from) => targets.map((to): Pair => [from, to]));
  return pairs.filter(([from, to]) => from !== to && !(from.router && from.router === to.router));
}

export function deeperOf([from, to]: Pair): End {
  return from.scope.chain.length > to.scope.chain.length ? from : to;
}

export function addEdge(
  draft: SourceDraft,
  pair: Pair,
  { set, values = [], dropsLoops, where, deletes, ...choice }: EdgeChoice,
): void {
  const { scope } = deeperOf(pair);
  const scopes = [...new Set([scope, scope.chain.at(-1) ?? scope])];
  const names = columnsOf(at(draft.edgeSets, set)).flatMap(({ name }) => (name === TYPE.name ? [] : name));
  const byName = names.map((name): [string, Expr] => [name, first(scopes.map(({ read }) => read(name)))]);
  const when = all([choice.when, ...pair.map(({ step }) => at(draft.vertices, step).when)]);
  const [{ step: from }, { step: to }] = pair;
  draft.edges.push({
    set,
    level: scope.level,
    values: new Map([...byName, ...values]),
    when,
    where,
    deletes,
    from,
    to,
    dropsLoops,
  });
}

/** Every declared edge whose two types the record gives, unless an edge step handles that pair. */
export function inferEdges(draft: SourceDraft, path: YamlPath): void {
  const { resource, vertexSets, edgeSets } = draft;
  const listedIn = (key: "infer_edge_only" | "infer_edge_except"): EdgeSet[] =>
    (resource[key] ?? []).flatMap(({ relation, ...ends }, index) => {
      const [source, target] = [ends.source, ends.target].map((end) =>
        findVertexSet(path.at(key, index), vertexSets, end),
      );
      const between = edgeSets.filter((set) => set.source === source && set.target === target);
      const sets = between.filter((set) => set.relation === (relation ?? set.relation));
      return sets.length > 0 ? sets : path.at(key, index).fail("no such edge is declared in edge_config.");
    });
  const [only, excepted] = [listedIn("infer_edge_only"), listedIn("infer_edge_except")];
  const explicit = draft.edges.map(({ set }) => at(edgeSets, set));
  const endsOf = (set: number): End[] => draft.ends.filter((end) => end.set === set);
  for (const [index, set] of edgeSets.entries()) {
    const isHandled = explicit.some(({ source, target }) => source === set.source && target === set.target);
    if (isHandled || excepted.includes(set) || (only.length > 0 && !only.includes(set))) continue;
    const pairs = pairUp(endsOf(set.source), endsOf(set.target));
    for (const [from, to] of pairs)
      addEdge(draft, [from, to], { set: index, dropsLoops: from.set === to.set && !from.role && !to.role });
    if (pairs.length === 0 || explicit.length === 0 || only.length > 0) continue;
    const [from, to] = [set.source, set.target].map((end) => at(vertexSets, end).name);
    draft.notices.push(
      `The resource ${quoted(resource.name)} has edge steps, and also infers (${from})-[${set.relation}]->(${to}) ` +
        "from each row. Set infer_edges: false on it if that is not meant.",
    );
  }
}
