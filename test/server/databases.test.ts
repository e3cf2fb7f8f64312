import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { fold, init, load, verify } from "../../src/index.js";
import { foldDatabase, skipsWithout, useDatabase } from "../support/databases.js";
import { folding } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, project, start, vertex } from "../support/project.js";
import { at, commits } from "../support/proxy.js";
import { SHOP, SHOP_GRAPH } from "../support/shop.js";

startEachTestEmpty();

const { user, password } = SOURCE_LOGIN;
const ROWS = 150_000;
const KINDS = {
  postgres: {
    requiresTls: "sslmode=require",
    numbers: `generate_series(1, ${ROWS}) AS seq`,
    everyType: `CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN small AS int2; CREATE TABLE t AS SELECT 9223372036854775807 AS big, 1::small AS d, 0.1::real AS f,
      '-Infinity'::float8 AS inf, 12.50::numeric(10, 2) AS price, 0.25::numeric AS free, 1234567890.123456789 AS long, false AS ok, E'a"\\r\\n,é' AS s, '' AS empty,
      NULL::text AS none, DATE '0044-03-15 BC' AS day, TIMESTAMP '2020-01-02 03:04:05.6' AS local, TIMESTAMPTZ '2020-01-02 03:04:05+02' AS at,
      TIMETZ '09:30+02' AS t, INTERVAL '1 year -2 days 3.5 s' AS span, point(1, 2.5) AS p, '\\x00ff'::bytea AS b, '{"a": [1]}'::jsonb AS j, 'ok'::mood AS m,
      ARRAY['a,b', '{'] AS texts, ARRAY[DATE '2020-01-02'] AS days, '{}'::int[] AS ns, 3.5::money AS cash`,
    values:
      't{at:<2020-01-02T01:04:05Z>,b:"\\\\x00ff",big:9223372036854775807n,cash:3.5,d:1n,day:<-000043-03-15>,days:[<2020-01-02>],empty:"",f:0.1,free:0.25,inf:-Infinity,j:"{\\"a\\": [1]}",local:<2020-01-02T03:04:05.600000000>,long:"1234567890.123456789",m:"ok",ns:[],ok:false,p:<Point{srid=7203, x=1.0, y=2.5}>,price:12.5,s:"a\\"\\r\\n,é",span:<P1Y-2DT3.500000000S>,t:<09:30:00+02:00>,texts:["a,b","{"]}',
  },
  mariadb: {
    requiresTls: "ssl-mode=REQUIRED",
    numbers: `seq_1_to_${ROWS}`,
    everyType: `CREATE TABLE t (big BIGINT, huge BIGINT UNSIGNED, ok BOOLEAN, tiny TINYINT(1), f FLOAT, x DOUBLE, price DECIMAL(10, 2), s TEXT, "empty" VARCHAR(1), none INT,
      day DATE, local DATETIME(6), at TIMESTAMP, t TIME, span TIME, y YEAR, b BLOB, bits BIT(9), m ENUM('ok')) CHARSET utf8mb4;
      INSERT INTO t VALUES (-9223372036854775808, 18446744073709551615, true, 7, 1.2345678, 1e-300, 12.5, 'a"\\r\\n,😀', '', NULL,
      '2020-01-02', '2020-01-02 03:04:05.6', '2020-01-02 06:00:00', '09:30', '-36:00', 2020, 0x00ff, b'100000001', 'ok')`,
    values:
      't{at:<2020-01-02T00:30:00Z>,b:"\\\\x00ff",big:-9223372036854775808n,bits:257n,day:<2020-01-02>,empty:"",f:1.2345678,huge:"18446744073709551615",local:<2020-01-02T03:04:05.600000000>,m:"ok",ok:true,price:12.5,s:"a\\"\\r\\n,😀",span:<PT-36H>,t:<09:30:00>,tiny:7n,x:1e-300,y:2020n}',
  },
};

const DIGIT = `(${[..."0123456789"].map((digit) => `SELECT ${digit} AS d`).join(" UNION ")})`;
const PLACES = [0, 1, 2, 3, 4, 5];
KINDS.mysql = {
  ...KINDS.mariadb,
  // A stock MySQL always offers TLS.
  requiresTls: undefined,
  numbers: `(SELECT 1 + ${PLACES.map((place) => `t${place}.d * ${10 ** place}`).join(" + ")} AS seq
    FROM ${PLACES.map((place) => `${DIGIT} AS t${place}`)}) AS numbers WHERE seq <= ${ROWS}`,
};

