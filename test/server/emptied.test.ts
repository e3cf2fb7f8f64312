import Sqlite from "libsql";
import { expect, test } from "vitest";
import { load, query } from "../../src/index.js";
import { to as server, startEachTestEmpty } from "../support/neo4j.js";
import { failureOf, project } from "../support/project.js";

startEachTestEmpty();

test.each(["a server", "the embedded file"])("a table that was emptied needs --allow-empty, on %s", async (place) => {
  const { path, stagingDir } = project();
  const [source, to] = [path("shop.db"), place === "a server" ? server : path("graph.lbug")];
  const database = new Sqlite(source);
  database.exec(`CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b (id INT PRIMARY KEY); 
    CREATE TABLE unused (id INT PRIMARY KEY, boss INT REFERENCES a, owner INT REFERENCES a); CREATE TABLE c (boss INT REFERENCES a);
    CREATE TABLE pairs (x INT NOT NULL REFERENCES a, y INT NOT NULL REFERENCES a, PRIMARY KEY (x, y));
    INSERT INTO a VALUES (1); INSERT INTO b VALUES (1); INSERT INTO pairs VALUES (1, 1)`);
  const sync = { sync: true, maxDeletes: "unlimited" };
  const count = async () => (await query("MATCH (n) RETURN count(n) AS n", { to })).rows[0].n;
  // A table that never had rows is no sign of a failure.
  await load(source, { to, stagingDir, ...sync });
  database.exec("DELETE FROM b; DELETE FROM pairs");
  for (const mode of [sync, { replace: true }]) {
    const { exitCode, message } = await failureOf(load(source, { to, stagingDir: project().stagingDir, ...mode }));
    expect([exitCode, message]).toEqual([
      2,
      expect.stringMatching(/"b" has no rows.*"pairs" has no rows.*--allow-empty/s),
    ]);
    expect(message).not.toContain("unused");
  }
  expect(await count()).toBe(2);
  // A table's first rows decide the type of its key.
  database.exec("INSERT INTO unused VALUES (1, 1, 1), (2, NULL, NULL)");
  await load(source, { to, stagingDir, ...sync, allowEmpty: true });
  expect(await count()).toBe(3);
});
