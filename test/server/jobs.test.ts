import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { cancelJob, checkJob, exec, resumeJob, showJobs } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, failureOf, project, start, typed, vertex } from "../support/project.js";
import { at, commits, EDGE_WRITE, NODE_WRITE } from "../support/proxy.js";
import { lacksS3, startS3 } from "../support/s3.js";
import { everythingIn, serve } from "../support/web.js";

startEachTestEmpty();
const people = (from, more = "") =>
  `IMPORT VERTEX Person COLUMNS ("id" = $0, "name" = $1) FROM ${from} FORMAT AS CSV () ${more}`;
const knows = (from, more = "") =>
  `IMPORT EDGE Knows FROM ("id" = $0) TO ("id" = $1) COLUMNS ("since" = $2::INT) FROM ${from} FORMAT AS CSV () ${more}`;
const person = (id, name) => `Person{id:"${id}",name:"${name}"}`;
const until = (id, kind, options) =>
  vi.waitFor(
    async () => {
      const status = await checkJob(id, options);
      expect(status).toMatchObject({ kind });
      return status;
    },
    { timeout: 60_000, interval: 100 },
  );

describe.skipIf(lacksS3)("from an S3 server", () => {
  let s3 = null;
  let objects = 0;
  beforeAll(async () => {
    s3 = await startS3();
  });
  afterAll(() => s3?.stop());

  const withKeys = () => {
    const { endpoint, accessKeyId, secretAccessKey } = s3.storage;
    return `WITH (region = "us-east-1", access_key_id = "${accessKeyId}", secret_access_key = "${secretAccessKey}", endpoint = "${endpoint}")`;
  };
  const source = async (text) => {
    const key = `${++objects}.csv`;
    await s3.put(key, text);
    return `"s3://data/${key}" ${withKeys()}`;
  };
  const blocking = async (statement) =>
    (await exec(`BLOCKING ${statement}`, { to, stagingDir: project().stagingDir }))[0].job;
  const logged = ({ rejects_file }) =>
    parse(readFileSync(rejects_file), { columns: true }).map(({ line, reason }) => `${line} ${reason}`);

  test.each([
    [
      "ignore",
      ["old", "first"],
      { load_data_rows: 1, warning: expect.stringContaining("2 duplicate") },
      ["1 duplicate", "3 duplicate"],
    ],
    ["overwrite", ["new", "second"], { load_data_rows: 3, warning: null }, []],
  ])("duplicate_vertex_handling = %s", async (policy, names, status, lines) => {
    await blocking(people(await source("1,old\n")));
    const job = await blocking(
      people(
        await source("1,new\n2,first\n2,second\n"),
        `PROPERTIES (duplicate_vertex_handling = "${policy}", log_problematic_lines = true)`,
      ),
    );
    expect([job, logged(job)]).toMatchObject([{ kind: "Finished", load_data_bytes: 23, ...status }, lines]);
    expect(job.job_end_ts).toBeGreaterThan(job.job_start_ts);
    expect(Math.abs(job.job_end_ts / 1000 - Date.now())).toBeLessThan(60_000);
    expect((await readGraph(to)).nodes).toEqual(names.map((name, index) => person(index + 1, name)));
  });

  test.each(
    [
      [people, "3,a\n1,b\n", "duplicate_vertex_handling", /id: "1".* is already in the database/],
      [people, "3,a\n3,b\n", "duplicate_vertex_handling", /csv:1 and again at .*csv:2/],
      [people, "3,a\n4\n5,b\n", "format_error_handling", /csv:2: it has only 1 field/],
      [knows, "1,1,2000\n1,1,soon\n", "format_error_handling", /csv:2: .*"soon"/],
      [knows, "1,1,2000\n1,9,2000\n", "incident_vertex_not_exists_handling", /csv:2: there is no Person \{id: "9"\}/],
    ].map(([statement, text, option, reason]) => ({ statement, text, option, reason })),
  )("$option = fail writes nothing for $text", async ({ statement, text, option, reason }) => {
    await blocking(people(await source("1,old\n")));
    const error = await failureOf(blocking(statement(await source(text), `PROPERTIES (${option} = "fail")`)));
    expect(error).toMatchObject({ exitCode: 3, job: { kind: "Failed", reason: expect.stringMatching(reason) } });
    expect(await readGraph(to)).toEqual({ nodes: [person(1, "old")], edges: [] });
  });

  test("ignored rows are always counted, and logged on request; edges add to their twins", async () => {
    await blocking(people(await source("1,a\n")));
    const rows = await source("1,1,2000\n1,9,2000\n1,1,soon\n1,1,2000,x\n1,1,2000\n");
    const quiet = await blocking(knows(rows));
    expect(quiet).toMatchObject({
      load_data_rows: 2,
      warning: "Skipped 3 rows: 2 malformed, 1 with a missing endpoint.",
    });
    expect(quiet.rejects_file).toBeUndefined();
    const options =
      'PROPERTIES (log_problematic_lines = true, format_error_handling = "ignore", incident_vertex_not_exists_handling = "ignore")';
    expect(logged(await blocking(knows(rows, options)))).toEqual(["2 unknown_endpoint", "3 bad_value", "4 bad_record"]);
    expect((await readGraph(to)).edges).toHaveLength(4);
  });

  test("vertices and then edges run as two background jobs, in order, and no key is kept or shown", async () => {
    const { folder: cwd } = project();
    const [proxy, gate] = [await proxyTo(), {}];
    const opened = new Promise((resolve) => Object.assign(gate, { resolve }));
    const held = at(proxy, commits(NODE_WRITE), 1, ({ pass }) => opened.then(pass));
    const statements = `${people(await source("1,a\n2,b\n"))}; ${knows(await source("1,2,2000\n"))}`;
    const env = { NEO4J_PASSWORD: "password-7731" };
    const { stdout, stderr } = await cli(["exec", statements, "--to", proxy.uri], { cwd, env });
    expect(stdout).toBe("job_1\njob_2\n");
    await vi.waitUntil(() => held.struck, { timeout: 60_000 });
    const jobs = JSON.parse((await cli(["exec", "SHOW JOBS"], { cwd })).stdout);
    expect(jobs.map(({ kind }) => kind)).toEqual(["Running", "Pending"]);
    const waiting = start(["exec", `BLOCKING ${people(await source("1,a\n"))}`, "--to", proxy.uri], { cwd, env });
    await vi.waitUntil(() => existsSync(join(cwd, ".graphfold/jobs/job_3/job.json")), { timeout: 60_000 });
    const commands = [...jobs, waiting.child].map(({ pid }) =>
      execFileSync("ps", ["-ww", "-o", "args=", "-p", `${pid}`], { encoding: "utf8" }),
    );
    gate.resolve();
    expect(JSON.parse((await waiting.done).stdout)).toMatchObject({ kind: "Finished", load_data_rows: 0 });
    expect(JSON.parse((await cli(["exec", "CHECK JOB job_2"], { cwd })).stdout)).toMatchObject({
      kind: "Finished",
      warning: null,
    });
    expect((await readGraph(to)).edges).toEqual([`${person(1, "a")}-Knows{since:2000n}->${person(2, "b")}`]);
    expect([stderr, JSON.stringify(jobs), ...commands, everythingIn(cwd)].join()).not.toMatch(/[a-z]-?7731/i);
  });

  test.each([
    ["cancelled", "Cancelled", (id, options) => cancelJob(id, options)],
    ["killed", "Failed", async (id, options) => process.kill((await checkJob(id, options)).pid, "SIGKILL")],
  ])("a job that is %s says so, cannot be submitted again, and resumes with its keys", async (_, kind, stop) => {
    await blocking(people(await source("1,a\n2,b\n")));
    await blocking(knows(await source("1,2,0\n")));
    const proxy = await proxyTo();
    const options = { to: proxy.uri, stagingDir: project().stagingDir, chunkSize: 1, workers: 1 };
    const statement = knows(await source("1,2,0\n1,2,0\n2,1,0\n1,1,0\n"));
    const hung = at(proxy, commits(EDGE_WRITE), 2, async ({ pass }) => void (await pass()));
    const [{ submitted }] = await exec(statement, options);
    await vi.waitUntil(() => hung.struck, { timeout: 60_000 });
    await stop(submitted.id, options);
    await until(submitted.id, kind, options);
    expect((await failureOf(exec(statement, options))).message).toMatch(/^job_1 has written part.*RESUME JOB job_1/);
    expect((await failureOf(resumeJob("job_1", options))).message).toContain("keys are not stored");
    await exec(`RESUME JOB job_1 ${withKeys()}`, { stagingDir: options.stagingDir });
    expect(await until("job_1", "Finished", options)).toMatchObject({ load_data_rows: 4 });
    expect([(await readGraph(to)).edges.length, (await showJobs(options)).length]).toEqual([5, 1]);
  });
});

