/** The second night: a sync of an input of which 1% has changed, and a verify, beside a whole load and a MERGE recipe. */
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Neo4jServer } from "../../scripts/neo4j/server.js";
import type { Connection } from "../../src/targets/bolt/connection.js";
import { figure } from "../../src/util/wording.js";
import { type Contender, race, type Standing } from "../race.js";
import { SHAPES } from "../shapes/graphs.js";
import { DEFAULT_PEOPLE, type Flags, isChosen, type Result } from "../suite.js";
import {
  emptyServer,
  expectGraph,
  graphfold,
  MEMORY_LIMIT,
  WARM_UP_ROUNDS,
  withFolder,
  withNeo4j,
} from "../workspace.js";
import { type Nights, peopleNights, rowsOf, shapeNights } from "./nights.js";

const BATCH = 5000;
const WARM_UP_SHARE = 0.25;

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

async function raceNights(
  server: Neo4jServer,
  connection: Connection,
  nights: Nights,
  { rounds, beside }: Flags,
  recipes: Contender[] = [],
): Promise<Omit<Result, "title">> {
  const staging = join(server.home, "staging");
  const place = ["--to", server.uri, "--staging-dir", staging, ...MEMORY_LIMIT];
  const figures: Record<string, unknown> = {};
  const command = (name: string, args: string[], executable?: string): Contender => ({
    name,
    async run() {
      const { peakBytes, cpuSeconds, seconds } = await graphfold([...args, ...place], executable);
      figures[name] = { peakBytes, cpuSeconds, seconds };
    },
  });
  const forget = (): Promise<void> => rm(staging, { recursive: true, force: true });
  const empty = (): Promise<void> => forget().then(() => emptyServer(server, connection));
  const whole = { ...command("a whole load", ["load", nights.first]), prepare: empty };
  let isFirstNight = false;
  const firstNight = async (): Promise<void> => {
    if (!isFirstNight) await empty().then(() => graphfold(["load", nights.first, ...place]));
  };
  const afresh = (contender: Contender): Contender => ({ ...contender, prepare: () => firstNight().then(forget) });
  const readers = [
    // Where it follows the other verify, it finds that one's fold.
    { ...command("verify", ["verify", nights.first]), prepare: firstNight },
    afresh(command("verify with no staging", ["verify", nights.first])),
  ];
  const sync = ["load", nights.second, "--sync"];
  const syncs = [command("--sync", sync), ...(beside ? [command("the other build", sync, beside)] : []), ...recipes];
  const standings = await race([whole, ...readers, ...syncs.map(afresh)], {
    rounds,
    after: async (contender) => {
      isFirstNight = contender === whole || readers.includes(contender);
      await expectGraph(connection, nights);
      const [pattern, rows] = nights.changed;
      const [changed] = await connection.query<{ count: bigint }>(`MATCH ${pattern} RETURN count(x) AS count`);
      if (Number(changed?.count) !== (isFirstNight ? 0 : rows))
        throw new Error(`${changed?.count} rows have changed, and ${rows} should have.`);
    },
  });
  return { standings, figures };
}

type WriteNights = (first: string, second: string, share: number) => Promise<Nights>;

/** A new JVM times its compiler, so a smaller input of the same shape goes first. */
function warmedUp(
  server: Neo4jServer,
  connection: Connection,
  flags: Flags,
  write: WriteNights,
  recipes?: (nights: Nights) => Contender[],
): Promise<Omit<Result, "title">> {
  return withFolder(async (folder) => {
    const small = await write(join(folder, "warm-up 1"), join(folder, "warm-up 2"), WARM_UP_SHARE);
    await raceNights(server, connection, small, { ...flags, beside: undefined, rounds: WARM_UP_ROUNDS });
    const nights = await write(join(folder, "first"), join(folder, "second"), flags.scale);
    return raceNights(server, connection, nights, flags, recipes?.(nights));
  });
}

export function syncSuite(flags: Flags): Promise<Result> {
  const { people = DEFAULT_PEOPLE } = flags;
  return withNeo4j(flags.release, async (server, connection) => {
    const write: WriteNights = (first, second, share) => peopleNights(first, second, share * people);
    const recipes = ({ second }: Nights): Contender[] =>
      isChosen(flags, "MERGE")
        ? [{ name: "MERGE and sweep", run: () => mergeAndSweep(connection, dirname(second)) }]
        : [];
    const title = `${figure(people * flags.scale)} people, 1% changed, in Neo4j ${server.installation.version}`;
    return { title, ...(await warmedUp(server, connection, flags, write, recipes)) };
  });
}

export function syncShapesSuite(flags: Flags): Promise<Result> {
  return withNeo4j(flags.release, async (server, connection) => {
    const [standings, figures]: [Standing[], Record<string, unknown>] = [[], {}];
    for (const [name, shape] of Object.entries(SHAPES)) {
      if (!isChosen(flags, name) || shape.columns[0] !== "STRING") continue;
      const result = await warmedUp(server, connection, flags, (first, second, share) =>
        shapeNights(first, second, { ...shape, nodes: share * shape.nodes, edges: share * shape.edges }),
      );
      standings.push(...result.standings.map((standing) => ({ ...standing, name: `${name}: ${standing.name}` })));
      figures[name] = result.figures;
    }
    return { title: `Shapes, 1% changed, in Neo4j ${server.installation.version}`, standings, figures };
  });
}
