/** The packed rows of a source's steps, between the scanner that makes them and the staged table. */
import { type Expr, fieldsIn, partsOf, type Test } from "../../plan/expr.js";
import { nodesOf, type Property, type Source } from "../../plan/plan.js";
import type { RowsFile } from "../../staging/rowsfile.js";
import { joinHoldings, type RowPlan } from "../scan/rowpacker.js";
import { namedFields } from "./absent.js";
import { packedValue } from "./slots.js";
import type { StagedColumn, StagedTable } from "./stagedtable.js";

/** One step's values that have a slot. */
export interface PackedStep {
  values: { expr: Expr; property: Property; column: StagedColumn }[];
  slots: number;
  mostInline: number;
}

/** Has the scanner make the rows, and hand DuckDB only the fields that something else reads. */
export function askForRows(source: Source, { inputs, packedSteps }: StagedTable, file: RowsFile): void {
  const packed = new Set<Expr | Test | undefined>(packedSteps.flatMap(({ values }) => values.map(({ expr }) => expr)));
  const others = [...nodesOf(source).filter((node) => !packed.has(node)), ...namedFields(source, inputs)];
  const readsWhole = others.flatMap(partsOf).some((part) => part.op === "element" && part.level === 0);
  for (const input of inputs) {
    const plans = packedSteps.map(({ values, slots, mostInline }): RowPlan => {
      const own = values.flatMap(({ expr, property }) => {
        const value = packedValue(expr, property, input);
        return value ? { ...value, slot: property.slot as number } : [];
      });
      return { values: own, slots, mostInline, file };
    });
    input.pack?.(
      plans,
      fieldsIn([...others, input.where]).map(({ name }) => name),
      readsWhole,
    );
  }
}

/** For when the files have been read. */
export function observeRows({ inputs, packedSteps }: StagedTable): void {
  for (const [row, { values }] of packedSteps.entries()) {
    for (const { expr, property, column } of values) {
      column.holds = joinHoldings(inputs.flatMap(({ holdings }) => holdings?.[row]?.[property.slot as number] ?? []));
      const types = inputs.flatMap((input) => packedValue(expr, property, input)?.target.type ?? []);
      column.observed = column.holds.longest > 0 ? types.slice(0, 1) : [];
    }
  }
}

/** Takes back each guess that a value did not fit. Returns whether there was one, so that the rows lack a value. */
export function dropWrongGuesses({ inputs, packedSteps }: StagedTable): boolean {
  const wrong = packedSteps
    .flatMap(({ values }) => values)
    .filter(({ column }) => column.holds?.peculiarities.includes("another type"));
  for (const { name } of fieldsIn(wrong.map(({ expr }) => expr)))
    for (const { cells } of inputs) delete cells.get(name)?.guess;
  return wrong.length > 0;
}
