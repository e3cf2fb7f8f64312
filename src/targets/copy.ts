/** A running Neo4j or Memgraph, read as a dump. */
import type { GraphRecord } from "../read/dump/apoc.js";
import type { Value } from "../read/dump/graph.js";
import { type Literal, valuesOf } from "../read/dump/literals.js";
import { listed, quoted } from "../util/wording.js";
import { ask } from "./bolt/server.js";
import type { BoltTarget } from "./connect.js";
import { MemgraphTarget } from "./memgraph/memgraph.js";
import { constraintStatement } from "./memgraph/schema.js";
import { describeIndex, type Index } from "./schema.js";
import { canonical } from "./values.js";

const NODES = "MATCH (n) RETURN id(n) AS id, labels(n) AS labels, properties(n) AS own";
const EDGES = "MATCH (a)-[r]->(b) RETURN id(a) AS id, id(b) AS to, type(r) AS type, properties(r) AS own";

interface Row {
  id: bigint;
  labels?: string[];
  to: bigint;
  type: string;
  own: object;
}

function toLiteral(value: unknown): Literal {
  if (typeof value !== "object" || value === null) return value as Literal;
  if (Array.isArray(value)) return value.map(toLiteral);
  // Neither server has another way to keep bytes or a VECTOR that graphfold can write.
  const other: Value = {
    problem: `is a ${value.constructor === Object ? "map" : value.constructor.name}, which graphfold has no type for`,
  };
  return { value: canonical(value) ?? other };
}

async function schemaOf(target: BoltTarget, notices: string[]): Promise<Index[]> {
  const leaveOut = (what: string): [] => {
    notices.push(`This is not copied: ${what}.`);
    return [];
  };
  if (target instanceof MemgraphTarget) {
    const { indexes, constraints } = await target.schema();
    const unique = constraints.flatMap((each): Index | [] =>
      each.rule === "unique"
        ? { on: "label", name: each.label, properties: each.properties, unique: true }
        : leaveOut(constraintStatement("CREATE", each)),
    );
    const others = indexes.flatMap(({ kind, ...index }): Index | [] => {
      if (kind === "point") return { ...index, unique: false, kind };
      if (!/^(label|edge-type)(\+property)?$/.test(kind)) return leaveOut(`the ${kind} index on ${quoted(index.name)}`);
      return index.properties.length > 0 ? { ...index, unique: false } : [];
    });
    return [...unique, ...others];
  }
  const text =
    "SHOW CONSTRAINTS YIELD type, createStatement WHERE NOT type CONTAINS 'UNIQUENESS' RETURN createStatement AS statement";
  for (const { statement } of await ask<{ statement: string }>(target.context, text)) leaveOut(statement);
  const wide = await ask<{ title: string; names: string[] }>(
    target.context,
    "SHOW INDEXES YIELD name AS title, labelsOrTypes AS names WHERE size(names) > 1",
  );
  return (await target.indexes()).flatMap(({ title, on, name, properties, unique, kind, dimensions, similarity }) => {
    const index = { on, name, properties, unique, kind, dimensions, similarity, title };
    const names = wide.find((each) => each.title === title)?.names;
    if (names) return leaveOut(`the index ${quoted(title)} on ${listed(names)}`);
    return kind === "vector" && !dimensions
      ? leaveOut(`the vector index on ${describeIndex(index)}, which has no dimensions`)
      : index;
  });
}

/** Memgraph reads from a snapshot. Neo4j has none, so there a write in the meantime fails the read. */
export async function* copyLines(target: BoltTarget, notices: string[]): AsyncGenerator<string> {
  const line = (record: GraphRecord): string => JSON.stringify(record);
  const before = await target.bookmarks();
  for (const index of await schemaOf(target, notices)) yield line({ index });
  for await (const { id, labels, to, type, own } of target.connection.stream<Row>([NODES, EDGES])) {
    const values = [...valuesOf(Object.entries(own).map(([name, value]) => [name, toLiteral(value)]))];
    yield line(labels ? { node: `${id}`, labels, values } : { type, from: `${id}`, to: `${to}`, values });
  }
  if (`${await target.bookmarks()}` !== `${before}`) throw new Error("It was written to while it was read");
}
