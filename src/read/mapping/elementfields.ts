import type { Field } from "../../plan/expr.js";
import { pointersTo } from "../../values/macros.js";
import { Evaluator, elementOf } from "./evaluate.js";

/** Takes all fields out of a nested element at once. DuckDB would parse the element again for each mention of a field. */
export class ElementEvaluator extends Evaluator {
  /** By level, the fields that have been read so far. */
  private readonly fields = new Map<number, string[]>();

  /** Gives a level's elements their fields. Call it once all SQL that reads them has been made. */
  withFields(elements: string, level: number): string {
    const pointers = (this.fields.get(level) ?? []).map(pointersTo);
    if (pointers.length === 0) return elements;
    let place = 0;
    const fields = pointers.map(
      (own, index) => `f${index} := coalesce(${own.map(() => `json_given(parsed.found[${++place}])`)})`,
    );
    const parsed = `list_transform(${elements}, lambda own: {own: own, found: json_extract(own.v, [${pointers.flat()}])})`;
    return `list_transform(${parsed}, lambda parsed: struct_insert(parsed.own, ${fields}))`;
  }

  protected override nestedField(_: string, { name, level }: Field): string {
    const names = this.fields.get(level) ?? [];
    if (!names.includes(name)) this.fields.set(level, [...names, name]);
    return `${elementOf(level)}.f${this.fields.get(level)?.indexOf(name)}`;
  }
}
