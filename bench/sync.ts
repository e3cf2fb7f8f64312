/** The second night: a sync of an input of which 1% has changed, beside a whole load and a MERGE recipe. */
import { createReadStream } from "node:fs";
import { copyFile, mkdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { generate, writeLines } from "../src/generate/generate.js";
import type { Connection } from "../src/targets/bolt/connection.js";
import { at } from "../src/util/lists.js";
import { figure } from "../src/util/wording.js";
import { type Contender, race } from "./race.js";
import { DEFAULT_PEOPLE, type Flags, isChosen, type Result } from "./suite.js";
import { emptyServer, expectGraph, graphfold, MEMORY_LIMIT, warmUp, withNeo4j } from "./workspace.js";

const BATCH = 5000;

async function rowsOf(path: string): Promise<[head: string, rows: string[]]> {
  const lines: string[] = [];
  for await (const line of createInterface(createReadStream(path))) lines.push(line);
  return [`${lines.shift()}\n`, lines];
}

/** Of each 300 people, 3 get another name. Of each 300 edges, one is new, one is gone and one has another year. Returns the new and changed edges. */
async function changeInput(from: string, to: string): Promise<number> {
  const [[peopleHead, people], [knowsHead, knows]] = [
    await rowsOf(join(from, "people.csv")),
    await rowsOf(join(from, "knows.csv")),
  ];
  const pairs = new Set(knows.flatMap((row) => (/^(\d+),\1,/.test(row) ? row.split(",", 1) : [])));
  const changed = (row: string, index: number): string => {
    const [source = "", target] = row.split(",");
    if (index % 300 === 0) return `${source},${target},1900`;
    if (index % 300 !== 1 || pairs.has(source)) return row;
    pairs.add(source);
    return `${source},${source},1900`;
  };
  const edges = knows.map(changed);
  await mkdir(to);
  await copyFile(join(from, "manifest.yaml"), join(to, "manifest.yaml"));
  await writeLines(join(to, "people.csv"), peopleHead, people.length, (index) =>
    at(people, index).replace(index % 100 === 0 ? "Person" : "\0", "Renamed"),
  );
  await writeLines(join(to, "knows.csv"), knowsHead, knows.length, (index) => at(edges, index));
  return edges.filter((row) => row.endsWith(",1900")).length;
}

/** Upserts every row with a stamp, and then deletes what lacks it. */
async function mergeAndSweep(connection: Connection, folder: string): Promise<void> {
  const statements = {
    "people.csv":
      "MERGE (p:Person {id: toInteger(r[0])}) SET p.name = r[1], p.age = toInteger(r[2]), p.score = toFloat(r[3]), p.night = 2",
    "knows.csv":
      "MATCH (a:Person {id: toInteger(r[0])}), (b:Person {id: toInteger(r[1])}) MERGE (a)-[k:KNOWS]->(b) SET k.since = toInteger(r[2]), k.night = 2",
  };
  for (const [file, statement] of Object.entries(statements)) {
    const [, lines] = await rowsOf(join(folder, file));
    for (let start = 0; start < lines.length; start += BATCH) {
      const rows = lines.slice(start, start + BATCH).map((line) => line.split(","));
      await connection.query({ text: `UNWIND $rows AS r ${statement}`, parameters: { rows } });
    }
  }
  await connection.query("MATCH ()-[k:KNOWS]->() WHERE k.night IS NULL DELETE k");
  await connection.query("MATCH (p:Person) WHERE p.night IS NULL DETACH DELETE p");
}

export function syncSuite(flags: Flags): Promise<Result> {
  const { people = DEFAULT_PEOPLE, rounds, release, beside } = flags;
  return withNeo4j(release, async (server, connection) => {
    await warmUp(server, connection);
    const [first, second, staging] = ["first", "second", "staging"].map((name) => join(server.home, name)) as [
      string,
      string,
      string,
    ];
    const input = await generate({ out: first, people, duplicates: 0 });
    const changes = await changeInput(first, second);
    const figures: Record<string, unknown> = {};
    const loading = (name: string, folder: string, more: string[], executable?: string): Contender => ({
      name,
      async run() {
        const args = [
          "load",
          join(folder, "manifest.yaml"),
          "--to",
          server.uri,
          "--staging-dir",
          staging,
          ...MEMORY_LIMIT,
          ...more,
        ];
        const { peakBytes, cpuSeconds, seconds } = await graphfold(args, executable);
        figures[name] = { peakBytes, cpuSeconds, seconds };
      },
    });
    // Each round starts from the first night, which the whole load leaves.
    const whole = { ...loading("a whole load", first, []), prepare: () => emptyServer(server, connection) };
    let isFirstNight = false;
    const prepare = async (): Promise<void> => {
      if (!isFirstNight)
        await whole
          .prepare()
          .then(() => graphfold(["load", input.manifest, "--to", server.uri, "--staging-dir", staging]));
      await rm(staging, { recursive: true, force: true });
    };
    const others = [
      ...(beside ? [loading("the other build", second, ["--sync"], beside)] : []),
      ...(isChosen(flags, "MERGE") ? [{ name: "MERGE and sweep", run: () => mergeAndSweep(connection, second) }] : []),
    ];
    const standings = await race(
      [whole, ...[loading("--sync", second, ["--sync"]), ...others].map((each) => ({ ...each, prepare }))],
      {
        rounds,
        before: () => rm(staging, { recursive: true, force: true }),
        after: async (contender) => {
          isFirstNight = contender === whole;
          await expectGraph(connection, input);
          const [changed] = await connection.query<{ count: bigint }>(
            "MATCH ()-[k:KNOWS {since: 1900}]->() RETURN count(k) AS count",
          );
          if (Number(changed?.count) !== (isFirstNight ? 0 : changes))
            throw new Error(`${changed?.count} edges have changed, and ${changes} should have.`);
        },
      },
    );
    return {
      title: `${figure(people)} people, 1% changed, in Neo4j ${server.installation.version}`,
      standings,
      figures,
    };
  });
}
