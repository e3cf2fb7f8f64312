import { beforeAll, describe, expect, test } from "vitest";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { expectOutcomes, foldConnectors, foldDatabase, skipsWithout, useDatabase } from "../support/databases.js";
import { emptyNeo4j } from "../support/graph.js";
import { to } from "../support/neo4j.js";
import { failureOf } from "../support/project.js";
import * as seeded from "../support/seededvalues.js";

const { password } = SOURCE_LOGIN;

describe.each(["mysql", "mariadb"])("%s", (scheme) => {
  if (skipsWithout(scheme)) return;
  const source = useDatabase(scheme, { tls: true });
  const isMysql = scheme === "mysql";

  const TABLES = "CREATE TABLE t (v INT); CREATE TABLE u (v INT); CREATE VIEW seen AS SELECT * FROM t";
  const waitUntilBlocked = (sessions) =>
    source.waitFor(
      `SELECT count(*) AS n FROM information_schema.processlist WHERE state LIKE '%metadata lock' HAVING n = ${sessions}`,
    );

  test.each([["named", { table: "t" }], ["viewed", { table: "seen" }], ["whole"]])(
    "a table that is truncated and filled under a lock is not seen halfway: %s",
    async (name, connector) => {
      const url = await source.create(name, TABLES);
      const ask = await source.session(name);
      await ask("LOCK TABLES t WRITE");
      const reading = connector ? foldConnectors(url, { t: connector }) : foldDatabase(url);
      await waitUntilBlocked(1);
      await ask("TRUNCATE t; INSERT INTO t VALUES (7); UNLOCK TABLES");
      expect((await reading).nodes).toEqual(["t{v:7n}"]);
    },
  );

  test("a table that is swapped for one that was just filled is not seen empty", async () => {
    const url = await source.create("swapped", TABLES);
    const ask = await source.session("swapped");
    await ask("BEGIN; INSERT INTO u VALUES (7)");
    const swap = source.run("swapped", "RENAME TABLE t TO old, u TO t");
    await waitUntilBlocked(1);
    const reading = foldConnectors(url, { t: { query: "SELECT * FROM t" } });
    await waitUntilBlocked(2);
    await Promise.all([ask("COMMIT"), swap]);
    expect((await reading).nodes).toEqual(["t{v:7n}"]);
  });

  test("invisible columns are read, and each foreign key is followed or named", async () => {
    await source.create("other", "CREATE TABLE far (id INT PRIMARY KEY); INSERT INTO far VALUES (1)");
    const url = await source.create(
      "odd",
      `${isMysql ? "SET restrict_fk_on_non_standard_key = OFF;" : ""}
      CREATE TABLE a (id INT INVISIBLE AUTO_INCREMENT PRIMARY KEY, team INT, secret INT INVISIBLE, KEY (team));
      CREATE TABLE keyed (id INT PRIMARY KEY, team INT, FOREIGN KEY (team) REFERENCES a (team));
      CREATE TABLE keyless (team INT, hidden INT INVISIBLE, FOREIGN KEY (team) REFERENCES a (team));
      CREATE TABLE near (far_id INT, FOREIGN KEY (far_id) REFERENCES other.far (id));
      CREATE TABLE huge (id BIGINT UNSIGNED PRIMARY KEY); CREATE TABLE small (huge BIGINT UNSIGNED, FOREIGN KEY (huge) REFERENCES huge (id));
      INSERT INTO a (team, secret) VALUES (5, 8), (5, 9); INSERT INTO keyed VALUES (1, 5); INSERT INTO keyless (team, hidden) VALUES (5, 3);
      INSERT INTO near VALUES (1); INSERT INTO huge VALUES (1), (18446744073709551615); INSERT INTO small VALUES (1)`,
    );
    const { nodes, edges, rejects, summary } = await foldDatabase(url);
    const [a, keyed] = [["a{id:1n,secret:8n,team:5n}", "a{id:2n,secret:9n,team:5n}"], "keyed{id:1n,team:5n}"];
    const [huge, small] = [['huge{id:"1"}', 'huge{id:"18446744073709551615"}'], "small{huge:1n}"];
    expect(nodes).toEqual([...a, ...huge, keyed, "keyless{hidden:3n,team:5n}", "near{far_id:1n}", small]);
    expect(edges).toEqual([...a.map((each) => `${keyed}-TEAM{}->${each}`), `${small}-HAS_HUGE{}->${huge[0]}`]);
    expect(rejects).toEqual([]);
    expect(summary.notices.join("\n")).toMatch(/"team" of "keyless" makes no relationship/);
    expect(summary.notices.join("\n")).toMatch(/"far_id" of "near" makes no relationship.*other\.far/);
  });

  describe("a login", () => {
    const status = `${isMysql ? "performance" : "information"}_schema.session_status`;
    const query = `SELECT IF(variable_value = '', 'plain', 'TLS') AS v FROM ${status} WHERE variable_name = 'Ssl_cipher'`;
    const url = (options, user) => `${source.url("logins", undefined, user)}?${options}`;
    beforeAll(() =>
      source.create(
        "logins",
        `CREATE USER cold IDENTIFIED BY '${password}'; CREATE USER certified IDENTIFIED BY '${password}' REQUIRE X509;
        GRANT SELECT ON *.* TO cold, certified`,
      ),
    );

    test("takes each TLS mode as the database's own client does", async () => {
      const [ours, theirs] = [source.authority, source.stranger].map(({ cert }) => `ssl-ca=${cert}`);
      const byName = (options) => url(options).replace("127.0.0.1", "localhost");
      const cases = [
        [url(""), "TLS"],
        [url("ssl-mode=PREFERRED"), "TLS"],
        [url("ssl-mode=REQUIRED"), "TLS"],
        [url("sslMode=required"), "TLS"],
        [url("ssl-mode=DISABLED"), "plain"],
        [url(`ssl-mode=VERIFY_IDENTITY&${ours}`), "TLS"],
        [url("ssl-mode=VERIFY_IDENTITY"), /certificate.*ssl-ca/],
        [url("ssl-mode=VERIFY_CA"), /ssl-ca/],
        [url(theirs), /certificate/],
        [byName(`ssl-mode=VERIFY_CA&${ours}`), "TLS"],
        [byName(`ssl-mode=VERIFY_IDENTITY&${ours}`), /localhost/],
        [url("ssl"), "TLS"],
        [url("skip-ssl"), "plain"],
        [url("sslMode=trust"), "TLS"],
        [byName(`ssl-verify-server-cert&${ours}`), /localhost/],
        [byName(`sslMode=verify-full&${ours}`), /localhost/],
        [url(`ssl-cert=${source.client.cert}&ssl-key=${source.client.key}`, "certified"), "TLS"],
        [url("", "certified"), /Access denied/],
        [url(`socket=${source.server.folder}/socket`), "plain"],
        [url("ssl-mode=REQUIRED&ssl=false"), /contradict/],
        [url("ssl-mode=REQUIRD"), /ssl-mode/],
        [url("tls-mode=REQUIRED"), /"tls-mode"/],
      ];
      await expectOutcomes(query, cases);
    });

    if (isMysql)
      test("works while the server's password cache is cold", async () => {
        for (const [options, outcome] of [
          ["", "TLS"],
          ["ssl-mode=DISABLED", /get-server-public-key/],
          ["ssl-mode=DISABLED&get-server-public-key", "plain"],
        ]) {
          await source.run(undefined, "FLUSH PRIVILEGES");
          await expectOutcomes(query, [[url(options, "cold"), outcome]]);
        }
      });

    test("that fails says where the source's password goes", async () => {
      const { exitCode, message } = await failureOf(foldDatabase(url(""), { sourcePassword: "wrong" }));
      expect([exitCode, message]).toEqual([2, expect.stringMatching(/Access denied.*GRAPHFOLD_SOURCE_PASSWORD/)]);
    });
  });

  test("a zero date is a reject that says how to load it as missing", async () => {
    const url = await source.create("zero", "CREATE TABLE t (v TIMESTAMP NULL); INSERT INTO t VALUES (0)");
    const { rejects } = await foldConnectors(url, { t: { table: "t" } });
    expect(rejects).toMatchObject([{ detail: expect.stringContaining('add "0000-00-00 00:00:00" to null_value') }]);
    const { nodes } = await foldConnectors(url, { t: { table: "t", null_value: "0000-00-00 00:00:00" } });
    expect(nodes).toEqual(["t{}"]);
  });

  test("a value of each type is stored as the source has it, or is a reject", async () => {
    const { AS, integers, moments, places, signed } = seeded;
    const literal = (text) => `CONVERT(x'${Buffer.from(text).toString("hex")}' USING utf8mb4)`;
    const day = "CONCAT_WS(' ', YEAR($), MONTH($), DAY($))";
    const clock = "CONCAT_WS(' ', HOUR($), MINUTE($), SECOND($) * 1000000 + MICROSECOND($))";
    const span =
      "CONCAT('0 0 ', IF($ < 0, -1, 1) * (((HOUR($) * 60 + MINUTE($)) * 60 + SECOND($)) * 1000000 + MICROSECOND($)))";
    const times = moments().map((each) => each.slice(11));
    const noDays = ["0000-00-00", "2020-00-00", "2020-01-00"];
    const bare = { write: String };
    const bytes = { write: (hex) => `x'${hex}'`, read: "CONCAT(CHAR(92), 'x', LOWER(HEX($)))" };
    const point = (srid, stored) => ({
      write: ([x, y]) =>
        isMysql ? `ST_SRID(POINT(${x}e0, ${y}e0), ${srid})` : `ST_GeomFromText('POINT(${x} ${y})', ${srid})`,
      read: `CONCAT_WS(' ', ${stored}, ${isMysql ? "ST_X(ST_SRID($, 0)), ST_Y(ST_SRID($, 0))" : "ST_X($), ST_Y($)"})`,
    });
    const columns = [
      ...Object.entries({ TINYINT: 8n, SMALLINT: 16n, MEDIUMINT: 24n, INT: 32n, BIGINT: 64n }).map(([type, bits]) => [
        type,
        AS.integer,
        signed(bits),
      ]),
      ["INT UNSIGNED ZEROFILL", AS.integer, integers(0n, 2n ** 32n - 1n)],
      ["BIGINT UNSIGNED", AS.integer, integers(0n, 2n ** 63n - 1n)],
      ["BIGINT UNSIGNED", AS.text, integers(0n, 2n ** 64n - 1n)],
      ["BOOLEAN", AS.boolean, ["0", "1"]],
      ["BOOLEAN", AS.integer, ["0", "2"]],
      ["BIT(1)", AS.boolean, ["0", "1"], { ...bare, read: "$ + 0" }],
      ["BIT(64)", AS.text, integers(0n, 2n ** 64n - 1n), { ...bare, read: "$ + 0" }],
      ["DOUBLE", AS.float, seeded.doubles()],
      ["FLOAT", AS.single, seeded.floats(), { read: "$ + 0e0" }],
      ["DECIMAL(15, 4)", AS.decimal, seeded.decimals(15n, 4)],
      ["DECIMAL(65, 30)", AS.text, seeded.decimals(65n, 30)],
      ["DECIMAL(20)", AS.text, ["9007199254740993", "10000000000000000000"]],
      ["TEXT CHARSET utf8mb4", AS.text, [...seeded.texts(), "a\0b"]],
      ["VARCHAR(9) CHARSET latin1", AS.text, ["é€"]],
      ["VARCHAR(9) CHARSET utf16", AS.text, ["é😀"]],
      ["BLOB", AS.text, seeded.hexes(), bytes],
      ["BINARY(3)", AS.text, ["", "ff"], bytes],
      ["ENUM('a', '')", AS.text, ["a", ""]],
      ["SET('a', 'b')", AS.text, ["a,b", ""]],
      ["JSON", AS.text, ["null", '{"a": [1.0, "é"]}']],
      ["YEAR", AS.integer, ["0000", "1901", "2155"]],
      ["DATE", AS.date, [...moments().map((each) => each.slice(0, 10)), "0000-01-01"], { read: day, rejects: noDays }],
      ["DATETIME(6)", AS.dateTime, moments(), { read: `CONCAT_WS(' ', ${day}, ${clock}, 'local')`, rejects: noDays }],
      [
        "TIMESTAMP(6) NULL",
        AS.dateTime,
        moments("1970-01-02", "2038-01-01"),
        { read: `CONCAT_WS(' ', ${day}, ${clock}, 0)`, rejects: ["0000-00-00"] },
      ],
      ["TIME(6)", AS.time, times, { read: `CONCAT(${clock}, ' local')` }],
      ["TIME(6)", AS.duration, [...times, "24:00", "838:59:59", "-838:59:59", "-00:00:00.5"], { read: span }],
      ["POINT", AS.point, places(), point(0, 7203)],
      ["POINT", AS.point, places(), point(4326, 4326)],
      ["POINT", AS.text, [[1, 2]], { ...point(3857), read: "CONCAT('SRID=3857;', ST_AsText($))" }],
      [
        "GEOMETRY",
        AS.text,
        ["LINESTRING(1 2,3 4)", "POINT(1 2)"],
        { write: (text) => `ST_GeomFromText('${text}')`, read: "ST_AsText($)" },
      ],
      ...(isMysql
        ? [
            [
              "VECTOR(3)",
              AS.singles,
              ["[0.1, -2.5, 3e10]", "[1]"],
              { write: (text) => `TO_VECTOR('${text}')`, read: "FROM_VECTOR($)" },
            ],
          ]
        : [
            ["UUID", AS.text, ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]],
            ["INET6", AS.text, ["2001:db8::1"]],
          ]),
    ];
    await emptyNeo4j(to);
    await seeded.expectStoredOrRejected(to, columns, {
      literal,
      asText: (sql) => `CAST(${sql} AS CHAR)`,
      create: (sql) => source.create("seeded", sql),
      ask: async (sql) => (await source.run("seeded", `SET time_zone = '+00:00'; ${sql}`))[1],
    });
  });
});
