/** Whether a topic still has everything that came after the position where an earlier load ended. */
import { digest } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import type { Position } from "./offsets.js";
import { ledgerOf } from "./pulsarids.js";
import type { Message, Partition, Topic } from "./topic.js";

const READ_AGAIN = "Read all that it has now with --restart.";

const placeOf = (offset: bigint): string => (ledgerOf(offset) > 0n ? `ledger ${ledgerOf(offset)}` : `offset ${offset}`);

const digestOf = ({ timestamp, key, value }: Message): string =>
  digest(JSON.stringify([timestamp, key?.toString("latin1"), value?.toString("latin1")]));

/** A partition that was added after the earlier load is new from its first offset on. */
export const savedOffset = ({ ends }: Position, { id }: Partition): bigint => BigInt(ends[id] ?? 0);

/** `readAt` is a time from before the topic was opened. */
export async function positionAtEnd(topic: Topic, readAt: number): Promise<Position> {
  const lastRecords: Record<string, string> = {};
  for (const partition of topic.partitions) {
    const last = await topic.recordAt?.(partition, partition.end - 1n);
    if (last) lastRecords[partition.id] = digestOf(last);
  }
  const ends = Object.fromEntries(topic.partitions.map(({ id, end }) => [id, `${end}`]));
  return { ends, topicId: topic.id, readAt, lastRecords };
}

/** Refuses a topic that was made anew, or whose log has lost its start or its end. */
export async function checkSameLog(topic: Topic, name: string, saved: Position): Promise<void> {
  const { topicId = topic.id, ends, lastRecords, readAt = Infinity } = saved;
  if (topicId !== topic.id || Object.keys(ends).length > topic.partitions.length)
    refuse(`${name} was deleted and made anew after the last load. ${READ_AGAIN}`);
  for (const partition of topic.partitions) {
    const [{ id, start, end }, offset] = [partition, savedOffset(saved, partition)];
    if (offset < start || offset > end)
      refuse(`${name} no longer has ${placeOf(offset)} of partition ${id}, where the last load ended. ${READ_AGAIN}`);
    const last = await topic.recordAt?.(partition, offset - 1n);
    // Release 0.1 stored no digests. A message that is younger than its load is not the one that the load read.
    if (last && (lastRecords ? digestOf(last) !== lastRecords[id] : last.timestamp > readAt))
      refuse(
        `${name} has another message at offset ${last.offset} of partition ${id} than the last load read. ${READ_AGAIN}`,
      );
  }
}

/**
 * For after the read. A tombstone that came after the earlier load is kept for the topic's `delete.retention.ms`, so a
 * gap in the offsets can hide a tombstone only if that load is longer ago.
 */
export async function checkTombstonesKept(topic: Topic, name: string, saved: Position): Promise<void> {
  const { compaction, partitions } = topic;
  if (!partitions.some((partition) => (compaction?.lastGaps.get(partition.id) ?? -1n) >= savedOffset(saved, partition)))
    return;
  const retentionMs = await compaction?.tombstoneRetention();
  if (retentionMs !== undefined && Date.now() - (saved.readAt ?? 0) < retentionMs) return;
  const reason =
    retentionMs === undefined
      ? "Without DescribeConfigs on the topic, the source's account cannot see how long tombstones are kept"
      : `The topic keeps tombstones for ${retentionMs} ms (delete.retention.ms), and the last load is longer ago`;
  refuse(
    `${name} was compacted after the last load, and a tombstone may be gone. ${reason}. ` +
      "Catch up with --sync, or add --restart to go on without those deletions.",
  );
}
