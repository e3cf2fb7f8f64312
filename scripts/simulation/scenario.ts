import type { DuplicatePolicy } from "../../src/plan/plan.js";
import type { Mode } from "../../src/run/mode.js";
import { range } from "../../src/util/lists.js";
import type { Engine } from "./database.js";
import type { World } from "./world.js";

export interface Edge {
  from: number;
  to: number;
  /** KEYED edges have the identity `k`. PARALLEL ones have none, so equal ones may repeat. */
  type: "KEYED" | "PARALLEL";
  k: number;
  w: string;
}

/** A graph in plain terms. Nodes are `:P {id, name}`. */
export interface Graph {
  /** Only a stored node may have `retired`, a property that the input no longer has. */
  nodes: { id: number; name: string; retired?: string }[];
  edges: Edge[];
  /** Nodes `:K {name}`, which have no key. Each has an OWNS edge from each of its owners. */
  things?: { name: string; owners: number[] }[];
  /** What `delete_when` names. The graph's own rows come after those. */
  deletes?: { nodes: number[]; edges: Edge[] };
}

export interface Scenario {
  engine: Engine;
  mode: Mode;
  onDuplicate: DuplicatePolicy;
  noSchema: boolean;
  workers: number;
  chunkSize: number;
  verify: "counts" | "values";
  /** `--max-deletes` is just enough. */
  isLimited?: boolean;
  /** Why the load must not go ahead. With "limit", `--max-deletes` is one too few. */
  refusal?: "input" | "account" | "limit";
  stored: Graph;
  input: Graph;
}

/** Only the database has this node. The input may have edges to it. */
export const PHANTOM = 99;
export const TYPES = ["KEYED", "PARALLEL"] as const;

/** Graphs of one scenario share most keys, so that counts alone cannot tell them apart. */
export function drawGraph(world: World, version: string, hasThings = false, extra: number[] = []): Graph {
  const ids = range(8 + world.below(2)).sort(() => world.random() - 0.5);
  const end = (): number => (world.chance(0.3) ? 0 : world.pick([...ids.slice(0, 5), ...extra]));
  const edges = range(14 + world.below(2)).map(() => ({
    from: end(),
    to: end(),
    type: world.pick(TYPES),
    k: world.below(2),
    w: world.pick(["same", version]),
  }));
  const identities = edges.map(({ from, to, type, k }, index) => (type === "KEYED" ? `${[from, to, k]}` : index));
  const thing = (): { name: string; owners: number[] } => ({
    name: world.pick(["same", "same", version]),
    owners: ids.filter(() => world.chance(0.25)),
  });
  return {
    nodes: ids.map((id) => ({ id, name: world.pick(["same", version]) })),
    edges: edges.filter((_, index) => identities.indexOf(identities[index] ?? index) === index),
    things: hasThings ? range(5).map(thing) : undefined,
  };
}

/** An IMPORT of edges has no nodes of its own. A merge may delete rows, of which some come back. */
function asDelta(world: World, mode: Mode, input: Graph, stored: Graph): Graph {
  const isStored = (id: number): boolean => stored.nodes.some((node) => node.id === id);
  if (mode === "append") {
    const edges = input.edges.filter(({ from, to }) => isStored(from) && isStored(to));
    return { nodes: [], edges: edges.map((edge) => ({ ...edge, type: "PARALLEL" })) };
  }
  if (mode !== "merge" || world.chance(0.5)) return input;
  const [gone = 0, back = 0] = stored.nodes.map(({ id }) => id);
  return {
    nodes: input.nodes.filter(({ id }) => id !== gone),
    edges: input.edges.filter(({ from, to }) => from !== gone && to !== gone),
    deletes: { nodes: [gone, back], edges: stored.edges.filter(({ type }) => type === "KEYED" && world.chance(0.4)) },
  };
}

export function drawScenario(world: World): Scenario {
  const mode = world.pick(["fill", "replace", "merge", "append", "sync"] as const);
  const phantoms = mode === "merge" || mode === "append" ? [PHANTOM] : [];
  const hasThings = phantoms.length === 0 && world.chance(0.4);
  const input = drawGraph(world, "new", hasThings, phantoms);
  const yesterday = { ...input, nodes: input.nodes.map(({ id }) => ({ id, name: "old" })).reverse() };
  const drawn = mode === "replace" && world.chance(0.5) ? yesterday : drawGraph(world, "old", hasThings);
  const stored = { ...drawn, nodes: [...drawn.nodes, ...phantoms.map((id) => ({ id, name: "old" }))] };
  // Which of two equal nodes a row is taken to be decides how many edges go.
  const isLimited = mode === "sync" && !hasThings && world.chance(0.6);
  const refusals = ["input", "account", ...(isLimited ? (["limit", "limit"] as const) : [])] as const;
  const refusal = world.chance(isLimited ? 0.1 : 0.04) ? world.pick(refusals) : undefined;
  return {
    engine: world.pick(["transactional", "transactional", "transactional", "analytical", "unlogged"] as const),
    mode,
    onDuplicate: mode === "append" ? "ignore" : world.pick(["merge", "overwrite", "ignore"] as const),
    noSchema: refusal !== "account" && world.chance(0.25),
    workers: 1 + world.below(3),
    chunkSize: 2 + world.below(4),
    verify: world.chance(0.15) ? "values" : "counts",
    isLimited,
    refusal,
    stored: mode === "fill" ? { nodes: [], edges: [] } : stored,
    input: asDelta(world, mode, input, stored),
  };
}
