import { text } from "node:stream/consumers";
import { namedZones, refuseZone } from "../../../fold/search.js";
import { readZipped } from "../../../sources/zip.js";
import type { FoldReader } from "../../../staging/foldreader.js";
import type { Installation } from "../installation.js";

/** A store has a named zone as its place in a list that comes with the installation. Refuses one that is not there. */
export async function zoneIdsFor(reader: FoldReader, installation: Installation): Promise<Map<string, number>> {
  const zones = await namedZones(reader);
  const jar = zones.length > 0 && installation.jar("neo4j-values");
  const lines = jar ? (await text(readZipped(jar, (name) => name === "TZIDS"))).split(/\r?\n/) : [];
  // A line with two names has one that is out of date, and then the one that is stored for it.
  const slots = lines.filter((line) => /^\w/.test(line)).map((line) => line.trim().split(/\s+/));
  const places = new Map(slots.flatMap(([name, newer], place) => (newer ? [] : [[name, place] as const])));
  const ids = new Map(slots.map((names) => [`${names[0]}`, places.get(names.at(-1)) as number]));
  for (const zone of zones) if (ids.get(zone) === undefined) await refuseZone(reader, zone, "this Neo4j");
  return ids;
}
