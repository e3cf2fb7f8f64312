import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { clear, load, query, verify } from "../../src/index.js";
import { awkward } from "../support/awkward.js";
import { single } from "../support/folded.js";
import { cli, countsOf, failureOf, project, ROOT, TEST_DATA } from "../support/project.js";
import { social } from "../support/social.js";

test("with no --to, the example loads into a file that query finds, and a second load writes nothing", async () => {
  const options = { cwd: project().folder, env: { NEO4J_URI: "" } };
  const run = async () =>
    JSON.parse((await cli(["load", join(ROOT, "examples/library/manifest.yaml"), "--json"], options)).stdout);
  const [first, second] = [await run(), await run()];
  expect([countsOf(first, "written"), countsOf(second, "verified"), second.resumed]).toEqual([
    countsOf(first),
    countsOf(first),
    true,
  ]);
  const { stdout } = await cli(["query", "MATCH (w:work) RETURN count(*) AS works"], options);
  expect(stdout).toBe(`works\n${countsOf(first).work}\n`);
});

test("awkward names and values, composite keys, twins and loops arrive", async () => {
  const rows = [
    {
      s: 'a\n"b"\0',
      n: "9223372036854775807",
      x: "NaN",
      ok: false,
      day: "0001-01-01",
      at: "2024-02-29T01:02:03.123456Z",
      ss: ["", ";"],
      any: 1,
    },
    { s: "", ns: [], xs: [0.5], oks: [true], days: ["2024-02-29"], ats: ["2024-02-29T00:00:00"] },
  ];
  const { manifest, path } = awkward(rows);
  const options = { to: path("it's [1].lbug"), stagingDir: path("it's [2]") };
  expect((await load(manifest, options)).runs.map(({ verified }) => verified)).toEqual([2, 2, 2, 2]);
  expect(
    (await query("MATCH (n:Plain) RETURN n.s AS s, CAST(n.n AS STRING) AS n ORDER BY n.part", options)).rows,
  ).toEqual([
    { s: 'a\n"b"\0', n: "9223372036854775807" },
    { s: "", n: null },
  ]);
});

test("a database that holds other data needs --replace, verify names a change, and clear empties it", async () => {
  const [{ manifest, stagingDir, path }, other] = [social(), social(3, 2)];
  const to = path("graph.db");
  await load(other.manifest, { to, stagingDir: other.stagingDir });
  expect((await failureOf(load(manifest, { to, stagingDir, merge: true }))).message).toMatch(
    /not empty, and the embedded database has no --merge/,
  );
  await load(manifest, { to, stagingDir, replace: true });
  await verify(manifest, { to, stagingDir });
  await query("MATCH (p:person {id: 3}) SET p.name = 'other'", { to });
  expect(await failureOf(verify(manifest, { to, stagingDir }))).toMatchObject({
    exitCode: 4,
    message: expect.stringContaining('person {"id":3,"name":"p3"} is missing'),
  });
  expect(await clear({ to })).toMatchObject({ nodes: 12, relationships: 30 });
  expect((await load(manifest, { to, stagingDir })).resumed).toBe(false);
});

test("a file that is no database is never replaced", async () => {
  const { manifest, stagingDir, path } = social();
  const before = readFileSync(path("people.csv"));
  expect((await failureOf(load(manifest, { to: path("people.csv"), stagingDir, replace: true }))).exitCode).toBe(2);
  expect(readFileSync(path("people.csv"))).toEqual(before);
});

test.each([
  ["rows.jsonl", '{"id":1,"v":1}\n{"id":2,"v":"a"}', ["id", "v"], /"v" of "P", which has the types INT and STRING/],
  ["rows.csv", "id,v\n1,2024-01-01T00:00+02:00", ["id", "v:DATETIME"], /a zone offset/],
  ["rows.csv", "id,v,V\n1,a,b", ["id", "v", "V"], /both "v", "V"/],
  ["rows.csv", "id,_id\n1,a", ["id", "_id"], /reserves/],
  ["rows.nt", '<urn:a> <urn:p> "x" .', undefined, /cannot hold RDF/],
])("what it cannot hold is refused by name: %s %j", async (name, text, properties, message) => {
  const { manifest, stagingDir, path } = project({ [name]: text }, properties && single(properties));
  const error = await failureOf(load(properties ? manifest : path(name), { to: path("graph.db"), stagingDir }));
  expect([error.exitCode, error.message, existsSync(path("graph.db"))]).toEqual([
    2,
    expect.stringMatching(message),
    false,
  ]);
});

test.skipIf(!TEST_DATA)("air-routes gets a table for each label in its column", async () => {
  const { stagingDir, path } = project();
  const file = (name) => [join(TEST_DATA, "data/air-routes", name)];
  await load({ nodes: file("nodes.csv"), relationships: file("edges.csv") }, { to: path("air"), stagingDir });
  const { rows } = await query("MATCH (:airport)-[r:route]->() RETURN count(*) AS routes, max(r.dist) AS longest", {
    to: path("air"),
  });
  expect(rows).toEqual([{ routes: 50637, longest: 9526 }]);
});
