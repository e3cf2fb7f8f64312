/** What the real APOC writes, against what its server holds. */
import { afterAll, beforeAll, expect, test } from "vitest";
import { startNeo4j, stopNeo4j } from "../../scripts/neo4j/server.js";
import { load } from "../../src/index.js";
import { folding, refusal } from "../support/folded.js";
import { cypher, edgeText, emptyNeo4j, nodeText, readGraph } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { project } from "../support/project.js";
import { seedGraph } from "../support/seededgraph.js";

const SCHEMA = [
  "CREATE CONSTRAINT FOR (i:Item) REQUIRE i.id IS UNIQUE",
  "CREATE CONSTRAINT FOR (s:Seat) REQUIRE (s.row, s.place) IS UNIQUE",
  "CREATE INDEX FOR (n:`two words`) ON (n.`two words`)",
  "CREATE INDEX FOR ()-[r:HAS]-() ON (r.v)",
  "CREATE TEXT INDEX FOR (i:Item) ON (i.v)",
  "CREATE POINT INDEX FOR (i:Item) ON (i.v)",
  "CREATE FULLTEXT INDEX words FOR (i:Item) ON EACH [i.v]",
];
const ONLY_NEO4J = [
  "1.0",
  "-9223372036854775808",
  "date('-0044-03-15')",
  "time('09:00:00.123456789+05:45')",
  "datetime('2024-01-01T12:00[UTC]')",
  "datetime('1880-01-01T12:00[Europe/Paris]')",
  "datetime('2024-10-27T02:30+01:00[Europe/Paris]')",
  "duration('P1Y2M-3DT4.000000005S')",
];

let [source, graph] = [];
beforeAll(async () => {
  source = await startNeo4j({ release: "lts", hasApoc: true });
  for (const statement of SCHEMA) await cypher(source.uri, statement);
  await seedGraph(source.uri, ONLY_NEO4J);
  graph = await readGraph(source.uri);
});
afterAll(() => stopNeo4j(source));

/** The files of an export. A stream has the text of each file in a column, with a row for each batch. */
async function exported(format, config) {
  const rows = await cypher(source.uri, `CALL apoc.export.${format}.all(null, $config)`, {
    config: { stream: true, ...config },
  });
  const columns = config.separateFiles
    ? ["cleanup", "node", "relationship", "schema"].map((part) => `${part}Statements`)
    : [format === "cypher" ? "cypherStatements" : "data"];
  return Object.fromEntries(columns.map((name) => [`g.${name}.${format}`, rows.map((row) => row[name]).join("")]));
}

const folded = async (format, config, run = folding) => run(await exported(format, config), ({ folder }) => folder);

/** The source's graph, with each value as `keep` has it. That gets the value, and APOC's own texts for it. */
async function graphAs(keep) {
  const entries = (x) =>
    `[k IN keys(${x}) | [k, ${x}[k], CASE WHEN ${x}[k] IS :: LIST<ANY> | POINT THEN apoc.convert.toJson(${x}[k]) ELSE apoc.text.format('%s', [${x}[k]]) END]]`;
  const kept = (own) =>
    Object.fromEntries(own.map(([name, ...rest]) => [name, keep(...rest)]).filter(([, value]) => value !== undefined));
  const rows = await cypher(source.uri, `MATCH (n) RETURN id(n) AS id, labels(n) AS labels, ${entries("n")} AS own`);
  const nodes = new Map(rows.map(({ id, labels, own }) => [id, nodeText(labels, kept(own))]));
  const edges = await cypher(
    source.uri,
    `MATCH (a)-[r]->(b) RETURN id(a) AS a, id(b) AS b, type(r) AS type, ${entries("r")} AS own`,
  );
  return {
    nodes: [...nodes.values()].sort(),
    edges: edges.map(({ a, b, type, own }) => edgeText(nodes.get(a), type, kept(own), nodes.get(b))).sort(),
    rejects: [],
  };
}

const optimised = (type) => ({ useOptimizations: { type } });
const OPTIMISATIONS = ["NONE", "UNWIND_BATCH", "UNWIND_BATCH_PARAMS"].map(optimised);
const combined = (some, others) => some.flatMap((one) => others.map((other) => ({ ...one, ...other })));

