import { listed, quoted } from "../../util/wording.js";
import { fixedOffset, isTimeZone } from "../../values/dates.js";
import { fieldsOf } from "../../values/fields.js";
import { CRS_NAMES } from "../../values/points.js";
import { type Restriction, typesByName } from "../../values/types.js";
import type { Target } from "../expr.js";
import { LONGEST_NAME, nameProblem } from "../names.js";

/** The columns that are no plain property, by the flag whose files may have them. */
const MARKERS = {
  nodes: ["ID", "LABEL", "IGNORE"],
  relationships: ["START_ID", "END_ID", "TYPE", "IGNORE", "ID"],
} as const;
type Marker = (typeof MARKERS)[keyof typeof MARKERS][number];
export type Kind = keyof typeof MARKERS;

/** One column of a typed header. */
export interface HeaderField {
  /** Unique within the header. */
  column: string;
  marker?: Marker;
  /** The property that it fills. Empty for a marker without a name. */
  name: string;
  space: string;
  /** Such as `{id-type:…}`. `{label:…}` is for neo4j-admin's incremental import, and gives no node a label. */
  options: Map<string, string>;
  /** Without a type, its values keep the one that the file gives them. */
  property?: Omit<Target, "name">;
  /** Gremlin's default for a vertex, under which it keeps every value that its rows give. */
  isSet?: boolean;
}

export interface HeaderRules {
  asNeo4jAdmin?: boolean;
  normalizeTypes?: boolean;
  vectorDelimiter?: string;
}

const TYPES = typesByName("header").set("vector", "FLOAT");
const GREMLIN: Record<Kind, Record<string, string>> = {
  nodes: { "~id": ":ID", "~label": ":LABEL" },
  relationships: { "~id": ":ID", "~label": ":TYPE", "~from": ":START_ID", "~to": ":END_ID" },
};
const OPTIONS: Record<string, string[]> = {
  id: ["label", "id-type"],
  start_id: ["id-type"],
  end_id: ["id-type"],
  point: ["crs"],
  time: ["timezone"],
  datetime: ["timezone"],
  vector: ["coordinatetype", "dimensions"],
};
/** After the type come a space or a cardinality, brackets and options, in any order. */
const FIELD = /^(.*?)(?:(?<!\\):\s*(\w+)((?:\s*(?:\([^()]*\)|\[\]|\{[^{}]*\}))*))?$/s;
const GROUP = /\([^()]*\)|\[\]|\{[^{}]*\}/g;

export function isTypedHeader(fields: string[]): boolean {
  return fields.some((field) => /^(~id|~from|[^:,;|\t]*:(START_)?ID(\([^()]*\)|\{[^{}]*\})*)$/i.test(field.trim()));
}

export function isGremlinHeader(fields: string[]): boolean {
  return fields.some((text) => /^~(id|from)$/i.test(text.trim()));
}

function toTarget(
  type: string,
  isList: boolean,
  options: Map<string, string>,
  rules: HeaderRules & { isGremlin: boolean },
  fail: (problem: string) => never,
): Omit<Target, "name"> {
  const advice = `graphfold supports ${listed([...TYPES.keys()])}. Make it a string, or :IGNORE.`;
  const scalar = TYPES.get(type) ?? fail(`has the type ${quoted(type)}. ${advice}`);
  const [timeZone, crs] = [options.get("timezone"), options.get("crs")?.toLowerCase()];
  if (timeZone !== undefined && !(type === "time" ? fixedOffset(timeZone) : isTimeZone(timeZone)))
    fail(
      `has the time zone ${quoted(timeZone)}. Give an offset such as +02:00${type === "time" ? "" : ", or a name such as Europe/Paris"}.`,
    );
  if (crs !== undefined && !CRS_NAMES.some((name) => name === crs))
    fail(`has the crs ${quoted(crs)}. Give one of ${listed([...CRS_NAMES])}.`);
  if (type === "vector") {
    const dimensions = Number(options.get("dimensions"));
    if (!Number.isInteger(dimensions) || !options.has("coordinatetype"))
      fail('needs its options, in quotes as in "v:vector{coordinateType:float,dimensions:3}".');
    const isWhole = /^(byte|short|int|long)/i.test(options.get("coordinatetype") ?? "");
    return { type: isWhole ? "INT[]" : "FLOAT[]", dimensions, format: { listDelimiter: rules.vectorDelimiter } };
  }
  // Gremlin's Date is an instant.
  const item = rules.isGremlin && scalar === "DATE" ? "DATETIME" : scalar;
  const restrictions: Record<string, Restriction | false | undefined> = {
    datetime: "ZONED",
    date: rules.isGremlin && "ZONED",
    time: "ZONED_TIME",
    float: (rules.normalizeTypes === false || (rules.asNeo4jAdmin && isList)) && "FLOAT32",
    boolean: rules.asNeo4jAdmin && "ONLY_TRUE",
  };
  const format = timeZone || crs ? { timeZone, crs } : undefined;
  return { type: isList ? `${item}[]` : item, only: restrictions[type] || undefined, format };
}

