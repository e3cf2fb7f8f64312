import { itemType, type Scalar } from "../../values/types.js";
import { all, type Expr, field, isIn, not } from "../expr.js";
import type { Check, RowSet } from "../plan.js";
import type { HeaderField } from "./fields.js";
import type { Part } from "./parts.js";

/**
 * Files may differ in a property's type, so each converts its own, and the set declares none. Where all `parts` give a
 * set of one type, and some as an array, a single value is a list of one.
 */
export function propertyValues(set: RowSet, fields: HeaderField[], parts: Part[] = []): [string, Expr][] {
  return fields.flatMap(({ name, column, property, isSet }): [string, Expr][] => {
    if (!property) return [];
    const alike = isSet ? parts.flatMap((part) => part.fields.filter((each) => each.name === name)) : [];
    const types = alike.map((each) => each.property?.type ?? "STRING");
    const [item, other] = new Set(types.map((type) => itemType(type) ?? (type as Scalar)));
    const gathers = item && !other && alike.every((each) => each.isSet);
    const union = gathers && types.some(itemType);
    if (!set.properties.some((each) => each.name === name))
      set.properties.push({ name, ...(union ? { union } : gathers && { gathers }) });
    const isWrapped = union && !itemType(property.type ?? "STRING");
    const to = isWrapped
      ? { ...property, type: `${item}[]` as const, format: { ...property.format, listDelimiter: "" } }
      : property;
    return [[name, to.type ? { op: "cast", value: field(column), to: { name, ...to } } : field(column)]];
  });
}

/** Notices for a boolean that neo4j-admin and Neptune would take for false. */
export function booleanChecks({ fields }: Part): Check[] {
  return fields.flatMap(({ column, property }): Check[] => {
    if (property?.type !== "BOOL" || property.only) return [];
    const value = field(column);
    const when = all([not(isIn(value, ["true", "false"])), { op: "compare", value, operator: "=", operand: true }]);
    const outcome = "It is stored as true, where neo4j-admin stores false.";
    return [
      {
        level: 0,
        when,
        value,
        message: `${JSON.stringify(column)} is not written true or false`,
        rejects: false,
        outcome,
      },
    ];
  });
}
