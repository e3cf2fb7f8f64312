/** An undeclared property whose values are objects becomes a property for each path in them, such as `address.city`. */
import type { Duck } from "../../duckdb/duck.js";
import { literal } from "../../duckdb/sql.js";
import { nameProblem } from "../../plan/names.js";
import { columnsOf, type LoadPlan, type Property, type RowSet } from "../../plan/plan.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import { tagged } from "../../values/encoding.js";
import { observeColumns } from "./infer.js";
import type { RecordMapping, StepColumns } from "./recordmapping.js";
import type { StagedColumn, StagedTable } from "./stagedtable.js";

type Step = [StagedTable, StepColumns];

/** An object with more is a dictionary, whose keys are data. */
const MOST_PATHS = 200;
const OBJECT = "OBJECT";

const isObject = ({ sql }: StagedColumn): string => `prefix(${sql}, '["${OBJECT}"')`;
const objectIn = (column: StagedColumn): string =>
  `CASE WHEN ${isObject(column)} THEN ${column.sql}[${OBJECT.length + 5}:-2] END`;

function leavesOf(structure: unknown, path: string[] = []): string[][] {
  if (typeof structure !== "object" || Array.isArray(structure)) return structure === "NULL" ? [] : [path];
  return Object.entries(structure as object).flatMap(([key, inner]) => leavesOf(inner, [...path, key]));
}

/** Nothing, if there are too many. */
async function pathsIn(duck: Duck, holders: [StagedTable, StagedColumn][]): Promise<string[][] | undefined> {
  const paths = new Set<string>();
  for (const [table, column] of holders) {
    const query = `SELECT DISTINCT json_structure(${objectIn(column)})::VARCHAR AS json FROM ${table.rowsOf([column.level])} WHERE ${isObject(column)}`;
    for await (const { json } of duck.stream<{ json: string }>(query)) {
      for (const path of leavesOf(JSON.parse(json))) paths.add(JSON.stringify(path));
      if (paths.size > MOST_PATHS) return undefined;
    }
  }
  return [...paths].sort().map((path) => JSON.parse(path));
}

/** What no property can hold, such as a mixed list, stays JSON text. */
function leaf(column: StagedColumn, path: string[]): StagedColumn {
  const pointer = path.map((key) => `/${key.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
  const value = `CASE WHEN json_kind(leaf) NOT IN ('${OBJECT}', 'NULL') THEN coalesce(json_tagged(leaf), ${tagged("leaf::VARCHAR", "STRING")}) END`;
  return {
    ...column,
    sql: `list_transform([json_extract(${objectIn(column)}, ${literal(pointer)})], lambda leaf: ${value})[1]`,
  };
}

async function spreadSet<Set extends RowSet>(duck: Duck, set: Set, steps: Step[], progress: Progress): Promise<Set> {
  const [columns, added] = [columnsOf(set), [] as Property[]];
  const dropped = new Set<number>();
  for (const [index, { name, storedAs = name }] of columns.entries()) {
    const holding = steps.filter(([, { values }]) => values[index]?.observed.includes(OBJECT));
    if (holding.length === 0) continue;
    const holders = holding.map(([table, { values }]): [StagedTable, StagedColumn] => [
      table,
      values[index] as StagedColumn,
    ]);
    const found = index < set.key.length ? undefined : await duck.withConnection((own) => pathsIn(own, holders));
    const nameOf = (path: string[]): string => [storedAs, ...path].join(".");
    const isUsable = found && new Set(found.map(nameOf)).size === found.length && !found.map(nameOf).some(nameProblem);
    if (!isUsable)
      progress.notice(`${quoted(name)} holds objects that cannot become properties, so they are stored as JSON text.`);
    const paths = isUsable
      ? found.filter((path) => !columns.some((each) => (each.storedAs ?? each.name) === nameOf(path)))
      : [];
    for (const [table, { values }] of holding) {
      const column = values[index] as StagedColumn;
      const leaves = paths.map((path) => leaf(column, path));
      for (const [offset, each] of leaves.entries()) values[columns.length + added.length + offset] = each;
      const asText = isUsable ? "NULL" : tagged(objectIn(column), "STRING");
      const rest = { ...column, sql: `CASE WHEN ${isObject(column)} THEN ${asText} ELSE ${column.sql} END` };
      values[index] = rest;
      await observeColumns(duck, table, column.level, [rest, ...leaves]);
    }
    added.push(...paths.map((path) => ({ name: nameOf(path) })));
    if (isUsable && steps.every(([, { values }]) => !values[index]?.observed.length)) dropped.add(index);
  }
  const isKept = (_: unknown, index: number): boolean => !dropped.has(index);
  for (const [, step] of steps) step.values = Array.from(step.values).filter(isKept);
  return { ...set, properties: [...columns, ...added].filter(isKept).slice(set.key.length) };
}

/** Returns the plan with the properties that it now has, and gives the steps their values. */
export async function spreadObjects(
  duck: Duck,
  plan: LoadPlan,
  mappings: RecordMapping[],
  progress: Progress,
): Promise<LoadPlan> {
  const spread = async <Set extends RowSet>(kind: "vertices" | "edges", sets: Set[]): Promise<Set[]> => {
    const all = mappings.flatMap((mapping) => mapping[kind].map((step): Step => [mapping.table, step]));
    const holders = new Set(
      all.filter(([, { values }]) => values.some((each) => each?.observed.includes(OBJECT))).map(([, { set }]) => set),
    );
    const result = [...sets];
    for (const index of holders)
      result[index] = await spreadSet(
        duck,
        sets[index] as Set,
        all.filter(([, { set }]) => set === index),
        progress,
      );
    return result;
  };
  return {
    ...plan,
    vertexSets: await spread("vertices", plan.vertexSets),
    edgeSets: await spread("edges", plan.edgeSets),
  };
}
