import { at } from "../../util/lists.js";
import { hasZone } from "../../values/dates.js";
import type { Scalar } from "../../values/types.js";

const XSD = "http://www.w3.org/2001/XMLSchema#";
const DATE_TIME =
  /^(-?\d+-\d\d-\d\d)T((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:(\.\d{1,9})0*)?(Z|[+-](?:0\d|1[0-4]):[0-5]\d)?$/;

interface Reader {
  type: Scalar;
  /** The value as the fold's JSON, or nothing where the text is not of the type, or the type cannot hold it. */
  read(text: string): string | undefined;
}

function readInteger(text: string): string | undefined {
  if (/^[1-9]\d{0,14}$/.test(text)) return text;
  if (!/^[+-]?\d{1,40}$/.test(text)) return undefined;
  const value = BigInt(text);
  if (BigInt.asIntN(64, value) !== value) return undefined;
  return Number.isSafeInteger(Number(value)) ? `${value}` : `"${value}"`;
}

function readDouble(text: string): string | undefined {
  if (/^([+-]?INF|NaN)$/.test(text)) return `"${text.replace("+", "").toLowerCase()}"`;
  const value = /^[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?$/.test(text) ? Number(text) : Number.NaN;
  return Number.isFinite(value) ? (Object.is(value, -0) ? "-0.0" : `${value}`) : undefined;
}

function readDecimal(text: string): string | undefined {
  const digitsOf = (number: string): string => number.replace(/e.*|\D/g, "").replace(/^0+|0+$/g, "");
  const value = text.length <= 400 ? readDouble(text) : undefined;
  return value && digitsOf(value) === digitsOf(text) ? value : undefined;
}

/** The day's canonical text. XML Schema 1.1 counts years as ISO 8601 and Cypher do: 0000 is 1 BC. */
function canonicalDay(text: string): string | undefined {
  const [, early, rest] = /^(?:-(\d{4}|[1-9]\d{4,5})|\d{4})(-\d\d-\d\d)$/.exec(text) ?? [];
  const day = early ? `-${early.padStart(6, "0")}${rest}` : text;
  return rest && early !== "0000" && new Date(day).getUTCDate() === Number(rest.slice(4)) ? day : undefined;
}

function readDate(text: string): string | undefined {
  const day = canonicalDay(text);
  return day && `"${day}"`;
}

function readDateTime(text: string): string | undefined {
  const [, date = "", time, fraction = "", zone = ""] = DATE_TIME.exec(text) ?? [];
  const day = canonicalDay(date);
  return day && `"${day}T${time}${fraction.replace(/\.?0*$/, "")}${zone.replace(/Z|-00:00/, "+00:00")}"`;
}

const INTEGERS =
  "integer long int short byte nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger unsignedLong unsignedInt unsignedShort unsignedByte";
const xsd = (names: string, type: Scalar, read: Reader["read"]): [string, Reader][] =>
  names.split(" ").map((name) => [XSD + name, { type, read }]);

/** By datatype. A literal of any other is text. */
export const READERS: Map<string, Reader> = new Map([
  ...xsd(INTEGERS, "INT", readInteger),
  ...xsd("double float", "FLOAT", readDouble),
  ...xsd("decimal", "FLOAT", readDecimal),
  ...xsd("boolean", "BOOL", (text) => (/^(true|false|1|0)$/.test(text) ? `${/^[t1]/.test(text)}` : undefined)),
  ...xsd("date", "DATE", readDate),
  ...xsd("dateTime dateTimeStamp", "DATETIME", readDateTime),
]);

/** `json` is the typed value, and `text` the literal as written, also as JSON. */
interface Literal {
  type: string;
  json: string;
  text: string;
}

/** Testing for what JSON escapes is faster than escaping. */
function asJson(text: string): string {
  return /[^ !#-[\]-\ud7ff]/.test(text) ? JSON.stringify(text) : `"${text}"`;
}

/** A literal on one line: its tagged value, and after a tab its text if the value is not that. */
export function formatLiteral(text: string, type?: Scalar, json?: string): string {
  return json ? `["${type}",${json}]\t${asJson(text)}` : `["STRING",${asJson(text)}]`;
}

function parseLiteral(line: string): Literal {
  const [tagged = "", text] = line.split("\t");
  const comma = tagged.indexOf(",");
  const json = tagged.slice(comma + 1, -1);
  return { type: tagged.slice(2, comma - 1), json, text: text ?? json };
}

/** Neo4j stores no list that mixes times with and without a zone. */
function isZoned({ type, json }: Literal): boolean {
  return type === "DATETIME" && hasZone(json);
}

/** One subject's formatted literals for one predicate, as a tagged value. Values that share no type all become text. */
export function combine(lines: string[]): string {
  const line = at(lines, 0);
  if (lines.length === 1) return line.includes("\t") ? line.slice(0, line.indexOf("\t")) : line;
  const literals = lines.map(parseLiteral);
  const first = at(literals, 0);
  const areAlike = literals.every((literal) => literal.type === first.type && isZoned(literal) === isZoned(first));
  const areNumbers = literals.every(({ type, json }) => type === "FLOAT" || (type === "INT" && !json.startsWith('"')));
  const type = areAlike ? first.type : areNumbers ? "FLOAT" : "STRING";
  const values = [...new Set(literals.map(({ json, text }) => (type === "STRING" ? text : json)))];
  return values.length === 1 ? `["${type}",${values}]` : `["${type}[]",[${values}]]`;
}