/** Passes bytes on, and holds the server's back while `interrupt` runs, once this many have come. */
async function interruptedAfter(port, bytes, interrupt) {
  let seen = 0;
  const proxy = createServer((client) => {
    const server = connect(port, "127.0.0.1");
    client.pipe(server);
    server.on("data", async (data) => {
      client.write(data);
      seen += data.length;
      if (seen < bytes || seen - data.length >= bytes) return;
      server.pause();
      await interrupt(() => client.destroy());
      server.resume();
    });
    for (const [one, other] of [
      [client, server],
      [server, client],
    ])
      one.on("error", () => {}).on("close", () => other.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  return proxy.address().port;
}

describe.each(Object.entries(KINDS))("%s", (scheme, kind) => {
  if (skipsWithout(scheme)) return;
  const source = useDatabase(scheme);
  const { run, url: urlOf } = source;
  let server = null;
  const options = (more) => ({ stagingDir: project().stagingDir, sourcePassword: password, ...more });
  beforeAll(async () => {
    server = source.server;
    const big = `CREATE TABLE a (id INT PRIMARY KEY, pad TEXT); CREATE TABLE b (id INT PRIMARY KEY, a_id INT, FOREIGN KEY (a_id) REFERENCES a (id));
      INSERT INTO a SELECT seq, repeat('x', 100) FROM ${kind.numbers}; INSERT INTO b VALUES (1, 1)`;
    for (const [name, sql] of Object.entries({ shop: SHOP, types: kind.everyType, big }))
      await source.create(name, sql);
  });

  test("tables and keys become the graph, and init writes the same mapping", async () => {
    await load(urlOf("shop"), options({ to, verify: "values", replace: true }));
    expect(await readGraph(to)).toEqual(SHOP_GRAPH);
    const { manifest } = await init([urlOf("shop", server.port, `${user}:${encodeURIComponent(password)}`)]);
    expect(manifest).not.toContain("s3cret");
    expect(
      await folding({ "m.yaml": manifest }, ({ path }) => path("m.yaml"), { sourcePassword: password }),
    ).toMatchObject(SHOP_GRAPH);
  });

  test("every type is kept", async () => {
    const { notices } = await load(urlOf("types"), options({ to, verify: "values" }));
    expect((await readGraph(to)).nodes).toEqual([kind.values]);
    expect(notices).toContainEqual(expect.stringContaining("stored as text"));
  });

  test("a connector takes a query, with the password from the environment, and cannot write", async () => {
    vi.stubEnv("SHOP_PASSWORD", password);
    onTestFinished(() => void vi.unstubAllEnvs());
    const sub_path = urlOf("shop", server.port, `${user}:\${SHOP_PASSWORD}`);
    const spec = (connector) => ({
      vertices: [vertex("P", "id", "id")],
      resources: { rows: { pipeline: [{ vertex: "P" }], connector: { sub_path, ...connector } } },
    });
    expect((await folding({}, spec({ query: "SELECT id * 10 AS id FROM staff; " }))).nodes).toEqual([
      "P{id:10n}",
      "P{id:20n}",
    ]);
    for (const [connector, message] of [
      [{ table: "staf" }, /Did you mean "staff"/],
      [{ query: "SELECT 1 AS id) AS q; DELETE FROM likes; SELECT * FROM (SELECT 1" }, /said/],
    ])
      expect(await failureOf(folding({}, spec(connector)))).toMatchObject({
        exitCode: 2,
        message: expect.stringMatching(new RegExp(`manifest.yaml:\\d+: .*${message.source}`)),
      });
    expect(await failureOf(fold(urlOf("shop"), options({ sourcePassword: "wrong" })))).toMatchObject({ exitCode: 2 });
  });

  if (kind.requiresTls)
    test("a server without TLS is refused where the URL requires TLS", async () => {
      const failure = await failureOf(foldDatabase(`${urlOf("shop")}?${kind.requiresTls}`));
      expect(failure).toMatchObject({ exitCode: 2, message: expect.stringContaining("does not offer TLS") });
    });

  test("a write during the read is not seen in any table", async () => {
    const port = await interruptedAfter(server.port, 1e6, () =>
      run("big", "INSERT INTO a VALUES (0, ''); INSERT INTO b VALUES (0, 0)"),
    );
    expect(countsOf(await fold(urlOf("big", port), options()))).toEqual({ a: ROWS, b: 1, HAS_A: 1 });
    expect(countsOf(await fold(urlOf("big"), options()))).toEqual({ a: ROWS + 1, b: 2, HAS_A: 2 });
    await run("big", "DELETE FROM b WHERE id = 0; DELETE FROM a WHERE id = 0");
  });

  test("a server that is killed in the middle is read again, or stops the load", async () => {
    const back = await interruptedAfter(server.port, 1e6, () => server.kill().then(() => void server.start()));
    expect(countsOf(await fold(urlOf("big", back), options())).a).toBe(ROWS);
    const gone = await interruptedAfter(server.port, 1e6, () => server.kill());
    expect(await failureOf(load(urlOf("big", gone), options({ to })))).toMatchObject({ exitCode: 1 });
    expect((await readGraph(to)).nodes).toEqual([]);
    await server.start();
  });

  test("a killed load resumes from what it read, and its password is nowhere", async () => {
    const [{ stagingDir }, proxy] = [project(), await proxyTo()];
    const url = urlOf("shop", server.port, `${user}:${encodeURIComponent(password)}`);
    const { child, done } = start(["load", url, "--to", proxy.uri, "--staging-dir", stagingDir]);
    const seen = [];
    at(proxy, commits(/CREATE \(a/), 1, async ({ link }) => {
      seen.push(readFileSync(`/proc/${child.pid}/cmdline`));
      child.kill("SIGKILL");
      link.cut();
    });
    seen.push((await done).stderr);
    for (const entry of readdirSync(stagingDir, { recursive: true, withFileTypes: true }))
      if (entry.isFile()) seen.push(readFileSync(`${entry.parentPath}/${entry.name}`));
    expect(seen.join()).not.toContain("s3cret");
    await run("shop", "INSERT INTO unused VALUES (1)");
    expect((await load(url, { to, stagingDir })).resumed).toBe(true);
    expect(await readGraph(to)).toEqual(SHOP_GRAPH);
    expect((await failureOf(verify(url, { to, stagingDir }))).message).toContain("(:unused {id: 1}) is missing");
    expect(await cypher(to, "MATCH (n:unused) RETURN n")).toEqual([]);
  });
});
