import { readFileSync } from "node:fs";
import { DuckDBInstance } from "@duckdb/node-api";
import { project } from "./project.js";

/** The bytes of a file that holds the query's rows. */
export async function fileOf(query, options = "FORMAT parquet") {
  const path = project().path("made");
  const instance = await DuckDBInstance.create();
  const connection = await instance.connect();
  await connection.run(`COPY (${query}) TO '${path}' (${options})`);
  connection.closeSync();
  instance.closeSync();
  return readFileSync(path);
}
