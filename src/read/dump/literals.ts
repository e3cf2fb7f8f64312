/** From the literals of a dump to the values of properties. */
import { shortened } from "../../util/wording.js";
import { readDuration } from "../../values/durations.js";
import type { Tagged } from "../../values/encoding.js";
import { readPoint } from "../../values/points.js";
import { readDateTime, readTime } from "../../values/times.js";
import type { Value, Values } from "./graph.js";

/** An integer is a bigint, and a float a number. */
export type Literal = null | boolean | bigint | number | string | Literal[] | Map<string, Literal> | { value: Value };

export const problem = (why: string): Literal => ({ value: { problem: why } });

const FORMS = { takesCypherForms: true };
/** No time, duration or point is written longer. */
const LONGEST_ARGUMENT = 500;
const TEXT_FIELDS = ["crs", "timezone"];
const MIXED_NUMBERS =
  "is a list of integers and floats. Neo4j would make floats of them all, and Memgraph would not. Write 1.0 for 1";

/** In the canonical text of a time or a date-time, only an offset has a sign after the clock. A zone's name follows it. */
const hasOffset = (text: string): boolean => /:[\d:.]+[+-]/.test(text);
const withZone = (text?: string): string | undefined => text && (hasOffset(text) ? text : `${text}+00:00`);
const withoutZone = (text?: string): string | undefined => (text && !hasOffset(text) ? text : undefined);
const FUNCTIONS = new Map<string, [Tagged[0], (text: string) => string | undefined]>([
  ["date", ["DATE", (text) => /^(.*)T00:00:00$/.exec(readDateTime(text, FORMS) ?? "")?.[1]]],
  ["datetime", ["DATETIME", (text) => withZone(readDateTime(text, FORMS))]],
  ["localdatetime", ["DATETIME", (text) => withoutZone(readDateTime(text, FORMS))]],
  ["time", ["TIME", (text) => withZone(readTime(text, FORMS))]],
  ["localtime", ["TIME", (text) => withoutZone(readTime(text, FORMS))]],
  ["duration", ["DURATION", readDuration]],
  ["point", ["POINT", (text) => readPoint(text, {})]],
]);

export const isFunction = (name: string): boolean => FUNCTIONS.has(name);

/** The argument as the value parsers take it. Nothing, for one that a server would make an error or a null of. */
function argumentText(argument: Literal): string | undefined {
  if (!(argument instanceof Map)) return typeof argument === "string" ? argument : undefined;
  const fields = [...argument].map(([key, value]) => {
    const isUsable = TEXT_FIELDS.includes(key.toLowerCase())
      ? typeof value === "string" && !value.includes(",")
      : /^\w+$/.test(key) && (typeof value === "number" || typeof value === "bigint");
    return isUsable ? `${key}:${Object.is(value, -0) ? "-0.0" : value}` : undefined;
  });
  return fields.includes(undefined) ? undefined : `{${fields}}`;
}

/** What one of Cypher's functions for times, durations and points makes of a text or a map. */
export function constructed(name: string, argument: Literal): Value {
  const [[type, read] = [], text] = [FUNCTIONS.get(name), argumentText(argument)];
  if (text === undefined) return { problem: `gives ${name}() a null, or a value of the wrong type` };
  const value = text.length > LONGEST_ARGUMENT ? undefined : read?.(text);
  return type && value ? [type, value] : { problem: `is ${name}(${shortened(text)}), which is no such value` };
}

/** Of all items of a list, for Neo4j to store it. */
const variantOf = ([type, value]: Tagged): string =>
  type + (type === "POINT" ? `${value}`.split(";", 1) : /TIME/.test(type) ? hasOffset(`${value}`) : "");

function listOf(items: (Value | undefined)[]): Value {
  if (items.some((item) => !item || (Array.isArray(item) ? item[0].endsWith("]") : item.vector)))
    return { problem: "is a list with a null or a list in it" };
  const unusable = items.find((item) => !Array.isArray(item));
  if (unusable) return unusable;
  const tagged = items as Tagged[];
  const values = tagged.map(([, value]) => value);
  if (new Set(tagged.map(variantOf)).size <= 1) return [`${tagged[0]?.[0] ?? "STRING"}[]` as Tagged[0], values];
  return tagged.every(([type, value]) => type === "FLOAT" || (type === "INT" && typeof value === "number"))
    ? { problem: MIXED_NUMBERS, vector: ["FLOAT[]", values] }
    : { problem: "is a list whose items differ in type" };
}

/** Nothing, for null. */
export function valueOfLiteral(literal: Literal): Value | undefined {
  if (typeof literal === "string") return ["STRING", literal];
  if (typeof literal === "boolean") return ["BOOL", literal];
  if (typeof literal === "number") {
    const text = Object.is(literal, -0) ? "-0.0" : `${literal}`.replace("Infinity", "inf").toLowerCase();
    return ["FLOAT", Number.isFinite(literal) && text !== "-0.0" ? literal : text];
  }
  if (typeof literal === "bigint") {
    if (BigInt.asIntN(64, literal) !== literal) return { problem: `is ${literal}, which is past 64 bits` };
    return ["INT", Number.isSafeInteger(Number(literal)) ? Number(literal) : `${literal}`];
  }
  if (literal === null) return undefined;
  if (Array.isArray(literal)) return listOf(literal.map(valueOfLiteral));
  return literal instanceof Map ? { problem: "is a map, which no property can be" } : literal.value;
}

export function valuesOf(map: Iterable<[string, Literal]>): Values {
  const values: Values = new Map();
  for (const [name, literal] of map) {
    const value = valueOfLiteral(literal);
    if (value) values.set(name, value);
  }
  return values;
}
