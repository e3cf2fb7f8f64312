/** Folders that Spark, Delta Lake, Iceberg and Hudi wrote. */
import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { fold, init } from "../../src/index.js";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal, single } from "../support/folded.js";
import { failureOf, project } from "../support/project.js";
import { jobFiles, TABLES, tableFiles } from "../support/tables.js";

const from = (sub_path, more) => single(["id"], { regex: "", sub_path, ...more });

test.each(TABLES)("$format is refused by name, however its files are reached", async (table) => {
  const files = await tableFiles(table);
  const { path, stagingDir } = project(files);
  symlinkSync(path(table.partition), path("link"));
  const isRefused = ({ exitCode, message }) => {
    expect(message).toMatch(new RegExp(`lake/t is an? ${table.format} table.*current rows to Parquet`));
    expect(exitCode).toBe(2);
  };
  for (const location of [
    "lake/t",
    table.partition,
    `${table.partition}/part-0.parquet`,
    "lake/**/*.parquet",
    "link",
  ]) {
    isRefused(await failureOf(fold(path(location), { stagingDir })));
    isRefused(await failureOf(fold({ nodes: [path(location)] }, { stagingDir })));
    isRefused(await failureOf(init([path(location)])));
    isRefused(await refusal({}, from(path(location))));
  }
  isRefused(await refusal(files, from("lake", { recursive: true })));
});

test("files that are no part of a table are read, beside it or in its folder", async () => {
  const files = {
    ...(await tableFiles(TABLES[0])),
    "lake/t/notes.csv": "id\n7\n",
    "lake/plain/part-0.parquet": await fileOf("SELECT 8 AS id"),
    "lake/plain/metadata/columns.json": "{}",
  };
  expect((await folding(files, from("lake/t/notes.csv"))).nodes).toEqual(['P{id:"7"}']);
  expect((await folding(files, from("lake", { recursive: true, regex: "csv$" }))).nodes).toEqual(['P{id:"7"}']);
  expect((await folding(files, from("lake/plain"))).nodes).toEqual(["P{id:8n}"]);
});

test("a glob leaves out the unfinished work of a job, unless it names that folder", async () => {
  const files = await jobFiles();
  expect((await folding(files, from("spark/**/*.parquet"))).nodes).toEqual(["P{id:1n}"]);
  expect((await folding(files, from("spark/**"))).nodes).toEqual(["P{id:1n}"]);
  expect((await folding(files, from("spark/out/_temporary/**/*.parquet"))).nodes).toEqual(["P{id:2n}"]);
});
