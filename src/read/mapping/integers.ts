/** Most keys are integers, and DuckDB takes several times as long to get one as text and convert it. */
import { type Expr, type Field, fieldsIn } from "../../plan/expr.js";
import { columnsOf, type LoadPlan, nodesOf, type RowSet, type Source, type Step } from "../../plan/plan.js";
import { at } from "../../util/lists.js";
import type { Table } from "../formats/format.js";
import { plainOf } from "./slots.js";

function integerValues({ values }: Step, set: RowSet): Expr[] {
  return columnsOf(set).flatMap((property) => {
    const expr = values.get(property.name);
    const [, target] = (expr && property.slot === undefined && plainOf(expr, property)) || [];
    return expr && target?.type === "INT" && !target.only && !target.format ? expr : [];
  });
}

/** Has the scanner parse the fields that nothing reads but as a plain INT. */
export function askForIntegers({ vertexSets, edgeSets }: LoadPlan, source: Source, tables: Table[]): void {
  const values = new Set<unknown>([
    ...source.vertices.flatMap((step) => integerValues(step, at(vertexSets, step.set))),
    ...source.edges.flatMap((step) => integerValues(step, at(edgeSets, step.set))),
  ]);
  const namesOf = (fields: Field[]): string[] => fields.map(({ name }) => name);
  const nodes = nodesOf(source);
  const integers = namesOf(fieldsIn(nodes.filter((node) => values.has(node))));
  for (const table of tables) {
    const others = new Set(namesOf(fieldsIn([...nodes.filter((node) => !values.has(node)), table.where])));
    table.parseIntegers?.(integers.filter((name) => !others.has(name)));
  }
}
