import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import mysql from "mysql2/promise";
import pg from "pg";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../../scripts/sources/certificates.js";
import { findServer, startMariadb, startMysql, startPostgres } from "../../scripts/sources/databases.js";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { folding } from "./folded.js";
import { failureOf } from "./project.js";

async function postgresSession({ port }, database = "postgres") {
  const client = new pg.Client({ ...SOURCE_LOGIN, host: "127.0.0.1", port, database });
  await client.connect();
  const ask = async (text) => [await client.query({ text, rowMode: "array" })].flat().at(-1).rows;
  return { ask, end: () => client.end() };
}

async function mysqlSession({ folder }, database) {
  const options = { socketPath: join(folder, "socket"), database, multipleStatements: true, rowsAsArray: true };
  const client = await mysql.createConnection({ ...SOURCE_LOGIN, ...options });
  await client.query("SET sql_mode = 'ANSI_QUOTES'");
  return { ask: async (sql) => (await client.query(sql))[0], end: () => client.end() };
}

const SERVERS = {
  postgres: { program: "postgres", start: startPostgres, session: postgresSession },
  mariadb: { program: "mariadbd", start: startMariadb, session: mysqlSession },
  mysql: { program: "mysqld", start: startMysql, session: mysqlSession },
};

/** In CI a missing server is not skipped, so its tests fail. */
export function skipsWithout(scheme) {
  const { program } = SERVERS[scheme];
  if (findServer(program) || process.env.CI) return false;
  test.skip(`needs ${program}`, () => {});
  return true;
}

/** A server for the tests of this `describe`. With `tls`, its certificate is from a private `authority`. */
export function useDatabase(scheme, { tls = false } = {}) {
  const { start, session } = SERVERS[scheme];
  const source = {
    server: null,
    url: (database, port = source.server.port, login = SOURCE_LOGIN.user) =>
      `${scheme}://${login}@127.0.0.1:${port}/${database}`,
    async run(database, sql) {
      const { ask, end } = await session(source.server, database);
      return ask(sql).finally(end);
    },
    /** Stays open until the test ends. */
    async session(database) {
      const { ask, end } = await session(source.server, database);
      onTestFinished(end);
      return ask;
    },
    /** Returns the new database's URL. */
    async create(database, sql) {
      await source.run(undefined, `CREATE DATABASE ${database}`);
      await source.run(database, sql);
      return source.url(database);
    },
    /** Until this query gives a row. */
    async waitFor(sql) {
      while ((await source.run(undefined, sql)).length === 0) await sleep(20);
    },
  };
  let certificates = "";
  beforeAll(async () => {
    certificates = mkdtempSync(join(tmpdir(), "graphfold-certificates-"));
    if (tls) {
      source.authority = makeCertificate(certificates, "authority");
      source.stranger = makeCertificate(certificates, "stranger");
      source.client = makeCertificate(certificates, "certified", source.authority);
    }
    source.server = await start({ authority: source.authority });
  });
  afterAll(async () => {
    rmSync(certificates, { recursive: true });
    await source.server?.stop();
  });
  return source;
}

const LOGIN = { sourcePassword: SOURCE_LOGIN.password };

/** The graph of a whole database. */
export const foldDatabase = (url, options) => folding({}, () => url, { ...LOGIN, ...options });

/** The graph of a manifest with a connector for each label. Each row is a node with the property `v`. */
export function foldConnectors(sub_path, connectors, options) {
  const entries = Object.entries(connectors);
  const spec = {
    vertices: entries.map(([name]) => ({ name, keyless: true, properties: ["v"] })),
    resources: Object.fromEntries(
      entries.map(([name, own]) => [name, { pipeline: [{ vertex: name }], connector: { sub_path, ...own } }]),
    ),
  };
  return folding({}, spec, { ...LOGIN, ...options });
}

/** Each case is a URL, and either the text that `query` gives there or a pattern for the refusal. */
export async function expectOutcomes(query, cases) {
  const accepted = cases.filter(([, outcome]) => typeof outcome === "string");
  for (const [url, pattern] of cases.filter((each) => !accepted.includes(each))) {
    const { exitCode, message } = await failureOf(foldConnectors(url, { t: { query } }));
    expect([url, exitCode, message]).toEqual([url, 2, expect.stringMatching(pattern)]);
  }
  if (accepted.length === 0) return;
  const connectors = Object.fromEntries(accepted.map(([sub_path], index) => [`t${index}`, { sub_path, query }]));
  const { nodes } = await foldConnectors(undefined, connectors);
  expect(nodes).toEqual(accepted.map(([, text], index) => `t${index}{v:"${text}"}`).sort());
}
