import type { Duck } from "../../duckdb/duck.js";
import { allOf, anyOf } from "../../duckdb/sql.js";
import { type Expr, type Field, fieldsIn } from "../../plan/expr.js";
import { columnsOf, type InputFile, type LoadPlan, type Property, type Step, storedName } from "../../plan/plan.js";
import type { BlankKey, ColumnUse, Evidence, InferredColumn, SetPlace } from "../../staging/evidence.js";
import { at, groupBy } from "../../util/lists.js";
import { listed, quoted } from "../../util/wording.js";
import type { Table } from "../formats/format.js";
import { absentFields } from "./absent.js";
import type { RecordMapping, StepColumns } from "./recordmapping.js";
import type { StagedColumn } from "./stagedtable.js";

export interface ReadSource {
  mapping: RecordMapping;
  firstRecord: number;
  /** The files that are not empty. */
  inputs: { file: InputFile; table: Table }[];
}

/** A column of a set, as one step fills it. */
interface Filling extends SetPlace {
  property: Property;
  isKey: boolean;
  expr: Expr;
  /** Nothing, where no file has what `expr` reads. */
  column?: StagedColumn;
}

function fillingsOf(plan: LoadPlan, kind: SetPlace["kind"], step: Step, { values }: StepColumns): Filling[] {
  const rowSet = kind === "nodes" ? at(plan.vertexSets, step.set) : at(plan.edgeSets, step.set);
  return columnsOf(rowSet).flatMap((property, index) => {
    const [expr, isKey] = [step.values.get(property.name), index < rowSet.key.length];
    return expr ? { kind, set: step.set, property, isKey, expr, column: values[index] } : [];
  });
}

function allFillings(plan: LoadPlan, { source, vertices, edges }: RecordMapping): Filling[] {
  return [
    ...source.vertices.flatMap((step, index) =>
      step.match ? [] : fillingsOf(plan, "nodes", step, at(vertices, index)),
    ),
    ...source.edges.flatMap((step, index) => fillingsOf(plan, "edges", step, at(edges, index))),
  ];
}

function inferredColumns(plan: LoadPlan, fillings: Filling[]): InferredColumn[] {
  // Under typed headers an ID is text unless an option says otherwise, which is a default and no declaration.
  const isInferred = ({ kind, set, property, isKey, column }: Filling): boolean =>
    Boolean(column?.observed.length) &&
    // Such a name is of a column that is not stored, as the labels or a row's number.
    !storedName(property).startsWith("\0") &&
    (!property.type ||
      plan.isDrafted ||
      (isKey && kind === "nodes" && at(plan.vertexSets, set).convention !== undefined));
  const byColumn = groupBy(fillings.filter(isInferred), ({ kind, set, property }) => `${kind} ${set} ${property.name}`);
  return [...byColumn.values()].map((alike) => {
    const { kind, set, property, isKey } = at(alike, 0);
    const isId = isKey && kind === "nodes" && (property.narrows || at(plan.vertexSets, set).convention);
    const declaredIn = plan.appends ? "statement" : isId ? "--id-type" : "manifest";
    const isByValue = alike.every(({ column }) => column?.type === "ANY");
    const types = [...new Set(alike.flatMap(({ column }) => column?.observed ?? []))];
    return { kind, set, name: storedName(property), isByValue, declaredIn, types };
  });
}

/** A key of JSON, or a part of a nested value, is in no header. Only the records tell whether they have it. */
function isNested({ whole, cells }: Table, { name, level }: Field): boolean {
  const cell = cells.get(name);
  return whole !== undefined && (level > 0 || (cell?.form === "json" && !cell.native));
}

