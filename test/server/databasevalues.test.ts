import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { findServer, startPostgres } from "../../scripts/sources/databases.js";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { folding } from "../support/folded.js";
import { vertex } from "../support/project.js";

const TABLES = `CREATE TABLE times (id int PRIMARY KEY, day date, at timestamptz, note text);
  INSERT INTO times VALUES (1, 'infinity', NULL, 'infinity'), (2, NULL, '-infinity', NULL), (3, '2024-02-09', NULL, NULL);
  CREATE TABLE friends AS SELECT 1 AS id, '{2,3}'::int[] AS knows UNION ALL VALUES (2, NULL::int[]), (3, '{1}'), (4, '{{1}}');
  CREATE TABLE lists (id int PRIMARY KEY, ns int[], texts text[]);
  INSERT INTO lists VALUES (1, '{1,NULL}', NULL), (2, '{{1,2},{3,4}}', NULL), (3, NULL, '{{a},{b}}'), (4, '{1,2}', '{"[a]"}')`;

describe.skipIf(!findServer("postgres") && !process.env.CI)("PostgreSQL", () => {
  let server = null;
  beforeAll(async () => {
    server = await startPostgres();
    const client = new pg.Client({ ...SOURCE_LOGIN, host: "127.0.0.1", port: server.port, database: "postgres" });
    await client.connect();
    await client.query(TABLES).finally(() => client.end());
  });
  afterAll(() => server?.stop());

  function foldTable(table, properties, options, edges = []) {
    const sub_path = `postgres://${SOURCE_LOGIN.user}@127.0.0.1:${server.port}/postgres`;
    const vertices = [{ ...vertex("P", "id", "id", ...properties), file: { sub_path, table, ...options } }];
    const manifest = { schema: { graph: { vertex_config: { vertices }, edge_config: { edges } } } };
    return folding({}, () => manifest, { sourcePassword: SOURCE_LOGIN.password });
  }

  test("an infinite date is a reject, and null_value makes it missing in that column only", async () => {
    const { nodes, rejects } = await foldTable("times", ["day", "at", "note"]);
    expect(nodes).toEqual(["P{day:<2024-02-09>,id:3n}"]);
    expect(rejects.map(({ detail }) => detail.split(". ").at(-1))).toEqual([
      'To load it as missing, add "infinity" to null_value',
      'To load it as missing, add "-infinity" to null_value',
    ]);
    const missing = await foldTable("times", ["day", "at", "note"], { null_value: ["infinity", "-infinity"] });
    expect(missing.nodes).toEqual(["P{day:<2024-02-09>,id:3n}", 'P{id:1n,note:"infinity"}', "P{id:2n}"]);
  });

  test("by on an array gives an edge for each item", async () => {
    const { edges, rejects } = await foldTable("friends", [], {}, [{ source: "P", target: "P", by: "knows" }]);
    expect(edges.map((edge) => edge.match(/\d/g).join(""))).toEqual(["12", "13", "31"]);
    expect(rejects).toMatchObject([{ line: "4" }]);
  });

  test("an array with a NULL or with two dimensions is a reject, which a STRING keeps as JSON", async () => {
    const { nodes, rejects } = await foldTable("lists", ["ns", "texts"]);
    expect([nodes, rejects.map(({ line }) => line)]).toEqual([['P{id:4n,ns:[1n,2n],texts:["[a]"]}'], ["1", "2", "3"]]);
    const kept = await foldTable("lists", ["ns:STRING", "texts:STRING"]);
    expect([kept.nodes[2], kept.rejects]).toEqual([String.raw`P{id:3n,texts:"[[\"a\"],[\"b\"]]"}`, []]);
  });
});
