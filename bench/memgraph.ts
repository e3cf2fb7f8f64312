import { rm } from "node:fs/promises";
import { join } from "node:path";
import { MemgraphServer } from "../scripts/memgraph/server.js";
import { generate } from "../src/generate/generate.js";
import type { Summary } from "../src/index.js";
import { Connection } from "../src/targets/bolt/connection.js";
import { listConstraints } from "../src/targets/memgraph/schema.js";
import { figure } from "../src/util/wording.js";
import { parallelLoadCsv, parallelUnwind, splitFiles } from "./baselines/memgraph.js";
import { type Contender, race } from "./race.js";
import { type Flags, isChosen, type Result } from "./suite.js";
import { expectGraph, graphfold, withFolder } from "./workspace.js";

const PEOPLE = 500_000;

/** Over Bolt and by snapshot, beside the import guide's recipes. Each run gets a new server, which is then killed. */
export function memgraphSuite(flags: Flags): Promise<Result> {
  const [people, tuning] = [flags.people ?? PEOPLE, { batch: flags.batch ?? 10_000, connections: flags.connections }];
  return withFolder(async (folder) => {
    const [clean, staging] = [join(folder, "clean"), join(folder, "staging")];
    const input = await generate({ out: join(folder, "raw"), people });
    await generate({ out: clean, people, duplicates: 0 });
    await splitFiles(clean, tuning.connections);
    let server!: MemgraphServer;
    let connection!: Connection;
    const runs: Record<string, unknown>[] = [];
    let version: Summary["server"];
    const own = (name: string, more: string[], executable?: string): Contender => ({
      name,
      async run() {
        const args = ["load", input.manifest, "--to", server.uri, "--staging-dir", staging, ...more];
        const summary = await graphfold(args, executable);
        version = summary.server;
        runs.push({ name, seconds: summary.seconds, cpuSeconds: summary.cpuSeconds, peakBytes: summary.peakBytes });
      },
    });
    const contenders = [
      own("graphfold over Bolt", []),
      own("graphfold by snapshot", ["--via", "snapshot"]),
      { name: "parallel LOAD CSV", run: () => parallelLoadCsv(connection, clean, tuning) },
      { name: "parallel UNWIND", run: () => parallelUnwind(connection, clean, tuning) },
    ].filter(({ name }) => isChosen(flags, name));
    if (flags.beside) contenders.push(own("the other build", [], flags.beside));
    const stop = async (): Promise<void> => {
      await connection?.close();
      await server?.stop();
    };
    const before = async (): Promise<void> => {
      await stop();
      await rm(staging, { recursive: true, force: true });
      server = await MemgraphServer.start();
      connection = Object.assign(new Connection({ uri: server.uri }), { timeoutSeconds: Infinity });
    };
    let crashesLeft = contenders.length;
    // A time counts only if the whole graph and its constraint arrived. In the first round, they must outlast a crash.
    const after = async (): Promise<void> => {
      if (crashesLeft-- > 0) await server.crash();
      await connection.close();
      await expectGraph(connection, input);
      if ((await listConstraints(connection))?.length !== 1) throw new Error("The constraint is missing.");
    };
    const standings = await race(contenders, { rounds: flags.rounds, before, after }).finally(stop);
    const title = `${figure(people)} people and ${figure(input.relationships)} edges into Memgraph ${version?.version}`;
    return { title, standings, figures: { runs } };
  });
}
