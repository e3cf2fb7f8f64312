import { at } from "../lists.js";
import { columnsOf, type Expr, type LoadPlan, type Property, type Source, type ValueType } from "../plan/plan.js";
import { sqlType } from "../staging/columns.js";
import { allOf, anyOf, literal } from "../staging/sql.js";
import { quoted } from "../wording.js";
import { convert } from "./convert.js";
import { REASONS, type Table, type WantedFields } from "./table.js";

/** One converted value of a record. */
interface Slot {
  column: string;
  expr: Expr;
  property: Property;
}

/** Where a step finds its row in a staged record. */
export interface StepColumns {
  /** True where the step yields a row. */
  yields: string;
  values: string[];
}

const typeOf = (property: Property): ValueType => property.type ?? "STRING";

/** A source's staged table: a row for each record, with every value that its steps take, converted. */
export class RecordShape {
  readonly vertices: StepColumns[];
  readonly edges: StepColumns[];
  private readonly slots = new Map<string, Slot>();

  constructor(
    private readonly plan: LoadPlan,
    readonly source: Source,
  ) {
    this.vertices = source.vertices.map((step) => {
      const set = at(plan.vertexSets, step.set);
      const values = columnsOf(set).map((property, index) => this.slotFor(step.values[index], property));
      return { values, yields: allOf(set.key.map((property, index) => identifies(at(values, index), property))) };
    });
    this.edges = source.edges.map((step) => {
      const set = at(plan.edgeSets, step.set);
      const [from, to] = [at(this.vertices, step.from), at(this.vertices, step.to)];
      const { key } = at(plan.vertexSets, set.source);
      const differs = anyOf(key.map((_, index) => `${from.values[index]} <> ${to.values[index]}`));
      return {
        values: columnsOf(set).map((property, index) => this.slotFor(step.values[index], property)),
        yields: allOf([from.yields, to.yields, ...(step.dropsLoops ? [differs] : [])]),
      };
    });
  }

  wantedFields(): WantedFields {
    const wanted: WantedFields = new Map();
    const exprs = [...this.source.vertices, ...this.source.edges].flatMap(({ values }) => values);
    for (const expr of exprs) if (expr) wanted.set(expr.name, expr.required || (wanted.get(expr.name) ?? false));
    return wanted;
  }

  definition(): string {
    const slots = [...this.slots.values()].map(({ column, property }) => `${column} ${sqlType(typeOf(property))}`);
    return ["blank BOOLEAN", "problem VARCHAR", ...slots].join();
  }

  /** The staged rows for `records`, a query over the table. A record with any problem yields nothing. */
  query(table: Table, records: string): string {
    const values: string[] = [];
    const faults: string[] = [];
    for (const { column, expr, property } of this.slots.values()) {
      const cell = table.cell(expr.name);
      const conversion = cell && convert(cell, property);
      values.push(`(${conversion?.value ?? "NULL"})::${sqlType(typeOf(property))} AS ${column}`);
      if (!cell || !conversion?.isGiven) continue;
      const detail = `${literal(`${REASONS.badValue}: ${quoted(expr.name)} is `)} || to_json(left(${cell.sql}, 80))::VARCHAR`;
      const fault = `${detail} || ${literal(`, not ${conversion.expected}`)}`;
      faults.push(`WHEN ${column} IS NULL AND ${conversion.isGiven} THEN ${fault}`);
    }
    const problem = `CASE WHEN blank THEN NULL WHEN problem IS NOT NULL THEN problem ${faults.join(" ")}
      WHEN NOT ${this.yieldsAnything()} THEN ${this.missingIdentity()} END`;
    const columns = [...this.slots.values()].map(({ column }) => column);
    return `SELECT blank, ${problem}, ${columns} FROM (SELECT *, ${values} FROM (${records}))`;
  }

  private slotFor(expr: Expr | undefined, property: Property): string {
    if (!expr) return `NULL::${sqlType(typeOf(property))}`;
    const id = JSON.stringify([expr.name, property.type, property.only]);
    const slot = this.slots.get(id) ?? { column: `x${this.slots.size}`, expr, property };
    this.slots.set(id, slot);
    return slot.column;
  }

  private yieldsAnything(): string {
    const created = this.vertices.filter((_, index) => !at(this.source.vertices, index).lookupOnly);
    return anyOf([...created, ...this.edges].map(({ yields }) => yields));
  }

  private missingIdentity(): string {
    const cases = this.source.vertices.flatMap((step, stepIndex) => {
      const set = at(this.plan.vertexSets, step.set);
      return set.key.map((property, index) => {
        const isPresent = identifies(at(at(this.vertices, stepIndex).values, index), property);
        const detail = `no value in ${quoted(step.values[index]?.name ?? property.name)}, the identity of ${set.name}`;
        return `WHEN NOT ${isPresent} THEN ${literal(`${REASONS.noIdentity}: ${detail}`)}`;
      });
    });
    return `CASE ${cases.join(" ")} ELSE '${REASONS.noIdentity}: the record yields no vertex and no edge' END`;
  }
}

/** NaN equals nothing in Cypher, so a vertex could never be found by it. */
function identifies(column: string, property: Property): string {
  if (typeOf(property) === "STRING") return `coalesce(${column} <> '', false)`;
  return typeOf(property) === "FLOAT" ? `coalesce(NOT isnan(${column}), false)` : `(${column} IS NOT NULL)`;
}
