import type { Duck } from "../../duckdb/duck.js";
import { allOf, anyOf } from "../../duckdb/sql.js";
import { partsOf } from "../../plan/expr.js";
import { type Column, columnsOf, LABELS, type RowSet, type Step } from "../../plan/plan.js";
import { FILLED, isPacked, PACKED } from "../../staging/packedrows.js";
import {
  type Matching,
  REASONS,
  ROWS_PER_RECORD,
  type Staged,
  type StagedSet,
  type StepCount,
} from "../../staging/staged.js";
import { at, groupBy, range } from "../../util/lists.js";
import { sqlType } from "../../values/types.js";
import { asInferred } from "./infer.js";
import { type RecordMapping, type StepColumns, yieldsRow } from "./recordmapping.js";

const aliased = (values: string[], prefix: string): string[] =>
  values.map((sql, index) => `${sql} AS ${prefix}${index}`);

/** Whether the step takes more than a key from its records. In JSON, any field has a column, filled or not. */
function readsValues({ values }: StepColumns, step: Step, set: RowSet<Column>): boolean {
  const readsLabels = partsOf(step.values.get(LABELS.name)).some(({ op }) => op === "field");
  return columnsOf(set).some(({ role }, index) => {
    const column = index < set.key.length ? undefined : values[index];
    return column && (role ? readsLabels : column.type !== "ANY" || column.observed.length > 0);
  });
}

/** What is to be counted of one step. */
interface CountedStep {
  set: StagedSet;
  step: StepColumns;
  yields: string;
  count: StepCount;
}

const STEPS_PER_QUERY = 50;

/** The steps have the same levels. */
async function countSteps(duck: Duck, staged: Staged, { table }: RecordMapping, steps: CountedStep[]): Promise<void> {
  const countOf = (test: string): string => `count(CASE WHEN ${test} THEN 1 END)`;
  const numbers = async (from: string, each: (counted: CountedStep) => string[]): Promise<number[][]> => {
    const lists = steps.map((counted) => `[${each(counted)}]`);
    return at(await duck.rows<{ all: number[][] }>(`SELECT [${lists}]::DOUBLE[][] AS "all" FROM ${from}`), 0).all;
  };
  const given = await numbers(table.rowsOf(at(steps, 0).step.levels), ({ step, yields }) => [
    countOf(`${step.applies} IS NOT FALSE AND NOT ${yields}`),
    countOf(yields),
    `max(CASE WHEN ${yields} THEN record END)`,
  ]);
  const rejected =
    staged.records.rejected > 0
      ? await numbers(`${table.name} WHERE problem IS NOT NULL`, ({ step }) => [
          countOf(`${step.levels.some(Boolean) || step.applies} IS NOT FALSE`),
        ])
      : [];
  for (const [index, { set, count }] of steps.entries()) {
    const [skipped = 0, rows = 0, last] = at(given, index);
    set.skipped += skipped;
    set.rejected += rejected[index]?.[0] ?? 0;
    Object.assign(count, { rows, isDense: count.isFlat && last === rows - 1 });
  }
}

