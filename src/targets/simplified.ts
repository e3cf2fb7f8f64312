/** Memgraph gives some values back in another form than it was given. A comparison puts both sides into that form. */
import neo4j from "neo4j-driver";
import { dateTimeOf, dateTimeText } from "../values/canonical.js";
import { Zone } from "../values/zones.js";
import type { Index } from "./schema.js";
import { canonical, type Properties, toBolt, withWholeDays } from "./values.js";
import { fitsIndex, type VectorIndex } from "./vectors.js";

/** Plain data, for the worker threads. */
export interface Simplifications {
  /** It keeps only a duration's length. */
  keepsOnlyLengths?: boolean;
  /** By an alias, the zone that the server keeps in its place. */
  zones: Map<string, string>;
  /** The indexes under which a list of numbers is kept as floats of 32 bits. */
  vectors: VectorIndex[];
}

/** `names` are a node's labels, or a relationship's type. Memgraph's own kind of vector index may be on several. */
export function covers({ name: owner, memgraphStatement }: Index, names: string[]): boolean {
  const has = (each: string): boolean => names.includes(each);
  if (has(owner) || !memgraphStatement) return has(owner);
  return owner === "*" || owner.split("|").some(has) || owner.split("&").every(has);
}

function inKeptZone(value: unknown, zones: Simplifications["zones"]): unknown {
  if (Array.isArray(value)) return value.map((item) => inKeptZone(item, zones));
  if (typeof value !== "object" || !neo4j.isDateTime(value)) return value;
  const zone = Zone.named(zones.get(`${value.timeZoneId}`) ?? "");
  if (!zone) return value;
  const { second, nanosecond, offset: given = 0 } = dateTimeOf(`${canonical(value)?.[1]}`);
  // Before 1970, an alias may have had another offset than its zone. The instant stays.
  const offset = zone.offsetAt(second - given);
  return toBolt("DATETIME", dateTimeText({ second: second - given + offset, nanosecond, offset, zone: zone.name }));
}

/**
 * Changes `properties`. A stored vector needs this too, until the load has made its index. One that does not fit stays
 * as it is, so that the comparison can object to it.
 */
export function roundVectors(
  properties: Properties,
  rules: Simplifications | undefined,
  on: Index["on"],
  names: string[],
): Properties {
  for (const index of rules?.vectors ?? []) {
    const name = `${index.properties}`;
    const value = properties.get(name);
    if (index.on === on && covers(index, names) && fitsIndex(value, index))
      properties.set(
        name,
        value.map((item) => Math.fround(Number(item))),
      );
  }
  return properties;
}

/** Changes the input's `properties` into those that the server would give back. */
export function simplify(properties: Properties, rules: Simplifications, on: Index["on"], names: string[]): Properties {
  for (const [name, given] of properties) {
    const value = rules.zones.size > 0 ? inKeptZone(given, rules.zones) : given;
    properties.set(name, rules.keepsOnlyLengths ? withWholeDays(value) : value);
  }
  return roundVectors(properties, rules, on, names);
}
