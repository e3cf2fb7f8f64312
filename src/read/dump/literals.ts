/** Cypher's tokens and literal values. JSON is among them. */
import { shortened } from "../../util/wording.js";
import { readDuration } from "../../values/durations.js";
import type { Tagged } from "../../values/encoding.js";
import { readPoint } from "../../values/points.js";
import { readDateTime, readTime } from "../../values/times.js";
import type { Value, Values } from "./graph.js";

/** An integer is a bigint, and a float a number. */
export type Literal = null | boolean | bigint | number | string | Literal[] | Map<string, Literal> | { value: Value };

/** The text is not what was expected at this offset. */
export class Unexpected extends Error {
  constructor(
    readonly offset: number,
    expected: string,
  ) {
    super(expected);
  }
}

const SPACE = /(?:\s+|\/\/.*|\/\*[\s\S]*?\*\/)*/y;
const WORD = /[\p{L}_][\p{L}\p{N}_$]*/uy;
const NUMBER = /[+-]?(?:0x[\da-f]+|(?:\d+(\.\d+)?|(\.\d+))(e[+-]?\d+)?)/iy;
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };
const CONSTANTS = new Map<string, Literal>([
  ["null", null],
  ["true", true],
  ["false", false],
  ["nan", Number.NaN],
  ["inf", Infinity],
  ["infinity", Infinity],
]);
const DEEPEST = 64;
const FORMS = { takesCypherForms: true };

const withZone = (text?: string): string | undefined => text?.replace(/(^|T)[^T+-]+$/, "$&+00:00");
const withoutZone = (text?: string): string | undefined => (text && withZone(text) !== text ? text : undefined);
const FUNCTIONS = new Map<string, [Tagged[0], (text: string) => string | undefined]>([
  ["date", ["DATE", (text) => /^(.*)T00:00:00$/.exec(readDateTime(text, FORMS) ?? "")?.[1]]],
  ["datetime", ["DATETIME", (text) => withZone(readDateTime(text, FORMS))]],
  ["localdatetime", ["DATETIME", (text) => withoutZone(readDateTime(text, FORMS))]],
  ["time", ["TIME", (text) => withZone(readTime(text, FORMS))]],
  ["localtime", ["TIME", (text) => withoutZone(readTime(text, FORMS))]],
  ["duration", ["DURATION", readDuration]],
  ["point", ["POINT", (text) => readPoint(text, {})]],
]);

/** What one of Cypher's functions for times, durations and points makes of a text or a map. */
export function constructed(name: string, argument: Literal): Value | undefined {
  const [type, read] = FUNCTIONS.get(name) ?? [];
  const text = argument instanceof Map ? `{${[...argument].map(([key, value]) => `${key}:${value}`)}}` : `${argument}`;
  const value = read?.(text);
  return (
    type &&
    (value === undefined ? { problem: `is ${name}(${shortened(text)}), which is no such value` } : [type, value])
  );
}

export class Tokens {
  offset = 0;

  constructor(private readonly text: string) {}

  /** The next character, after any space and comments. */
  peek(): string {
    const code = this.text.charCodeAt(this.offset);
    if (code <= 32 || code === 47 || code > 126) this.match(SPACE);
    return this.text.charAt(this.offset);
  }

  fail(expected: string): never {
    this.peek();
    throw new Unexpected(this.offset, expected);
  }

  takes(symbol: string): boolean {
    if (this.peek() !== symbol[0] || !this.text.startsWith(symbol, this.offset)) return false;
    this.offset += symbol.length;
    return true;
  }

  expect(symbol: string): void {
    if (!this.takes(symbol)) this.fail(symbol);
  }

  /** These words, in any case, or nothing. */
  takesWords(...words: string[]): boolean {
    const start = this.offset;
    if (words.every((word) => this.peek() && this.match(WORD)?.[0].toUpperCase() === word)) return true;
    this.offset = start;
    return false;
  }

  expectWords(...words: string[]): void {
    if (!this.takesWords(...words)) this.fail(words.join(" "));
  }