/** Adds the rows of a source's steps to their sets, as queries over its table. Returns the work of counting them. */
export function addRows(
  staged: Staged,
  mapping: RecordMapping,
  firstRecord: number,
  syncs: boolean,
): ((duck: Duck) => Promise<void>)[] {
  const { source, table, vertices, edges, stride } = mapping;
  const { vertexSets, edgeSets } = staged.layout;
  const valuesOf = ({ values }: StepColumns, set: RowSet<Column>): string[] =>
    columnsOf(set).map(({ type, isRowNumber }, index) =>
      isRowNumber ? `record + ${firstRecord}` : asInferred(values[index], type, index < set.key.length),
    );
  const selectedOf = (step: StepColumns, set: RowSet<Column>): string[] => {
    const held = aliased(valuesOf(step, set), "p").filter(
      (_, index) => !isPacked(set.properties[index - set.key.length] ?? {}),
    );
    const { packed = "NULL::BLOB", filled = "NULL::BIGINT" } = step.row ?? {};
    return set.properties.some(isPacked) ? [...held, `${packed} AS ${PACKED}`, `${filled} AS ${FILLED}`] : held;
  };
  const matchOf = ({ set, match }: StepColumns): number[] | undefined =>
    match?.map((name) => columnsOf(at(vertexSets, set)).findIndex((column) => column.name === name));
  const keyOf = (step: StepColumns): string[] => {
    const set = at(vertexSets, step.set);
    return (
      matchOf(step)?.map((column) => at(valuesOf(step, set), column)) ?? valuesOf(step, { ...set, properties: [] })
    );
  };
  const select = (step: StepColumns, yields: string, columns: string[]): string => {
    const offset = `${[...vertices, ...edges].indexOf(step) * stride} + ${table.positionOf(step.levels)}`;
    return `SELECT (record + ${firstRecord}) * ${ROWS_PER_RECORD} + ${offset} AS pos, ${columns}
      FROM ${table.rowsOf(step.levels)} WHERE ${yields}`;
  };
  const steps: CountedStep[] = [];
  const add = (set: StagedSet, step: StepColumns, yields: string, columns: string[], matching?: Matching): void => {
    const count: StepCount = { firstRecord, rows: 0, isFlat: !step.levels.some(Boolean), isDense: false };
    const writes = step.deletes ? allOf([yields, `NOT ${step.deletes}`]) : yields;
    const query = (test: string): string => {
      const sql = select(step, test, columns);
      if (matching) set.matches = (set.matches ?? new Map()).set(sql, matching);
      return sql;
    };
    set.rows.push(query(writes));
    set.counts?.push(count);
    steps.push({ set, step, yields: writes, count });
    if (step.deletes) set.deletions = [...(set.deletions ?? []), query(allOf([yields, step.deletes]))];
  };
  const addRejects = (
    set: StagedSet,
    step: StepColumns,
    hasValues: boolean,
    ends: Record<string, StepColumns>,
  ): void => {
    if (!syncs || staged.records.rejected === 0) return;
    const from = `FROM ${table.name} WHERE problem IS NOT NULL`;
    const isUnknown = Object.values(ends).some(
      (end) => end.match || end.levels.some(Boolean) || at(vertexSets, end.set).isKeyless,
    );
    const keys = Object.entries(ends).flatMap(([prefix, end]) =>
      isUnknown
        ? at(vertexSets, end.set).key.map(({ type }, index) => `NULL::${sqlType(type)} AS ${prefix}${index}`)
        : aliased(keyOf(end), prefix),
    );
    // In a record that is malformed, any value may stand in the key's place.
    const isMalformed = `prefix(problem, '${REASONS.badRecord}')`;
    const hasKeys = Object.values(ends).flatMap((end) => [
      ...end.needs.map(({ has }) => has),
      ...keyOf(end).map((part) => `${part} IS NOT NULL`),
    ]);
    const query = isUnknown
      ? `SELECT ${keys}, true AS has_values, false AS is_named ${from}`
      : `SELECT ${keys}, ${hasValues} AS has_values, ${allOf([`NOT ${isMalformed}`, ...hasKeys])} AS is_named ${from} AND (${step.applies} IS NOT FALSE OR ${isMalformed})`;
    set.rejects = [...(set.rejects ?? []), query];
  };
  const lookups = vertices.filter((_, index) => at(source.vertices, index).lookupOnly);
  for (const step of vertices.filter((each) => !lookups.includes(each))) {
    const columns = selectedOf(step, at(vertexSets, step.set));
    add(at(staged.vertices, step.set), step, yieldsRow(step), columns);
    addRejects(
      at(staged.vertices, step.set),
      step,
      readsValues(step, at(source.vertices, vertices.indexOf(step)), at(vertexSets, step.set)),
      { p: step },
    );
  }
  for (const [index, { set, dropsLoops, ...ends }] of source.edges.entries()) {
    const [step, from, to] = [at(edges, index), at(vertices, ends.from), at(vertices, ends.to)];
    const differs = dropsLoops ? [anyOf(keyOf(from).map((part, column) => `${part} <> ${keyOf(to)[column]}`))] : [];
    const yields = allOf([
      yieldsRow(step),
      ...differs,
      ...[from, to].flatMap(({ deletes }) => (deletes ? `NOT ${deletes}` : [])),
    ]);
    const keys = [...aliased(keyOf(from), "s"), ...aliased(keyOf(to), "t")];
    const matching = (from.match ?? to.match) && { s: matchOf(from), t: matchOf(to) };
    add(at(staged.edges, set), step, yields, [...keys, ...selectedOf(step, at(edgeSets, set))], matching);
    addRejects(at(staged.edges, set), step, readsValues(step, at(source.edges, index), at(edgeSets, set)), {
      s: from,
      t: to,
    });
    for (const end of [from, to].filter((each) => lookups.includes(each) && !each.match))
      at(staged.vertices, end.set).references.push(select(step, yields, aliased(keyOf(end), "p")));
  }
  return [...groupBy(steps, ({ step }) => `${table.around(step.levels)}`).values()].flatMap((alike) =>
    range(Math.ceil(alike.length / STEPS_PER_QUERY)).map(
      (part) => (duck: Duck) =>
        countSteps(duck, staged, mapping, alike.slice(part * STEPS_PER_QUERY, (part + 1) * STEPS_PER_QUERY)),
    ),
  );
}
