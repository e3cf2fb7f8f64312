import {
  chmodSync,
  existsSync,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { embeddedPath } from "../../src/destinations/embeddedfile.js";
import { clear, exportGraph, load, query, verify } from "../../src/index.js";
import { Ladybug } from "../../src/targets/ladybug/ladybug.js";
import { awkward } from "../support/awkward.js";
import { single } from "../support/folded.js";
import {
  cli,
  countsOf,
  EXECUTABLE,
  failureOf,
  link,
  project,
  ROOT,
  start,
  TEST_DATA,
  vertex,
} from "../support/project.js";
import { social } from "../support/social.js";

const SETTINGS = { memoryLimit: 2e8, signal: new AbortController().signal };
const PATIENTLY = { timeout: 30_000 };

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
  expect((await failureOf(load(manifest, { to, stagingDir }))).message).toMatch(/not empty.*--merge/s);
  await load(manifest, { to, stagingDir, replace: true });
  await verify(manifest, { to, stagingDir });
  await query("MATCH (p:person {id: 3}) SET p.name = 'other'", { to });
  expect(await failureOf(verify(manifest, { to, stagingDir }))).toMatchObject({
    exitCode: 4,
    message: expect.stringContaining('(:person {id: 3}) has {name: "other"} where the input has {name: "p3"}'),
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

test.each([
  "db.example.com",
  "db.example.com:7687",
  "db.example.com/neo4j",
  "10.0.0.7",
  "localhost",
  "db:7687",
  "[::1]",
])("--to %s is refused as an address without its scheme", async (to) => {
  const { manifest, stagingDir, folder } = social();
  const { code, stderr } = await cli(["load", manifest, "--to", to, "--staging-dir", stagingDir], { cwd: folder });
  expect([code, stderr]).toEqual([2, expect.stringContaining(`Write bolt://${to.split("/")[0]} or`)]);
  expect(readdirSync(folder).sort()).toEqual([".staging", "manifest.yaml", "payments.csv", "people.csv"]);
});

test.each(["graph", "my.graph.db", "./db.example.com", "v1.2/graph.lbug"])("--to %s is a file", async (to) => {
  expect(embeddedPath({ to })).toBe(join(realpathSync("."), to));
});

test("query gives long integers, microseconds and midnight as they are stored, wherever they are", async () => {
  const rows = [
    { id: "9007199254740992", s: "9007199254740993", at: "2024-02-29T00:00:00", day: "2024-02-29", x: 2 ** 53 },
    { id: "9007199254740993", at: "1969-12-31T23:59:59.999999", ats: ["2024-02-29T00:00:00.000001Z"] },
  ];
  const { manifest, stagingDir, path } = project(
    { "rows.jsonl": rows.map((row) => JSON.stringify(row)).join("\n") },
    single(["id:INT", "s:STRING", "at:DATETIME", "day:DATE", "x:FLOAT", "ats:DATETIME[]"]),
  );
  const to = path("graph.db");
  await load(manifest, { to, stagingDir });
  const rowsOf = async (cypher) => (await query(cypher, { to })).rows;
  expect(await rowsOf("MATCH (n:P) RETURN n.s AS s, n.id AS id, n.at AS at, n ORDER BY id;")).toEqual(
    rows.map((row) => ({ s: row.s ?? null, id: row.id, at: row.at, n: { labels: ["P"], properties: row } })),
  );
  const [{ ids }] = await rowsOf("MATCH (n:P) RETURN {ids: list_reverse_sort(collect(n.id))} AS ids // both");
  expect(ids).toEqual({ ids: ["9007199254740993", "9007199254740992"] });
  expect(await rowsOf("MATCH (n:P {id: 9007199254740993}) CREATE (m:P {id: n.id + 2}) RETURN m.id AS id")).toEqual([
    { id: "9007199254740995" },
  ]);
  expect(await rowsOf("MATCH (n:P) RETURN count(*) AS count")).toEqual([{ count: 3 }]);
});

test("query returns any integers, texts and times unchanged", async () => {
  const { manifest, stagingDir, path } = social();
  const to = path("graph.db");
  await load(manifest, { to, stagingDir });
  const near = fc.tuple(fc.constantFrom(2n ** 53n, -(2n ** 62n)), fc.bigInt(1n, 4n)).map(([base, step]) => base + step);
  const integers = fc.array(near.map(String), { minLength: 1, maxLength: 5 });
  const time = fc.integer({ min: 0, max: 3 }).map((micros) => `2024-01-01T00:00:00${micros ? `.00000${micros}` : ""}`);
  const rows = fc.sample(fc.record({ texts: integers, integers, time }), { seed: 7, numRuns: 200 });
  const literals = rows.map(
    ({ texts, integers, time }) =>
      `{texts: ${JSON.stringify(texts)}, integers: [${integers}], time: timestamp('${time}')}`,
  );
  expect((await query(`UNWIND [${literals}] AS row RETURN row`, { to })).rows).toEqual(rows.map((row) => ({ row })));
});

test("of two loads at once into one new file, one is refused and the other's graph is whole", async () => {
  const graphs = [social(), social(3, 2)];
  const to = graphs[0].path("graph.db");
  const results = await Promise.all(graphs.map(({ args }) => cli(args(to))));
  expect(results.map(({ code }) => code).sort()).toEqual([0, 2]);
  const { manifest, stagingDir } = graphs[results.findIndex(({ code }) => code === 0)];
  expect((await verify(manifest, { to, stagingDir })).status).toBe("finished");
});

test("a symbolic link stays one, even to a file that is not there yet, and the file keeps its mode", async () => {
  const { manifest, stagingDir, path } = social();
  const [to, file] = [path("link.db"), path("far/graph.db")];
  symlinkSync("far/graph.db", to);
  await load(manifest, { to, stagingDir });
  chmodSync(file, 0o600);
  expect((await load(manifest, { to, stagingDir, replace: true })).resumed).toBe(false);
  expect([lstatSync(to).isSymbolicLink(), statSync(file).mode & 0o777, readdirSync(path("far"))]).toEqual([
    true,
    0o600,
    ["graph.db"],
  ]);
});

test("a user's empty tables need --replace", async () => {
  const { manifest, stagingDir, path, write } = social();
  const to = path("graph.db");
  write("graph.db", "");
  await query("CREATE NODE TABLE Mine (id INT64 PRIMARY KEY)", { to });
  expect((await failureOf(load(manifest, { to, stagingDir }))).message).toContain("not empty");
  expect((await query("MATCH (n:Mine) RETURN count(*) AS count", { to })).rows).toEqual([{ count: 0 }]);
});

test("a file or an export inside the staging directory is refused", async () => {
  const { manifest, stagingDir, path } = social();
  symlinkSync(".staging/fold", path("link"));
  for (const to of [join(stagingDir, "scratch/graph.db"), path("link/graph.db")])
    expect((await failureOf(load(manifest, { to, stagingDir }))).message).toContain("in the staging directory");
  const out = join(stagingDir, "scratch/out");
  expect((await failureOf(exportGraph(manifest, { format: "load-csv", out, stagingDir }))).exitCode).toBe(2);
});

test("a deleted file's log does not harm the next, and --replace mends a damaged file", async () => {
  const { manifest, stagingDir, path } = social();
  const options = { to: path("graph.db"), stagingDir };
  await load(manifest, options);
  const log = await Ladybug.use(options.to, SETTINGS, async (database) => {
    await database.rows("CREATE (:person {id: 99})");
    return readFileSync(`${options.to}.wal`);
  });
  rmSync(options.to);
  writeFileSync(`${options.to}.wal`, log);
  await load(manifest, options);
  expect(countsOf(await verify(manifest, options), "verified")).toEqual({ person: 12, paid: 30 });
  truncateSync(options.to, 5000);
  expect((await failureOf(load(manifest, options))).message).toMatch(/is damaged .* --replace/s);
  await load(manifest, { ...options, replace: true });
  expect(countsOf(await verify(manifest, options), "verified")).toEqual({ person: 12, paid: 30 });
});

test("a file that is open elsewhere is not replaced", async () => {
  const { manifest, stagingDir, path } = social();
  const options = { to: path("graph.db"), stagingDir, replace: true };
  const error = await Ladybug.use(options.to, SETTINGS, () => failureOf(load(manifest, options)));
  expect([error.exitCode, error.message]).toEqual([2, expect.stringContaining("in use")]);
});

test.each([
  ["SIGINT", { code: 130 }],
  ["SIGKILL", { signal: "SIGKILL" }],
])("%s stops an endless query, and frees the file", async (signal, outcome) => {
  const { manifest, stagingDir, path } = social();
  const to = path("graph.db");
  await load(manifest, { to, stagingDir });
  const pairs = "UNWIND range(1, 9000) AS a UNWIND range(1, 9000) AS b";
  const endless = `${pairs} UNWIND range(1, 9000) AS c WITH a, b, c WHERE a * b * c < 9000 RETURN a`;
  const { child, done } = start(["query", `COPY (${endless}) TO '${path("out.parquet")}'`, "--to", to]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await expect.poll(() => existsSync(path("out.parquet")), PATIENTLY).toBe(true);
  child.kill(signal);
  expect(await done).toMatchObject(outcome);
  const count = () => query("MATCH (n) RETURN count(*) AS count", { to }).then(({ rows }) => rows, String);
  await expect.poll(count, PATIENTLY).toEqual([{ count: 12 }]);
});

test("a file that cannot grow is named as the cause, and nothing is left of it", async () => {
  const { args, path } = social();
  const limited = { command: ["bash", "-c", 'ulimit -f 60; exec "$@"', "-", process.execPath, EXECUTABLE] };
  const { code, stderr } = await cli(args(path("far/graph.db")), limited);
  expect([code, stderr]).toEqual([1, expect.stringContaining(`The disk is full at ${path("far")}`)]);
  expect(readdirSync(path("far"))).toEqual([]);
});

test("labels and types with a dot load, verify and clear", async () => {
  const { manifest, stagingDir, path } = project(
    { "nodes.csv": "id\n1\n2\n", "links.csv": "from,to\n1,2\n" },
    {
      vertices: [vertex("org.Person", "id", "id:INT")],
      edges: [{ source: "org.Person", target: "org.Person", relation: "foaf.knows" }],
      resources: { nodes: [{ vertex: "org.Person" }], links: link("org.Person") },
    },
  );
  const options = { to: path("graph.db"), stagingDir };
  await load(manifest, options);
  expect(countsOf(await verify(manifest, options), "verified")).toEqual({ "org.Person": 2, "foaf.knows": 1 });
  expect((await query("MATCH (a)-[r]->() WHERE label(a) = 'org.Person' RETURN a, r", options)).rows).toEqual([
    { a: { labels: ["org.Person"], properties: { id: 1 } }, r: { type: "foaf.knows", properties: {} } },
  ]);
  expect(await clear(options)).toMatchObject({ nodes: 2, relationships: 1 });
});

test("verify counts what the input does not have", async () => {
  const { manifest, stagingDir, path } = social();
  const options = { to: path("graph.db"), stagingDir };
  await load(manifest, options);
  await query("CREATE NODE TABLE Mine (id INT64 PRIMARY KEY)", options);
  await query("CREATE (:Mine {id: 1})", options);
  expect((await failureOf(verify(manifest, options))).message).toContain("(:Mine {id: 1}) is stored");
});

test("verify and a dry run show a difference that comes late in a long value", async () => {
  const rows = (end) => `id,text\n1,${"long ".repeat(200)}${end}\n`;
  const { manifest, stagingDir, path, write } = project({ "rows.csv": rows("before") }, single(["id", "text"]));
  const options = { to: path("graph.db"), stagingDir };
  await load(manifest, options);
  write("rows.csv", rows("after"));
  const { message } = await failureOf(verify(manifest, options));
  expect(message).toMatch(/long before.* where the input has .*long after/);
  const summary = await load(manifest, { ...options, sync: true, dryRun: true });
  expect(JSON.stringify(summary)).toMatch(/long before.* where the input has .*long after/);
});

test("properties with reserved names are stored beside LadybugDB's own, and merged into", async () => {
  const { manifest, stagingDir, path, write } = project(
    { "rows.csv": "_id,_key,_id__\na,b,c\n" },
    single(["_id", "_key", "_id__"]),
  );
  const options = { to: path("g.db"), stagingDir };
  expect((await load(manifest, options)).notices.join()).toContain("as _id__");
  write("rows.csv", "_id,_key,_id__\na,x,y\n");
  await load(manifest, { ...options, merge: true, verify: "values" });
  const { rows } = await query("MATCH (p) RETURN p._id__ + p._key__ + p._id____ AS joined", { to: options.to });
  expect(rows).toEqual([{ joined: "axy" }]);
});
