import { join } from "node:path";
import type { Duck } from "../../duckdb/duck.js";
import type { Layout, LoadPlan } from "../../plan/plan.js";
import { writeJson } from "../../staging/files.js";
import { type FileSpan, REASONS, type Staged } from "../../staging/staged.js";
import { groupBy, range, sum } from "../../util/lists.js";
import { counted, listed } from "../../util/wording.js";
import { readTabs } from "../tabfiles.js";
import { type Naming, nameIris } from "./naming.js";
import { type RunTask, withThreads } from "./rdfthreads.js";
import { parseFiles, type ReadingContext, type ReadPart } from "./reading.js";

export interface RdfContext extends ReadingContext {
  duck: Duck;
  plan: LoadPlan;
  prefixesPath: string;
}

const filesOf = (stems: string[], ending: string): string[] => stems.map((stem) => `${stem}.${ending}`);

/** Returns the bytes of the longest line. */
async function gatherSubjects(run: RunTask, stems: string[], parts: ReadPart[], naming: Naming): Promise<number> {
  const all = [...new Set(Object.values(naming.names).flatMap((names) => [...names.values()]))];
  const indexes = new Map<string | undefined, number>(all.map((name, index) => [name, index]));
  const indexed = parts.map(({ stem, iris, blocks }) => ({
    path: `${stem}.nodes`,
    names: Int32Array.from(iris, ([use, iri]) => indexes.get(naming.names[use].get(iri)) as number),
    blocks: groupBy(blocks, ([partition]) => partition),
  }));
  const names = all.map((name) => JSON.stringify(name));
  const gathering = stems.map((stem, partition) => {
    const inputs = indexed.map((part) => ({ ...part, blocks: part.blocks.get(partition) ?? [] }));
    return run("gather", { inputs, names, stem });
  });
  return Math.max(...(await Promise.all(gathering)));
}

/** Makes the table `types`, which names the number that each task gave a relationship type. */
async function listTypes(duck: Duck, parts: ReadPart[], { names }: Naming): Promise<void> {
  await duck.run("CREATE TABLE types (task INTEGER, number INTEGER, name VARCHAR)");
  const types = await duck.appender("types");
  for (const { task, iris } of parts) {
    for (const [number, [use, iri]] of iris.entries()) {
      if (use !== "type") continue;
      for (const value of [task, number, names.type.get(iri)]) types.appendVarchar(`${value}`);
      types.endRow();
    }
  }
  types.closeSync();
}

/** A record is a line. Makes the table `parts`, with the first record of each task that has rejects. */
async function numberRecords(duck: Duck, files: ReadPart[][]): Promise<FileSpan[]> {
  await duck.run("CREATE TABLE parts (task INTEGER, first BIGINT)");
  const spans: FileSpan[] = [];
  let line = 0;
  for (const [file, parts] of files.entries()) {
    const [firstRecord, triples] = [line, sum(parts.map((part) => part.triples))];
    for (const { task, lines, rejected } of parts) {
      if (rejected > 0) await duck.run(`INSERT INTO parts VALUES (${task}, ${line})`);
      line += lines;
    }
    spans.push({ source: 0, file, firstRecord, records: ++line - firstRecord, triples });
  }
  return spans;
}

async function report(
  { mapping, progress, prefixesPath }: RdfContext,
  parts: ReadPart[],
  naming: Naming,
): Promise<void> {
  const { names, prefixes, lengthened } = naming;
  const used = Object.entries(names).filter(([, given]) => given.size > 0);
  const iris = used.map(([use, given]) => [use, Object.fromEntries([...given].map(([iri, name]) => [name, iri]))]);
  await writeJson(prefixesPath, { prefixes: Object.fromEntries(prefixes), ...Object.fromEntries(iris) });
  const longer = `${counted(lengthened.length, "IRI")} got a longer name (see prefixes.json)`;
  if (lengthened.length > 0) progress.notice(`To stay apart, ${longer}: ${listed(lengthened, 4)}.`);
  const [mistyped, leftOut] = [sum(parts.map((part) => part.mistyped)), sum(parts.map((part) => part.otherLanguages))];
  if (mistyped > 0) progress.notice(`Kept as text, for not fitting the XSD type: ${counted(mistyped, "literal")}.`);
  if (leftOut > 0)
    progress.notice(`Left out, for a language other than ${mapping.languages}: ${counted(leftOut, "literal")}.`);
}

/** Worker threads parse the triples and fold each resource. DuckDB is left to join and fold the relationships. */
export function stageRdf(context: RdfContext): Promise<Staged> {
  const { duck, plan, mapping, folder } = context;
  return withThreads(duck.settings, async (run) => {
    const { files, partitions: count } = await parseFiles(context, run);
    const parts = files.flat();
    const naming = nameIris(parts, mapping.names);
    await report(context, parts, naming);
    const partitions = range(count).map((partition) => join(folder, `partition-${partition}`));
    const longest = await gatherSubjects(run, partitions, parts, naming);
    await listTypes(duck, parts, naming);
    const stems = parts.map(({ stem }) => stem);
    const links = readTabs(filesOf(stems, "edges"), {
      s0: "VARCHAR",
      t0: "VARCHAR",
      task: "INTEGER",
      number: "INTEGER",
    });
    const subjects = `SELECT 0::BIGINT AS pos, uri AS p0, json_extract_string(labels, '$[*]') AS p1, literals AS p2
      FROM ${readTabs(filesOf(partitions, "subjects"), { uri: "VARCHAR", labels: "VARCHAR", literals: "VARCHAR" }, longest)}`;
    const objectsOnly = `SELECT 0, t0, NULL, NULL
      FROM (SELECT DISTINCT t0 FROM ${links} AS link ANTI JOIN ${readTabs(filesOf(partitions, "uris"), { uri: "VARCHAR" })} AS subject ON t0 = uri)`;
    const edges = `SELECT 0::BIGINT AS pos, s0, t0, name AS p0 FROM ${links} JOIN types USING (task, number)`;
    const problems = `SELECT first + line AS record, '${REASONS.badRecord}: ' || detail AS problem
      FROM ${readTabs(filesOf(stems, "problems"), { task: "INTEGER", line: "BIGINT", detail: "VARCHAR" })} JOIN parts USING (task)`;
    const rejected = sum(parts.map((part) => part.rejected));
    return {
      // The plan declares every type.
      layout: { vertexSets: plan.vertexSets, edgeSets: plan.edgeSets } as Layout,
      vertices: [{ rows: [subjects, objectsOnly], isFolded: true, references: [], skipped: 0, rejected: 0 }],
      edges: [{ rows: [edges], skipped: 0, rejected: 0 }],
      problems,
      spans: await numberRecords(duck, files),
      records: { read: sum(parts.map(({ triples }) => triples)) + rejected, blank: 0, rejected },
    };
  });
}