test("edges wait for the vertices of a job that was cancelled", async () => {
  const proxy = await proxyTo();
  const options = { to: proxy.uri, stagingDir: project().stagingDir, chunkSize: 1, workers: 1 };
  const hung = at(proxy, commits(NODE_WRITE), 1, async ({ pass }) => void (await pass()));
  const { path } = project({ "people.csv": "1,a\n2,b\n3,c\n4,d\n", "knows.csv": "1,2,0\n3,4,0\n" });
  await exec(`${people(`"${path("people.csv")}"`)}; ${knows(`"${path("knows.csv")}"`)}`, options);
  await vi.waitUntil(() => hung.struck, { timeout: 60_000 });
  await cancelJob("job_1", options);
  await vi.waitUntil(async () => (await checkJob("job_2", options)).kind === "Failed", { timeout: 60_000 });
  expect((await checkJob("job_2", options)).reason).toContain("RESUME JOB job_1");
  for (const id of ["job_1", "job_2"]) await resumeJob(id, { ...options, blocking: true });
  expect((await readGraph(to)).edges).toHaveLength(2);
});

test("jobs on two pages of one URL both load, and one resumes, though no query is stored", async () => {
  const pages = { 1: "1,a\n2,b\n3,c\n", 2: "4,d\n5\n" };
  const { origin, requests } = await serve((response, { url }) => response.end(pages[url.at(-1)]));
  const page = (number, token = "hush") =>
    people(`"${origin}/rows.csv?token=${token}&page=${number}"`, "PROPERTIES (log_problematic_lines = true)");
  const proxy = await proxyTo();
  const options = { to: proxy.uri, stagingDir: project().stagingDir, chunkSize: 1, workers: 1 };
  const hung = at(proxy, commits(NODE_WRITE), 2, async ({ pass }) => void (await pass()));
  await exec(page(1), options);
  await vi.waitUntil(() => hung.struck, { timeout: 60_000 });
  await exec(page(2), options);
  await cancelJob("job_2", options);
  await cancelJob("job_1", options);
  expect((await failureOf(exec(page(1, "hush-anew"), options))).message).toContain("RESUME JOB job_1");
  expect(await resumeJob("job_1", { ...options, blocking: true })).toMatchObject({ load_data_rows: 3 });
  expect(requests).toHaveLength(2);
  const unfetched = await failureOf(resumeJob("job_2", { ...options, blocking: true }));
  expect(unfetched.message).toContain("Submit the statement again");
  await exec(`BLOCKING ${page(2)}`, options);
  expect((await readGraph(to)).nodes).toEqual([..."abcd"].map((name, index) => person(index + 1, name)));
  expect(JSON.stringify(await showJobs(options)) + everythingIn(options.stagingDir)).not.toContain("hush");
});