export function parseHeader(
  texts: string[],
  kind: Kind,
  rules: HeaderRules,
  fail: (message: string) => never,
): HeaderField[] {
  const isGremlin = isGremlinHeader(texts);
  const other = kind === "nodes" ? "relationships" : "nodes";
  const fields = texts.map((text, position): HeaderField => {
    const header = text.trim() === "" ? ":IGNORE" : text.trim();
    const failHere = (problem: string): never => fail(`${quoted(header)} ${problem}`);
    const known = header.startsWith("~") ? GREMLIN[kind][header.toLowerCase()] : header;
    if (header.length > 2 * LONGEST_NAME) failHere("is too long for a column's name. Check the file's quotes.");
    const [, written = "", typeName, rest = ""] = FIELD.exec(known ?? failHere(`is no column of ${kind}.`)) ?? [];
    const [type, groups] = [typeName?.toLowerCase() ?? "", [...(rest.match(GROUP) ?? [])]];
    const [space = "", otherSpace] = groups.filter((group) => group[0] === "(").map((group) => group.slice(1, -1));
    const [braces, otherBraces] = groups.filter((group) => group[0] === "{" && group.slice(1, -1).trim());
    if (otherSpace !== undefined || otherBraces) failHere("has two pairs of the same brackets. Keep one.");
    const options = braces ? (fieldsOf(braces) ?? failHere("has options that cannot be read.")) : new Map();
    const name = written.trim().replaceAll("\\:", ":");
    const isFirst = header === text.trim() && texts.findIndex((each) => each.trim() === header) === position;
    const field = { column: isFirst ? header : `${header} (${position + 1})`, name, space, options };
    const [marker, stray] = ([kind, other] as const).map((flag) =>
      MARKERS[flag].find((each) => each === type.toUpperCase()),
    );
    if (stray && !marker) fail(`:${stray} belongs in a file for --${other}.`);
    if (!marker && /:\s*vector\s*\{/i.test(name.slice(name.lastIndexOf("}") + 1)))
      failHere("must be in quotes, since its options have a comma.");
    const problem = marker && (marker !== "ID" || !name) ? undefined : nameProblem(name);
    if (problem) failHere(`cannot name a property, since ${problem}.`);
    const option = [...options.keys()].find((key) => !OPTIONS[type]?.includes(key));
    if (option) failHere(`has the option ${quoted(option)}, which graphfold does not support.`);
    if (marker) return { ...field, marker };
    const isList = groups.includes("[]");
    if (space && !/^(set|single)$/i.test(space)) failHere("has a cardinality other than set or single.");
    if (isList && /single/i.test(space)) failHere("is an array, which cannot have the cardinality single.");
    const isSet = kind === "nodes" && (space ? /set/i.test(space) : isGremlin);
    return {
      ...field,
      isSet,
      property: type ? toTarget(type, isList, options, { ...rules, isGremlin }, failHere) : {},
    };
  });
  const names = fields.flatMap(({ name, marker }) => (name && (!marker || marker === "ID") ? name : []));
  const repeated = names.find((name, index) => names.indexOf(name) < index);
  return repeated === undefined ? fields : fail(`two columns fill the property ${quoted(repeated)}. Rename one.`);
}
