import { allOf, anyOf, literal } from "../../duckdb/sql.js";
import { all, any, type Expr, levelOf, not, type Test, text } from "../../plan/expr.js";
import {
  columnsOf,
  type EdgeSet,
  type LoadPlan,
  type Source,
  type Step,
  storedName,
  type VertexSet,
  type VertexStep,
} from "../../plan/plan.js";
import { withStandIn } from "../../staging/overflow.js";
import { isPacked, MOST_INLINE_BYTES } from "../../staging/packedrows.js";
import { REASONS, ROWS_PER_RECORD } from "../../staging/staged.js";
import { at } from "../../util/lists.js";
import { figure, quoted } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import type { Table } from "../formats/format.js";
import { type NamedField, watchNamedFields } from "./absent.js";
import { ElementEvaluator } from "./elementfields.js";
import { nameIn } from "./evaluate.js";
import type { StagedColumn, StagedTable } from "./stagedtable.js";

/** Where a step finds its row in the staged table. */
export interface StepColumns {
  set: number;
  levels: number[];
  /** By the set's columns. */
  values: (StagedColumn | undefined)[];
  /** The stored names of the properties by which it names a vertex, in place of the key. */
  match?: string[];
  /** Where the step fills a column that has a slot. */
  row?: { packed: string; filled: string };
  /** False where the record is for other steps, and NULL where it does not say. */
  applies: string;
  /** False where a filter drops the row. */
  passes: string;
  /** True where the row only names one to delete. */
  deletes?: string;
  /** What the row must have, each with the problem of lacking it. */
  needs: { has: string; problem: string }[];
}

const MOST_ROWS_PER_STEP = 1_000_000;

export function yieldsRow({ applies, passes, needs }: StepColumns): string {
  return allOf([`${applies} IS TRUE`, passes, ...needs.map(({ has }) => has)]);
}

/** NaN equals nothing in Cypher, so a vertex could never be found by it. */
function identifies(column: StagedColumn | undefined): string {
  if (!column || itemType(column.type)) return "false";
  const { sql, type } = column;
  if (type === "ANY")
    return String.raw`coalesce(NOT regexp_matches(${sql}, '^\["(\w+\[|OBJECT|STRING",""]$|FLOAT","-?nan)'), false)`;
  if (type === "STRING") return `coalesce(${sql} <> '', false)`;
  return type === "FLOAT" ? `coalesce(NOT isnan(${sql}), false)` : `(${sql} IS NOT NULL)`;
}

const conjunctsOf = (test: Test | undefined): Test[] =>
  test?.op === "all" ? test.tests.flatMap(conjunctsOf) : test ? [test] : [];

/**
 * Adds the step's values to the table. A vertex needs its key, and an edge its relationship type. Where `needed` is not
 * true, nothing takes its row.
 */
function addStep(
  table: StagedTable,
  step: Step & Pick<VertexStep, "match">,
  set: VertexSet | EdgeSet,
  needed?: Test,
): StepColumns {
  const [conjuncts, filters] = [conjunctsOf(step.when), conjunctsOf(step.where)];
  const within = (node: Expr | Test | undefined, tests: Test[]): Test => {
    const inScope = [0, ...table.around(node ? [levelOf(node)] : [])];
    return all(tests.filter((test) => inScope.includes(levelOf(test))));
  };
  const needs: StepColumns["needs"] = [];
  const useOf = (expr: Expr | undefined, isStored: boolean): Test =>
    within(expr, [
      ...conjuncts,
      ...filters,
      ...conjunctsOf(needed),
      ...(step.deletes && isStored ? [not(step.deletes)] : []),
    ]);
  const slotted = set.properties.filter(isPacked);
  const packing = { slots: slotted.length, mostInline: MOST_INLINE_BYTES["name" in set ? "nodes" : "edges"] };
  const given = slotted.flatMap((property) => {
    const expr = step.values.get(property.name);
    return expr ? { expr, property } : [];
  });
  let row: ReturnType<StagedTable["addPacked"]>;
  const values = columnsOf(set).map((property, index, columns) => {
    if (property.slot === 0) row = table.addPacked(given, packing, useOf(undefined, true));
    // The order of the columns decides which of a record's problems is named.
    if (property.slot !== undefined && !isPacked(columns[index + 1] ?? {})) row?.checkUpTo(property.slot);
    if (property.slot !== undefined) return row?.columns[property.slot];
    const [isKey, isType] = [step.match?.includes(property.name) ?? index < set.key.length, property.role === "type"];
    const expr = step.values.get(property.name) ?? (isType && "type" in set ? text(set.type) : undefined);
    const use = useOf(expr, !isKey && !isType);
    const column = expr && table.addValue(expr, property, use, isKey);
    const purpose = "name" in set ? isKey && `the identity of ${set.name}` : isType && "the relation";
    if (expr && column && purpose) table.requireSingle(expr, column, purpose, use);
    const lack = column && (column.type === "ANY" || itemType(column.type)) ? "no single value" : "no value";
    const problem = `${REASONS.noIdentity}: ${lack} in ${quoted((expr && nameIn(expr)) ?? property.name)}, ${purpose}`;
    if (purpose) needs.push({ has: identifies(column), problem: literal(problem) });
    return column;
  });
  const applies = allOf(conjuncts.map((test) => table.addTest(test)));
  const passes = allOf(
    filters.map((test, index) => table.addTest(test, within(test, [...conjuncts, ...filters.slice(0, index)]))),
  );
  const deletes = step.deletes && table.addTest(step.deletes, within(step.deletes, [...conjuncts, ...filters]));
  const match = step.match?.flatMap((name) => columnsOf(set).filter((each) => each.name === name)).map(storedName);
  return { set: step.set, levels: [step.level], values, match, row, applies, passes, deletes, needs };
}

