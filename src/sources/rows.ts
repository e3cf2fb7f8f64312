import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";

export type Rows = Iterable<object> | AsyncIterable<object>;

/** As `JSON.stringify`, but a bigint is a number, and NaN and the infinities are themselves and not null. */
function jsonOf(value: unknown): string {
  if (typeof value === "bigint" || typeof value === "number") return `${value}`;
  if (typeof value !== "object" || value === null || "toJSON" in value) return JSON.stringify(value) ?? "null";
  if (Symbol.iterator in value && !(value instanceof Map)) return `[${Array.from(value as Iterable<unknown>, jsonOf)}]`;
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return `{${entries.map(([key, item]) => `${JSON.stringify(`${key}`)}:${jsonOf(item)}`)}}`;
}

/** A program's own rows, as lines of JSON. */
export async function* linesOf(name: string, rows: Rows): AsyncGenerator<string> {
  if (typeof rows !== "object" || !(Symbol.iterator in rows || Symbol.asyncIterator in rows))
    refuse(`The rows of ${quoted(name)} must be an iterable of objects.`);
  for await (const row of rows) yield jsonOf(row);
}
