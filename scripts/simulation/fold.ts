import type { Column, EdgeSet } from "../../src/plan/plan.js";
import type { Cells } from "../../src/staging/cells.js";
import type { Folded, Mark } from "../../src/staging/folded.js";
import type { EdgeRow, NodeRow, Row } from "../../src/staging/shards.js";
import type { Json } from "../../src/values/encoding.js";
import { writeValue } from "../../src/values/sink.js";
import { type Graph, type Scenario, TYPES } from "./scenario.js";

export interface Fold {
  folded: Folded;
  nodes: NodeRow[];
  phantoms: NodeRow[];
  edges: EdgeRow[];
  marks: Mark[];
  /** The `id` of each ordinal. A node with no key has none. */
  keys: (number | undefined)[];
}

const integer = (name: string): Column => ({ name, type: "INT" });
const text = (name: string): Column => ({ name, type: "STRING" });

/** Of numbers and texts. */
export function rowOf(group: number, ...values: (number | string)[]): Row {
  const cellOf = (value: Json): Cells => {
    const type = typeof value === "number" ? "INT" : "STRING";
    return { type, has: () => true, json: () => value, write: (_, sink) => writeValue(type, value, sink) };
  };
  return { group, cells: values.map(cellOf), place: 0 };
}

function edgeSetOf(type: string): EdgeSet<Column> {
  const [key, properties] = [[integer("k"), text("w")].slice(0, Number(type === "KEYED")), [integer("k"), text("w")]];
  const columns = { key, properties: type === "OWNS" ? [] : properties.slice(key.length) };
  return {
    ...columns,
    parallel: type !== "KEYED",
    source: 0,
    target: Number(type === "OWNS"),
    relation: type,
    type,
    indexes: [],
  };
}

/** What the real fold would make of this graph. */
export function foldOf(graph: Graph, { mode, onDuplicate }: Pick<Scenario, "mode" | "onDuplicate">): Fold {
  const { nodes, things = [], deletes = { nodes: [], edges: [] } } = graph;
  const types: string[] = [...TYPES.slice(Number(mode === "append")), ...(graph.things ? ["OWNS"] : [])];
  const named = [...deletes.nodes, ...[...graph.edges, ...deletes.edges].flatMap(({ from, to }) => [from, to])];
  const phantoms = [...new Set(named)].filter((id) => !nodes.some((node) => node.id === id));
  const [keys, vertexCount] = [
    [...nodes.map(({ id }) => id), ...things.map(() => undefined), ...phantoms],
    nodes.length + things.length,
  ];
  const edges: EdgeRow[] = [
    ...graph.edges.map(({ from, to, type, k, w }) => ({
      ...rowOf(types.indexOf(type), k, w),
      source: keys.indexOf(from),
      target: keys.indexOf(to),
    })),
    ...things.flatMap(({ owners }, index) =>
      owners.map((id) => ({ ...rowOf(types.indexOf("OWNS")), source: keys.indexOf(id), target: nodes.length + index })),
    ),
  ];
  const marks: Mark[] = [
    ...deletes.nodes.map((id) => ({ source: keys.indexOf(id), target: null, type: null, key: "[]" })),
    ...deletes.edges.map(({ from, to, type, k }) => ({
      source: keys.indexOf(from),
      target: keys.indexOf(to),
      type,
      key: `[${k}]`,
    })),
  ].map((mark) => ({ ...mark, deletes: true, set: 0 }));
  const group = (set: number, rows: number) => ({ set, staged: rows, folded: rows, skipped: 0, rejected: 0 });
  const sets = graph.things ? 2 : 1;
  const folded: Folded = {
    vertexSets: [
      { name: "P", label: "P", key: [integer("id")], properties: [text("name")], indexes: [] },
      {
        name: "K",
        label: "K",
        key: [{ ...integer("row"), hidden: true }],
        properties: [text("name")],
        indexes: [],
        isKeyless: true,
      },
    ].slice(0, sets),
    edgeSets: types.map(edgeSetOf),
    nodeGroups: [
      { ...group(0, nodes.length), labels: ["P"] },
      { ...group(1, things.length), labels: ["K"] },
    ].slice(0, sets),
    edgeGroups: types.map((type, set) => ({ ...group(set, edges.filter((edge) => edge.group === set).length), type })),
    vertexCount,
    phantomCount: phantoms.length,
    phantomsBySet: [phantoms.length, 0].slice(0, sets),
    marks: marks.length || undefined,
    longValues: [],
    emptyParts: [],
    onDuplicate,
    fingerprint: {},
    bytes: 0,
    spans: [],
    records: { read: vertexCount + edges.length, blank: 0, rejected: 0 },
    notices: [],
  };
  const rows = [
    ...nodes.map(({ id, name }) => rowOf(0, id, name)),
    ...things.map(({ name }, row) => rowOf(1, row, name)),
  ];
  return {
    folded,
    keys,
    marks,
    edges,
    nodes: rows.map((row, ordinal) => ({ ...row, ordinal })),
    phantoms: phantoms.map((key, index) => ({ ...rowOf(0, key), ordinal: vertexCount + index })),
  };
}
