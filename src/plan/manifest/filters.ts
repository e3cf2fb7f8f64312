import { all, any, type Expr, not, type Test } from "../expr.js";
import { type Filter, OPERATORS } from "./grammar/graph.js";

export function toTest(filter: Filter, read: (name: string) => Expr, fail: (message: string) => never): Test {
  const each = (filters: Filter[]): Test[] => filters.map((inner) => toTest(inner, read, fail));
  const { field, foo, operator = foo, value, ...groups } = filter;
  const isComparison = field !== undefined && operator !== undefined && value !== undefined;
  if (Object.keys(filter).length !== (isComparison ? 3 : Math.min(1, Object.keys(groups).length) || -1)) {
    fail("a filter has a field, an operator and a value, or else one of and, or, not and if_then.");
  }
  if (isComparison) return { op: "compare", value: read(field), operator: OPERATORS[operator], operand: value };
  if (groups.if_then) return any(each(groups.if_then).map((test, index) => (index === 0 ? not(test) : test)));
  if (groups.not) return not(all(each([groups.not].flat())));
  return groups.or ? any(each(groups.or)) : all(each(groups.and ?? []));
}
