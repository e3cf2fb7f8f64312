import { execFile } from "node:child_process";
import { createReadStream, createWriteStream, statSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { launch, type Neo4jServer, prepareNeo4j, shutDown, stopNeo4j } from "../scripts/neo4j/server.js";
import { generate } from "../src/generate/generate.js";
import type { Summary } from "../src/index.js";
import { Connection } from "../src/targets/bolt/connection.js";
import { Neo4jAdmin } from "../src/targets/neo4j/admin.js";
import { Installation } from "../src/targets/neo4j/installation.js";
import { storeCounter } from "../src/targets/neo4j/store/countstore.js";
import { RecordFile, STORE_NAMES } from "../src/targets/neo4j/store/records.js";
import { at, sum } from "../src/util/lists.js";
import { figure } from "../src/util/wording.js";
import { type Contender, race, type Standing, standingsOf, timed } from "./race.js";
import { type ColumnType, type Part, SHAPES, type Shape, writeGraph } from "./shapes/graphs.js";
import { type Flags, isChosen, type Result } from "./suite.js";
import { type Counts, expectCounts, expectGraph, graphfold, graphOf, MEMORY_LIMIT, type Usage } from "./workspace.js";

/** Files with one header, and what neo4j-admin needs in its place. */
interface AdminInput {
  flag: string;
  paths: string[];
  header: string;
  typedHeader: string;
}

const ADMIN_TYPES: Record<ColumnType, string> = {
  STRING: "string",
  INT: "long",
  FLOAT: "double",
  DATETIME: "datetime",
  LIST: "double[]",
};

/** Copies the rows under neo4j-admin's headers. Returns its argument file. */
async function prepareBareImport(folder: string, inputs: AdminInput[], idType: string): Promise<string> {
  const args = [`--id-type=${idType}`, `--report-file=${join(folder, "import.report")}`];
  for (const { flag, paths, header, typedHeader } of inputs) {
    const copy = join(dirname(at(paths, 0)), `typed-${basename(at(paths, 0))}`);
    await writeFile(copy, `${typedHeader}\n`);
    for (const path of paths)
      await pipeline(createReadStream(path, { start: header.length + 1 }), createWriteStream(copy, { flags: "a" }));
    args.push(`${flag}=${copy}`);
  }
  await writeFile(join(folder, "import.args"), args.join("\n"));
  return join(folder, "import.args");
}

function usageOf({ seconds, cpuSeconds, peakBytes }: Summary & Usage): object {
  const { fold, importer: store, shard: archive } = seconds;
  return { fold, store, archive, cpu: cpuSeconds, peakMB: Math.round(peakBytes / 1e6) };
}

/** Of the records alone, since neo4j-admin makes no index and keeps a log of a fixed size. */
function recordMegabytes(home: string): number {
  const paths = STORE_NAMES.map((name) => new RecordFile(join(home, "data/databases/neo4j"), name).path);
  return Math.round(sum(paths.map((path) => statSync(path).size)) / 1e6);
}

/** `load --offline`, fold included, and the importer alone. `usage` gets what graphfold reports of each run. */
function importers(home: string, input: Counts & { manifest: string }, bare: string, usage: object[]): Contender[] {
  const [installation, staging] = [new Installation(home, "neo4j"), join(home, "staging")];
  const admin = new Neo4jAdmin(installation, new AbortController().signal);
  const prepare = async (): Promise<void> => {
    for (const folder of [staging, join(home, "data")]) await rm(folder, { recursive: true, force: true });
  };
  const own = async (): Promise<void> => {
    const summary = await graphfold([
      "load",
      input.manifest,
      "--offline",
      home,
      "--staging-dir",
      staging,
      ...MEMORY_LIMIT,
    ]);
    expectCounts(graphOf(summary), input);
    usage.push(usageOf(summary));
  };
  return [
    { name: "graphfold", prepare, run: own },
    { name: "neo4j-admin", prepare, run: async () => expectCounts(await admin.import(bare, installation), input) },
  ];
}

/** Starts the server, and finds a node through the constraint's index. Returns the seconds that this took. */
async function firstAnswer(server: Neo4jServer, input: Counts): Promise<number> {
  const connection = new Connection({ uri: server.uri });
  connection.timeoutSeconds = Infinity;
  const seconds = await timed(async () => {
    await launch(server);
    await connection.query("CREATE CONSTRAINT IF NOT EXISTS FOR (n:Person) REQUIRE n.id IS UNIQUE");
    at(await connection.query("MATCH (n:Person) USING INDEX SEEK n:Person(id) WHERE n.id = 1 RETURN n.name"), 0);
  });
  await expectGraph(connection, input);
  await connection.close();
  await shutDown(server);
  return seconds;
}

async function withStoppedNeo4j(release: string, work: (server: Neo4jServer) => Promise<Result>): Promise<Result> {
  const server = await prepareNeo4j({ release, tuning: "fast" });
  return work(server).finally(() => stopNeo4j(server));
}

/** Also returns neo4j-admin's argument file. */
async function writePeople(server: Neo4jServer, people: number): Promise<[Counts & { manifest: string }, string]> {
  const out = join(server.home, "input");
  const input = await generate({ out, people, duplicates: 0 });
  const files = [
    ["--nodes=Person", "people.csv", "id,name,age,score", "id:ID,name,age:long,score:double"],
    ["--relationships=KNOWS", "knows.csv", "source,target,since", ":START_ID,:END_ID,since:long"],
  ] as const;
  const inputs = files.map(([flag, file, header, typedHeader]) => ({
    flag,
    paths: [join(out, file)],
    header,
    typedHeader,
  }));
  return [input, await prepareBareImport(out, inputs, "integer")];
}

/** To a finished store, and on to a started server's first answer by key. */
export function offlineSuite(flags: Flags): Promise<Result> {
  const { people = 1_000_000, rounds } = flags;
  return withStoppedNeo4j(flags.release, async (server) => {
    const [input, bare] = await writePeople(server, people);
    const usage: object[] = [];
    const all = importers(server.home, input, bare, usage);
    const contenders = all.filter(({ name }) => isChosen(flags, name));
    const starts = new Map(contenders.map(({ name }): [string, number[]] => [name, []]));
    const after = async ({ name }: Contender): Promise<void> =>
      void starts.get(name)?.push(await firstAnswer(server, input));
    const standings = await race(contenders, { rounds, after });
    const answers = standings.map(({ name, seconds }): [string, number[]] => [
      `${name}, to the first answer`,
      seconds.map((time, round) => time + at(starts.get(name) ?? [], round)),
    ]);
    const title = `${figure(people)} people offline into Neo4j ${server.installation.version}`;
    return { title, standings: [...standings, ...standingsOf(answers)], figures: { usage } };
  });
}

/** To a dump: `export` beside neo4j-admin's import, followed by its dump. Each dump is then loaded and counted. */
export function dumpArchiveSuite(flags: Flags): Promise<Result> {
  const { people = 1_000_000, rounds } = flags;
  return withStoppedNeo4j(flags.release, async (server) => {
    const [[input, bare], { home }] = [await writePeople(server, people), server];
    const [out, usage] = [join(home, "dump"), [] as object[]];
    const { prepare: clear, run: importAll } = at(importers(home, input, bare, []), 1);
    const admin = (...args: string[]): Promise<unknown> =>
      promisify(execFile)(join(home, "bin/neo4j-admin"), ["database", ...args]);
    const prepare = async (): Promise<void> => {
      await Promise.all([clear?.(), rm(out, { recursive: true, force: true })]);
      await mkdir(out);
    };
    const own = async (): Promise<void> => {
      const flags = ["--format", "neo4j-dump", "--out", out, "--staging-dir", join(home, "staging"), ...MEMORY_LIMIT];
      usage.push(usageOf(await graphfold(["export", input.manifest, ...flags])));
    };
    const peer = (): Promise<unknown> => importAll().then(() => admin("dump", "neo4j", `--to-path=${out}`));
    const after = async ({ name }: Contender): Promise<void> => {
      usage.push({ name, dumpMB: Math.round(statSync(join(out, "neo4j.dump")).size / 1e6) });
      await admin("load", "neo4j", `--from-path=${out}`, "--overwrite-destination");
      const count = storeCounter(join(home, "data/databases/neo4j")) ?? (() => 0);
      expectCounts({ nodes: count({ of: "nodes" }), relationships: count({ of: "relationships" }) }, input);
    };
    const contenders = [
      { name: "graphfold", prepare, run: own },
      { name: "neo4j-admin", prepare, run: peer },
    ].filter(({ name }) => isChosen(flags, name));
    const standings = await race(contenders, { rounds, after });
    return {
      title: `${figure(people)} people to a dump of Neo4j ${server.installation.version}`,
      standings,
      figures: { usage },
    };
  });
}

function adminInputOf(folder: string, { columns }: Shape, { name, files, ends }: Part): AdminInput {
  const paths = files.map((file) => join(folder, file));
  if (ends)
    return {
      flag: `--relationships=${name}`,
      paths,
      header: "a,b",
      typedHeader: `:START_ID(${ends[0]}),:END_ID(${ends[1]})`,
    };
  return {
    flag: `--nodes=${name}`,
    paths,
    header: `key,${columns.map((_, index) => `c${index}`)}`,
    typedHeader: `key:ID(${name}),${columns.map((type, index) => `c${index}:${ADMIN_TYPES[type]}`)}`,
  };
}

export function offlineShapesSuite(flags: Flags): Promise<Result> {
  return withStoppedNeo4j(flags.release, async ({ home, installation }) => {
    const [standings, figures]: [Standing[], Record<string, object[]>] = [[], {}];
    const folder = join(home, "input");
    for (const [name, given] of Object.entries(SHAPES).filter(([name]) => isChosen(flags, name))) {
      const shape = { ...given, nodes: given.nodes * flags.scale, edges: given.edges * flags.scale };
      const graph = await writeGraph(folder, shape);
      const inputs = graph.parts.map((part) => adminInputOf(folder, shape, part));
      figures[name] = [];
      const contenders = importers(home, graph, await prepareBareImport(folder, inputs, "string"), figures[name]);
      const after = async (each: Contender): Promise<void> =>
        void figures[name]?.push({ name: each.name, recordMB: recordMegabytes(home) });
      for (const standing of await race(contenders, { ...flags, after }))
        standings.push({ ...standing, name: `${name}: ${standing.name}` });
      await rm(folder, { recursive: true });
    }
    return { title: `Shapes offline into Neo4j ${installation.version}`, standings, figures };
  });
}
