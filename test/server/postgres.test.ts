import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../../scripts/neo4j/server.js";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { init } from "../../src/index.js";
import { expectOutcomes, foldConnectors, foldDatabase, skipsWithout, useDatabase } from "../support/databases.js";
import { emptyNeo4j } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { failureOf, project } from "../support/project.js";
import * as seeded from "../support/seededvalues.js";

const { password } = SOURCE_LOGIN;

describe("PostgreSQL", () => {
  if (skipsWithout("postgres")) return;
  const source = useDatabase("postgres", { tls: true });

  describe("a writer that empties and fills a table in one transaction", () => {
    beforeAll(() =>
      source.create(
        "busy",
        `CREATE TABLE t (v int); CREATE VIEW seen AS SELECT * FROM t; CREATE TABLE spare (v int);
        CREATE FUNCTION hidden() RETURNS SETOF t STABLE LANGUAGE plpgsql AS 'BEGIN RETURN QUERY SELECT * FROM t; END';
        CREATE TABLE parts (v int) PARTITION BY LIST (v); CREATE TABLE part PARTITION OF parts DEFAULT;
        CREATE TABLE parent (v int); CREATE TABLE child () INHERITS (parent);
        CREATE USER viewer PASSWORD '${password}'; GRANT SELECT ON seen TO viewer`,
      ),
    );
    const refill = (table) => `TRUNCATE ${table}; INSERT INTO ${table} VALUES (7)`;
    const swap = `${refill("spare")}; ALTER TABLE t RENAME TO old; ALTER TABLE spare RENAME TO t; ALTER TABLE old RENAME TO spare`;

    test.each([
      ["the whole database", refill("t")],
      ["a table", refill("t"), { table: "t" }],
      ["a query", refill("t"), { query: "SELECT * FROM t" }],
      ["a view", refill("t"), { table: "seen" }],
      ["a view over a table that the reader may not lock", refill("t"), { table: "seen" }, "viewer"],
      ["a function", refill("t"), { query: "SELECT * FROM hidden()" }],
      ["a partition", refill("part"), { table: "parts" }],
      ["an inheriting table", refill("child"), { table: "public.parent" }],
      ["a table that is swapped for another", swap, { table: "t" }],
    ])("is not seen halfway: %s", async (_, change, connector, user) => {
      const [ask, url] = [await source.session("busy"), source.url("busy", undefined, user)];
      await ask("TRUNCATE t, spare, parts, parent");
      await ask(`BEGIN; ${change}`);
      const reading = connector ? foldConnectors(url, { t: connector }) : foldDatabase(url);
      await source.waitFor("SELECT 1 FROM pg_locks WHERE NOT granted");
      await ask("COMMIT");
      expect((await reading).nodes).toEqual(["t{v:7n}"]);
    });
  });

  test("foreign keys that are declared on partitions, or to one, become relationships", async () => {
    const url = await source.create(
      "pagila",
      `CREATE TABLE customer (id int PRIMARY KEY); CREATE TABLE shop (id int PRIMARY KEY);
      CREATE TABLE payment (id int PRIMARY KEY, customer_id int) PARTITION BY LIST (id);
      CREATE TABLE p1 PARTITION OF payment (FOREIGN KEY (customer_id) REFERENCES customer) FOR VALUES IN (1);
      CREATE TABLE p2 PARTITION OF payment (FOREIGN KEY (customer_id) REFERENCES customer) FOR VALUES IN (2);
      CREATE TABLE rest PARTITION OF payment DEFAULT;
      CREATE TABLE refund (payment_id int REFERENCES p1);
      CREATE TABLE note (kind int, about int) PARTITION BY LIST (kind);
      CREATE TABLE n1 PARTITION OF note (FOREIGN KEY (about) REFERENCES customer) FOR VALUES IN (1);
      CREATE TABLE n2 PARTITION OF note (FOREIGN KEY (about) REFERENCES shop) FOR VALUES IN (2);
      INSERT INTO customer VALUES (1); INSERT INTO shop VALUES (1); INSERT INTO payment VALUES (1, 1), (2, 1), (3, 1), (4, 9);
      INSERT INTO refund VALUES (1); INSERT INTO note VALUES (1, 1), (2, 1)`,
    );
    const { edges, rejects, summary } = await foldDatabase(url);
    expect(edges).toEqual([
      "note{about:1n,kind:1n}-ABOUT_1{}->customer{id:1n}",
      "note{about:1n,kind:2n}-ABOUT_2{}->shop{id:1n}",
      ...[1, 2, 3].map((id) => `payment{customer_id:1n,id:${id}n}-HAS_CUSTOMER{}->customer{id:1n}`),
      "refund{payment_id:1n}-HAS_PAYMENT{}->payment{customer_id:1n,id:1n}",
    ]);
    expect(rejects).toEqual([]);
    expect(summary.notices).toEqual(['In 1 row of "payment", "customer_id" refers to no row of "customer".']);
  });

  test("a table has the rows of the tables that inherit from it, as in SELECT", async () => {
    const url = await source.create(
      "chunks",
      `CREATE TABLE m (v int PRIMARY KEY); CREATE SCHEMA internal; CREATE TABLE internal.chunk () INHERITS (m);
      INSERT INTO m VALUES (1); INSERT INTO internal.chunk VALUES (2), (3);
      CREATE TABLE city (id int PRIMARY KEY, name text); CREATE TABLE capital (state text) INHERITS (city);
      INSERT INTO city VALUES (1, 'a'); INSERT INTO capital VALUES (1, 'b', 's')`,
    );
    const rows = (label) => [1, 2, 3].map((v) => `${label}{v:${v}n}`);
    const { nodes } = await foldConnectors(url, { a: { table: "m" }, b: { table: "public.m" } });
    expect(nodes).toEqual([...rows("a"), ...rows("b")]);
    const whole = await foldDatabase(url);
    // The primary key of city does not hold for capital's rows, and must not merge them.
    expect(whole.nodes).toEqual([
      'capital{id:1n,name:"b",state:"s"}',
      'city{id:1n,name:"a"}',
      'city{id:1n,name:"b"}',
      ...rows("m"),
    ]);
    expect(whole.summary.notices.join()).toMatch(/"capital" inherits.*"city".*no key/s);
  });

  test("a foreign key matches by the source's own equality", async () => {
    const pairs = [
      ["extra.citext", "extra.citext", "'Ann'", "'ANN'"],
      ["char(5)", "char(3)", "'a'", "'a'"],
      ["char(5)", "text", "'a'", "'a '"],
      ["text COLLATE loose", 'text COLLATE "POSIX"', "'Ann'", "'ANN'"],
      ["numeric", "int", "1.0), (123456789012345678901234567890", "1"],
      ["numeric", "numeric", "1), (123456789012345678901234567890", "1"],
      ["timestamp", "date", "'2020-01-02'", "'2020-01-02'"],
      ["interval", "interval", "'1 day'", "'24 hours'"],
    ];
    const tables = pairs.map(
      (
        [key, own, keys, value],
        index,
      ) => `CREATE TABLE a${index} (k ${key} PRIMARY KEY); INSERT INTO a${index} VALUES (${keys});
      CREATE TABLE b${index} (own ${own} REFERENCES a${index}); INSERT INTO b${index} VALUES (${value})`,
    );
    const url = await source.create(
      "loose",
      `CREATE SCHEMA extra; CREATE EXTENSION citext SCHEMA extra;
      CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false); ${tables.join(";")}`,
    );
    const { edges, rejects } = await foldDatabase(url);
    expect(rejects).toEqual([]);
    expect(edges.map((edge) => edge.replace(/\{.*->|\{.*/g, ""))).toEqual(
      pairs.map((_, index) => `b${index}a${index}`),
    );
  });

  describe("a login", () => {
    const ENCRYPTED =
      "SELECT CASE WHEN ssl THEN 'TLS' ELSE 'plain' END AS v FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    const expectLogins = (cases) => expectOutcomes(ENCRYPTED, cases);
    const url = (query, user) => `${source.url("postgres", undefined, user)}?${query}`;
    beforeAll(async () => {
      const rules = join(source.server.folder, "data/pg_hba.conf");
      const own = "hostssl all plain all reject\nhostnossl all secure all reject\nhostssl all certified all cert\n";
      writeFileSync(rules, `${own}host all clear all password\n${readFileSync(rules)}`);
      for (const user of ["plain", "secure", "certified", "clear"])
        await source.run(undefined, `CREATE USER ${user} PASSWORD '${password}'`);
      await source.run(undefined, "SELECT pg_reload_conf()");
    });
    const withEnv = (values) => {
      for (const [name, value] of Object.entries(values)) vi.stubEnv(name, value);
      onTestFinished(() => void vi.unstubAllEnvs());
    };

    test("takes each sslmode as libpq does", async () => {
      withEnv({ HOME: project().folder });
      const [ours, theirs] = [source.authority, source.stranger].map(({ cert }) => `sslrootcert=${cert}`);
      const byName = (query) =>
        `postgres://reader@/postgres?host=db.test&hostaddr=127.0.0.1&port=${source.server.port}&${query}`;
      const cases = [
        [url(""), "TLS"],
        [url("sslmode=prefer"), "TLS"],
        [url("sslmode=prefer", "plain"), "plain"],
        [url("sslmode=require"), "TLS"],
        [url("sslmode=require", "plain"), /pg_hba/],
        [url(`sslmode=require&${theirs}`), /certificate.*sslrootcert/],
        [url("sslmode=disable"), "plain"],
        [url("sslmode=allow"), "plain"],
        [url("sslmode=allow", "secure"), "TLS"],
        [url("sslmode=verify-ca"), /sslrootcert/],
        [url("sslmode=verify-full"), /certificate.*sslrootcert/],
        [url(`sslmode=verify-full&${ours}`), "TLS"],
        [byName(`sslmode=verify-ca&${ours}`), "TLS"],
        [byName(`sslmode=verify-full&${ours}`), /db.test/],
        [url(`sslcert=${source.client.cert}&sslkey=${source.client.key}`, "certified"), "TLS"],
        [url("channel_binding=require"), "TLS"],
        [url("channel_binding=require", "clear"), /channel binding/],
        [url("sslmode=required"), /sslmode.*"require"/],
        [url("ssl_mode=require"), /"ssl_mode".*"sslmode"/],
        [url("sslrootcert=/no/such/file&sslmode=verify-full"), /no\/such\/file/],
      ];
      await expectLogins(cases);
    });

    test("tries several hosts, a socket, and what the environment names", async () => {
      const [{ port, folder }, closed] = [source.server, await freePort()];
      const several = `127.0.0.1:${closed},127.0.0.1:${port}/postgres`;
      await expectLogins([
        [`postgres://reader@${several}`, "TLS"],
        [`postgres://reader@${several}?target_session_attrs=prefer-standby`, "TLS"],
        [url("", "reader:773100/x"), /^(?!.*773100).*not a valid URL/],
        [url("target_session_attrs=standby"), /standby/],
        [`postgres://reader@/postgres?host=${folder}&port=${port}&sslmode=require`, "plain"],
        [`postgres://reader@${encodeURIComponent(folder)}:${port}/postgres`, "plain"],
      ]);
      await source.run(undefined, "CREATE TABLE t (v int)");
      const { manifest } = await init([
        `postgres://reader:${encodeURIComponent(password)}@${several}?sslpassword=s3cret`,
      ]);
      expect(manifest).toContain(`postgres://reader@${several}`);
      expect(manifest).not.toContain("s3cret");
      withEnv({ PGHOST: "127.0.0.1", PGPORT: `${port}`, PGUSER: "reader", PGSSLMODE: "require" });
      await expectLogins([["postgres:///postgres", "TLS"]]);
    });

    test("that fails says where the source's password goes", async () => {
      const { exitCode, message } = await failureOf(foldDatabase(url(""), { sourcePassword: "wrong" }));
      expect([exitCode, message]).toEqual([
        2,
        expect.stringMatching(/authentication failed.*GRAPHFOLD_SOURCE_PASSWORD/),
      ]);
    });
  });

  test("a value of each type is stored as the source has it, or is a reject", async () => {
    const { AS, moments, places, texts } = seeded;
    const literal = (text) => `'${text.replaceAll("'", "''")}'`;
    const day =
      "concat_ws(' ', extract(year FROM $) + ($ < '0001-01-01')::int, extract(month FROM $), extract(day FROM $))";
    const clock = "concat_ws(' ', extract(hour FROM $), extract(minute FROM $), extract(microseconds FROM $))";
    const span = `concat_ws(' ', extract(year FROM $) * 12 + extract(month FROM $), extract(day FROM $),
      (extract(hour FROM $) * 60 + extract(minute FROM $)) * 60000000 + extract(microseconds FROM $))`;
    const point = (srid) => ({
      read: `concat_ws(' ', ${srid}, ST_X($::geometry), ST_Y($::geometry), ST_Z($::geometry))`,
    });
    const points = (prefix, height = "") => places().map(([x, y]) => `${prefix}POINT(${x} ${y}${height})`);
    const endless = ["infinity", "-infinity"];
    const stamps = [...moments(), "0044-03-15 12:00 BC", "4713-01-01 BC"];
    const far = { rejects: endless, either: ["12345-06-07 08:09", "294276-12-31 12:00"] };
    const times = moments().map((each) => each.slice(11));
    const list = (rejects) => ({ read: "to_json($)", rejects });
    const columns = [
      ...[16n, 32n, 64n].map((bits) => [`int${bits / 8n}`, AS.integer, seeded.signed(bits)]),
      ["oid", AS.integer, seeded.integers(0n, 2n ** 32n - 1n)],
      ["float8", AS.float, [...seeded.doubles(), "NaN", ...endless]],
      ["float4", AS.single, seeded.floats()],
      ["numeric(15, 4)", AS.decimal, [...seeded.decimals(15n, 4), "NaN"]],
      ["numeric(18)", AS.integer, seeded.integers(1n - 10n ** 18n, 10n ** 18n - 1n), { rejects: ["NaN"] }],
      ["numeric", AS.text, [...seeded.decimals(40n, 20), "NaN", ...endless]],
      ["numeric", AS.text, ["9007199254740993", "0.5"]],
      ["numeric", AS.float, ["0.5", "1e30", "NaN", ...endless]],
      ["money", AS.text, ["92233720368547758.07", "1"], { read: "$::numeric" }],
      ["bool", AS.boolean, ["t", "f"]],
      ["text", AS.text, texts()],
      ["char(3)", AS.text, ["a", ""]],
      ["bytea", AS.text, seeded.hexes().map((hex) => `\\x${hex}`)],
      ["jsonb", AS.text, ["null", '{"a": [1.0, 12345678901234567890]}', '"a"']],
      ["uuid", AS.text, ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"]],
      ["inet", AS.text, ["192.0.2.1", "2001:db8::/32"]],
      ["varbit", AS.text, ["", "0010"]],
      ["int4range", AS.text, ["[1,5)", "empty"]],
      ["xml", AS.text, ["<a>b</a>"]],
      ["date", AS.date, [...stamps, "0001-02-29 BC"], { read: day, ...far }],
      ["timestamp", AS.dateTime, stamps, { read: `${day} || ' ' || ${clock} || ' local'`, ...far }],
      ["timestamptz", AS.dateTime, stamps, { read: `${day} || ' ' || ${clock} || ' 0'`, ...far }],
      ["time", AS.time, times, { read: `${clock} || ' local'`, rejects: ["24:00"] }],
      [
        "timetz",
        AS.time,
        [...times, "01:02-15:59", "01:02+00"],
        { read: `${clock} || ' ' || extract(timezone FROM $)`, rejects: ["24:00+01"], either: ["01:02+05:53:28"] },
      ],
      [
        "interval",
        AS.duration,
        [
          ...seeded.signed(24n).map((n, i) => `${n} months ${-n} days ${i % 2 ? "-" : ""}${times[i] ?? "1000:00"}`),
          "0",
        ],
        { read: span },
      ],
      [
        "point",
        AS.point,
        places().map((pair) => `(${pair})`),
        { read: "concat_ws(' ', 7203, $[0], $[1])", rejects: ["(NaN,1)", "(Infinity,1)"] },
      ],
      ["int[]", AS.list, ["{}", "{1,2}"], list(["{1,NULL}", "{NULL}", "{{1,2},{3,4}}"])],
      ["text[]", AS.list, ['{"",NULL1,"NULL"," a ","[1]","\\""}'], list(["{a,NULL}", "{{a},{b}}"])],
      ["float8[]", AS.list, [`{${seeded.doubles(9).filter(Number)}}`], list(["{0.5,NULL}"])],
      ["bool[]", AS.list, ["{t,f}"], list([])],
      ["char(3)[]", AS.list, ["{a}"], list([])],
      ["inet[]", AS.list, ["{192.0.2.1}"], list([])],
      ["date[]", AS.list, ["{}"], list(["{infinity}"])],
      ["geometry(Point, 4326)", AS.point, points(""), { ...point(4326), rejects: ["POINT(200 0)", "POINT EMPTY"] }],
      ["geometry(PointZ, 4326)", AS.point, points("", " 1e-9"), point(4979)],
      ["geography(Point)", AS.point, points(""), point(4326)],
      ["geometry", AS.point, [...points(""), "POINT(1.2345678901234567e-7 1e300)"], point(7203)],
      ["geometry", AS.point, points("SRID=4326;"), point(4326)],
      ["geometry(Point, 3857)", AS.text, ["SRID=3857;POINT(1 2)"], { read: "ST_AsEWKT($)" }],
      ["geometry", AS.text, ["SRID=4326;LINESTRING(1 2,3 4)", "POINT(1 2)"], { read: "ST_AsEWKT($)" }],
      ["geometry", AS.text, ["POINT M (1 2 3)"], { read: "ST_AsText($)" }],
    ];
    await emptyNeo4j(to);
    await seeded.expectStoredOrRejected(to, columns, {
      literal,
      asText: (sql) => `concat(${sql})`,
      create: (sql) => source.create("seeded", `CREATE EXTENSION postgis; ${sql}`),
      ask: (sql) => source.run("seeded", `SET TimeZone = UTC; ${sql}`),
    });
  });
});
