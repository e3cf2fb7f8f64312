import { groupBy } from "../../src/util/lists.js";
import type { Data } from "./database.js";
import type { Graph, Scenario } from "./scenario.js";

/** Others' nodes have ids from here up, and others' edges such a `k`. */
export const FOREIGN = 1000;
/** The name that another client gives a loaded node. */
export const ALTERED = "altered";

/** What the scenario's load would leave, row by row, if nothing else happened. */
export function naiveResult({ mode, onDuplicate, stored }: Scenario, input: Graph): Graph {
  if (mode === "fill" || mode === "replace" || mode === "sync") return input;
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

export function nodeText(id: unknown, name: unknown): string {
  return `(${id} ${name})`;
}

function edgeText(from: unknown, type: string, k: unknown, w: unknown, to: unknown): string {
  return `(${from})-[${type} ${k} ${w}]->(${to})`;
}

export function textsOf({ nodes, edges }: Graph): string[] {
  return [
    ...nodes.map(({ id, name }) => nodeText(id, name)),
    ...edges.map(({ from, type, k, w, to }) => edgeText(from, type, k, w, to)),
  ];
}

/** Without what other clients added. A name that they altered counts as `wanted` has it. */
export function storedTexts({ nodes, edges }: Data, wanted: Graph): string[] {
  const idOf = (node: number): unknown => nodes.get(node)?.properties.get("id");
  const isOwn = (value: unknown): boolean => !(Number(value) >= FOREIGN);
  const nameOf = (id: unknown, name: unknown): unknown =>
    name === ALTERED ? wanted.nodes.find((node) => node.id === Number(id))?.name : name;
  return [
    ...[...nodes.values()]
      .filter(({ id }) => isOwn(idOf(id)))
      .map(({ id, properties }) => nodeText(idOf(id), nameOf(idOf(id), properties.get("name")))),
    ...[...edges.values()]
      .filter(({ properties }) => isOwn(properties.get("k")))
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
