/** Cypher's tokens and literals. JSON's are among them. */
import { endOfSpace } from "../../plan/dump.js";
import { shortened } from "../../util/wording.js";
import { constructed, isFunction, type Literal, problem } from "./literals.js";

/** The text is not what was expected at this offset. */
export class Unexpected extends Error {
  constructor(
    readonly offset: number,
    expected: string,
  ) {
    super(expected);
  }
}

const WORD = /(?!\$)[\p{ID_Start}\p{Pc}\p{Sc}][\p{ID_Continue}\p{Sc}]*/uy;
const NUMBER = /[+-]?(?:0x[\da-f]+|(?:\d+(\.\d+)?|(\.\d+))(e[+-]?\d+)?)/iy;
const OVER_ZERO = /\s*\/\s*0\.0\b/y;
const [WRITES, DELETES, RETURNS] = [
  /\b(CREATE|MERGE|INSERT|SET|REMOVE|CALL|FOREACH)\b/gi,
  /\bDELETE\b/gi,
  /\bRETURN\b/gi,
];
const ESCAPE = /\\(?:u([\da-fA-F]{4})|(U[\da-fA-F]{8})|([nrtbf\\'"/]))/g;
const ESCAPED: Record<string, string> = { n: "\n", r: "\r", t: "\t", b: "\b", f: "\f" };
const CONSTANTS = new Map<string, Literal>([
  ["null", null],
  ["true", true],
  ["false", false],
  ["nan", Number.NaN],
  ["inf", Infinity],
  ["infinity", Infinity],
]);
const DEEPEST = 64;
/** No integer of 64 bits is longer, and converting a very long one takes more than linear time. */
const LONGEST_INTEGER = 24;

/** Where the quote that opens at `start` is closed. */
export function endOfString(text: string, start: number, quote: string): number | undefined {
  for (let end = text.indexOf(quote, start + 1); end >= 0; end = text.indexOf(quote, end + 1)) {
    let slashes = 0;
    while (quote !== "`" && text[end - 1 - slashes] === "\\") slashes++;
    if (slashes % 2 === 0) return end;
  }
  return undefined;
}

function integerOf(digits: string): Literal {
  if (/^[+-]?0\d/.test(digits)) return problem(`is ${shortened(digits)}, which may be meant as octal. Drop the 0`);
  if (digits.length > LONGEST_INTEGER) return problem(`is ${shortened(digits)}, which is past 64 bits`);
  // BigInt takes no sign before 0x.
  return digits[0] === "-" ? -BigInt(digits.slice(1)) : BigInt(digits[0] === "+" ? digits.slice(1) : digits);
}

export class Tokens {
  offset = 0;

  constructor(
    readonly text: string,
    private readonly isJson = false,
  ) {}

  /** The next character, after any space and comments. */
  peek(): string {
    let code = this.text.charCodeAt(this.offset);
    while (code === 32 || code === 10) code = this.text.charCodeAt(++this.offset);
    if (code <= 32 || code === 47 || code > 126) this.offset = endOfSpace(this.text, this.offset);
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
    // Most words that are tried differ in the first letter, which spares the pattern.
    const takes = (word: string): boolean =>
      this.peek().toUpperCase() === word[0] && this.match(WORD)?.[0].toUpperCase() === word;
    if (words.every(takes)) return true;
    this.offset = start;
    return false;
  }

  expectWords(...words: string[]): void {
    if (!this.takesWords(...words)) this.fail(words.join(" "));
  }

  expectEnd(): void {
    if (this.peek()) this.fail("a semicolon");
  }

  /** Skips a part of the statement that makes no data. After a missing semicolon, the next statement would go with it. */
  skipToEnd(): void {
    for (let next = this.peek(); next; next = this.peek()) {
      const start = this.offset;
      if (next === '"' || next === "'") this.string();
      else if (next === "/" && this.text[start + 1] === "*") this.fail("a closing */");
      else if (["CREATE", "MERGE", "MATCH"].some((word) => this.takesWords(word))) {
        if (this.peek() === "(") throw new Unexpected(start, "a semicolon");
      } else if (this.maybeName() === undefined) this.offset++;
    }
  }

  /** Nothing, if the rest of the statement may write otherwise, or does nothing. A word in a text only errs on that side. */
  effectOfRest(): "reads" | "deletes" | undefined {
    const has = (word: RegExp): boolean => Object.assign(word, { lastIndex: this.offset }).test(this.text);
    return has(WRITES) ? undefined : has(DELETES) ? "deletes" : has(RETURNS) ? "reads" : undefined;
  }

  maybeName(): string | undefined {
    if (this.peek() !== "`") return this.match(WORD)?.[0];
    const start = this.offset;
    // A doubled backtick closes one quoted part and opens the next.
    while (this.text[this.offset] === "`")
      this.offset = (endOfString(this.text, this.offset, "`") ?? this.fail("a closing `")) + 1;
    return this.text.slice(start + 1, this.offset - 1).replaceAll("``", "`");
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
    if (typeof key !== "string") return this.fail("a name of whole characters before this");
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
    if (digits !== undefined) return fractions.some(Boolean) ? this.float(digits) : integerOf(digits);
    const [start, isNegative, name = ""] = [this.offset, this.takes("-"), this.maybeName()];
    if (this.takes("::"))
      return problem(`is the enum value ${shortened(`${name}::${this.name()}`)}, which graphfold has no type for`);
    const word = name.toLowerCase();
    const constant = CONSTANTS.get(word);
    if (typeof constant === "number") return isNegative ? -constant : constant;
    if (!isNegative && constant !== undefined) return constant;
    if (!isNegative && isFunction(word) && this.takes("(") && this.peek() !== ")") {
      const value = constructed(word, this.literal(depth + 1));
      this.expect(")");
      return { value };
    }
    this.offset = start;
    return this.fail("a literal value");
  }

  private float(digits: string): Literal {
    const size = Number(digits);
    if (!Number.isFinite(size)) return problem(`is ${shortened(digits)}, which is too large for a float`);
    // As NaN and the infinities are often written.
    return this.match(OVER_ZERO) ? size / 0 : size;
  }

  private string(): Literal {
    const [quote, start] = [this.text.charAt(this.offset), this.offset + 1];
    const end = endOfString(this.text, this.offset, quote) ?? this.fail("a closing quote");
    this.offset = end + 1;
    const written = this.text.slice(start, end);
    if (!written.includes("\\")) return written;
    let longEscape: string | undefined;
    const text = written.replace(ESCAPE, (whole, code, long, letter) => {
      if (code) return String.fromCharCode(Number.parseInt(code, 16));
      if (long) longEscape = whole;
      return long || (letter === "/" && !this.isJson) ? whole : (ESCAPED[letter] ?? letter);
    });
    if (longEscape)
      return problem(`has ${longEscape}, which is text to Neo4j and an escape to Memgraph. Write the character itself`);
    return /\p{Surrogate}/u.test(text) ? problem("has an escape for half of a character") : text;
  }

  private match(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.offset;
    const found = pattern.exec(this.text) ?? undefined;
    if (found) this.offset = pattern.lastIndex;
    return found;
  }
}
