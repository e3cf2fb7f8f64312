/** Loads from a database and from a dump, each beside what a user would do without that source. */
import { createReadStream } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { startPostgres } from "../scripts/sources/databases.js";
import { SOURCE_LOGIN } from "../scripts/sources/serve.js";
import { generate } from "../src/generate/generate.js";
import { seededRandom } from "../src/generate/random.js";
import { range } from "../src/util/lists.js";
import { figure } from "../src/util/wording.js";
import { race } from "./race.js";
import type { Flags, Result } from "./suite.js";
import { emptyServer, expectGraph, graphfold, MEMORY_LIMIT, warmUp, withNeo4j } from "./workspace.js";

/** With five edges each, 5M rows. */
const POSTGRES_PEOPLE = 833_334;
const DUMP_PEOPLE = 5000;
const COLUMN_TYPES: Record<string, string> = { name: "text", score: "float8" };

export function postgresSuite({ people = POSTGRES_PEOPLE, rounds, release }: Flags): Promise<Result> {
  return withNeo4j(release, async (server, connection) => {
    await warmUp(server, connection);
    const [folder, postgres] = [join(server.home, "input"), await startPostgres()];
    try {
      const input = await generate({ out: folder, people, duplicates: 0 });
      const client = new pg.Client({ ...SOURCE_LOGIN, host: "127.0.0.1", port: postgres.port, database: "postgres" });
      await client.connect();
      const headers: string[][] = [];
      for (const table of ["people", "knows"]) {
        const path = join(folder, `${table}.csv`);
        const names = `${await createReadStream(path, { end: 999 }).toArray()}`.split("\n", 1).join().split(",");
        await client.query(
          `CREATE TABLE ${table} (${names.map((name) => `"${name}" ${COLUMN_TYPES[name] ?? "bigint"} NOT NULL`)})`,
        );
        await pipeline(createReadStream(path), client.query(copyFrom(`COPY ${table} FROM STDIN (FORMAT csv, HEADER)`)));
        headers.push(names.map((name) => `"${name}"`));
      }
      const [[id] = [], [from, to] = []] = headers;
      await client.query(
        `ALTER TABLE people ADD PRIMARY KEY (${id});
         ALTER TABLE knows ADD PRIMARY KEY (${from}, ${to}), ADD FOREIGN KEY (${from}) REFERENCES people, ADD FOREIGN KEY (${to}) REFERENCES people`,
      );
      await client.query("VACUUM ANALYZE").finally(() => client.end());
      process.env.GRAPHFOLD_SOURCE_PASSWORD = SOURCE_LOGIN.password;
      const [staging, figures] = [join(server.home, "staging"), {} as Record<string, unknown>];
      const sources = {
        CSV: input.manifest,
        PostgreSQL: `postgres://${SOURCE_LOGIN.user}@127.0.0.1:${postgres.port}/postgres`,
      };
      const contenders = Object.entries(sources).map(([name, source]) => ({
        name,
        async run() {
          const { peakBytes, seconds } = await graphfold([
            "load",
            source,
            "--to",
            server.uri,
            "--staging-dir",
            staging,
            ...MEMORY_LIMIT,
          ]);
          figures[name] = { peakBytes, seconds };
        },
      }));
      const standings = await race(contenders, {
        rounds,
        before: () => rm(staging, { recursive: true, force: true }).then(() => emptyServer(server, connection)),
        after: () => expectGraph(connection, input),
      });
      return {
        title: `${figure(input.nodes + input.relationships)} rows from PostgreSQL, beside the same from CSV`,
        standings,
        figures,
      };
    } finally {
      await postgres.stop();
    }
  });
}

/** A statement for each node and each relationship, as Memgraph and APOC without its batches write them. */
export function dumpSuite({ people = DUMP_PEOPLE, rounds, release }: Flags): Promise<Result> {
  return withNeo4j(release, async (server, connection) => {
    await warmUp(server, connection);
    const random = seededRandom(1);
    const link = (from: number): string =>
      `MATCH (a:Person {id: ${from}}), (b:Person {id: ${Math.floor(random() * people)}}) CREATE (a)-[:KNOWS {since: ${1990 + (from % 30)}}]->(b)`;
    const statements = [
      "CREATE CONSTRAINT person FOR (p:Person) REQUIRE p.id IS UNIQUE",
      ...range(people).map((id) => `CREATE (:Person {id: ${id}, name: "Person ${id}", score: ${random().toFixed(4)}})`),
      ...range(5 * people).map((edge) => link(edge % people)),
    ];
    const [dump, staging] = [join(server.home, "dump.cypher"), join(server.home, "staging")];
    await writeFile(dump, statements.map((statement) => `${statement};\n`).join(""));
    const replay = async (): Promise<void> => {
      for (const statement of statements) await connection.query(statement);
    };
    const standings = await race(
      [
        { name: "graphfold", run: () => graphfold(["load", dump, "--to", server.uri, "--staging-dir", staging]) },
        { name: "replayed", run: replay },
      ],
      {
        rounds,
        before: () => rm(staging, { recursive: true, force: true }).then(() => emptyServer(server, connection)),
        after: () => expectGraph(connection, { nodes: people, relationships: 5 * people }),
      },
    );
    return {
      title: `A dump of ${figure(statements.length)} statements into Neo4j ${server.installation.version}`,
      standings,
    };
  });
}