  maybeName(): string | undefined {
    if (this.peek() !== "`") return this.match(WORD)?.[0];
    return (this.match(/`((?:[^`]|``)*)`/y) ?? this.fail("a closing `"))[1]?.replaceAll("``", "`");
  }

  name(): string {
    return this.maybeName() ?? this.fail("a name");
  }

  /** Items between commas, up to a closing symbol. */
  until<T>(closing: string, item: () => T): T[] {
    const items: T[] = [];
    if (this.takes(closing)) return items;
    do items.push(item());
    while (this.takes(","));
    this.expect(closing);
    return items;
  }

  key(): string {
    const key = this.peek() === '"' || this.peek() === "'" ? this.string() : this.name();
    this.expect(":");
    return key;
  }

  literal(depth = 0): Literal {
    const next = this.peek();
    if (depth > DEEPEST) this.fail(`at most ${DEEPEST} levels`);
    if (next === '"' || next === "'") return this.string();
    if (this.takes("[")) return this.until("]", () => this.literal(depth + 1));
    if (this.takes("{")) return new Map(this.until("}", () => [this.key(), this.literal(depth + 1)] as const));
    const [digits, ...fractions] = this.match(NUMBER) ?? [];
    if (digits !== undefined) {
      const size = fractions.some(Boolean)
        ? Number(digits)
        : BigInt(digits.replace(/^[+-]/, "")) * (digits[0] === "-" ? -1n : 1n);
      // As NaN and the infinities are often written.
      return typeof size === "number" && this.match(/\s*\/\s*0\.0\b/y) ? size / 0 : size;
    }
    const [start, isNegative, word = ""] = [this.offset, this.takes("-"), this.maybeName()?.toLowerCase()];
    const constant = CONSTANTS.get(word);
    if (constant !== undefined) return isNegative && typeof constant === "number" ? -constant : constant;
    if (this.takes("::"))
      return { value: { problem: `is the enum value ${this.name()}, which graphfold has no type for` } };
    if (!isNegative && FUNCTIONS.has(word) && this.takes("(") && this.peek() !== ")") {
      const value = constructed(word, this.literal(depth + 1)) as Value;
      this.expect(")");
      return { value };
    }
    this.offset = start;
    return this.fail("a literal value");
  }

  private string(): string {
    const [quote, start] = [this.text.charAt(this.offset), this.offset + 1];
    const end = endOfString(this.text, this.offset, quote) ?? this.fail("a closing quote");
    this.offset = end + 1;
    const text = this.text.slice(start, end);
    if (!text.includes("\\")) return text;
    return text.replace(
      /\\(?:u([\da-fA-F]{4})|U([\da-fA-F]{8})|([nrtbf])|([\\'"/]))/g,
      (_, short, long, letter, own) =>
        letter
          ? `${ESCAPES[letter]}`
          : (own ?? String.fromCodePoint(Math.min(Number.parseInt(short ?? long, 16), 0x10ffff))),
    );
  }

  private match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.offset;
    const found = pattern.exec(this.text) ?? undefined;
    if (found) this.offset = pattern.lastIndex;
    return found;
  }
}

/** Where the quote that opens at `start` is closed. */
export function endOfString(text: string, start: number, quote: string): number | undefined {
  for (let end = text.indexOf(quote, start + 1); end >= 0; end = text.indexOf(quote, end + 1)) {
    let slashes = 0;
    while (quote !== "`" && text[end - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return end;
  }
  return undefined;
}

/** Of all items of a list, for Neo4j to store it. */
const variantOf = ([type, value]: Tagged): string =>
  type + (type === "POINT" ? `${value}`.split(";", 1) : /TIME/.test(type) ? /(^|T)[^T+-]+$/.test(`${value}`) : "");

export function listOf(items: (Value | undefined)[]): Value {
  const problem = items.find((item) => !Array.isArray(item) || item[0].endsWith("]"));
  if (items.includes(undefined) || problem)
    return problem && "problem" in problem ? problem : { problem: "is a list with a null or a list in it" };
  const tagged = items as Tagged[];
  const variants = new Set(tagged.map(variantOf));
  const areNumbers = tagged.every(([type, value]) => type === "FLOAT" || (type === "INT" && typeof value === "number"));
  if (variants.size > 1 && !areNumbers) return { problem: "is a list whose items differ in type" };
  return [
    `${variants.size > 1 ? "FLOAT" : (tagged[0]?.[0] ?? "STRING")}[]` as Tagged[0],
    tagged.map(([, value]) => value),
  ];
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
  if (!(literal instanceof Map)) return literal.value;
  // APOC's JSON and CSV write a point so.
  return literal.has("crs") ? constructed("point", literal) : { problem: "is a map, which no property can be" };
}

export function valuesOf(map: Iterable<[string, Literal]>): Values {
  const values: Values = new Map();
  for (const [name, literal] of map) {
    const value = valueOfLiteral(literal);
    if (value) values.set(name, value);
  }
  return values;
}
