import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Connection } from "../../src/targets/bolt/connection.js";
import { ANALYTICAL, TRANSACTIONAL } from "../../src/targets/memgraph/info.js";
import { range } from "../../src/util/lists.js";
import { CREATE_EDGE, CREATE_PERSON, sendFile, type Tuning } from "./batches.js";

const STEPS = [
  ["people", CREATE_PERSON],
  ["knows", CREATE_EDGE],
] as const;

/** The import guide's preparation. */
async function prepare(connection: Connection): Promise<void> {
  await connection.query(`STORAGE MODE ${ANALYTICAL}`);
  await connection.query("CREATE INDEX ON :Person(id)");
}

/** The switch back takes the snapshot that makes the graph durable. */
async function finish(connection: Connection): Promise<void> {
  await connection.query(`STORAGE MODE ${TRANSACTIONAL}`);
  await connection.query("CREATE CONSTRAINT ON (n:Person) ASSERT n.id IS UNIQUE");
}

export async function parallelUnwind(connection: Connection, folder: string, tuning: Tuning): Promise<void> {
  await prepare(connection);
  for (const [name, body] of STEPS) await sendFile(connection, join(folder, `${name}.csv`), body, tuning);
  await finish(connection);
}

/** Done before the clock starts. */
export async function splitFiles(folder: string, parts: number): Promise<void> {
  for (const [name] of STEPS) {
    const [header, ...lines] = (await readFile(join(folder, `${name}.csv`), "utf8")).trimEnd().split("\n");
    const size = Math.ceil(lines.length / parts);
    for (const part of range(parts)) {
      await writeFile(
        join(folder, `${name}-${part}.csv`),
        [header, ...lines.slice(part * size, (part + 1) * size), ""].join("\n"),
      );
    }
  }
}

export async function parallelLoadCsv(connection: Connection, folder: string, { connections }: Tuning): Promise<void> {
  await prepare(connection);
  for (const [name, body] of STEPS) {
    const loadPart = (part: number): Promise<unknown> =>
      connection.query(`LOAD CSV FROM ${JSON.stringify(`${folder}/${name}-${part}.csv`)} WITH HEADER AS row ${body}`);
    await Promise.all(range(connections).map(loadPart));
  }
  await finish(connection);
}
