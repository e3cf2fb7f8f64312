import { anyOf, literal } from "../../duckdb/sql.js";
import { all, type Expr, levelOf, type Test } from "../../plan/expr.js";
import { LONGEST_NAME } from "../../plan/names.js";
import type { Check, Holdings, Level, Property } from "../../plan/plan.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { itemType, sqlType, type ValueType } from "../../values/types.js";
import type { Cell, Table } from "../formats/format.js";
import { rowColumns } from "../scan/rowpacker.js";
import { ownType } from "./convert.js";
import type { ElementEvaluator } from "./elementfields.js";
import { type Computed, Evaluator, elementOf, nameIn, type RowError } from "./evaluate.js";
import { Nesting } from "./nesting.js";
import type { PackedStep } from "./packedsteps.js";

export interface StagedColumn {
  level: number;
  name: string;
  /** How a query over the staged rows refers to it. */
  sql: string;
  type: ValueType;
  compute(evaluator: Evaluator): Computed;
  /** Its errors count only where one of these is true: in the records that a step takes it from. */
  uses: Test[];
  /** The fold compares it, as it does keys and labels, so a long value in it cannot wait on disk. */
  isCompared: boolean;
  /** The types that its values turned out to have. An empty list, which fits any type of list, is "[]". */
  observed: string[];
  /** It holds text, which is observed to be of this numeric type, or INT, if all of it is written as that. */
  narrowsTo?: "INT" | "FLOAT";
  /** For a packed value. Its `sql` is that of its whole row. */
  holds?: Holdings;
  /** For a column that holds no value of a property. */
  sqlType?: string;
}

export interface PackedColumns {
  /** By slot. */
  columns: StagedColumn[];
  packed: string;
  filled: string;
  /** Rejects a record with a bad value up to this slot, unless a column that was added earlier does. */
  checkUpTo(slot: number): void;
}

function nameError(names: string): RowError {
  const unusable = String.raw`list_filter(${names}, lambda name: regexp_matches(name, '\\[uU]|\x00|^__proto__$') OR length(name) > ${LONGEST_NAME})[1]`;
  const rule = String.raw` cannot be a label or a type: it is too long, is __proto__, or holds \u or a NUL`;
  const problem = `'${REASONS.badValue}: ' || to_json(left(${unusable}, 80))::VARCHAR || ${literal(rule)}`;
  return { when: `${unusable} IS NOT NULL`, problem };
}

/** A record with a NULL problem is accepted, so a message that could not be put together must not be NULL. */
const rejectWhere = (test: string, problem: string): string =>
  `WHEN ${test} THEN coalesce(${problem}, '${REASONS.badValue}: a value cannot be converted')`;

/** The columns of a source's table in DuckDB: each value that its steps take from a record, computed once. */
export class StagedTable extends Nesting {
  readonly notices = new Set<string>();
  readonly packedSteps: PackedStep[] = [];
  private readonly columns = new Map<string, StagedColumn>();

  constructor(
    name: string,
    levels: Level[],
    readonly inputs: Table[],
  ) {
    super(name, levels);
  }

  columnsAt(level: number): StagedColumn[] {
    return [...this.columns.values()].filter((column) => column.level === level);
  }

  /** Nothing, where no file has what the expression needs. */
  addValue(expr: Expr, property: Property, use: Test, isKey: boolean): StagedColumn | undefined {
    const type = this.typeOf(expr, property);
    if (!type) return undefined;
    const { only, role, format, dimensions, narrows } = property;
    const column = this.add([expr, type, only, role, format, dimensions], levelOf(expr), type, (evaluator) => {
      const { value, errors } = evaluator.compute(expr, { ...property, type });
      if (role !== "labels" && role !== "type") return { value, errors };
      return { value, errors: (sql) => [...errors(sql), nameError(role === "type" ? `[${sql}]` : sql)] };
    });
    column.uses.push(use);
    column.isCompared ||=
      isKey ||
      role !== undefined ||
      Boolean(property.union || property.gathers || property.isIdPart || property.isSecondaryKey);
    if (narrows) column.narrowsTo = isKey ? "INT" : "FLOAT";
    return column;
  }

