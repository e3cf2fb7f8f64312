import { mkdir, readFile, writeFile } from "node:fs/promises";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import { aligned } from "../src/cli/table.js";
import { writeJson } from "../src/staging/files.js";
import { chartPage, HEAD, rowsOf } from "./chart.js";
import { embeddingsSuite, formatsSuite } from "./formats.js";
import { loadSuite } from "./load.js";
import { memgraphSuite } from "./memgraph.js";
import { dumpArchiveSuite, offlineShapesSuite, offlineSuite } from "./offline.js";
import { rdfFoldSuite, rdfLoadSuite } from "./rdf.js";
import { resumeSuite } from "./resume.js";
import { scaleFoldSuite, scaleLoadSuite } from "./scale.js";
import { shapesSuite } from "./shapes/shapes.js";
import { simulationSuite } from "./simulation/simulation.js";
import { dumpSuite, postgresSuite } from "./sources.js";
import type { Flags, Result, Suite } from "./suite.js";
import { syncShapesSuite, syncSuite } from "./sync/sync.js";

const SUITES: Record<string, Suite> = {
  load: loadSuite,
  memgraph: memgraphSuite,
  formats: formatsSuite,
  embeddings: embeddingsSuite,
  postgres: postgresSuite,
  dump: dumpSuite,
  resume: resumeSuite,
  sync: syncSuite,
  "sync-shapes": syncShapesSuite,
  offline: offlineSuite,
  "offline-dump": dumpArchiveSuite,
  "offline-shapes": offlineShapesSuite,
  "rdf-fold": rdfFoldSuite,
  "rdf-load": rdfLoadSuite,
  "scale-fold": scaleFoldSuite,
  "scale-load": scaleLoadSuite,
  shapes: shapesSuite,
  simulation: simulationSuite,
};

interface OutputFlags {
  out: string;
  against?: string;
  tolerance: number;
}

function print({ title, standings, figures }: Result): void {
  console.log(title);
  console.log(aligned([HEAD, ...rowsOf(standings)]).join("\n"));
  if (figures) console.log(JSON.stringify(figures));
}

/** Ratios, unlike seconds, carry over from one machine and day to another. */
function slowdowns(now: Result, saved: Result, tolerance: number): string[] {
  return saved.standings.flatMap(({ name, ratio }) => {
    const found = now.standings.find((standing) => standing.name === name)?.ratio;
    if (found === undefined) return `${name} is in the saved result, and was not run.`;
    return found < ratio * (1 - tolerance)
      ? `The lead over ${name} fell from ${ratio.toFixed(2)} to ${found.toFixed(2)}.`
      : [];
  });
}

const program = new Command("bench")
  .addArgument(new Argument("[suite]").choices(Object.keys(SUITES)).default("load"))
  .option("--people <n>", "the size of the generated graph", Number)
  .option("--triples <n>", "the size of the generated RDF", Number)
  .option("--scale <n>", "shapes, formats, embeddings, sync: times the usual number of rows", Number, 1)
  .option("--rounds <n>", "timed rounds", Number, 3)
  .option("--release <name>", "Neo4j: lts, current or a version", "lts")
  .option("--only <words...>", "the baselines or shapes to run, by a word of their names in lower case")
  .option(
    "--beside <executable>",
    "load, shapes, formats, embeddings, memgraph, sync: also time another build's dist/bin/graphfold.js",
  )
  .option("--batch <n>", "the baselines' rows per transaction", Number)
  .option("--connections <n>", "the baselines' concurrency", Number, availableParallelism())
  .option("--out <dir>", "for the JSON and the chart", ".cache/bench")
  .option("--against <file>", "fail if a lead over a baseline is below that in this saved JSON")
  .option("--tolerance <share>", "how far below it may be", Number, 0.25)
  .action(async (name: string, flags: Flags & OutputFlags) => {
    const saved = flags.against && JSON.parse(await readFile(flags.against, "utf8"));
    const result = await (SUITES[name] as Suite)(flags);
    print(result);
    await mkdir(flags.out, { recursive: true });
    await writeJson(join(flags.out, `${name}.json`), { ...result, cores: availableParallelism() });
    await writeFile(join(flags.out, `${name}.html`), chartPage(result, availableParallelism()));
    const problems = saved ? slowdowns(result, saved, flags.tolerance) : [];
    if (problems.length > 0) throw new Error(problems.join("\n"));
  });

await program.parseAsync().catch((error: Error) => program.error(error.message));
