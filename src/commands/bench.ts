import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { embeddedPath } from "../destinations/embeddedfile.js";
import { type Generated, type GenerateOptions, generate, manifestWith, recipeOf } from "../generate/generate.js";
import type { CommandContext } from "../run/context.js";
import type { LoadOptions, ServerOptions } from "../run/options.js";
import { clearLabel } from "../targets/clearlabel.js";
import { WRITES_ANYTHING } from "../targets/lease.js";
import { checkOptions, wholeNumber } from "../util/check.js";
import { GraphfoldError, messageOf, refuse } from "../util/errors.js";
import { at, median } from "../util/lists.js";
import type { Seconds } from "../util/progress.js";
import { inTemporaryFolder } from "../util/temporary.js";
import { counted, figure } from "../util/wording.js";
import { clear } from "./clear.js";
import { load } from "./load.js";
import { runCommand } from "./run.js";
import { withTarget } from "./server.js";
import type { Summary } from "./summary.js";

export interface BenchOptions
  extends ServerOptions,
    Omit<GenerateOptions, "out">,
    Pick<LoadOptions, "workers" | "chunkSize" | "memoryLimit"> {
  rounds?: number;
  /** Nodes and relationships a second. */
  minRate?: number;
  /** A file with an earlier result, of the same graph. */
  against?: string;
  /** How far below that result's rate this one may be. */
  tolerance?: number;
}

export interface BenchResult {
  status: "finished";
  server: string;
  graph: Record<string, number>;
  nodes: number;
  relationships: number;
  /** The median of the rounds, in nodes and relationships a second, from the raw files to verified counts. */
  rate: number;
  rounds: { rate: number; seconds: Seconds }[];
}

const schema = z.looseObject({
  rounds: wholeNumber(1, 1000).default(3),
  minRate: z.number("a number").optional(),
  against: z.string("a file").optional(),
  tolerance: z.number("a share from 0 to 1").min(0, "a share from 0 to 1").max(1, "a share from 0 to 1").default(0.25),
});

async function savedRate(path: string, graph: BenchResult["graph"]): Promise<number> {
  const saved = await readFile(path, "utf8")
    .then(JSON.parse)
    .catch((error: unknown) =>
      refuse(`Cannot read ${path}: ${messageOf(error)}. Save one with graphfold bench --json.`),
    );
  if (typeof saved?.rate !== "number") refuse(`${path} is no result of graphfold bench --json.`);
  if (JSON.stringify(saved.graph) !== JSON.stringify(graph))
    refuse(`${path} is of another graph, ${JSON.stringify(saved.graph)}. Give the same flags.`);
  return saved.rate;
}

function refuseUnlessEmpty(run: CommandContext): Promise<void> {
  return withTarget(run, async (target) => {
    if (!(await target.isEmpty()))
      refuse(`The database at ${target.uri} holds data, and bench times loads into an empty one. Give an empty one.`);
  });
}

/** Deletes the rows and indexes of this label and type, even after an interrupt. Other clients' rows stay. */
function deleteOwn({ settings, progress }: CommandContext, label: string, type: string): Promise<void> {
  const unstoppable = { progress, settings: { ...settings, signal: new AbortController().signal } };
  return withTarget(unstoppable, async (target, session) => {
    const deleteAll = (): Promise<void> => clearLabel(target, label, type);
    session.lease.scope = WRITES_ANYTHING;
    await session.retry(() => session.lease.claim().then(() => session.lease.suspendForDdl(deleteAll)));
    const [left = 0] = await target.count([{ of: "nodes", label }]);
    if (left > 0)
      progress.notice(`bench leaves ${counted(left, `${label} node`)} with relationships that another client made.`);
  });
}

async function loadOnce({ manifest }: Generated, options: LoadOptions, tidy: () => Promise<unknown>): Promise<Summary> {
  const summary = await load(manifest, { ...options, restart: true }).catch(async (error: unknown) => {
    await tidy().catch(() => {});
    throw error;
  });
  await tidy();
  return summary;
}

/** Generates a graph, and loads, times and clears it. With no server named, it uses an embedded database of its own. */
export function bench({ people, degree, skew, duplicates, seed, ...rest }: BenchOptions = {}): Promise<BenchResult> {
  const { rounds: count, minRate, against, tolerance, ...options } = rest;
  return runCommand(options, async (run) => {
    const own = checkOptions(schema, { rounds: count, minRate, against, tolerance });
    const { out: _, signal: __, ...graph } = recipeOf({ people, degree, skew, duplicates, seed });
    const earlier = own.against === undefined ? undefined : await savedRate(own.against, graph);
    const isEmbedded = embeddedPath(run.settings) !== undefined;
    if (isEmbedded && (run.settings.to || process.env.NEO4J_URI))
      refuse("bench makes an embedded database of its own. Name a server, or leave --to out.");
    if (!isEmbedded) await refuseUnlessEmpty(run);
    // No other client writes these names, so they tell this run's rows from any that appear meanwhile.
    const suffix = crypto.randomUUID().slice(0, 8);
    const [label, type] = [`Person_${suffix}`, `KNOWS_${suffix}`];
    const result = await inTemporaryFolder(async (folder): Promise<BenchResult> => {
      const input = await generate({ ...graph, out: join(folder, "input"), signal: run.settings.signal });
      await writeFile(input.manifest, manifestWith(label, type));
      const placed = {
        ...options,
        ...(isEmbedded && { to: join(folder, "graph.lbug") }),
        stagingDir: join(folder, "staging"),
      };
      const tidy = (): Promise<unknown> =>
        isEmbedded ? clear({ ...placed, signal: undefined }) : deleteOwn(run, label, type);
      const summaries: Summary[] = [];
      while (summaries.length < own.rounds) summaries.push(await loadOnce(input, placed, tidy));
      const { nodes, relationships } = input;
      const rounds = summaries.map(({ seconds }) => ({
        rate: Math.round((nodes + relationships) / seconds.total),
        seconds,
      }));
      const { name, version } = at(summaries, 0).server ?? {};
      return {
        status: "finished",
        server: `${name} ${version}`,
        graph,
        nodes,
        relationships,
        rate: median(rounds.map(({ rate }) => rate)),
        rounds,
      };
    });
    const missed = [
      own.minRate !== undefined && result.rate < own.minRate && `--min-rate is ${figure(own.minRate)}`,
      earlier !== undefined && result.rate < earlier * (1 - own.tolerance) && `${own.against} has ${figure(earlier)}`,
    ].filter(Boolean);
    if (missed.length === 0) return result;
    throw Object.assign(
      new GraphfoldError("slow", `It loaded ${figure(result.rate)} rows a second, and ${missed.join(", and ")}.`),
      { details: result },
    );
  });
}