  /** Adds the row that the scanner makes of a step's values. Returns their columns by slot, and SQL for the row's own. */
  addPacked(
    given: { expr: Expr; property: Property }[],
    { slots, mostInline }: Omit<PackedStep, "values">,
    use: Test,
  ): PackedColumns | undefined {
    const typed = given.flatMap((each) => {
      const type = this.typeOf(each.expr, each.property);
      return type ? { ...each, type } : [];
    });
    if (typed.length === 0) return undefined;
    const [packed, filled, problem] = rowColumns(this.packedSteps.length);
    const row = this.add(packed, 0, "BOOL", (evaluator) => ({ value: evaluator.scanned(packed) }));
    row.sqlType = packed.type;
    const checkUpTo = (slot: number): void => {
      const check = this.add([problem, slot], 0, "BOOL", (evaluator) => ({
        value: `${evaluator.scanned(problem)} IS NOT NULL AND ${evaluator.scanned(filled)} <= ${slot}`,
        errors: (when) => [{ when, problem: evaluator.scanned(problem) }],
      }));
      Object.assign(check, { sqlType: "BOOLEAN", uses: [use] });
    };
    const values = typed.map(({ type, ...rest }) => ({ ...rest, column: { ...row, type } }));
    this.packedSteps.push({ values, slots, mostInline });
    const columns: StagedColumn[] = [];
    for (const { property, column } of values) columns[property.slot as number] = column;
    const pattern = slots > 1 && this.add(filled, 0, "INT", (evaluator) => ({ value: evaluator.scanned(filled) }));
    if (pattern) pattern.sqlType = filled.type;
    return { columns, packed: row.sql, filled: pattern ? pattern.sql : "0::BIGINT", checkUpTo };
  }

  /** Where `use` is true, rejects a record whose value in this key column is a list or an object. */
  requireSingle(expr: Expr, { type }: StagedColumn, purpose: string, use: Test): void {
    if (type !== "ANY" && !itemType(type)) return;
    const problem = literal(
      `${REASONS.noIdentity}: no single value in ${quoted(nameIn(expr) ?? "its expression")}, ${purpose}`,
    );
    const isSeveral = ({ form, sql }: Cell): string =>
      form === "json" ? `left(${sql}::VARCHAR, 1) IN ('[', '{')` : `${form === "list"} AND ${sql} IS NOT NULL`;
    const column = this.add(["single", expr], levelOf(expr), "BOOL", (evaluator) => ({
      value: anyOf(evaluator.cells(expr).map(isSeveral)),
      errors: (value) => [{ when: value, problem }],
    }));
    column.uses.push(use);
  }

  /** What fails in it counts only where `use` is true. */
  addTest(test: Test, use?: Test): string {
    const column = this.add(test, levelOf(test), "BOOL", (evaluator) => ({
      value: `(${evaluator.test(test)})::BOOLEAN`,
      errors: () => evaluator.errorsIn(test),
    }));
    if (use) column.uses.push(use);
    return column.sql;
  }

  /** The column holds the offending value, where the check is true. */
  addCheck(check: Check): StagedColumn {
    const message = literal(`${REASONS.badValue}: ${check.message}: `);
    const column = this.add(check, check.level, "STRING", (evaluator) => ({
      value: `CASE WHEN ${evaluator.test(check.when)} THEN ${evaluator.show(check.value)} END`,
      errors: (value) => [{ when: `${value} IS NOT NULL`, problem: `${message} || ${value}` }],
    }));
    return Object.assign(column, { isCompared: true, uses: check.rejects ? [all([])] : [] });
  }

  /** The columns of a level. In a nested one, `error` holds what is wrong with the values there. */
  definition(level = 0): string[] {
    return [
      ...(level === 0 ? ["blank BOOLEAN", "problem VARCHAR"] : ["error VARCHAR"]),
      ...this.columnsAt(level).map((column) => `${column.name} ${column.sqlType ?? sqlType(column.type)}`),
      ...this.childrenOf(level).map((child) => `l${child} STRUCT(${this.definition(child)})[]`),
    ];
  }

