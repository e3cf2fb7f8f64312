/** Databases of which only a part is read, and those that declare no foreign keys. */
import { describe, expect, test } from "vitest";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { fold, init } from "../../src/index.js";
import { foldConnectors, foldDatabase, skipsWithout, useDatabase } from "../support/databases.js";
import { countsOf, failureOf, project } from "../support/project.js";

const sourcePassword = SOURCE_LOGIN.password;

describe("PostgreSQL", () => {
  if (skipsWithout("postgres")) return;
  const source = useDatabase("postgres");

  test("an account loads the schemas and the columns that it may see", async () => {
    await source.create(
      "guarded",
      `CREATE SCHEMA hr; CREATE TABLE hr.pay (id int PRIMARY KEY); INSERT INTO hr.pay VALUES (1);
      CREATE TABLE users (id int PRIMARY KEY, v text, secret text, pay int REFERENCES hr.pay); INSERT INTO users VALUES (1, 'Ann', 'hush', 1);
      CREATE TABLE posts (id int PRIMARY KEY, author int REFERENCES users); INSERT INTO posts VALUES (7, 1);
      CREATE USER narrow PASSWORD '${sourcePassword}'; GRANT SELECT (id, v) ON users TO narrow; GRANT SELECT ON posts TO narrow`,
    );
    const url = source.url("guarded", undefined, "narrow");
    expect((await failureOf(foldDatabase(url))).message).toMatch(/denied.*--include or --exclude/);
    const edges = ['posts{author:1n,id:7n}-AUTHOR{}->users{id:1n,v:"Ann"}'];
    for (const filter of [
      { include: ["public.*"], exclude: ["*.secret", "users.pay"] },
      { include: ["posts", "users.id", "public.USERS.v"] },
    ]) {
      const graph = await foldDatabase(url, filter);
      expect([graph.edges, graph.summary.notices[0]]).toEqual([
        edges,
        expect.stringMatching(/"hr.pay".*"users.secret"/),
      ]);
      const { path, stagingDir } = project();
      await init([url], { ...filter, sourcePassword, out: path("m.yaml") });
      expect(countsOf(await fold(path("m.yaml"), { stagingDir, sourcePassword }))).toEqual({
        users: 1,
        posts: 1,
        AUTHOR: 1,
      });
    }
    expect((await foldConnectors(url, { t: { table: "users" } })).nodes).toEqual(['t{v:"Ann"}']);
    expect((await failureOf(foldDatabase(url, { exclude: ["users.secrets"] }))).message).toMatch(
      /matches no table or column.*users.secret"/,
    );
  });

  test("undeclared foreign keys are notices in a load, and comments in a draft that load once they are confirmed", async () => {
    const url = await source.create(
      "loose",
      `CREATE TABLE customers (id int PRIMARY KEY, name text); INSERT INTO customers VALUES (1, 'Ann'), (2, 'Bo');
      CREATE TABLE orders (id int PRIMARY KEY, customer_id int, quantity int); INSERT INTO orders VALUES (7, 2, 1)`,
    );
    const { edges, summary } = await foldDatabase(url);
    expect([edges, summary.notices.join()]).toEqual([
      [],
      expect.stringMatching(/no foreign keys.*orders may refer to customers.*"customer_id"/),
    ]);
    const { manifest } = await init([url], { sourcePassword });
    expect(manifest).not.toContain("ingestion_model");
    const made = project({ "manifest.yaml": manifest.replace("# - {", "- {") });
    expect(countsOf(await fold(made.manifest, { stagingDir: made.stagingDir, sourcePassword }))).toEqual({
      customers: 2,
      orders: 1,
      HAS_CUSTOMER: 1,
    });
  });
});

describe("MySQL", () => {
  if (skipsWithout("mysql")) return;
  const source = useDatabase("mysql");

  test("the database is the schema, and a table that loses its key has none", async () => {
    const url = await source.create(
      "shop",
      "CREATE TABLE a (id int PRIMARY KEY, v int); CREATE TABLE b (id int); INSERT INTO a VALUES (1, 5), (2, 5)",
    );
    expect((await foldDatabase(url, { exclude: ["shop.b", "shop.a.id"] })).nodes).toEqual(["a{v:5n}", "a{v:5n}"]);
  });
});
