import type { FoldReader } from "../../../staging/foldreader.js";
import { refuse } from "../../../util/errors.js";
import { quoted } from "../../../util/wording.js";
import { cypherText } from "../../bolt/cypher.js";
import { ask, isAtLeast, retried } from "../../bolt/server.js";
import { isServerError } from "../../errors.js";
import type { Index } from "../../schema.js";
import { IS_LOCAL, timesOf, timeZoneOf } from "../damage.js";
import { definitionsOf } from "../definitions.js";
import { ON_DISK, storageMode } from "../info.js";
import type { MemgraphTarget } from "../memgraph.js";
import { listConstraints, listIndexes, type MemgraphSchema } from "../schema.js";
import { isSameDefinition, lateIndexes } from "../search.js";
import { FIRST_RELEASES } from "./sections.js";

const OVER_BOLT = "Nothing was changed. Load without --via snapshot.";

/** A recovery erases the schema. Returns what the snapshot must bring back of it, and refuses what it cannot. */
export async function schemaToKeep(target: MemgraphTarget, asked: Index[]): Promise<MemgraphSchema> {
  const { context, connection } = target;
  if ((await storageMode(context)) === ON_DISK) refuse(`Memgraph takes no snapshot in ${ON_DISK} mode. ${OVER_BOLT}`);
  if (
    !(await retried(context, () => listIndexes(connection))) ||
    !(await retried(context, () => listConstraints(connection)))
  )
    refuse(`This user may not list the indexes and constraints, which a snapshot would erase. ${OVER_BOLT}`);
  const stored = await target.schema();
  const definitions = await definitionsOf(context, stored.indexes);
  const late = lateIndexes(definitions);
  // The load's own are made again after the recovery. TTL works through an index of its own.
  const other =
    late.find((index) => !lateIndexes(asked).some((each) => isSameDefinition(each, index))) ??
    definitions.find(({ name }) => name === "TTL");
  if (other)
    refuse(
      `A snapshot would erase the ${other.kind ? `${other.kind} ` : ""}index on ${quoted(other.name)}. ${OVER_BOLT}`,
    );
  for (const kind of ["ENUMS", "DESCRIPTIONS"]) {
    if ((await connection.queryIfAllowed(`SHOW ${kind}`))?.length)
      refuse(`A snapshot would erase the database's ${kind.toLowerCase()}. ${OVER_BOLT}`);
  }
  return { ...stored, indexes: definitions.filter((index) => !late.includes(index)) };
}

/** A snapshot has each time without a zone as an instant, which the server shows in its own zone. */
export async function refuseShiftedTimes({ context }: MemgraphTarget, reader: FoldReader): Promise<void> {
  const zone = await timeZoneOf(context);
  const found = zone === "UTC" ? undefined : await timesOf(reader, "local time").find(IS_LOCAL);
  if (!found) return;
  refuse(
    `${found.place} has ${found.text}, which from a snapshot Memgraph would shift into its time zone` +
      `${zone ? `, ${zone}` : ""}. ${OVER_BOLT}`,
  );
}

/** `path` is the file as the server sees it. */
export async function recoverSnapshot(
  { context, version }: MemgraphTarget,
  path: string,
  format: number,
): Promise<void> {
  const release = FIRST_RELEASES[format] as [number, number];
  if (/^\d/.test(version) && !isAtLeast(version, ...release))
    refuse(`This graph's snapshot needs Memgraph ${release.join(".")} or later. ${OVER_BOLT}`);
  // Without FORCE, any earlier write counts as data, even if it has been deleted.
  await ask(context, `RECOVER SNAPSHOT ${cypherText(path)} FORCE`).catch((error: unknown) => {
    if (!isServerError(error, "fatal", "denied")) throw error;
    if (error.kind === "denied") refuse(`${error.message}. ${OVER_BOLT}`);
    if (!/Failed to (find|copy)|unknown exception/.test(error.message)) throw error;
    refuse(
      `Memgraph cannot read or copy ${path}. Nothing was changed. Give --server-dir a folder that it can read, ` +
        "as DIR, or as DIR:PATH where the server has it under another path.",
    );
  });
}
