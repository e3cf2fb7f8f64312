import type { Duck } from "../../duckdb/duck.js";
import { type Column, columnsOf, type Layout, type LoadPlan, type RowSet } from "../../plan/plan.js";
import { isPacked } from "../../staging/packedrows.js";
import { at, range } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { listed, quoted } from "../../util/wording.js";
import { equalInteger, tagged, untagged } from "../../values/encoding.js";
import { itemType, sqlType, type ValueType } from "../../values/types.js";
import { joinHoldings } from "../scan/rowpacker.js";
import type { RecordMapping, StepColumns } from "./recordmapping.js";
import type { StagedColumn, StagedTable } from "./stagedtable.js";

function typesIn({ sql, type, narrowsTo }: StagedColumn): string {
  if (type === "ANY")
    return `coalesce(list(DISTINCT CASE WHEN suffix(${sql}, '[]]') THEN '[]' ELSE split_part(${sql}, '"', 2) END) FILTER (${sql} IS NOT NULL), [])`;
  const isInteger = `bool_and(coalesce(try_cast(${sql} AS BIGINT)::VARCHAR = ${sql}, ${sql} IS NULL))`;
  const isFloat = String.raw`bool_and(regexp_full_match(${sql}, '-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?'))`;
  const numbers = `WHEN ${isInteger} THEN ['INT'] WHEN ${narrowsTo === "FLOAT" && isFloat} THEN ['FLOAT']`;
  return `CASE WHEN count(${sql}) = 0 THEN [] ${narrowsTo ? numbers : ""} ELSE ['${type}'] END`;
}

/** Fills in `observed`. */
export async function observeColumns(
  duck: Duck,
  table: StagedTable,
  level: number,
  columns: StagedColumn[],
): Promise<void> {
  const query = `SELECT [${columns.map(typesIn)}]::VARCHAR[][] AS types FROM ${table.rowsOf([level])} LIMIT 1`;
  const [row] = await duck.rows<{ types: string[][] }>(query);
  for (const [index, column] of columns.entries()) column.observed = row?.types[index] ?? [];
}

export async function observeTypes(duck: Duck, table: StagedTable): Promise<void> {
  for (const level of range(table.levels.length + 1))
    await observeColumns(
      duck,
      table,
      level,
      table.columnsAt(level).filter((column) => !column.sqlType),
    );
}

function widest(seen: string[]): ValueType {
  return (["STRING", "FLOAT"] as const).find((type) => seen.includes(type)) ?? "INT";
}

function commonType(seen: string[]): ValueType {
  const lists = seen.filter((type) => type !== "[]" && type.endsWith("[]"));
  const [type = "STRING", ...others] = new Set(seen.map((each) => (each === "[]" ? (lists[0] ?? "STRING[]") : each)));
  return others.length > 0 ? "ANY" : (type as ValueType);
}

function inferColumns(set: RowSet, title: string, steps: StepColumns[], progress: Progress): RowSet<Column> {
  const seen = columnsOf(set).map((_, index) => [
    ...new Set(steps.flatMap(({ values }) => values[index]?.observed ?? [])),
  ]);
  const unfilled = columnsOf(set).flatMap(({ name, role, hidden }, index) =>
    role || hidden || at(seen, index).length > 0 ? [] : name,
  );
  if (seen.flat().length > 0 && unfilled.length > 0)
    progress.notice(`No column fills ${listed(unfilled)} of ${quoted(title)}.`);
  for (const [index, { name, narrows }] of set.key.entries()) {
    if (narrows || !at(seen, index).includes("STRING") || at(seen, index).length === 1) continue;
    const problem = `The identity ${quoted(name)} of ${quoted(title)} is text in some records only, and "1" is not 1.`;
    progress.notice(`${problem} Declare its type to join them.`);
  }
  // An empty table's key has no values to go by. Its column's own type is what later rows will have.
  const typesOf = (index: number): string[] =>
    index < set.key.length && at(seen, index).length === 0
      ? steps.flatMap(({ values }) => values[index]?.type ?? []).filter((type) => type !== "ANY")
      : at(seen, index);
  const columns = columnsOf(set).map(
    ({ name, storedAs = name, type, only: _, format: __, narrows, ...traits }, index) => ({
      ...traits,
      name: storedAs,
      type: type ?? (narrows ? widest(at(seen, index)) : commonType(typesOf(index))),
      ...(isPacked(traits) && { holds: joinHoldings(steps.flatMap(({ values }) => values[index]?.holds ?? [])) }),
    }),
  );
  return { key: columns.slice(0, set.key.length), properties: columns.slice(set.key.length) };
}

/** Gives each undeclared property the one type that its values have, or ANY. */
export function inferTypes(
  { vertexSets, edgeSets, indexes }: LoadPlan,
  mappings: RecordMapping[],
  progress: Progress,
): Layout {
  const infer = (kind: "vertices" | "edges", set: RowSet, index: number, title: string): RowSet<Column> => {
    const steps = mappings.flatMap((mapping) => mapping[kind].filter((step) => step.set === index));
    return inferColumns(set, title, steps, progress);
  };
  return {
    vertexSets: vertexSets.map((set, index) => ({ ...set, ...infer("vertices", set, index, set.name) })),
    edgeSets: edgeSets.map((set, index) => ({ ...set, ...infer("edges", set, index, set.relation) })),
    indexes,
  };
}

/** A staged value in the type that was inferred for its property. In a key, 1.0 is 1, as it is to Cypher. */
export function asInferred(column: StagedColumn | undefined, type: ValueType, isKey: boolean): string {
  const nothing = `NULL::${sqlType(type)}`;
  if (!column || column.type === "MAP" || type === "MAP") return column?.sql ?? nothing;
  if (column.narrowsTo) return `try_cast(${column.sql} AS ${sqlType(type)})`;
  if (type !== "ANY") {
    if (column.type === "ANY") return untagged(column.sql, type);
    // A column of another type holds no value, or the property would be ANY.
    return column.type === type ? column.sql : nothing;
  }
  const value = column.type === "ANY" ? column.sql : tagged(column.sql, column.type);
  if (!isKey || itemType(column.type)) return value;
  const integer = tagged(equalInteger(`${value}[${'["FLOAT",'.length + 1}:-2]`), "INT");
  return `CASE WHEN prefix(${value}, '["FLOAT",') THEN coalesce(${integer}, ${value}) ELSE ${value} END`;
}