/** How a source's records become vertices and edges, by way of a table with one row for each record. */
export class RecordMapping {
  readonly checks: StagedColumn[];
  readonly named: NamedField[];
  readonly vertices: StepColumns[];
  readonly edges: StepColumns[];
  /** How many positions each step has within a record. */
  readonly stride: number;

  constructor(
    plan: LoadPlan,
    readonly source: Source,
    readonly table: StagedTable,
  ) {
    this.checks = source.checks.map((check) => table.addCheck(check));
    this.named = watchNamedFields(source, table);
    this.vertices = source.vertices.map((step, index) => {
      const edges = step.lookupOnly ? source.edges.filter(({ from, to }) => from === index || to === index) : [];
      const needed =
        edges.length > 0 && edges.every(({ where }) => where) ? any(edges.map(({ where }) => all([where]))) : undefined;
      const own = addStep(table, step, at(plan.vertexSets, step.set), needed);
      if (!step.filter) return own;
      return {
        ...own,
        passes: allOf([own.passes, anyOf([`(${table.addTest(step.filter)} IS NOT FALSE)`, own.deletes ?? []].flat())]),
      };
    });
    this.edges = source.edges.map((step) => {
      const ends = [at(this.vertices, step.from), at(this.vertices, step.to)];
      const needed = all([step.from, step.to].map((end) => at(source.vertices, end).where));
      const own = addStep(table, step, at(plan.edgeSets, step.set), needed);
      const [levels, passes] = [ends.flatMap((end) => end.levels), allOf([...ends, own].map((each) => each.passes))];
      return { ...own, levels, passes, needs: [...ends, own].flatMap(({ needs }) => needs) };
    });
    this.stride = Math.floor(ROWS_PER_RECORD / (this.vertices.length + this.edges.length));
  }

  /** Inserts `records`, a query over one input file. A record with any problem will yield nothing. */
  insertFrom(input: Table, records: string): string {
    const { table } = this;
    const { values, error } = table.fill(new ElementEvaluator(input));
    const nested = this.source.levels.map((_, index) => table.firstOf([index + 1], `r${index + 1}.error`));
    const problems = ["problem", error, ...nested, ...this.tooManyRows(), this.yieldsNothing()];
    const uncompared = table.columnsAt(0).filter(({ isCompared }) => !isCompared);
    const stored = new Map(uncompared.map(({ name, type }) => [name, withStandIn(name, type)]));
    return `INSERT INTO ${table.name}
      SELECT ${["blank", `CASE WHEN NOT blank THEN coalesce(${problems}) END`, ...values.map(([name]) => stored.get(name) ?? name)]}
      FROM (SELECT ${["*", ...values.map(([name, sql]) => `${sql} AS ${name}`)]} FROM (${records}))`;
  }

  private tooManyRows(): string[] {
    if (this.source.levels.length === 0) return [];
    const most = Math.min(MOST_ROWS_PER_STEP, this.stride);
    const counts = new Set([...this.vertices, ...this.edges].map(({ levels }) => this.table.countOf(levels)));
    const problem = `${REASONS.badRecord}: one step makes over ${figure(most)} rows of it, the limit. Split the record`;
    return [`CASE WHEN greatest(${[...counts]}) > ${most} THEN '${problem}' END`];
  }

  /** A record that gives no row is a reject, unless a filter or a map chose to leave it out. */
  private yieldsNothing(): string {
    const { source, table } = this;
    const somewhere = ({ levels }: StepColumns, test: string): string =>
      source.levels.length > 0 ? `(${table.firstOf(levels, `CASE WHEN ${test} THEN true END`)} IS NOT NULL)` : test;
    const steps = [...this.vertices, ...this.edges];
    const making = steps.filter((_, index) => !source.vertices[index]?.lookupOnly);
    const lacks = making.flatMap(({ levels, applies, passes, needs }) =>
      needs.map(({ has, problem }) =>
        table.firstOf(levels, `CASE WHEN ${applies} AND ${passes} AND NOT ${has} THEN ${problem} END`),
      ),
    );
    const isLeftOut = anyOf(steps.map((step) => somewhere(step, `(${step.applies} AND ${step.passes}) IS FALSE`)));
    const otherwise = `CASE WHEN NOT ${isLeftOut} THEN '${REASONS.noIdentity}: the record yields no vertex and no edge' END`;
    return `CASE WHEN NOT ${anyOf(making.map((step) => somewhere(step, yieldsRow(step))))} THEN coalesce(${[...new Set(lacks), otherwise]}) END`;
  }
}
