/** What an offline load and a dump do alike, to make a Neo4j store of the fold. */
import { namedZones, refuseZone } from "../fold/search.js";
import { type RunContext, readerOf } from "../run/context.js";
import { type Folded, type GroupCounts, mayHold } from "../staging/folded.js";
import { checkKeySizes, checkVectorSizes } from "../targets/neo4j/limits.js";
import { refuseOtherDefinitions } from "../targets/neo4j/schema.js";
import { MOST_TYPES } from "../targets/neo4j/store/chains.js";
import { storeCounter } from "../targets/neo4j/store/countstore.js";
import { type StoreRequest, writeStore } from "../targets/neo4j/store/write.js";
import { ZONE_IDS } from "../targets/neo4j/store/zoneids.js";
import { indexesToMake } from "../targets/schema.js";
import type { CountQuery } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { figure } from "../util/wording.js";
import { refuseRepeats } from "../write/schema.js";
import type { AcceptedFold } from "./destination.js";
import { verifyCounts } from "./verifycounts.js";

const DEFAULT_DENSE_DEGREE = 50;

/** No server is there to turn down a row or an index, and it would start with that index failed. */
export async function checkStoreFit(run: RunContext, folded: Folded): Promise<void> {
  const [indexes, types] = [indexesToMake(run, folded), new Set(folded.edgeGroups.map(({ type }) => type)).size];
  if (types > MOST_TYPES)
    refuse(`The input has ${figure(types)} relationship types. Neo4j holds at most ${figure(MOST_TYPES)}.`);
  checkKeySizes(folded, indexes);
  checkVectorSizes(indexes);
  refuseOtherDefinitions(indexes, []);
  await refuseRepeats(folded, indexes, readerOf(run, folded));
}

export async function refuseUnknownZones(run: RunContext, folded: Folded): Promise<void> {
  if (!mayHold(folded, "DATETIME", "named zone")) return;
  const withReader = readerOf(run, folded);
  await withReader(async (reader) => {
    for (const zone of await namedZones(reader))
      if (!ZONE_IDS.has(zone)) await refuseZone(reader, zone, "a Neo4j whose Java is from before 2025");
  });
}

export function writeOwnStore(
  run: RunContext,
  folded: Folded,
  { store, logs, isLasting }: Pick<StoreRequest, "store" | "logs" | "isLasting">,
  denseDegree?: number,
): Promise<void> {
  const [{ workers, signal }, withReader] = [run.settings, readerOf(run, folded)];
  const onRows = (rows: number): void => run.progress.advance(rows);
  const request = { store, logs, isLasting, indexes: indexesToMake(run, folded), workers, signal, onRows };
  return withReader((reader) => writeStore(reader, { ...request, denseDegree: denseDegree || DEFAULT_DENSE_DEGREE }));
}

/** Neo4j counts relationships by the label of either end, but not of both. */
function byOneEnd(query: CountQuery): CountQuery[] {
  if (query.of === "nodes" || query.source === undefined) return [query];
  return [
    { ...query, target: undefined },
    { ...query, source: undefined },
  ];
}

/** Throws a mismatch. Nothing, for a store whose counts cannot be read. */
export async function verifyStore({ folded, accepted }: AcceptedFold, store: string): Promise<GroupCounts | undefined> {
  const count = storeCounter(store);
  return count && verifyCounts({ ...folded, ...accepted }, { count, widen: byOneEnd });
}
