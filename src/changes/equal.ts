/**
 * The one definition of "equal". Two values are equal if their bytes are. Otherwise they are equal only if the database
 * gives the input's value back as the stored one, with the same type: 1 is not 1.0, and 0.0 is not -0.0.
 */
import type { Index } from "../targets/schema.js";
import { roundVectors, simplify } from "../targets/simplified.js";
import { readProperties, readValue, valueAt } from "../targets/unpack.js";
import { formatValue, type Properties } from "../targets/values.js";
import type { PackReader } from "../values/packreader.js";
import type { Work } from "./work.js";

export function isEqual(one: unknown, other: unknown): boolean {
  if (Array.isArray(one) && Array.isArray(other))
    return one.length === other.length && one.every((item, index) => isEqual(item, other[index]));
  return Object.is(one, other) || (typeof one === "object" && formatValue(one) === formatValue(other));
}

const onOf = ({ job }: Work): Index["on"] => (job.kind === "nodes" ? "label" : "type");

/** The input's properties as the database would give them back. `names` are the row's labels, or its type. */
export function asWanted(work: Work, properties: Properties, names: string[]): Properties {
  const { simplifies } = work.rules.storage;
  return simplifies ? simplify(properties, simplifies, onOf(work), names) : properties;
}

export function asStored(work: Work, properties: Properties, names: string[]): Properties {
  return roundVectors(properties, work.rules.storage.simplifies, onOf(work), names);
}

export function readWanted(work: Work, reader: PackReader, map: number, names: string[]): Properties {
  return asWanted(work, readProperties(reader, map), names);
}

export function readStored(work: Work, reader: PackReader, map: number, names: string[]): Properties {
  return asStored(work, readProperties(reader, map), names);
}

/** A hash table of one map's entries by name, each as its place plus one. A matched entry's is negative. */
let entries = new Int32Array(256);

function indexEntries(reader: PackReader, map: number): number {
  const size = reader.sizeAt(map);
  const mask = (4 << (31 - Math.clz32(size | 1))) - 1;
  if (mask >= entries.length) entries = new Int32Array(mask + 1);
  for (let slot = 0; slot <= mask; slot++) entries[slot] = 0;
  for (let left = size, { place } = reader; left > 0; left--) {
    const value = reader.endOf(place);
    let slot = reader.hash(place, value) & mask;
    while (entries[slot] !== 0) slot = (slot + 1) & mask;
    entries[slot] = place + 1;
    place = reader.endOf(value);
  }
  return mask;
}

/** Of two maps, the entries that are not in both with the same bytes. Nothing, if there are none. */
export interface Differing {
  wanted: Properties;
  stored: Properties;
}

function addEntry(reader: PackReader, place: number, properties: Properties): void {
  properties.set(valueAt<string>(reader, place), readValue(reader));
}

/** No other entry is decoded. Of those that only the stored row has, it takes the ones that the policy `minds`. */
export function differingBytes(
  reader: PackReader,
  wanted: number,
  stored: number,
  minds: (name: string) => boolean,
): Differing | undefined {
  const mask = indexEntries(reader, wanted);
  let differing: Differing | undefined;
  let unmatched = reader.sizeAt(wanted);
  for (let left = reader.sizeAt(stored), { place } = reader, end = 0; left > 0; left--, place = end) {
    const value = reader.endOf(place);
    end = reader.endOf(value);
    let slot = reader.hash(place, value) & mask;
    while (entries[slot] !== 0 && !reader.hasEqualBytes(Math.abs(entries[slot] as number) - 1, place, value - place))
      slot = (slot + 1) & mask;
    const own = (entries[slot] as number) - 1;
    if (own >= 0 && reader.hasEqualBytes(own + value - place, value, end - value)) {
      entries[slot] = -own - 1;
      unmatched--;
    } else if (own >= 0 || minds(valueAt(reader, place))) {
      differing ??= { wanted: new Map(), stored: new Map() };
      addEntry(reader, place, differing.stored);
    }
  }
  if (unmatched === 0) return differing;
  differing ??= { wanted: new Map(), stored: new Map() };
  for (const entry of entries.subarray(0, mask + 1)) if (entry > 0) addEntry(reader, entry - 1, differing.wanted);
  return differing;
}

/** Leaves only the entries whose values differ. Returns whether there are any. */
export function keepUnequal(work: Work, { wanted, stored }: Differing, names: string[], storedNames = names): boolean {
  asStored(work, stored, storedNames);
  for (const [name, value] of asWanted(work, wanted, names))
    if (isEqual(value, stored.get(name))) wanted.delete(name) && stored.delete(name);
  return wanted.size + stored.size > 0;
}

/** The same for any order of a map's entries. */
export function hashOfMap(reader: PackReader, map: number): number {
  let hash = 0;
  for (let left = reader.sizeAt(map), { place } = reader, end = 0; left > 0; left--, place = end) {
    end = reader.endOf(reader.endOf(place));
    hash = (hash + reader.hash(place, end)) | 0;
  }
  return hash;
}

/** The same text for keys that Cypher calls equal, as a constraint does. To it, 1.0 is 1. */
export function keyText(value: unknown): string {
  return formatValue(Number.isInteger(value) ? BigInt(value as number) : value);
}