test.each([
  // APOC has UNWIND_BATCH_PARAMS for cypher-shell alone.
  ...combined([{ format: "cypher-shell" }], OPTIMISATIONS),
  ...combined([{ format: "plain" }, { format: "neo4j-shell" }], OPTIMISATIONS.slice(0, 2)),
  ...combined(
    [{ cypherFormat: "addStructure" }, { cypherFormat: "updateAll", multipleRelationshipsWithType: true }],
    OPTIMISATIONS,
  ),
  ...combined([{ separateFiles: true }], OPTIMISATIONS.slice(0, 2)),
  { batchSize: 50, ifNotExists: true, saveIndexNames: true, multipleRelationshipsWithType: true },
])("Cypher with %j is the source's graph", async (config) => {
  expect(await folded("cypher", config)).toMatchObject({ ...graph, rejects: [], summary: { notices: [] } });
});

test("a load of the default export has the source's graph and schema", async () => {
  const { folder, stagingDir } = project(await exported("cypher", {}));
  const schemaOf = (uri) =>
    cypher(
      uri,
      "SHOW INDEXES YIELD * RETURN type, labelsOrTypes, properties, owningConstraint IS NULL AS isPlain ORDER BY type, labelsOrTypes, properties",
    );
  await emptyNeo4j(to);
  await load(folder, { to, stagingDir, verify: "values" });
  expect([await readGraph(to), await schemaOf(to)]).toEqual([graph, await schemaOf(source.uri)]);
});

test("an export whose MERGE would join parallel relationships is refused", async () => {
  expect((await folded("cypher", { cypherFormat: "updateAll" }, refusal)).message).toMatch(
    /cypher:\d+: .* would find an earlier relationship.*multipleRelationshipsWithType/,
  );
});

test("an export of relationships alone has a reject for each", async () => {
  const { nodes, rejects } = await folded("cypher", { cypherFormat: "updateStructure" });
  expect([nodes, rejects]).toMatchObject([[], graph.edges.map(() => ({ reason: "unknown_endpoint" }))]);
});

test.each(["JSON_LINES", "ARRAY_JSON", "JSON", "JSON_ID_AS_KEYS"])(
  "%s keeps every type that JSON has, and points, and says that the rest is text",
  async (jsonFormat) => {
    const isKept = (value) =>
      typeof value === "number" ? Number.isFinite(value) : typeof value !== "object" || "srid" in value;
    const expected = await graphAs((value, text) => {
      if (!Array.isArray(value)) return isKept(value) ? value : text;
      return value.some(isKept) ? value : JSON.parse(text);
    });
    const notices = [expect.stringMatching(/JSON .* times, .* load as text/)];
    expect(await folded("json", { jsonFormat })).toMatchObject({ ...expected, summary: { notices } });
  },
);

test.each([
  {},
  { quotes: "ifNeeded", delim: ";" },
  { differentiateNulls: true },
  { differentiateNulls: true, quotes: "ifNeeded", delim: "\t" },
])("CSV with %j is text, and says so", async (config) => {
  const expected = await graphAs((_, text) => (text || config.differentiateNulls ? text : undefined));
  const result = await folded("csv", config);
  expect(result).toMatchObject({ ...expected, summary: { notices: [expect.stringMatching(/CSV .* load as text/)] } });
  expect(/empty text/.test(result.summary.notices[0])).toBe(!config.differentiateNulls);
});

test.each([
  [{ useTypes: true }, /no value at all for .*"id".*without useTypes/],
  [{ quotes: "none" }, /csv:\d+: .*quotes/],
])("CSV with %j has lost values, and is refused", async (config, message) => {
  expect((await folded("csv", config, refusal)).message).toMatch(message);
});

test.each([
  ["cypher", {}],
  ["cypher", { format: "plain" }],
  ["json", { jsonFormat: "ARRAY_JSON" }],
  ["csv", {}],
])("%s with %j is refused when it is cut short", async (format, config) => {
  const [[name, text]] = Object.entries(await exported(format, config));
  for (const share of [0.3, 0.45, 0.6, 0.75, 0.9]) {
    const error = await refusal({ [name]: text.slice(0, share * text.length) }, ({ folder }) => folder);
    expect(error.message).toMatch(/cut short/);
  }
});
