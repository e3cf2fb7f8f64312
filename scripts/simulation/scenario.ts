import type { Column, DuplicatePolicy } from "../../src/plan/plan.js";
import type { Mode } from "../../src/run/mode.js";
import type { Folded } from "../../src/staging/folded.js";
import type { EdgeRow, NodeRow } from "../../src/staging/shards.js";
import { range } from "../../src/util/lists.js";
import type { Engine } from "./database.js";
import type { World } from "./world.js";

/** A graph in plain terms. Nodes are `:P {id, name}`. */
export interface Graph {
  nodes: { id: number; name: string }[];
  /** KEYED edges have the identity `k`. PARALLEL ones have none, so equal ones may repeat. */
  edges: { from: number; to: number; type: "KEYED" | "PARALLEL"; k: number; w: string }[];
}

export interface Scenario {
  engine: Engine;
  mode: Mode;
  onDuplicate: DuplicatePolicy;
  noSchema: boolean;
  workers: number;
  chunkSize: number;
  verify: "counts" | "values";
  /** Why the load must not go ahead. */
  refusal?: "input" | "account";
  stored: Graph;
  input: Graph;
}

/** Only the database has this node. The input may have edges to it. */
export const PHANTOM = 99;
const TYPES = ["KEYED", "PARALLEL"] as const;

/** Graphs of one scenario share most keys, so that counts alone cannot tell them apart. */
export function drawGraph(
  world: World,
  version: string,
  { mode }: Pick<Scenario, "mode">,
  extra: number[] = [],
): Graph {
  const ids = range(8 + world.below(2)).sort(() => world.random() - 0.5);
  const end = (): number => (world.chance(0.3) ? 0 : world.pick([...ids.slice(0, 5), ...extra]));
  const edges = range(14 + world.below(2)).map(() => ({
    from: end(),
    to: end(),
    type: mode === "append" ? "PARALLEL" : world.pick(TYPES),
    k: world.below(2),
    w: world.pick(["same", version]),
  }));
  const identities = edges.map(({ from, to, type, k }, index) => (type === "KEYED" ? `${[from, to, k]}` : index));
  return {
    nodes: ids.map((id) => ({ id, name: world.pick(["same", version]) })),
    edges: edges.filter((_, index) => identities.indexOf(identities[index] ?? index) === index),
  };
}

export function drawScenario(world: World): Scenario {
  const mode = world.pick(["fill", "replace", "merge", "append", "sync"] as const);
  const phantoms = mode === "merge" || mode === "append" ? [PHANTOM] : [];
  const input = drawGraph(world, "new", { mode }, phantoms);
  const yesterday = { nodes: input.nodes.map(({ id }) => ({ id, name: "old" })).reverse(), edges: input.edges };
  const stored = mode === "replace" && world.chance(0.5) ? yesterday : drawGraph(world, "old", { mode });
  const refusal = world.chance(0.04) ? world.pick(["input", "account"] as const) : undefined;
  return {
    engine: world.pick(["transactional", "transactional", "transactional", "analytical", "unlogged"] as const),
    mode,
    onDuplicate: world.pick(["merge", "overwrite", "ignore"] as const),
    noSchema: refusal !== "account" && world.chance(0.25),
    workers: 1 + world.below(3),
    chunkSize: 2 + world.below(4),
    verify: world.chance(0.15) ? "values" : "counts",
    refusal,
    stored:
      mode === "fill"
        ? { nodes: [], edges: [] }
        : { ...stored, nodes: [...stored.nodes, ...phantoms.map((id) => ({ id, name: "old" }))] },
    input,
  };
}

export interface Fold {
  folded: Folded;
  nodes: NodeRow[];
  phantoms: NodeRow[];
  edges: EdgeRow[];
  /** The `id` of each ordinal. */
  keys: number[];
}

/** What the real fold would make of this graph. */
export function foldOf({ nodes, edges }: Graph, { mode, onDuplicate }: Pick<Scenario, "mode" | "onDuplicate">): Fold {
  const [id, k]: [Column, Column] = [
    { name: "id", type: "INT" },
    { name: "k", type: "INT" },
  ];
  const [name, w]: [Column, Column] = [
    { name: "name", type: "STRING" },
    { name: "w", type: "STRING" },
  ];
  const types = TYPES.slice(mode === "append" ? 1 : 0);
  const group = (set: number, rows: number) => ({ set, staged: rows, folded: rows, skipped: 0, rejected: 0 });
  const phantoms = edges.some(({ from, to }) => from === PHANTOM || to === PHANTOM) ? [PHANTOM] : [];
  const keys = [...nodes.map((node) => node.id), ...phantoms];
  const folded: Folded = {
    vertexSets: [{ name: "P", label: "P", key: [id], properties: [name], indexes: [] }],
    edgeSets: types.map((type) => ({
      ...(type === "KEYED"
        ? { key: [k], properties: [w], parallel: false }
        : { key: [], properties: [k, w], parallel: true }),
      source: 0,
      target: 0,
      relation: type,
      type,
      indexes: [],
    })),
    nodeGroups: [{ ...group(0, nodes.length), labels: ["P"] }],
    edgeGroups: types.map((type, set) => ({ ...group(set, edges.filter((edge) => edge.type === type).length), type })),
    vertexCount: nodes.length,
    phantomCount: phantoms.length,
    phantomsBySet: [phantoms.length],
    longValues: [],
    emptyParts: [],
    onDuplicate,
    fingerprint: {},
    bytes: 0,
    spans: [],
    records: { read: nodes.length + edges.length, blank: 0, rejected: 0 },
    notices: [],
  };
  return {
    folded,
    keys,
    nodes: nodes.map((node, ordinal) => ({ ordinal, group: 0, values: [node.id, node.name] })),
    phantoms: phantoms.map((key) => ({ ordinal: nodes.length, group: 0, values: [key] })),
    edges: edges.map((edge) => ({
      source: keys.indexOf(edge.from),
      target: keys.indexOf(edge.to),
      group: types.indexOf(edge.type),
      values: [edge.k, edge.w],
    })),
  };
}
