import { readFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Neo4jServer } from "../../scripts/neo4j/server.js";
import type { Connection } from "../../src/targets/bolt/connection.js";
import { at, median } from "../../src/util/lists.js";
import { type Contender, race, type Standing } from "../race.js";
import { type Flags, isChosen, type Result } from "../suite.js";
import { emptyServer, expectGraph, graphfold, MEMORY_LIMIT, WARM_UP_ROUNDS, withNeo4j } from "../workspace.js";
import { SHAPES, type Shape, writeGraph } from "./graphs.js";
import { loadCsvRecipe } from "./recipe.js";

const TICKS_PER_SECOND = 100;

/** Linux only. */
function cpuSecondsOf(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(" ").slice(13);
  return (Number(user) + Number(system)) / TICKS_PER_SECOND;
}

async function raceShape(
  server: Neo4jServer,
  connection: Connection,
  shape: Shape,
  flags: Flags,
): Promise<{ standings: Standing[]; figures: Record<string, number> }> {
  const [folder, staging] = [join(server.home, "import/shape"), join(server.home, "staging")];
  const graph = await writeGraph(folder, shape);
  const args = ["load", graph.manifest, "--to", server.uri, "--staging-dir", staging, ...MEMORY_LIMIT];
  const samples = new Map<string, number[]>();
  const note = (name: string, value: number): unknown => samples.set(name, [...(samples.get(name) ?? []), value]);
  const metered = (name: string, work: () => Promise<unknown>): Contender => ({
    name,
    run: async () => {
      const before = cpuSecondsOf(server.pid);
      await work();
      note(`server CPU for ${name}`, cpuSecondsOf(server.pid) - before);
    },
  });
  const tuning = { batch: flags.batch ?? 5000, connections: flags.connections };
  const contenders = [
    metered("graphfold", async () => {
      const { cpuSeconds, peakBytes } = await graphfold(args);
      note("loader CPU", cpuSeconds);
      note("loader peak MB", peakBytes / 1e6);
    }),
    metered("LOAD CSV", () => loadCsvRecipe(connection, "file:///shape", shape, graph.parts, tuning)),
    ...(flags.beside
      ? [
          metered("the other build", async () =>
            note("the other loader's CPU", (await graphfold(args, flags.beside)).cpuSeconds),
          ),
        ]
      : []),
  ];
  const around = {
    before: () => rm(staging, { recursive: true, force: true }).then(() => emptyServer(server, connection)),
    after: () => expectGraph(connection, graph),
  };
  const standings = await race(contenders, { ...around, rounds: flags.rounds });
  await rm(folder, { recursive: true });
  const figures = [...samples].map(([name, values]) => [name, Number(median(values).toFixed(1))]);
  return { standings, figures: Object.fromEntries(figures) };
}

/** Graphs like users' own, each beside its `LOAD CSV` recipe. */
export function shapesSuite(flags: Flags): Promise<Result> {
  return withNeo4j(flags.release, async (server, connection) => {
    const [standings, figures]: [Standing[], Record<string, object>] = [[], {}];
    for (const [name, shape] of Object.entries(SHAPES).filter(([name]) => isChosen(flags, name))) {
      // Each shape takes other paths through the server, which its compiler has yet to see.
      await raceShape(server, connection, shape, { ...flags, rounds: standings.length > 0 ? 1 : WARM_UP_ROUNDS });
      const scaled = { ...shape, nodes: shape.nodes * flags.scale, edges: shape.edges * flags.scale };
      const result = await raceShape(server, connection, scaled, flags);
      console.error(`${name}: ${at(result.standings, 1).ratio.toFixed(2)}`, result.figures);
      standings.push(...result.standings.map((standing) => ({ ...standing, name: `${name}: ${standing.name}` })));
      figures[name] = result.figures;
    }
    return { title: `Shapes into Neo4j ${server.installation.version}`, standings, figures };
  });
}
