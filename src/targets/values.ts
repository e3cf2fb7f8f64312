import neo4j from "neo4j-driver";
import type { Column } from "../plan/plan.js";
import { forEachEntry, type Json, type Tagged } from "../values/encoding.js";
import { parseFloatJson } from "../values/sink.js";
import { itemType, type ValueType } from "../values/types.js";

/** By name, as the driver sends and returns them. A missing property has no entry. */
export type Properties = Map<string, unknown>;

const MOMENT = /^(\d+)-(\d+)-(\d+)(?:T(\d+):(\d+):(\d+)(?:\.(\d+))?(?:([+-])(\d+):(\d+))?)?$/;

function toMoment(text: string): unknown {
  const [, year, month, day, hour, minute, second, fraction = "", sign, zoneHours, zoneMinutes] =
    MOMENT.exec(text) ?? [];
  const date = [Number(year), Number(month), Number(day)] as const;
  if (hour === undefined) return new neo4j.Date(...date);
  const time = [Number(hour), Number(minute), Number(second), Number(fraction.padEnd(9, "0"))] as const;
  if (!sign) return new neo4j.LocalDateTime(...date, ...time);
  const offset = Number(`${sign}1`) * (Number(zoneHours) * 3600 + Number(zoneMinutes) * 60);
  return new neo4j.DateTime(...date, ...time, offset);
}

/** With no prototype it is a plain dictionary. Otherwise V8 would make a class for each combination of names. */
function toMap(entries: Json): object {
  const map = Object.create(null);
  forEachEntry(entries, (name, tagged) => {
    map[name] = toBolt(tagged[0], tagged[1]);
  });
  return map;
}

export function toBolt(type: ValueType, value: Json): unknown {
  if (value === null || type === "STRING" || type === "BOOL") return value;
  if (type === "INT") return BigInt(value as number | string);
  if (type === "FLOAT") return parseFloatJson(value);
  if (type === "ANY") return toBolt(...(value as Tagged));
  if (type === "MAP") return toMap(value);
  const item = itemType(type);
  return item ? Array.from(value as Json[], (each) => toBolt(item, each)) : toMoment(value as string);
}

export function propertiesOf(columns: Column[], values: Json[]): Properties {
  const entries = columns.flatMap(({ name, type, hidden }, index): [string, unknown][] => {
    const value = toBolt(type, values[index] ?? null);
    if (value === null || hidden) return [];
    return type === "MAP" ? Object.entries(value as object) : [[name, value]];
  });
  return new Map(entries);
}

export function storedProperties(stored: object): Properties {
  return new Map(Object.entries(stored));
}

/** A value as Cypher would show it. Two values have the same text only if their types and contents are equal. */
export function spell(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number") return Object.is(value, -0) ? "-0.0" : `${value}`.replace(/^-?\d+$/, "$&.0");
  if (Array.isArray(value)) return `[${value.map(spell).join(", ")}]`;
  if (value === null || typeof value !== "object") return `${value ?? null}`;
  if (neo4j.isDate(value)) return `date("${value}")`;
  if (neo4j.isLocalDateTime(value)) return `localdatetime("${value}")`;
  if (neo4j.isDateTime(value)) return `datetime("${`${value}`.replace(/\[(Etc\/)?UTC\]$/, "")}")`;
  return Object.getPrototypeOf(value) === Object.prototype ? spellAll(storedProperties(value)) : `${value}`;
}

export function spellName(name: string): string {
  return /^[\p{L}_][\p{L}\d_]*$/u.test(name) ? name : JSON.stringify(name);
}

export function spellAll(properties: Properties, names: string[] = [...properties.keys()].sort()): string {
  return `{${names.map((name) => `${spellName(name)}: ${spell(properties.get(name))}`).join(", ")}}`;
}

/** Such as `(:person {id: 7})`. */
export function spellNode(labels: string[], properties: Properties, keyNames?: string[]): string {
  const names = labels.map((label) => `:${spellName(label)}`).sort();
  return `(${[names.join(""), spellAll(properties, keyNames)].join(" ").trim()})`;
}
