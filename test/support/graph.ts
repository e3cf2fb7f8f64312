import { readFileSync } from "node:fs";
import neo4j from "neo4j-driver";
import { patched } from "../../src/targets/bolt/internals.js";

export async function cypher(uri, text, parameters = {}) {
  // A plain driver cannot read Memgraph's times before 1970.
  const driver = patched(neo4j.driver(uri, undefined, { useBigInt: true, telemetryDisabled: true }));
  const session = driver.session();
  try {
    return (await session.run(text, parameters)).records.map((record) => record.toObject());
  } finally {
    await driver.close();
  }
}

/** Written apart from the product's own spelling, so that it can check it. Integers end in n. */
export function show(value) {
  if (typeof value === "bigint") return `${value}n`;
  if (Object.is(value, -0)) return "-0";
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(show)}]`;
  if (value?.constructor !== Object) return typeof value === "object" ? `<${value}>` : `${value}`;
  return `{${Object.keys(value)
    .sort()
    .map((name) => `${name}:${show(value[name])}`)}}`;
}

export const nodeText = (labels, properties) => `${[labels].flat().sort().join(":")}${show(properties)}`;
export const edgeText = (source, type, properties, target) => `${source}-${type}${show(properties)}->${target}`;

/** The whole graph as sorted text, with every type and endpoint. */
export async function readGraph(uri) {
  const rows = await cypher(uri, "MATCH (n) RETURN id(n) AS id, labels(n) AS labels, properties(n) AS properties");
  const nodes = new Map(rows.map(({ id, labels, properties }) => [id, nodeText(labels, { ...properties })]));
  const edges = await cypher(
    uri,
    "MATCH (a)-[r]->(b) RETURN id(a) AS a, id(b) AS b, type(r) AS type, properties(r) AS properties",
  );
  return {
    nodes: [...nodes.values()].sort(),
    edges: edges
      .map(({ a, b, type, properties }) => edgeText(nodes.get(a), type, { ...properties }, nodes.get(b)))
      .sort(),
  };
}

export async function emptyNeo4j(uri) {
  await cypher(uri, "MATCH (n) DETACH DELETE n");
  for (const [kind, all] of [
    ["CONSTRAINT", "CONSTRAINTS"],
    ["INDEX", "INDEXES"],
  ]) {
    for (const { name } of await cypher(uri, `SHOW ${all} YIELD name, type WHERE type <> 'LOOKUP'`))
      await cypher(uri, `DROP ${kind} \`${name.replaceAll("`", "``")}\``);
  }
}

export async function runFile(uri, path) {
  for (const statement of readFileSync(path, "utf8").split(";\n").filter(Boolean)) await cypher(uri, statement);
}
