/** Chooses the properties that are packed as their files are scanned, and so never enter DuckDB. */
import { type Expr, fieldsIn, type Target } from "../../plan/expr.js";
import type { LoadPlan, Property, RowSet, Source, Step } from "../../plan/plan.js";
import { REASONS } from "../../staging/staged.js";
import { at, groupBy } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { parserFor } from "../../values/parse/parser.js";
import type { FixedType } from "../../values/types.js";
import type { Table } from "../formats/format.js";
import type { PackedValue } from "../scan/rowpacker.js";
import { convertTo, ownType } from "./convert.js";

export interface OpenedSource {
  source: Source;
  tables: Table[];
}

/** The column that the expression stores as it is, and what that is converted to. */
export function plainOf(expr: Expr, property: Property): [field: string, target: Target] | undefined {
  const [value, target] = expr.op === "cast" && !property.type ? [expr.value, expr.to] : [expr, property];
  return value.op === "field" && value.level === 0 ? [value.name, target] : undefined;
}

/** How the scanner gets the value from this table. Nothing, if it cannot, or if the table lacks the column. */
export function packedValue(expr: Expr, property: Property, table: Table): Omit<PackedValue, "slot"> | undefined {
  const [field = "", declared] = plainOf(expr, property) ?? [];
  const cell = table.cells.get(field);
  if (!declared || cell?.position === undefined) return undefined;
  const isGuessed = !declared.type && ownType(cell) === "ANY";
  const { type = (isGuessed && cell.guess) || ownType(cell), only, dimensions } = declared;
  if (type === "ANY" || type === "MAP") return undefined;
  const isFloats = cell.form === "list";
  if (isFloats && (type !== "FLOAT[]" || only)) return undefined;
  const [target, format] = [
    { type, only, dimensions },
    { ...cell.format, ...declared.format },
  ];
  if (!parserFor(target, format)) return undefined;
  const { expected } = convertTo(cell, { ...declared, type });
  const subject = `${REASONS.badValue}: ${quoted(field)} is `;
  return {
    position: cell.position,
    isJson: cell.form === "json" || undefined,
    isFloats,
    isGuessed,
    target,
    format,
    subject,
    expected,
  };
}

/** The fold compares these, or learns their type from all their values. */
const isFoldedBySql = ({ role, union, gathers, isIdPart, isSecondaryKey, narrows, hidden }: Property): boolean =>
  Boolean(role || union || gathers || isIdPart || isSecondaryKey || narrows || hidden);

interface StepInput {
  step: Step;
  tables: Table[];
  /** The fields that several of the source's values read. The scanner would parse them for each, as for each type of a router. */
  shared: Set<string>;
}

function canPack(property: Property, readings: StepInput[]): boolean {
  const types = new Set<FixedType | undefined>();
  for (const { step, tables, shared } of readings) {
    const expr = step.values.get(property.name);
    if (!expr) continue;
    const [field] = plainOf(expr, property) ?? [];
    if (field === undefined) return false;
    for (const table of tables.filter(({ cells }) => cells.has(field)))
      types.add(shared.has(field) ? undefined : packedValue(expr, property, table)?.target.type);
  }
  return !isFoldedBySql(property) && types.size === 1 && !types.has(undefined);
}

/** DuckDB folds and sorts edges faster with a few integers than with a BLOB, and the scanner parses those too. */
const hasFewIntegers = ({ properties }: RowSet): boolean =>
  properties.length <= 4 && properties.every(({ type }) => type === "INT");

/** Whether its files each give some of a few columns. DuckDB merges those faster than threads merge packed rows. */
function joinsFewColumns({ properties }: RowSet, readings: StepInput[]): boolean {
  if (properties.length > 8) return false;
  const filledBy = ({ values }: Step, { cells }: Table): string =>
    `${properties.flatMap(({ name }, index) => (fieldsIn([values.get(name)]).some((field) => cells.has(field.name)) ? index : []))}`;
  return (
    new Set(readings.flatMap(({ step, tables }) => tables.flatMap((table) => filledBy(step, table) || []))).size > 1
  );
}

/** The fields that are stored as they are, with no declared type. */
export function undeclaredFields(plan: LoadPlan, source: Source): string[] {
  const fieldsOf = (sets: RowSet[], steps: Step[]): string[] =>
    steps.flatMap(({ set, values }) =>
      at(sets, set).properties.flatMap((property) => {
        const expr = values.get(property.name);
        const [field, target] = (expr && plainOf(expr, property)) ?? [];
        return field === undefined || target?.type ? [] : field;
      }),
    );
  return [...new Set([...fieldsOf(plan.vertexSets, source.vertices), ...fieldsOf(plan.edgeSets, source.edges)])];
}

/** The plan, with a slot for each such property. */
export function withSlots(plan: LoadPlan, sources: OpenedSource[]): LoadPlan {
  const readings = sources.map(({ source, tables }) => {
    const fields = [...source.vertices, ...source.edges].flatMap(({ values }) => fieldsIn([...values.values()]));
    const repeated = [...groupBy(fields, ({ name }) => name)].filter(([, alike]) => alike.length > 1);
    return { source, tables, shared: new Set(repeated.map(([name]) => name)) };
  });
  const slotted = <Set extends RowSet>(kind: "vertices" | "edges", sets: Set[]): Set[] => {
    const all = readings.flatMap(({ source, ...rest }) => source[kind].map((step): StepInput => ({ step, ...rest })));
    const bySet = groupBy(all, ({ step }) => step.set);
    return sets.map((set, index) => {
      if (kind === "edges" && hasFewIntegers(set)) return set;
      let slot = 0;
      const own = bySet.get(index) ?? [];
      if (plan.onDuplicate === "merge" && !("convention" in set) && joinsFewColumns(set, own)) return set;
      return {
        ...set,
        properties: set.properties.map((each) => (canPack(each, own) ? { ...each, slot: slot++ } : each)),
      };
    });
  };
  return { ...plan, vertexSets: slotted("vertices", plan.vertexSets), edgeSets: slotted("edges", plan.edgeSets) };
}
