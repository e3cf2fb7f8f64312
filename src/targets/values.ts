import neo4j from "neo4j-driver";
import type { Column } from "../plan/plan.js";
import {
  dateText,
  dateTimeOf,
  dateTimeText,
  durationOf,
  durationText,
  NANOSECONDS,
  pointOf,
  pointText,
  timeOf,
  timeText,
} from "../values/canonical.js";
import { forEachEntry, type Json, type Tagged } from "../values/encoding.js";
import { parseFloatJson } from "../values/sink.js";
import { itemType, type Scalar, type ValueType } from "../values/types.js";

/** By name, as the driver sends and returns them. A missing property has no entry. */
export type Properties = Map<string, unknown>;

const dayFields = (date: Date): [number, number, number] => [
  date.getUTCFullYear(),
  date.getUTCMonth() + 1,
  date.getUTCDate(),
];
const clockFields = (date: Date): [number, number, number] => [
  date.getUTCHours(),
  date.getUTCMinutes(),
  date.getUTCSeconds(),
];

/** From the canonical text. */
const OBJECTS: Record<Exclude<Scalar, "STRING" | "BOOL" | "INT" | "FLOAT">, (text: string) => unknown> = {
  DATE: (text) => new neo4j.Date(...dayFields(new Date(text))),
  DATETIME(text) {
    const { second, nanosecond, offset, zone } = dateTimeOf(text);
    const fields = [
      ...dayFields(new Date(1000 * second)),
      ...clockFields(new Date(1000 * second)),
      nanosecond,
    ] as const;
    return offset === undefined ? new neo4j.LocalDateTime(...fields) : new neo4j.DateTime(...fields, offset, zone);
  },
  TIME(text) {
    const { second, nanosecond, offset } = timeOf(text);
    const fields = [...clockFields(new Date(1000 * second)), nanosecond] as const;
    return offset === undefined ? new neo4j.LocalTime(...fields) : new neo4j.Time(...fields, offset);
  },
  DURATION(text) {
    const { months, days, seconds, nanoseconds } = durationOf(text);
    return new neo4j.Duration(BigInt(months), BigInt(days), BigInt(seconds), BigInt(nanoseconds));
  },
  POINT(text) {
    const { srid, coordinates } = pointOf(text);
    return new neo4j.Point(BigInt(srid), ...(coordinates as [number, number, number?]));
  },
};

function nanosecondsIn({ seconds, nanoseconds }: { seconds: unknown; nanoseconds: unknown }): bigint {
  return BigInt(`${seconds}`) * NANOSECONDS + BigInt(`${nanoseconds}`);
}

/** The type and the canonical text of one of the driver's times, durations and points. */
export function canonical(value: object): [keyof typeof OBJECTS, string] | undefined {
  if (neo4j.isDuration(value))
    return ["DURATION", durationText(Number(value.months), Number(value.days), nanosecondsIn(value))];
  if (neo4j.isPoint(value)) {
    const coordinates = [value.x, value.y, value.z ?? []].flat();
    return ["POINT", pointText({ srid: Number(value.srid), coordinates })];
  }
  const hasDay = neo4j.isDate(value) || neo4j.isLocalDateTime(value) || neo4j.isDateTime(value);
  if (!hasDay && !neo4j.isLocalTime(value) && !neo4j.isTime(value)) return undefined;
  const { timeZoneId: zone, ...fields } = value as object as Record<string, unknown>;
  const { year, month, day, hour, minute, second, nanosecond, timeZoneOffsetSeconds: offset } = fields;
  const epochDay = hasDay ? new Date(0).setUTCFullYear(Number(year), Number(month) - 1, Number(day)) / 864e5 : 0;
  if (Number.isNaN(epochDay)) return undefined;
  if (hour === undefined) return ["DATE", dateText(epochDay)];
  const time = {
    second: 86_400 * epochDay + 3600 * Number(hour) + 60 * Number(minute) + Number(second),
    nanosecond: Number(nanosecond),
    offset: offset === undefined ? undefined : Number(offset),
  };
  return hasDay ? ["DATETIME", dateTimeText({ ...time, zone: zone as string | undefined })] : ["TIME", timeText(time)];
}

/** As a database that keeps only the length of a duration's days and hours gives it back. */
export function withWholeDays(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withWholeDays);
  if (typeof value !== "object" || !value || !neo4j.isDuration(value)) return value;
  const day = 86_400n * NANOSECONDS;
  const length = BigInt(`${value.days}`) * day + nanosecondsIn(value);
  return OBJECTS.DURATION(durationText(Number(value.months), length / day, length % day));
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
  return item
    ? Array.from(value as Json[], (each) => toBolt(item, each))
    : OBJECTS[type as keyof typeof OBJECTS](value as string);
}

export function propertiesOf(columns: Column[], values: Json[]): Properties {
  const entries = columns.flatMap(({ name, type, hidden }, index): [string, unknown][] => {
    const value = toBolt(type, values[index] ?? null);
    if (value === null || hidden) return [];
    return type === "MAP" ? Object.entries(value as object) : [[name, value]];
  });
  return new Map(entries);
}

function storedProperties(stored: object): Properties {
  return new Map(Object.entries(stored));
}

/** A value as Cypher would show it. Two values have the same text only if their types and contents are equal. */
export function formatValue(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "number") return Object.is(value, -0) ? "-0.0" : `${value}`.replace(/^-?\d+$/, "$&.0");
  if (Array.isArray(value)) return `[${value.map(formatValue).join(", ")}]`;
  if (value === null || typeof value !== "object") return `${value ?? null}`;
  const [type, text] = canonical(value) ?? [];
  // Memgraph gives an offset of zero back as this zone.
  const shown = text?.replace(/\+00:00(\[(Etc\/)?UTC\])?$/, "Z");
  if (type)
    return `${neo4j.isLocalDateTime(value) || neo4j.isLocalTime(value) ? "local" : ""}${type.toLowerCase()}("${shown}")`;
  return Object.getPrototypeOf(value) === Object.prototype ? formatProperties(storedProperties(value)) : `${value}`;
}

export function formatName(name: string): string {
  return /^[\p{L}_][\p{L}\d_]*$/u.test(name) ? name : JSON.stringify(name);
}

export function formatProperties(properties: Properties, names: string[] = [...properties.keys()].sort()): string {
  return `{${names.map((name) => `${formatName(name)}: ${formatValue(properties.get(name))}`).join(", ")}}`;
}

/** Such as `(:person {id: 7})`. */
export function formatNode(labels: string[], properties: Properties, keyNames?: string[]): string {
  const names = labels.map((label) => `:${formatName(label)}`).sort();
  return `(${[names.join(""), formatProperties(properties, keyNames)].join(" ").trim()})`;
}
