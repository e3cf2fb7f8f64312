import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { generate } from "../src/generate/generate.js";
import type { Summary } from "../src/index.js";
import type { Connection } from "../src/targets/bolt/connection.js";
import { figure } from "../src/util/wording.js";
import * as neo4j from "./baselines/neo4j.js";
import { type Contender, race } from "./race.js";
import { DEFAULT_PEOPLE, type Flags, isChosen, type Result } from "./suite.js";
import { emptyServer, expectGraph, graphfold, WARM_UP_ROUNDS, withNeo4j } from "./workspace.js";

/** A server, and the recipes that its makers give. */
interface Arena {
  connection: Connection;
  /** A folder that the server can read. */
  folder: string;
  baselines(raw: string, clean: string): Promise<Contender[]>;
  reset(): Promise<void>;
}

async function compete(arena: Arena, flags: Flags, people: number, rounds: number): Promise<Result> {
  const [raw, clean] = ["raw", "clean"].map((kind) => join(arena.folder, `${kind}-${people}-${rounds}`)) as [
    string,
    string,
  ];
  const input = await generate({ out: raw, people });
  await generate({ out: clean, people, duplicates: 0 });
  const summaries: Summary[] = [];
  const staging = join(raw, "staging");
  const args = ["load", input.manifest, "--to", arena.connection.address.uri, "--staging-dir", staging];
  const own = { name: "graphfold", run: async () => summaries.push(await graphfold(args)) };
  const baselines = (await arena.baselines(raw, clean)).filter(({ name }) => isChosen(flags, name));
  if (flags.beside) baselines.push({ name: "the other build", run: () => graphfold(args, flags.beside) });
  const before = async (): Promise<void> => {
    await rm(staging, { recursive: true, force: true });
    await arena.reset();
  };
  const standings = await race([own, ...baselines], {
    rounds,
    before,
    after: () => expectGraph(arena.connection, input),
  });
  for (const folder of [raw, clean]) await rm(folder, { recursive: true });
  const server = summaries[0]?.server;
  const title = `${figure(people)} people and ${figure(input.relationships)} edges into ${server?.name} ${server?.version}`;
  return {
    title,
    standings,
    figures: { runs: summaries.map(({ seconds, serverShare, retries }) => ({ seconds, serverShare, retries })) },
  };
}

/** graphfold, from raw CSV to verified counts, beside the usual recipes. */
export function loadSuite(flags: Flags): Promise<Result> {
  const people = flags.people ?? DEFAULT_PEOPLE;
  const tuning = { batch: flags.batch ?? 5000, connections: flags.connections };
  return withNeo4j(flags.release, async (server, connection) => {
    const arena: Arena = {
      connection,
      folder: join(server.home, "import"),
      baselines: async (raw, clean) => [
        { name: "batched MERGE", run: () => neo4j.batchedMerge(connection, raw, tuning) },
        { name: "parallel UNWIND", run: () => neo4j.parallelUnwind(connection, clean, tuning) },
        {
          name: "concurrent LOAD CSV",
          run: () => neo4j.concurrentLoadCsv(connection, `file:///${basename(clean)}`, tuning),
        },
      ],
      reset: () => emptyServer(server, connection),
    };
    console.error("Warming up the JVM");
    // The compiler still takes seconds of CPU in each of the first loads of full size, so small ones would not do.
    await compete(arena, flags, Math.min(people, DEFAULT_PEOPLE), WARM_UP_ROUNDS);
    return compete(arena, flags, people, flags.rounds);
  });
}
