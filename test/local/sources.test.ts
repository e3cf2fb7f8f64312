/** Sources that need no server: SQLite, standard input and a program's own rows. */
import Sqlite from "libsql";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { fold, init, load, query } from "../../src/index.js";
import { folding, refusal, single } from "../support/folded.js";
import { failureOf, manifestOf, project, start } from "../support/project.js";
import { SHOP, SHOP_GRAPH } from "../support/shop.js";

const sqlite =
  (sql) =>
  ({ path }) => {
    new Sqlite(path("shop.db")).exec(`PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; ${sql}`);
    return path("shop.db");
  };

test("a SQLite file's tables and keys become the graph, and init writes the same mapping", async () => {
  expect(await folding({}, sqlite(SHOP))).toMatchObject({ ...SHOP_GRAPH, rejects: [] });
  const made = project();
  await init([sqlite(SHOP)(made)], { out: made.manifest });
  expect(await folding({}, () => made.manifest)).toMatchObject(SHOP_GRAPH);
});

test("its values keep their types, whatever their columns declare", async () => {
  const { nodes } = await folding(
    {},
    sqlite(`CREATE TABLE t (id INTEGER PRIMARY KEY, ok BOOLEAN, day DATE, at DATETIME, price DECIMAL(9, 2), x REAL, b BLOB, any, soon DATE);
    INSERT INTO t VALUES (9223372036854775807, 1, '2020-01-02', '2020-01-02 03:04:05', 10, 0.1 + 0.2, x'00ff', 1, 'soon'), (2, 0, NULL, NULL, 10.5, 1e999, NULL, '1', '2020-01-02')`),
  );
  expect(nodes).toEqual([
    't{any:"1",id:2n,ok:false,price:10.5,soon:"2020-01-02",x:Infinity}',
    't{any:1n,at:<2020-01-02T03:04:05>,b:"\\\\x00ff",day:<2020-01-02>,id:9223372036854775807n,ok:true,price:10,soon:"soon",x:0.30000000000000004}',
  ]);
});

test("a foreign key matches as the database has it, and one that matches nothing is a reject", async () => {
  const tables =
    "CREATE TABLE a (k TEXT COLLATE NOCASE PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY, a TEXT REFERENCES A); INSERT INTO a VALUES ('x')";
  expect((await folding({}, sqlite(`${tables}; INSERT INTO b VALUES (1, 'X')`))).edges).toEqual([
    'b{a:"X",id:1n}-HAS_A{}->a{k:"x"}',
  ]);
  expect((await folding({}, sqlite(`${tables}; INSERT INTO b VALUES (1, 'y')`))).rejects).toMatchObject([
    { reason: "unknown_endpoint", line: "1" },
  ]);
});

test("a signal ends a SQLite query that would never end", async () => {
  const endless = "WITH RECURSIVE c(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM c) SELECT max(x) AS id FROM c";
  const made = project({}, single(["id"], { sub_path: "shop.db", regex: undefined, query: endless }));
  sqlite("CREATE TABLE t (id)")(made);
  const options = { stagingDir: made.stagingDir, signal: AbortSignal.timeout(2000) };
  expect((await failureOf(fold(made.manifest, options))).status).toBe("interrupted");
});

test.each([
  [["-"], "CREATE (:P {id: 1});"],
  [["--edges", "-"], "1 2\n"],
  [["--nodes", "P=-"], "id:ID\n1\n"],
  [["manifest.yaml"], '{"id": 1}'],
])("%j reads standard input", async (args, text) => {
  const { folder } = project({}, single(["id"], { sub_path: "-", regex: "", file_type: "jsonl" }));
  const { child, done } = start(["fold", ...args, "--json"], { cwd: folder });
  child.stdin.end(text);
  expect(JSON.parse((await done).stdout)).toMatchObject({ status: "finished", records: { read: 1 } });
});

test("a manifest may be an object, and its rows come from any iterable", async () => {
  const { bindings: _, ...manifest } = parse(manifestOf(single(["id", "x", "at:DATETIME", "v"])));
  async function* rows() {
    yield { id: 2n ** 60n + 1n, x: Number.NaN, at: new Date(0), v: new Float64Array([0.5]) };
    yield 7;
  }
  const { nodes, rejects } = await folding({}, () => manifest, { rows: { rows: rows() } });
  expect([nodes, rejects]).toMatchObject([
    ["P{at:<1970-01-01T00:00:00Z>,id:1152921504606846977n,v:[0.5],x:NaN}"],
    [{ line: "2" }],
  ]);
  const broken = (function* () {
    yield { id: 1 };
    throw new Error("The cursor broke");
  })();
  expect(await refusal({}, () => manifest, { rows: { rows: broken } })).toMatchObject({
    exitCode: 1,
    message: expect.stringContaining("The cursor broke"),
  });
  const wrong = { ...manifest, ingestion_model: { resources: [{ name: "rows", pipeline: [{ vertex: "Q" }] }] } };
  expect((await refusal({}, () => wrong, { rows: { rows: [] } })).message).toMatch(
    /at ingestion_model.resources.0.pipeline.0.vertex: no vertex "Q"/,
  );
  const { path, stagingDir } = project();
  await load(manifest, { rows: { rows: [{ id: 1, x: "it's" }] }, stagingDir, to: path("g.lbug") });
  expect(
    (await query("MATCH (p:P {x: $x}) RETURN p.id AS id", { to: path("g.lbug"), parameters: { x: "it's" } })).rows,
  ).toEqual([{ id: 1 }]);
});
