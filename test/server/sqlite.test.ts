import Sqlite from "libsql";
import { expect, test } from "vitest";
import { foldConnectors, foldDatabase } from "../support/databases.js";
import { emptyNeo4j } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { project } from "../support/project.js";
import * as seeded from "../support/seededvalues.js";

function sqlite(sql) {
  const path = project().path("t.db");
  const database = new Sqlite(path);
  database.exec(`PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; ${sql}`);
  database.close();
  return path;
}

test("keys that SQLite holds apart stay apart, and foreign keys find them", async () => {
  const { nodes, edges, rejects } = await foldDatabase(
    sqlite(`CREATE TABLE day (k DATETIME PRIMARY KEY, at DATETIME);
      INSERT INTO day VALUES ('2024-01-01', '2024-01-01'), ('2024-01-01 00:00:00', '2024-01-01 00:00:00');
      CREATE TABLE event (day DATETIME REFERENCES day); INSERT INTO event VALUES ('2024-01-01');
      CREATE TABLE iso (k TIMESTAMP PRIMARY KEY); INSERT INTO iso VALUES ('2024-01-01T10:00Z'), ('2024-01-01 11:00:00.0+01:00');
      CREATE TABLE mixed (k PRIMARY KEY); INSERT INTO mixed VALUES (1), ('1');
      CREATE TABLE n (k INTEGER PRIMARY KEY); INSERT INTO n VALUES (1); CREATE TABLE o (n TEXT REFERENCES n); INSERT INTO o VALUES ('1')`),
  );
  const day = (key) => `day{at:<2024-01-01T00:00:00>,k:"${key}"}`;
  expect(nodes).toEqual([
    ...[day("2024-01-01 00:00:00"), day("2024-01-01"), "event{day:<2024-01-01T00:00:00>}"],
    ...['iso{k:"2024-01-01 11:00:00.0+01:00"}', 'iso{k:"2024-01-01T10:00Z"}'],
    ...['mixed{k:"1"}', "mixed{k:1n}", "n{k:1n}", 'o{n:"1"}'],
  ]);
  expect(edges).toEqual([`${nodes[2]}-HAS_DAY{}->${day("2024-01-01")}`, 'o{n:"1"}-HAS_N{}->n{k:1n}']);
  expect(rejects).toEqual([]);
});

test("bytes and the text that they are stored as do not become one key", async () => {
  const path = sqlite("CREATE TABLE t (k PRIMARY KEY); INSERT INTO t VALUES (x'00'), ('\\x00')");
  await expect(foldDatabase(path)).rejects.toThrow(/"k" holds both bytes and/);
});

test("a full-text table is named, and a connector reads it", async () => {
  const path = sqlite(
    "CREATE TABLE t AS SELECT 1 AS v; CREATE VIRTUAL TABLE docs USING fts5(v); INSERT INTO docs VALUES ('a')",
  );
  expect((await foldDatabase(path)).summary.notices).toEqual([expect.stringMatching(/"docs" is left out.*virtual/)]);
  expect((await foldConnectors(path, { docs: { table: "docs" } })).nodes).toEqual(['docs{v:"a"}']);
});

test("tables with a collation that only their application knows are read", async () => {
  const path =
    sqlite(`CREATE TABLE a (k TEXT COLLATE NOCASE PRIMARY KEY, v DATE); INSERT INTO a VALUES ('x', '2020-01-02');
    CREATE TABLE b (a TEXT COLLATE NOCASE REFERENCES a); CREATE INDEX i ON b (a); INSERT INTO b VALUES ('x');
    CREATE TABLE c (k TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID;
    PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'LOCALIZED')`);
  const { edges, summary } = await foldDatabase(path);
  expect(edges).toEqual(['b{a:"x"}-HAS_A{}->a{k:"x",v:<2020-01-02>}']);
  expect(summary.notices).toEqual([expect.stringMatching(/"c" is left out.*collation/)]);
  expect((await foldConnectors(path, { a: { table: "a" } })).nodes).toEqual(["a{v:<2020-01-02>}"]);
});

test("a relationship's type keeps the words of its column whole", async () => {
  const types = { paid: "PAID", valid: "VALID", uuid: "UUID", boss_id: "BOSS", ownerID: "OWNER", companyid: "COMPANY" };
  const columns = Object.keys(types);
  const { edges } = await foldDatabase(
    sqlite(`CREATE TABLE companies (id INT PRIMARY KEY); INSERT INTO companies VALUES (1);
      CREATE TABLE t (${columns.map((name) => `${name} INT REFERENCES companies`)}); INSERT INTO t VALUES (${columns.map(() => 1)})`),
  );
  expect(edges.map((edge) => /-(\w+)/.exec(edge)[1])).toEqual(Object.values(types).sort());
});

test("a value of each type is stored as SQLite has it, or is a reject", async () => {
  const { AS, moments } = seeded;
  const parts = (...formats) => formats.map((format) => `(strftime('%${format}', $) + 0)`).join(" || ' ' || ");
  const literal = (text) => `CAST(x'${Buffer.from(text).toString("hex")}' AS TEXT)`;
  const numbers = { write: String };
  const columns = [
    ["INTEGER", AS.integer, seeded.signed(64n)],
    ["REAL", AS.float, [...seeded.doubles(300), "1e999", "-1e999"], numbers],
    ["DECIMAL(15, 4)", AS.float, seeded.decimals(15n, 4), numbers],
    ["BOOLEAN", AS.boolean, ["0", "1"]],
    ["BOOLEAN", AS.integer, ["0", "2"]],
    ["TEXT", AS.text, seeded.texts()],
    ["TEXT", [(value) => Buffer.from(value).toString("hex"), String], ["a\0b", "\0a"], { read: "lower(hex($))" }],
    ["BLOB", AS.text, seeded.hexes(), { write: (hex) => `x'${hex}'`, read: "'\\x' || lower(hex($))" }],
    ["", [(value) => value, (value) => value], ["0.1", "1e999", "'a\"b'", "''", "'1'", "1.5e300"], numbers],
    ["", AS.integer, seeded.signed(64n), numbers],
    [
      "DATE",
      AS.date,
      moments().map((each) => each.slice(0, 10)),
      { read: parts(..."Ymd"), rejects: ["2023-02-30", "0000-00-00"] },
    ],
    [
      "DATETIME",
      AS.dateTime,
      moments().map((each) => each.slice(0, 19)),
      {
        read: `${parts(..."YmdHM")} || ' ' || (strftime('%S', $) * 1000000) || ' local'`,
        rejects: ["2023-01-01 25:00"],
      },
    ],
  ];
  let path = "";
  await emptyNeo4j(to);
  await seeded.expectStoredOrRejected(to, columns, {
    literal,
    // The driver gives a float exactly, and an integer only as text.
    asText: (sql) => `iif(typeof(${sql}) = 'real', ${sql}, CAST(${sql} AS TEXT))`,
    create: (sql) => {
      path = sqlite(sql);
      return path;
    },
    ask: (sql) => new Sqlite(path).prepare(sql).raw(true).all(),
  });
});
