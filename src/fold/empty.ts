import { parquet } from "../duckdb/sql.js";
import { graphFilesOf, type InputFile, type LoadPlan } from "../plan/plan.js";
import { readBytes } from "../sources/bytes.js";
import { isSparkPart } from "../sources/found.js";
import type { EmptyPart, Folded } from "../staging/folded.js";
import { at, groupBy, sum } from "../util/lists.js";
import { counted, quoted } from "../util/wording.js";
import type { FoldContext } from "./context.js";

/** Once decompressed. */
async function hasNoBytes(file: InputFile): Promise<boolean> {
  for await (const bytes of readBytes(file)) if (bytes.length > 0) return false;
  return true;
}

async function emptyResources(context: FoldContext, plan: LoadPlan, hasPhantoms: boolean): Promise<EmptyPart[]> {
  const { duck, staged, files } = context;
  const resources = [...groupBy(staged.spans, ({ source }) => source)].map(([source, spans]) => {
    const [first, records] = [at(spans, 0).firstRecord, sum(spans.map((span) => span.records))];
    return { ...at(plan.sources, source), source, first, end: first + records };
  });
  const given = [...staged.vertices, ...staged.edges].flatMap(({ counts = [] }) => counts);
  const parts: EmptyPart[] = [];
  for (const { name, source, first, end, mayBeEmpty, vertices, edges } of resources) {
    if (mayBeEmpty || (plan.isSequel && first === end)) continue;
    if (first < end && !plan.syncs && [...vertices, ...edges].some(({ deletes }) => deletes)) continue;
    const rows = sum(given.filter(({ firstRecord }) => firstRecord === first).map((step) => step.rows));
    const dangling = `SELECT count(*) FROM ${parquet(files.dangling())} WHERE record >= ${first} AND record < ${end}`;
    const noRows = `The resource ${quoted(name)} has no rows`;
    const isTable = at(plan.sources, source).files.every(({ options }) => options.types);
    if (first === end) parts.push({ message: `${noRows}.`, emptyTable: isTable ? source : undefined });
    else if (rows === 0) {
      parts.push({ message: `${noRows}: it has ${counted(end - first, "record")}, all blank, skipped or rejected.` });
    } else if (hasPhantoms && rows === (await duck.number(dangling))) {
      parts.push({ message: `${noRows} but edges to nodes that the input lacks.`, onlyDangling: true });
    }
  }
  return parts;
}

/** An export that failed upstream looks like this, and `--replace` must not take it for the new graph. */
export async function findEmptyParts(
  context: FoldContext,
  plan: LoadPlan,
  { vertexCount, phantomCount }: Pick<Folded, "vertexCount" | "phantomCount">,
): Promise<EmptyPart[]> {
  const parts: EmptyPart[] = [];
  for (const { source, file: index, records, triples } of context.staged.spans) {
    if ((triples ?? records) > 0) continue;
    const file = at(graphFilesOf(plan) ?? at(plan.sources, source).files, index);
    if (!file.options.types && !isSparkPart(file) && !(plan.isSequel && file.origins) && (await hasNoBytes(file)))
      parts.push({ message: `${file.name} is empty.` });
    else if (graphFilesOf(plan))
      parts.push({ message: `${file.name} has no ${plan.rdf ? "triples" : "rows"} that can be loaded.` });
  }
  if (!graphFilesOf(plan)) parts.push(...(await emptyResources(context, plan, phantomCount > 0)));
  return parts.length === 0 && vertexCount + phantomCount === 0 ? [{ message: "The input has no rows." }] : parts;
}
