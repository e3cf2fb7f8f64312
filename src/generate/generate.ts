import { createWriteStream } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import * as z from "zod";
import { writeJson } from "../staging/files.js";
import { checkOptions, wholeNumber } from "../util/check.js";
import { GraphfoldError, messageOf, refuse } from "../util/errors.js";
import { coprimeStep, seededRandom } from "./random.js";

const between = (least: number, most: number): z.ZodNumber => {
  const error = `a number from ${least} to ${most}`;
  return z.number(error).min(least, error).max(most, error);
};

const schema = z.strictObject({
  out: z.string("a folder").default("generated"),
  people: wholeNumber(1, 2_000_000_000).default(200_000),
  /** Edges that leave each person. */
  degree: wholeNumber(0, 1_000_000).default(5),
  /** 1 spreads edges evenly. With 3, a tenth of them end at a thousandth of the people. */
  skew: between(1, 100).default(3),
  /** Rows that repeat a person, as a share of the people. */
  duplicates: between(0, 1).default(0.05),
  seed: wholeNumber(0, 2 ** 32 - 1).default(1),
  signal: z.instanceof(AbortSignal).optional(),
});

export type GenerateOptions = z.input<typeof schema>;
type Recipe = z.output<typeof schema>;

/** Also saved as expected.json. */
export interface Generated {
  manifest: string;
  nodes: number;
  relationships: number;
  rows: number;
}

export const manifestWith = (label: string, type: string): string => String.raw`schema:
  graph:
    vertex_config:
      vertices:
        - name: ${label}
          properties: [{ name: id, type: INT }, name, { name: age, type: INT }, { name: score, type: FLOAT }]
          identity: [id]
    edge_config:
      edges:
        - { source: ${label}, target: ${label}, relation: ${type}, properties: [{ name: since, type: INT }] }
ingestion_model:
  resources:
    - name: people
      pipeline:
        - vertex: ${label}
    - name: knows
      pipeline:
        - { vertex: ${label}, role: source, from: { id: source }, lookup_only: true }
        - { vertex: ${label}, role: target, from: { id: target }, lookup_only: true }
        - edge: { source_role: source, target_role: target }
bindings:
  connectors:
    - { regex: '^people\.csv$', resource_name: people }
    - { regex: '^knows\.csv$', resource_name: knows }
`;

/** Writes `count` lines, asking for each in order. */
export function writeLines(
  path: string,
  head: string,
  count: number,
  line: (index: number) => string,
  signal?: AbortSignal,
): Promise<void> {
  function* blocks(): Generator<string> {
    let block = head;
    for (let index = 0; index < count; index++) {
      block += `${line(index)}\n`;
      if (block.length < 1 << 16) continue;
      yield block;
      block = "";
    }
    yield block;
  }
  return pipeline(blocks, createWriteStream(path), { signal });
}

function writePeople({ out, people, seed, signal }: Recipe, rows: number): Promise<void> {
  const random = seededRandom(seed);
  const below = (limit: number): number => Math.floor(random() * limit);
  return writeLines(
    join(out, "people.csv"),
    "id,name,age,score\n",
    rows,
    (row) => {
      const id = row < people ? row : below(people);
      return `${id},Person ${below(2 ** 32).toString(36)},${18 + below(70)},${(random() * 100).toFixed(2)}`;
    },
    signal,
  );
}

/** A person's k-th edge draws from the k-th slice of the popularity ranks, so no two have the same target. */
function writeEdges({ out, people, degree, skew, seed, signal }: Recipe): Promise<void> {
  const random = seededRandom(seed + 1);
  const count = people * degree;
  // Neither the file's order nor the ids give away which people are popular.
  const [rowStep, rankStep] = [coprimeStep(count || 1, count * 0.618), coprimeStep(people, 611_953)];
  let edge = 0;
  return writeLines(
    join(out, "knows.csv"),
    "source,target,since\n",
    count,
    () => {
      edge = (edge + rowStep) % count;
      const slice = edge % degree;
      const rank = slice + Math.floor((people - degree + 1) * ((slice + random()) / degree) ** skew);
      return `${Math.floor(edge / degree)},${(rank * rankStep) % people},${1990 + Math.floor(random() * 35)}`;
    },
    signal,
  );
}

async function writeGraph(recipe: Recipe): Promise<Generated> {
  const { out, people, degree, duplicates } = recipe;
  if (degree > people) refuse("--degree cannot be above --people, since a person's edges end at different people.");
  await mkdir(out, { recursive: true });
  if ((await readdir(out)).length > 0) refuse(`${out} is not empty. Give another --out.`);
  const peopleRows = people + Math.round(people * duplicates);
  await writePeople(recipe, peopleRows);
  await writeEdges(recipe);
  const manifest = join(out, "manifest.yaml");
  await writeFile(manifest, manifestWith("Person", "KNOWS"));
  const counts = { nodes: people, relationships: people * degree, rows: peopleRows + people * degree };
  await writeJson(join(out, "expected.json"), counts);
  return { manifest, ...counts };
}

export const recipeOf = (options: GenerateOptions): Recipe => checkOptions(schema, options);

/** Writes a seeded graph of people, with its manifest and the counts that loading it must give. */
export async function generate(options: GenerateOptions = {}): Promise<Generated> {
  const recipe = recipeOf(options);
  return writeGraph(recipe).catch((error: unknown) => {
    if (error instanceof GraphfoldError) throw error;
    throw new GraphfoldError(
      recipe.signal?.aborted ? "interrupted" : "stopped",
      `${recipe.out} is not complete: ${messageOf(error)}.`,
    );
  });
}
