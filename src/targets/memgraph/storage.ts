/** What a comparison must know of how this database keeps the fold's values. */
import { namedZones } from "../../fold/search.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { type BoltContext, retried } from "../bolt/server.js";
import type { Index } from "../schema.js";
import type { Capabilities } from "../target.js";
import { vectorIndexes } from "./definitions.js";
import { type Constraint, constraintStatement, type ListedIndex } from "./schema.js";

/** By the name in the fold, the server's name for a zone. Nothing, for a zone that the server does not know. */
export type ZoneNames = Map<string, string | undefined>;

/** Memgraph keeps the zone that an alias stands for. Which names are aliases depends on the server's own zone files. */
export async function askZoneNames(reader: FoldReader, context: BoltContext): Promise<ZoneNames> {
  const names: ZoneNames = new Map();
  for (const zone of await namedZones(reader)) {
    const statement = { text: "RETURN datetime({year: 2000, timezone: $zone}) AS time", parameters: { zone } };
    const rows = await retried(context, () =>
      context.connection.queryIfAllowed<{ time: { timeZoneId: string } }>(statement),
    );
    names.set(zone, rows?.[0]?.time.timeZoneId);
  }
  return names;
}

/** `asked` are the indexes that the load makes. */
export async function storageRules(
  context: BoltContext,
  { indexes, constraints }: { indexes: ListedIndex[]; constraints: Constraint[] },
  asked: Index[],
  zones: ZoneNames,
): Promise<Pick<Capabilities, "simplifies" | "required">> {
  return {
    simplifies: {
      zones: new Map([...zones].flatMap(([zone, own = zone]) => (own === zone ? [] : [[zone, own]]))),
      vectors: [...asked.filter(({ kind }) => kind === "vector"), ...(await vectorIndexes(context, indexes))],
    },
    required: constraints
      .filter(({ rule }) => rule === "exists")
      .map((each) => ({
        label: each.label,
        property: `${each.properties}`,
        dropStatement: constraintStatement("DROP", each),
      })),
  };
}
