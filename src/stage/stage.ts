import { at } from "../lists.js";
import { type Column, columnsOf, type LoadPlan, type Property, type RowSet } from "../plan/plan.js";
import type { Progress } from "../progress.js";
import { ROWS_PER_RECORD } from "../staging/columns.js";
import type { Duck } from "../staging/duck.js";
import { unionAll } from "../staging/sql.js";
import type { Losses, RecordCounts, Staged } from "../staging/staged.js";
import { listed, quoted } from "../wording.js";
import { MACROS } from "./macros.js";
import { openTable } from "./open.js";
import { RecordShape, type StepColumns } from "./record.js";
import type { Table } from "./table.js";

interface OpenSource {
  shape: RecordShape;
  tables: (Table | undefined)[];
}

const IS_ACCEPTED = "NOT blank AND problem IS NULL";

/** Every header is checked before any file is read through. */
async function openSources(plan: LoadPlan, progress: Progress): Promise<OpenSource[]> {
  const sources: OpenSource[] = [];
  for (const source of plan.sources) {
    const shape = new RecordShape(plan, source);
    const tables: (Table | undefined)[] = [];
    for (const file of source.files) {
      tables.push(await openTable(file, shape.wantedFields(), progress));
      if (!tables.at(-1)) progress.notice(`${file.name} is empty.`);
    }
    sources.push({ shape, tables });
  }
  return sources;
}

function noteUnfilledProperties(plan: LoadPlan, sources: OpenSource[], progress: Progress): void {
  const note = (kind: "vertices" | "edges", index: number, set: RowSet, name: string): void => {
    const steps = sources.flatMap(({ shape, tables }) =>
      shape.source[kind].filter((step) => step.set === index).map(({ values }) => ({ values, tables })),
    );
    const isFilled = (column: number): boolean =>
      steps.some(({ values, tables }) => tables.some((table) => values[column] && table?.cell(values[column].name)));
    const unfilled = columnsOf(set).flatMap((property, column) => (isFilled(column) ? [] : property.name));
    if (steps.length > 0 && unfilled.length > 0)
      progress.notice(`No column fills ${listed(unfilled)} of ${quoted(name)}.`);
  };
  for (const [index, set] of plan.vertexSets.entries()) note("vertices", index, set, set.name);
  for (const [index, set] of plan.edgeSets.entries()) note("edges", index, set, set.relation);
}

function settleTypes<Set extends RowSet>(set: Set): Omit<Set, keyof RowSet> & RowSet<Column> {
  const settle = ({ name, type = "STRING" }: Property): Column => ({ name, type });
  return { ...set, key: set.key.map(settle), properties: set.properties.map(settle) };
}

/** Adds the source's steps to their sets, as queries over its table. */
async function addSteps(duck: Duck, staged: Staged, shape: RecordShape, table: string): Promise<void> {
  const steps = [...shape.vertices, ...shape.edges];
  const skips = steps.map(({ yields }) => `count(*) FILTER (${IS_ACCEPTED} AND NOT ${yields})::DOUBLE`);
  const counts = at(
    await duck.rows<RecordCounts & { skipped: number[] }>(
      `SELECT count(*) AS read, count(*) FILTER (blank) AS blank, count(problem) AS rejected, [${skips}] AS skipped
       FROM ${table}`,
    ),
    0,
  );
  const firstRecord = staged.records.read;
  const aliased = (values: string[], prefix: string): string[] => values.map((sql, at) => `${sql} AS ${prefix}${at}`);
  const keyOf = (step: number): string[] => {
    const { key } = at(staged.layout.vertexSets, at(shape.source.vertices, step).set);
    return at(shape.vertices, step).values.slice(0, key.length);
  };
  const select = (step: StepColumns, columns: string[]): string => {
    const pos = `(rowid + ${firstRecord}) * ${ROWS_PER_RECORD} + ${steps.indexOf(step)} AS pos`;
    return `SELECT ${[pos, ...columns]} FROM ${table} WHERE ${IS_ACCEPTED} AND ${step.yields}`;
  };
  const addRows = (set: Losses & { rows: string[] }, step: StepColumns, ends: string[] = []): void => {
    set.rows.push(select(step, [...ends, ...aliased(step.values, "p")]));
    set.skipped += at(counts.skipped, steps.indexOf(step));
    set.rejected += counts.rejected;
  };
  for (const [index, { set, lookupOnly }] of shape.source.vertices.entries()) {
    if (!lookupOnly) addRows(at(staged.vertices, set), at(shape.vertices, index));
  }
  for (const [index, { set, from, to }] of shape.source.edges.entries()) {
    const step = at(shape.edges, index);
    addRows(at(staged.edges, set), step, [...aliased(keyOf(from), "s"), ...aliased(keyOf(to), "t")]);
    for (const end of [from, to]) {
      const vertex = at(shape.source.vertices, end);
      if (vertex.lookupOnly) at(staged.vertices, vertex.set).references.push(select(step, aliased(keyOf(end), "p")));
    }
  }
  for (const count of ["read", "blank", "rejected"] as const) staged.records[count] += counts[count];
}

/** Reads and converts the whole input into DuckDB. A record's row id is its number, so order costs no column. */
export async function stage(duck: Duck, plan: LoadPlan, progress: Progress): Promise<Staged> {
  const sources = await openSources(plan, progress);
  noteUnfilledProperties(plan, sources, progress);
  await duck.run(MACROS);
  const staged: Staged = {
    layout: { vertexSets: plan.vertexSets.map(settleTypes), edgeSets: plan.edgeSets.map(settleTypes) },
    vertices: plan.vertexSets.map(() => ({ rows: [], references: [], skipped: 0, rejected: 0 })),
    edges: plan.edgeSets.map(() => ({ rows: [], skipped: 0, rejected: 0 })),
    problems: "",
    spans: [],
    records: { read: 0, blank: 0, rejected: 0 },
  };
  const problems: string[] = [];
  for (const [source, { shape, tables }] of sources.entries()) {
    const name = `source${source}`;
    await duck.run(`CREATE TABLE ${name} (${shape.definition()})`);
    let firstRecord = staged.records.read;
    problems.push(`SELECT rowid + ${firstRecord} AS record, problem FROM ${name} WHERE problem IS NOT NULL`);
    for (const [file, table] of tables.entries()) {
      const records = (await table?.insert(duck, (from) => `INSERT INTO ${name} ${shape.query(table, from)}`)) ?? 0;
      staged.spans.push({ source, file, firstRecord, records });
      firstRecord += records;
      progress.advance(records);
    }
    await addSteps(duck, staged, shape, name);
  }
  return { ...staged, problems: unionAll(problems) };
}
