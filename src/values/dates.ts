import { timeText } from "./canonical.js";
import type { TextFormat } from "./text.js";
import { fixedOffsetSeconds, Zone } from "./zones.js";

/** Only a DATETIME with an offset has a sign after its date. Neo4j stores no list that mixes it with a local one. */
const ZONED = /T.*[+-]/;

export function hasZoneSql(dateTime: string): string {
  return `regexp_matches(${dateTime}, '${ZONED.source}')`;
}

export function hasZone(dateTime: string): boolean {
  return ZONED.test(dateTime);
}

/** The canonical text of an offset. A named zone has one only if it is UTC. */
export function fixedOffset(zone: string): string | undefined {
  const offset = fixedOffsetSeconds(zone);
  return offset === undefined ? undefined : timeText({ second: 0, nanosecond: 0, offset }).slice(8);
}

export function isTimeZone(zone: string): boolean {
  return fixedOffset(zone) !== undefined || Zone.named(zone) !== undefined;
}

/** SQL for a DATE's canonical text. DuckDB's own has "(BC)". */
export function dayText(day: string): string {
  const early = `printf(if(year(${day}) = 0, '%04d', '%07d'), year(${day})) || strftime(${day}, '-%m-%d')`;
  return `CASE WHEN ${day} < DATE '0001-01-01' THEN ${early} ELSE ${day}::VARCHAR END`;
}

export function dateHint({ dateFormat }: TextFormat): string {
  return dateFormat ? `in the date_format ${dateFormat}` : "written year first; set date_format for another order";
}
