import type { TextFormat } from "../values/text.js";
import type { Restriction, Scalar, ValueType } from "../values/types.js";

/** One of GraFlo's built-in transforms, as SQL over the text `given`. It gives NULL where Python would fail. */
export interface Builtin {
  sql: string;
  /** The type to parse `given` as, for SQL that uses `parsed`. */
  takes?: Scalar;
  gives: Scalar | "json";
}

/** What a value is converted to. Messages use the name. */
export interface Target {
  name: string;
  /** Without one, the value keeps the type that its file gives it. */
  type?: ValueType;
  only?: Restriction;
  /** In place of the file's. */
  format?: Partial<TextFormat>;
  /** How many items a vector has. */
  dimensions?: number;
}

export interface Field {
  op: "field";
  name: string;
  /** 0 for the record, else the nested level whose element holds it. */
  level: number;
  /** A file without the column is refused. In JSON, so is a name that looks mistyped. */
  required: boolean;
  /** An element that is a plain value stands for the field. */
  orSelf?: boolean;
  /** It names an edge's end, and a list names one for each item. `declared` is the LIST property that reads it too. */
  eachItem?: { declared?: Target };
}

/** How a value is taken from a record. */
export type Expr =
  | Field
  | { op: "text"; text: string }
  /** The level's whole element, and the key that it sits under. */
  | { op: "element" | "nestingKey"; level: number }
  /** The first that is not missing. */
  | { op: "first"; values: Expr[] }
  | { op: "when"; test: Test; value: Expr }
  /** A value that does not convert rejects its record. */
  | { op: "cast"; value: Expr; to: Target }
  | { op: "call"; value: Expr; builtin: Builtin }
  /** SHA-256 of the names and values, as Python writes them in JSON. */
  | { op: "hash"; entries: [name: string, value: Expr][] }
  /** The items of these lists, trimmed and without empty ones. */
  | { op: "names"; values: Expr[]; delimiter?: string }
  /** The element of a level that is one item of the cell `value`. */
  | { op: "item"; level: number; value: Expr }
  /** The items of a field, where a single value is a list of one. A level goes over them, and `member` is its element. */
  | { op: "members"; value: Field }
  | { op: "member"; level: number; value: Field }
  | { op: "join"; values: Expr[]; separator: string }
  /** A user's expression: as written, as compiled, and with its inputs. One that fails rejects its record. */
  | { op: "sql"; text: string; sql: string; values: Expr[]; place: string; isCondition: boolean };

export type Operator = "=" | "<>" | "<" | "<=" | ">" | ">=";

/** Comparing a missing value gives neither true nor false. */
export type Test =
  /** `given` takes the empty string for missing, and `present` does not. */
  | { op: "given" | "present"; value: Expr }
  | { op: "holds"; value: Expr }
  /** The record meets the `where` of its file's connector. */
  | { op: "kept" }
  /** The record is a message that its topic got since the last load. */
  | { op: "sequel" }
  /** The record is a message whose edges of this type an earlier load has written. */
  | { op: "loaded"; type: string }
  | { op: "in"; value: Expr; texts: string[] }
  | { op: "compare"; value: Expr; operator: Operator; operand: string | number | boolean }
  | { op: "all" | "any"; tests: Test[] }
  | { op: "not"; test: Test };

export const text = (constant: string): Expr => ({ op: "text", text: constant });
export const given = (value: Expr): Test => ({ op: "given", value });
export const present = (value: Expr): Test => ({ op: "present", value });
export const isIn = (value: Expr, texts: string[]): Test => ({ op: "in", value, texts });
export const not = (test: Test): Test => ({ op: "not", test });
export const any = (tests: Test[]): Test => ({ op: "any", tests });
export const all = (tests: (Test | undefined)[]): Test => ({
  op: "all",
  tests: tests.filter((test) => test !== undefined),
});
export const first = (values: Expr[]): Expr => (values.length === 1 && values[0]) || { op: "first", values };

export const when = (test: Test, value: Expr): Expr => ({ op: "when", test, value });
export const NOTHING: Expr = first([]);

export function field(name: string, required = true): Field {
  return { op: "field", name, level: 0, required };
}

/** The node and all that is inside it. */
export function partsOf(node: Expr | Test | undefined): (Expr | Test)[] {
  if (!node) return [];
  const inner = [
    ...("values" in node ? node.values : []),
    ...("tests" in node ? node.tests : []),
    ...("entries" in node ? node.entries.map(([, value]) => value) : []),
    "value" in node ? node.value : undefined,
    "test" in node ? node.test : undefined,
  ];
  return [node, ...inner.flatMap(partsOf)];
}

/** The fields that these nodes read. */
export function fieldsIn(nodes: (Expr | Test | undefined)[]): Field[] {
  return nodes.flatMap(partsOf).filter((part) => part.op === "field");
}

/** The deepest level that it reads. */
export function levelOf(node: Expr | Test): number {
  return partsOf(node).reduce((deepest, part) => Math.max(deepest, "level" in part ? part.level : 0), 0);
}
