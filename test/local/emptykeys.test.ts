import { expect, test } from "vitest";
import { load, query } from "../../src/index.js";
import { fileOf } from "../support/duckdb.js";
import { single } from "../support/folded.js";
import { project } from "../support/project.js";

test("an empty table's key has its column's type, so that its first rows can be synced", async () => {
  const { manifest, stagingDir, path, write } = project(
    { "rows.parquet": await fileOf("SELECT 1 AS id LIMIT 0") },
    single(["id"]),
  );
  const to = path("g.lbug");
  await load(manifest, { stagingDir, to, allowEmpty: true });
  write("rows.parquet", await fileOf("SELECT 1 AS id"));
  await load(manifest, { stagingDir, to, sync: true });
  expect((await query("MATCH (p:P) RETURN p.id = 1 AS isOne", { to })).rows).toEqual([{ isOne: true }]);
});
