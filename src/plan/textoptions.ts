/** How to read a text file. A manifest's connector, the flags and IMPORT all take these, and errors say what is expected. */
import * as z from "zod";
import { oneOf } from "../util/check.js";
import type { ReadOptions } from "./plan.js";

/** A character that is hard to type may be spelled as neo4j-admin allows: `TAB`, `\t`, `U+007C` or `\124`. */
function spelled(text: string): string {
  const [, hex, decimal] = /^(?:(?:U\+|\\u)([\da-f]{4})|\\(\d{1,4}))$/i.exec(text) ?? [];
  if (hex ?? decimal) return String.fromCharCode(hex ? Number.parseInt(hex, 16) : Number(decimal));
  return /^(\\t|tab)$/i.test(text) ? "\t" : /^(none|whitespace)$/i.test(text) ? text.toLowerCase() : text;
}

function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}

/** Python and Java have their own spellings, such as `latin-1`, `utf_8` and `utf-8-sig`. */
function encodingLabel(name: string): string {
  const hyphened = name.replaceAll("_", "-").replace(/-sig$/i, "");
  const joined = hyphened.replaceAll("-", "");
  return [name, hyphened, joined, joined.replace(/^utf/i, "utf-")].find(isEncoding) ?? name;
}

const text = z.string("text").overwrite(spelled);
const character = text.regex(/^([^\r\n]|none)$/, "one character, or none");
/** Those of DuckDB's strptime that can stand beside a calendar year. */
const STRPTIME = /^(?=.*%[Yy])(?:[^%]|%-[dmyHIMSj]|%[aAwudbhBmyYHIpMSgfnzZjUWT%])*$/s;

export const TEXT_OPTIONS = {
  delimiter: text.regex(/^[^"\r\n]+$/, "one or more characters, with no quote or line end, or whitespace").optional(),
  quote: character.optional(),
  escape: character.optional(),
  comment: text.regex(/^\S+$/, "the characters that start a comment line, or none").optional(),
  encoding: z
    .string("text")
    .overwrite(encodingLabel)
    .refine(isEncoding, "an encoding such as utf-8 or windows-1252")
    .optional(),
  null_value: z.union([z.string(), z.array(z.string())], "text, or a list of texts").optional(),
  list_delimiter: text.min(1, "one or more characters").optional(),
  decimal_separator: oneOf([".", ","]).optional(),
  date_format: z.string("text").regex(STRPTIME, "a strptime pattern with a year, such as %d/%m/%Y").optional(),
};

export type TextOptions = z.infer<z.ZodObject<typeof TEXT_OPTIONS>>;

/** The same, as the library and the flags name them. */
export const TEXT_FLAGS = {
  delimiter: TEXT_OPTIONS.delimiter,
  quote: TEXT_OPTIONS.quote,
  escape: TEXT_OPTIONS.escape,
  comment: TEXT_OPTIONS.comment,
  encoding: TEXT_OPTIONS.encoding,
  nullValue: TEXT_OPTIONS.null_value,
  listDelimiter: TEXT_OPTIONS.list_delimiter,
  decimalSeparator: TEXT_OPTIONS.decimal_separator,
  dateFormat: TEXT_OPTIONS.date_format,
};

export type TextFlags = z.input<z.ZodObject<typeof TEXT_FLAGS>>;

export function textOptionsOf(flags: TextFlags): TextOptions {
  const keys = Object.keys(TEXT_OPTIONS);
  return Object.fromEntries(
    Object.keys(TEXT_FLAGS).map((flag, index) => [keys[index], flags[flag as keyof TextFlags]]),
  );
}

export const readOptionsOf = (flags: TextFlags): ReadOptions => toReadOptions(textOptionsOf(flags));

export function toReadOptions(given: TextOptions): ReadOptions {
  const unlessNone = (option?: string): string | undefined => (option === "none" ? "" : option);
  return {
    hasHeader: true,
    delimiter: given.delimiter,
    quote: unlessNone(given.quote),
    escape: unlessNone(given.escape) || undefined,
    comment: unlessNone(given.comment),
    encoding: given.encoding ?? "utf-8",
    nullValues: [given.null_value ?? []].flat(),
    listDelimiter: given.list_delimiter,
    decimalSeparator: given.decimal_separator,
    dateFormat: given.date_format,
  };
}
