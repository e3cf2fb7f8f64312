/** Files that lie beside tables, or are given in place of one. */
import { expect, test } from "vitest";
import { folding, refusal, single } from "../support/folded.js";

const folder = ({ folder }) => folder;
const PEOPLE = { "people.csv": "id,name\n1,Ann\n2,Bo\n" };
const NODES = ['Person{id:1n,name:"Ann"}', 'Person{id:2n,name:"Bo"}'];
const XML = '<?xml version="1.0"?>\n<rows>\n<row>1</row>\n</rows>\n';
const HTML = "<!DOCTYPE html>\n<html>\n<p>Not found</p>\n</html>\n";
const byPosition = (more) => single(["id"], { has_header: false, columns: ["id"], ...more });

test.each([
  ["rows.xml", "<rows>\n<row>1</row>\n</rows>\n", "XML"],
  ["rows.txt", XML, "XML"],
  ["rows.csv", HTML, "HTML"],
  ["rows.gexf", XML, "a graph"],
  ["rows.owl", XML, "RDF"],
  ["rows.geojson", "{\n}\n", "GeoJSON"],
])("%s is refused by name, in a folder, by a manifest and as typed headers", async (name, text, kind) => {
  for (const input of [folder, byPosition(), ({ path }) => ({ nodes: [path(name)] })]) {
    expect(await refusal({ ...PEOPLE, [name]: text }, input)).toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(`${name}, which is ${kind}`),
    });
  }
});

test("a folder of tables is loaded without its schema, scripts and documents, which a notice names", async () => {
  const others = {
    "schema.sql": "CREATE TABLE people (id int);\n",
    "README.md": "Create the tables first.\n",
    "fetch.py": "import os\nprint(1)\n",
    "index.html": HTML,
  };
  const { nodes, summary } = await folding({ ...PEOPLE, ...others }, folder);
  expect(nodes).toEqual(NODES);
  expect(summary.notices.join()).toMatch(/left out: .*README.md.*fetch.py.*index.html.*schema.sql/);
});

test("a manifest that names such a file is refused, unless it gives the file's type", async () => {
  expect((await refusal({ "rows.html": "<p>1</p>\n" }, byPosition())).message).toMatch(/rows.html, which is HTML/);
  expect((await refusal({ "rows.sql": "SELECT 1\n" }, byPosition())).message).toMatch(/rows.sql, which is SQL/);
  expect((await folding({ "rows.md": "1\n" }, byPosition({ file_type: "csv" }))).nodes).toEqual(['P{id:"1"}']);
});

test("a table whose first column is named begin is no dump", async () => {
  expect((await folding({ "spans.csv": "begin,end\n1,5\n7,9\n" }, folder)).nodes).toHaveLength(2);
});

test("a Cypher script does not hide a folder's manifest, and a README does not spoil a folder of dumps", async () => {
  const script = { "setup.cypher": "CREATE (:A {k: 1});\n" };
  const manifest = "schema: {graph: {vertex_config: {vertices: [{name: P, file: people.csv, identity: [id]}]}}}";
  expect((await folding({ ...PEOPLE, ...script, "manifest.yaml": manifest }, folder)).nodes).toHaveLength(2);
  expect((await folding({ ...script, "README.md": "# A graph\n" }, folder)).nodes).toEqual(["A{k:1n}"]);
  expect((await refusal({ ...PEOPLE, ...script }, folder)).message).toMatch(
    /both a table.*people.csv.*setup.cypher.*--exclude/,
  );
});

test.each([
  ["neo4j.dump", "DZV1\0\0", /archive of neo4j-admin.*database load/],
  ["shop.dump", "PGDMP\x01", /archive of pg_dump.*pg_restore/],
  ["shop.sql", "--\n-- PostgreSQL database dump\n--\n", /SQL of pg_dump.*psql/],
  ["shop.sql", "-- MySQL dump 10.13\n", /SQL of mysqldump/],
  ["shop.backup", "anything", /a database's own dump. Restore it/],
])("%s is refused with its format and the way on", async (name, text, message) => {
  expect((await refusal({ [name]: text }, ({ path }) => path(name))).message).toMatch(message);
});
