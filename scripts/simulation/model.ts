import { groupBy } from "../../src/util/lists.js";
import type { Data } from "./database.js";
import type { Graph, Scenario } from "./scenario.js";

/** Others' nodes have ids from here up, and others' edges such a `k`. */
export const FOREIGN = 1000;
/** The name that another client gives a loaded node. */
export const ALTERED = "altered";

/** What the scenario's load would leave, row by row, if nothing else happened. */
export function naiveResult({ mode, onDuplicate, stored: all }: Scenario, input: Graph): Graph {
  if (mode === "fill" || mode === "replace" || mode === "sync") return input;
  const { nodes: gone = [], edges: cut = [] } = input.deletes ?? {};
  const stored = {
    nodes: all.nodes.filter(({ id }) => !gone.includes(id)),
    edges: all.edges.filter((edge) => !gone.includes(edge.from) && !gone.includes(edge.to) && !cut.includes(edge)),
  };
  const upsert = <T>(before: T[], given: T[], keyOf: (row: T) => string): T[] => {
    const rows = onDuplicate === "ignore" ? [...given, ...before] : [...before, ...given];
    return [...new Map(rows.map((row) => [keyOf(row), row])).values()];
  };
  const ofType = (graph: Graph, type: string): Graph["edges"] => graph.edges.filter((edge) => edge.type === type);
  const parallel = ofType(stored, "PARALLEL");
  const unused = mode === "append" ? [] : parallel.map((edge) => JSON.stringify(edge));
  for (const edge of ofType(input, "PARALLEL")) {
    const place = unused.indexOf(JSON.stringify(edge));
    if (place < 0) parallel.push(edge);
    else unused.splice(place, 1);
  }
  const keyed = upsert(ofType(stored, "KEYED"), ofType(input, "KEYED"), ({ from, to, k }) => `${[from, to, k]}`);
  return { nodes: upsert(stored.nodes, input.nodes, ({ id }) => `${id}`), edges: [...keyed, ...parallel] };
}

/** How many rows a sync of a graph with keys must delete. */
export function naiveDeletions({ stored, input }: Scenario): number {
  const identitiesIn = ({ nodes, edges }: Graph): string[] => [
    ...nodes.map(({ id }) => `${id}`),
    ...edges.map(({ from, to, type, k, w }) => `${[from, to, type, k, type === "KEYED" || w]}`),
  ];
  return without(identitiesIn(stored), identitiesIn(input)).length;
}

/** With its edges, which are all that tells it from an equal node. */
function thingText(name: unknown, owners: unknown[]): string {
  return `(K ${name} of ${owners.map(Number).sort()})`;
}

export function nodeText(id: unknown, name: unknown, retired?: unknown): string {
  return retired === undefined ? `(${id} ${name})` : `(${id} ${name} ${retired})`;
}

function edgeText(from: unknown, type: string, k: unknown, w: unknown, to: unknown): string {
  return `(${from})-[${type} ${k} ${w}]->(${to})`;
}

export function textsOf({ nodes, edges, things = [] }: Graph): string[] {
  return [
    ...things.map(({ name, owners }) => thingText(name, owners)),
    ...nodes.map(({ id, name, retired }) => nodeText(id, name, retired)),
    ...edges.map(({ from, type, k, w, to }) => edgeText(from, type, k, w, to)),
  ];
}

/** Without what other clients added. A name that they altered counts as `wanted` has it. */
export function storedTexts({ nodes, edges }: Data, wanted: Graph): string[] {
  const idOf = (node: number): unknown => nodes.get(node)?.properties.get("id");
  const isOwn = (value: unknown): boolean => !(Number(value) >= FOREIGN);
  const nameOf = (id: unknown, name: unknown): unknown =>
    name === ALTERED ? wanted.nodes.find((node) => node.id === Number(id))?.name : name;
  const ownersOf = (id: number): unknown[] =>
    [...edges.values()].filter(({ target }) => target === id).map(({ source }) => idOf(source));
  return [
    ...[...nodes.values()]
      .filter(({ labels }) => labels.includes("K"))
      .map(({ id, properties }) => thingText(properties.get("name"), ownersOf(id))),
    ...[...nodes.values()]
      .filter(({ id, labels }) => isOwn(idOf(id)) && !labels.includes("K"))
      .map(({ id, properties }) =>
        nodeText(idOf(id), nameOf(idOf(id), properties.get("name")), properties.get("retired")),
      ),
    ...[...edges.values()]
      .filter(({ properties, type }) => isOwn(properties.get("k")) && type !== "OWNS")
      .map(({ source, type, properties, target }) =>
        edgeText(idOf(source), type, properties.get("k"), properties.get("w"), idOf(target)),
      ),
  ];
}

/** As multisets. */
export function without(texts: string[], others: string[]): string[] {
  const counts = groupBy(others, (text) => text);
  return texts.filter((text) => counts.get(text)?.pop() === undefined);
}