  /** SQL for each value and nested list of `definition` over one file's records, and for the first error. */
  fill(evaluator: ElementEvaluator, level = 0): { values: [name: string, sql: string][]; error: string } {
    const cases: string[] = [];
    const values = this.columnsAt(level).map(({ name, compute, uses }): [string, string] => {
      const { value, errors } = compute(evaluator);
      const isUsed = anyOf([...new Set(uses.map((use) => evaluator.test(use)))]);
      for (const { when, problem } of errors?.(level === 0 ? name : `${elementOf(level)}.${name}`) ?? [])
        cases.push(rejectWhere(`${when} AND ${isUsed}`, problem));
      return [name, value];
    });
    for (const child of this.childrenOf(level)) {
      const [inner, { value, isSplit, where }] = [this.fill(evaluator, child), at(this.levels, child - 1)];
      for (const { when, problem } of isSplit ? evaluator.errorsIn(value) : [])
        cases.push(rejectWhere(`${when} AND ${evaluator.test(all([where]))}`, problem));
      const element = elementOf(child);
      const elements = evaluator.withFields(elementsOf(at(this.levels, child - 1), evaluator), child);
      // DuckDB shares no work inside a lambda, so the values are named in one step and checked in the next.
      const named = [element, ...inner.values.map(([name, sql]) => `${name} := ${sql}`)];
      const computed =
        named.length > 1 ? `list_transform(${elements}, lambda ${element}: struct_insert(${named}))` : elements;
      const fields = [`error: ${inner.error}`, ...inner.values.map(([name]) => `${name}: ${element}.${name}`)];
      values.push([`l${child}`, `list_transform(${computed}, lambda ${element}: {${fields}})`]);
    }
    return { values, error: cases.length > 0 ? `CASE ${cases.join(" ")} END` : "NULL::VARCHAR" };
  }

  /** The declared type, or else that of the files' columns. Nothing, where no file has what the expression needs. */
  private typeOf(expr: Expr, property: Property): ValueType | undefined {
    const cells = this.inputs.flatMap((input) => new Evaluator(input).cells(expr));
    const [own, ...others] = new Set(cells.map(ownType));
    for (const { caveat } of property.type ? [] : cells)
      if (caveat) this.notices.add(`${quoted(property.name)} ${caveat}.`);
    for (const { needsType } of cells)
      if (needsType && !property.type?.startsWith(needsType.only ?? ""))
        refuse(`${quoted(property.name)} ${needsType.reason}.`);
    return own && (property.type ?? (others.length > 0 ? "ANY" : own));
  }

  private add(identity: unknown, level: number, type: ValueType, compute: StagedColumn["compute"]): StagedColumn {
    const id = JSON.stringify(identity, (key, value) => (key === "required" || key === "eachItem" ? undefined : value));
    const name = `x${this.columns.size}`;
    const unused = { uses: [], isCompared: false, observed: [] };
    const column = this.columns.get(id) ?? { level, name, sql: this.column(level, name), type, compute, ...unused };
    this.columns.set(id, column);
    return column;
  }
}

/** A query with a row for each element of the level in each of the records, under the name that expressions use for it. */
export function elementRows(nesting: Nesting, level: number, evaluator: Evaluator, records: string): string {
  return nesting
    .around([level])
    .reduce(
      (from, each) =>
        `(SELECT *, unnest(${elementsOf(at(nesting.levels, each - 1), evaluator)}) AS ${elementOf(each)} FROM ${from})`,
      records,
    );
}

function elementsOf({ value, key, isSplit }: Level, evaluator: Evaluator): string {
  if (isSplit) return `list_transform(${evaluator.cells(value)[0]?.exact}, lambda member: {v: member})`;
  const json = evaluator.json(value);
  const under = (name: string, members: string): string =>
    `list_transform(json_elements(${members}), lambda member: {k: ${name}, v: member})`;
  if (key !== undefined) return under("''", json);
  return `flatten(list_transform(list_zip(json_keys(${json}), json_extract(${json}, '$.*')), lambda entry: ${under("entry[1]", "entry[2]")}))`;
}
