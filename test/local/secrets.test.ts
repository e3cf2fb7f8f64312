/** A secret in a URL, wherever the URL is given and wherever the secret is in it. */
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { exec, fold, init, load, query } from "../../src/index.js";
import { single } from "../support/folded.js";
import { cli, project, start } from "../support/project.js";
import { everythingIn, serve } from "../support/web.js";

const SECRET = "hunter7731";
const ROWS = { "rows.csv": "id\n1\n" };

/** The address of a server that speaks none of the protocols, and has no files. */
const wrongServer = async () => new URL((await serve((response) => response.writeHead(404).end())).origin).host;

const hidingPlaces = (scheme, host) =>
  [
    `me:${SECRET}@${host}/db`,
    `me:a@${SECRET}@${host}/db`,
    `me:a#${SECRET}@${host}/db`,
    `me:a?x=${SECRET}@${host}/db`,
    `me:${SECRET}/a@${host}/db`,
    `${host}?password=${SECRET}`,
    `${host}/db?password=a@${SECRET}`,
    `${host}/db?ssl&pwd=${SECRET}`,
    `${host};password=${SECRET}`,
    `${host}/db;password=${SECRET}`,
  ].map((rest) => `${scheme}://${rest}`);

/** All that a call says, and all that it leaves in the project's folder. */
async function tracesOf(call, { folder, stagingDir }) {
  const events = [];
  const options = { stagingDir, onProgress: (event) => events.push(event) };
  const outcome = await call(options).catch(({ message, details }) => ({ message, details }));
  return JSON.stringify([outcome, events]) + everythingIn(folder);
}

test("a secret in the target's address reaches no message or file", async () => {
  const [made, host] = [project(ROWS, single(["id"])), await wrongServer()];
  const more = [
    `bolt://${host}#${SECRET}`,
    `bolt://${host}/${SECRET}`,
    `neo4j://${host}?policy=eu&auth=${SECRET}`,
    made.path(`db?password=${SECRET}`),
  ];
  for (const to of [
    ...["bolt", "neo4j", "jdbc:neo4j:bolt"].flatMap((each) => hidingPlaces(each, host)),
    ...more,
    new URL(`bolt://${host}?password=${SECRET}`),
  ]) {
    const server = { to, maxWait: 0 };
    expect(await tracesOf((options) => load(made.manifest, { ...options, ...server }), made), to).not.toContain(SECRET);
    expect(await tracesOf(() => query("RETURN 1", server), made), to).not.toContain(SECRET);
  }
});

test("nor does one in the address of an input", async () => {
  const [made, host] = [project(ROWS, single(["id"])), await wrongServer()];
  const urls = ["http", "ftp", "jdbc:postgresql", "mongodb+srv"].flatMap((scheme) => hidingPlaces(scheme, host));
  const others = [`s3://data/rows.csv?a&sig=${SECRET}`, `ftp://${host}#${SECRET}`, `host=db password=${SECRET}`];
  for (const url of [...urls, ...others]) {
    const named = { schema: { graph: { vertex_config: { vertices: [{ name: "P", file: url, identity: ["id"] }] } } } };
    const calls = [
      (options) => fold(url, options),
      (options) => fold({ nodes: [url] }, options),
      (options) => fold(named, options),
      (options) => fold(made.manifest, { ...options, only: [`rows=${url}`] }),
      (options) => fold(made.manifest, { ...options, only: [url] }),
      ({ onProgress }) => init([url], { onProgress }),
    ];
    for (const call of calls) expect(await tracesOf(call, made), `${call} ${url}`).not.toContain(SECRET);
  }
});

test("nor does one in the address of a source that is a server", async () => {
  const [made, host] = [project(), await wrongServer()];
  const urls = ["postgres", "mysql", "bolt"].flatMap((scheme) => hidingPlaces(scheme, host));
  for (const url of urls) {
    const call = (options) => fold(url, { ...options, maxWait: 0, signal: AbortSignal.timeout(300) });
    expect(await tracesOf(call, made), url).not.toContain(SECRET);
  }
});

test("nor does one reach a job's record", async () => {
  const [made, host] = [project(ROWS), await wrongServer()];
  const statement = `BLOCKING IMPORT VERTEX P COLUMNS (id = $0) FROM "${made.path("rows.csv")}" FORMAT AS CSV`;
  const settings = [
    { to: `neo4j://${host}?password=${SECRET}` },
    { to: `bolt://${host}`, storage: { endpoint: `http://me:${SECRET}@${host}` } },
  ];
  for (const given of settings) {
    const traces = await tracesOf((options) => exec(statement, { ...options, ...given, maxWait: 0 }), made);
    expect(traces).toMatch(/must not hold/);
    expect(traces).not.toContain(SECRET);
  }
});

test("the command names no staging directory after one, and prints none", async () => {
  const [{ folder: cwd }, host] = [project(ROWS, single(["id"])), await wrongServer()];
  const { stdout, stderr, code } = await cli(
    ["load", "manifest.yaml", "--json", "--to", `bolt://${host}?password=${SECRET}`],
    { cwd },
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining("NEO4J_PASSWORD")]);
  expect(stdout + stderr + everythingIn(cwd)).not.toContain(SECRET);
});

test.skipIf(!existsSync("/proc/self/cmdline"))("a signed URL is taken out of the process list", async () => {
  const { origin, server } = await serve(() => {});
  const { child, done } = start(["fold", "--nodes", `${origin}/rows.csv?sig=${SECRET}`], { cwd: project().folder });
  await once(server, "request");
  const shown = readFileSync(`/proc/${child.pid}/cmdline`, "utf8");
  child.kill("SIGKILL");
  await done;
  expect(shown).not.toContain(SECRET);
});
