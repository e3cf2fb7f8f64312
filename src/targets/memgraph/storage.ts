/** What a comparison must know of how this database keeps the fold's values. */
import { namedZones } from "../../fold/search.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { askIfAllowed, type BoltContext } from "../bolt/server.js";
import type { Fit } from "../target.js";
import { vectorIndexes } from "./definitions.js";
import type { MemgraphTarget } from "./memgraph.js";
import { type Constraint, constraintStatement, type ListedIndex } from "./schema.js";
import { vectorsAfter } from "./vectors.js";

/** By the name in the fold, the server's name for a zone. Nothing, for a zone that the server does not know. */
type ZoneNames = Map<string, string | undefined>;

/** Memgraph keeps the zone that an alias stands for. Which names are aliases depends on the server's own zone files. */
async function askZoneNames(reader: FoldReader, context: BoltContext): Promise<ZoneNames> {
  const names: ZoneNames = new Map();
  for (const zone of await namedZones(reader)) {
    const statement = { text: "RETURN datetime({year: 2000, timezone: $zone}) AS time", parameters: { zone } };
    const rows = await askIfAllowed<{ time: { timeZoneId: string } }>(context, statement);
    names.set(zone, rows?.[0]?.time.timeZoneId);
  }
  return names;
}

/** Adds that to the target's capabilities. Returns the zones that it asked about. */
export async function learnStorage(
  { context, capabilities }: MemgraphTarget,
  { indexes: asked, withReader }: Pick<Fit, "indexes" | "withReader">,
  { indexes, constraints }: { indexes: ListedIndex[]; constraints: Constraint[] },
): Promise<ZoneNames> {
  const zones = await withReader((reader) => askZoneNames(reader, context));
  capabilities.simplifies = {
    zones: new Map([...zones].flatMap(([zone, own = zone]) => (own === zone ? [] : [[zone, own]]))),
    keepsOnlyLengths: true,
    vectors: vectorsAfter(asked, await vectorIndexes(context, indexes)),
  };
  capabilities.required = constraints
    .filter(({ rule }) => rule === "exists")
    .map((each) => ({
      label: each.label,
      property: `${each.properties}`,
      dropStatement: constraintStatement("DROP", each),
    }));
  return zones;
}