test("standard input is imported by a BLOCKING job, and refused by one that could not read it", async () => {
  const { folder: cwd } = project();
  const run = (prefix) => {
    const { child, done } = start(["exec", prefix + people('"/dev/stdin"'), "--to", to], { cwd });
    child.stdin.on("error", () => {}).end("1,a\n");
    return done;
  };
  expect(await run("")).toMatchObject({ code: 2, stderr: expect.stringContaining("BLOCKING") });
  expect((await run("BLOCKING ")).code).toBe(0);
  expect((await readGraph(to)).nodes).toEqual([person(1, "a")]);
});

test("--replace loads from a pipe, and an exhausted one wipes nothing", async () => {
  const { folder: cwd } = project();
  const run = async (text) => {
    const { child, done } = start(["load", "--nodes", "Person=/dev/stdin", "--replace", "--to", to], { cwd });
    child.stdin.end(text);
    return [(await done).code, (await readGraph(to)).nodes];
  };
  expect(await run("id:ID,name\n1,a\n")).toEqual([0, [person(1, "a")]]);
  expect(await run("id:ID,name\n2,b\n")).toEqual([0, [person(2, "b")]]);
  expect(await run("")).toEqual([2, [person(2, "b")]]);
});

test("an endpoint is the one label with its key, in the stored type, and ambiguity lists the candidates", async () => {
  const { folder: cwd, write } = project({ "p.csv": "id;n\n1;NA\n", "k.csv": "1,1,2000\n" });
  const run = (statement) => {
    write("script.sql", `\uFEFFBLOCKING ${statement};\r\n`);
    return cli(["exec", "--file", "script.sql", "--to", to], { cwd });
  };
  await run(
    'IMPORT VERTEX Person COLUMNS (id = $0::INT, n = $1) FROM "p.csv" FORMAT AS CSV (has_header = true, delimiter = ";", null_value = "NA")',
  );
  await run(knows('"k.csv"'));
  await cypher(to, "CREATE (:Firm {id: 1})");
  expect(await run(knows('"k.csv"'))).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('"kind":"Failed"'),
    stderr: expect.stringContaining('"Firm", "Person"'),
  });
  await run('IMPORT EDGE At FROM Person(id = $0) TO Firm(id = $1) FROM "k.csv" FORMAT AS CSV');
  expect((await readGraph(to)).edges).toEqual([
    "Person{id:1n}-At{}->Firm{id:1n}",
    "Person{id:1n}-Knows{since:2000n}->Person{id:1n}",
  ]);
});

test("a manifest gives types, keys and ends", async () => {
  const edges = [{ source: "Person", target: "Person", relation: "Knows", properties: typed("since:INT") }];
  const spec = {
    vertices: [vertex("Person", "id", "id:INT", "name")],
    edges,
    resources: { p: [{ vertex: "Person" }] },
  };
  const { path, manifest, stagingDir } = project({ "p.csv": "Ada,1\n", "k.csv": "1,1,2000\n" }, spec);
  const options = { to, manifest, stagingDir };
  await exec(
    `BLOCKING IMPORT VERTEX Person COLUMNS (name = $0, id = $1) FROM "${path("p.csv")}" FORMAT AS CSV; BLOCKING ${knows(`"${path("k.csv")}"`).replace("::INT", "")}`,
    options,
  );
  expect((await readGraph(to)).edges).toEqual([
    'Person{id:1n,name:"Ada"}-Knows{since:2000n}->Person{id:1n,name:"Ada"}',
  ]);
  expect((await failureOf(exec(people('"p.csv"').replace('"name"', "nam"), options))).message).toContain(
    'Did you mean "name"',
  );
});