async function columnUses(
  duck: Duck,
  plan: LoadPlan,
  { mapping, inputs }: ReadSource,
  all: Filling[],
): Promise<ColumnUse[]> {
  // A vertex with no key is skipped or rejected, so that column cannot go missing unseen.
  const fillings = all.filter(({ kind, isKey, expr }) => !(isKey && kind === "nodes") && fieldsIn([expr]).length > 0);
  const hasValues = ({ column }: Filling): boolean => Boolean(column?.observed.length);
  const tables = inputs.map(({ table }) => table);
  const unfilled = fillings
    .flatMap((each) => (hasValues(each) ? [] : fieldsIn([each.expr])))
    .filter((field) => tables.some((table) => isNested(table, field)));
  // To tell a missing key from a null takes a second read, which only a sync needs.
  const absent = new Set(
    plan.syncs ? (await absentFields(duck, mapping.source, tables, unfilled)).map(({ field }) => field) : unfilled,
  );
  const has = (table: Table, field: Field): boolean =>
    isNested(table, field) ? !absent.has(field) : field.level > 0 || table.cells.has(field.name);
  return fillings.map(({ kind, set, property, expr }) => {
    const fields = fieldsIn([expr]);
    const lacking = inputs.filter(({ table }) => !fields.some((field) => has(table, field)));
    const [first] = lacking;
    const what = first && isNested(first.table, at(fields, 0)) ? "record with the key" : "column";
    return {
      kind,
      set,
      resource: mapping.source.name,
      property: storedName(property),
      isInSome: lacking.length < inputs.length,
      lack: first && `${first.file.name} has no ${what} ${listed(fields.map(({ name }) => name))}`,
    };
  });
}

/**
 * A blank foreign key only says that there is no such vertex. A blank key is suspect in the record's first vertex, which
 * the record is about, and in a vertex that has other values there.
 */
async function blankKeys(
  duck: Duck,
  plan: LoadPlan,
  { mapping, firstRecord }: ReadSource,
  all: Filling[],
): Promise<BlankKey[]> {
  const { source, table, vertices } = mapping;
  const readers = groupBy(all, ({ column }) => column);
  const found: BlankKey[] = [];
  for (const [index, step] of source.vertices.entries()) {
    const [columns, { name, isKeyless }] = [at(vertices, index), at(plan.vertexSets, step.set)];
    if (step.lookupOnly || isKeyless) continue;
    const hasValue = fillingsOf(plan, "nodes", step, columns).flatMap(({ isKey, property, expr, column }) =>
      column &&
      !isKey &&
      !property.role &&
      expr.op !== "sql" &&
      fieldsIn([expr]).length > 0 &&
      readers.get(column)?.length === 1
        ? `${column.sql} IS NOT NULL`
        : [],
    );
    const isSuspect = index === 0 && step.level === 0 ? "true" : anyOf(hasValue);
    const hasKey = allOf(columns.needs.map(({ has }) => has));
    const [row] = await duck.rows<{ record: number | null }>(
      `SELECT min(record) AS record FROM ${table.rowsOf(columns.levels)}
       WHERE ${allOf([`${columns.applies} IS TRUE`, columns.passes, `NOT ${hasKey}`, isSuspect])}`,
    );
    if (typeof row?.record === "number")
      found.push({
        kind: "nodes",
        set: step.set,
        record: firstRecord + row.record,
        problem: `has no key for its ${quoted(name)}`,
      });
  }
  return found;
}

/** For when the sources are staged, and their values observed. */
export async function gatherEvidence(duck: Duck, plan: LoadPlan, sources: ReadSource[]): Promise<Evidence> {
  const fillings = sources.map(({ mapping }) => allFillings(plan, mapping));
  const evidence: Evidence = { inferred: inferredColumns(plan, fillings.flat()), columns: [], blankKeys: [] };
  for (const [index, source] of sources.entries()) {
    if (source.inputs.length === 0) continue;
    evidence.columns = evidence.columns.concat(await columnUses(duck, plan, source, at(fillings, index)));
    if (plan.syncs) evidence.blankKeys.push(...(await blankKeys(duck, plan, source, at(fillings, index))));
  }
  return evidence;
}
