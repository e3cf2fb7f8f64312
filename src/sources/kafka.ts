/**
 * Reads a topic's partitions from one offset to another, with no consumer group. It uses the client's Fetch request and
 * not its Consumer, which lets aborted messages through when a fetch ends before the marker that aborts them.
 */
import { setTimeout as sleep } from "node:timers/promises";
import {
  type Admin,
  type Broker,
  ConfigResourceTypes,
  CURRENT_RECORD_VERSION,
  FetchIsolationLevels,
  fetchV13,
  IS_CONTROL,
  IS_TRANSACTIONAL,
  ListOffsetTimestamps,
  type RecordsBatch,
} from "@platformatic/kafka";
import { GraphfoldError, refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { shownUrl } from "./found.js";
import { connectKafka, errorNameOf, toSourceError } from "./kafkaclient.js";
import { IDLE_TIMEOUT_MS } from "./remote.js";
import type { Compaction, Message, Partition as PartitionRange, Topic } from "./topic.js";

interface Partition extends PartitionRange {
  leader: Broker;
}

type Fetched = Required<Pick<fetchV13.FetchResponsePartition, "records" | "abortedTransactions">>;

const { READ_COMMITTED } = FetchIsolationLevels;
/** The first version that names a topic by its id, so a topic that is made anew during a read fails the read. */
const FETCH_VERSION = 13;
/** Shared by the partitions, which are read side by side. */
const FETCH_BYTES = 8 << 20;
const FETCH_WAIT_MS = 500;
const LONGEST_THROTTLE_MS = 600_000;
const HAS_APPEND_TIME = 1 << 3;

function messagesOf(partition: number, batch: RecordsBatch): Message[] {
  return batch.records.map(({ offsetDelta, timestampDelta, key, value }) => ({
    partition,
    offset: batch.firstOffset + BigInt(offsetDelta),
    timestamp: Number(batch.attributes & HAS_APPEND_TIME ? batch.maxTimestamp : batch.firstTimestamp + timestampDelta),
    key,
    value,
  }));
}

/** Leaves out the transactions that were aborted, and the markers that end transactions. */
function committed({ records, abortedTransactions }: Fetched): RecordsBatch[] {
  const ahead = abortedTransactions.toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  const aborting = new Set<bigint | undefined>();
  return records.filter(({ firstOffset, lastOffsetDelta, attributes, producerId }) => {
    while (ahead.length > 0 && at(ahead, ahead.length - 1).firstOffset <= firstOffset + BigInt(lastOffsetDelta))
      aborting.add(ahead.pop()?.producerId);
    if (attributes & IS_CONTROL) aborting.delete(producerId);
    return !(attributes & IS_CONTROL) && !(attributes & IS_TRANSACTIONAL && aborting.has(producerId));
  });
}

async function describe(client: Admin, name: string): Promise<{ id: string; partitions: Partition[] }> {
  const { topics, brokers } = await client.metadata({ topics: [name] });
  const { id, partitions } = topics.get(name) ?? refuse(`${name} is one of Kafka's internal topics.`);
  const leaders = partitions.map(({ leader }) => brokers.get(leader));
  if (leaders.includes(undefined)) throw new Error("A partition has no leader");
  const offsets = async (timestamp: bigint): Promise<bigint[]> => {
    const wanted = { name, partitions: partitions.map((_, partitionIndex) => ({ partitionIndex, timestamp })) };
    const found = at(await client.listOffsets({ topics: [wanted], isolationLevel: READ_COMMITTED }), 0).partitions;
    return found.sort((a, b) => a.partitionIndex - b.partitionIndex).map(({ offset }) => offset);
  };
  const [starts, ends] = [await offsets(ListOffsetTimestamps.EARLIEST), await offsets(ListOffsetTimestamps.LATEST)];
  return {
    id,
    partitions: leaders.map((leader, id) => ({
      id,
      leader: leader as Broker,
      start: at(starts, id),
      end: at(ends, id),
    })),
  };
}

export class KafkaTopic implements Topic, Compaction {
  readonly compaction: Compaction = this;
  readonly lastGaps = new Map<number, bigint>();

  private constructor(
    private readonly client: Admin,
    private readonly signal: AbortSignal,
    private readonly name: string,
    readonly id: string,
    readonly partitions: Partition[],
  ) {}

  /** `url` is `kafka+ssl://user@broker/topic?mechanism=scram-sha-256`. Only the broker and the topic are required. */
  static async use<T>(
    url: URL,
    password: string | undefined,
    signal: AbortSignal,
    work: (topic: Topic) => Promise<T>,
  ): Promise<T> {
    const name = url.pathname.slice(1) || refuse(`${shownUrl(url.href)} names no topic. Put it after a slash.`);
    const done = new AbortController();
    signal.throwIfAborted();
    const client = connectKafka(url, password, AbortSignal.any([signal, done.signal]));
    try {
      if (!(await client.listApis()).some(({ name, maxVersion }) => name === "Fetch" && maxVersion >= FETCH_VERSION))
        refuse(`The broker at ${url.host} is too old. graphfold reads topics from Kafka 3.1 or later.`);
      const { id, partitions } = await describe(client, name);
      return await work(new KafkaTopic(client, signal, name, id, partitions));
    } catch (error) {
      signal.throwIfAborted();
      throw toSourceError(error, url);
    } finally {
      done.abort();
    }
  }

  async *messages(partition: Partition): AsyncGenerator<Message[]> {
    const { id, start, end } = partition;
    let expected = start;
    const noteGapBefore = (offset: bigint): void => {
      if (offset > expected && offset > (this.lastGaps.get(id) ?? -1n)) this.lastGaps.set(id, offset - 1n);
    };
    for (let next = start; next < end; ) {
      const fetched = await this.fetch(partition, next, Math.ceil(FETCH_BYTES / this.partitions.length));
      const isWanted = (offset: bigint): boolean => offset >= next && offset < end;
      for (const { firstOffset, records } of fetched.records) {
        for (const offset of records.map(({ offsetDelta }) => firstOffset + BigInt(offsetDelta)).filter(isWanted)) {
          noteGapBefore(offset);
          expected = offset + 1n;
        }
      }
      yield committed(fetched).flatMap((batch) => messagesOf(id, batch).filter(({ offset }) => isWanted(offset)));
      // A batch keeps its last offset when compaction takes its messages away.
      const last = at(fetched.records, fetched.records.length - 1);
      next = last.firstOffset + BigInt(last.lastOffsetDelta) + 1n;
    }
    noteGapBefore(end);
  }

  /**
   * For after a read. Compaction may have removed a message because of a newer one past the end, and then the read lacks
   * that key. So where the read met a gap, this goes on until a stretch of the partition has none.
   */
  async *successors(): AsyncGenerator<Message[]> {
    const hasGap = ({ id, start }: Partition): boolean => (this.lastGaps.get(id) ?? -1n) >= start;
    for (let read = this.partitions.filter(hasGap); read.length > 0; read = read.filter(hasGap)) {
      const { partitions } = await describe(this.client, this.name);
      read = read.map(({ id, end }) => ({ ...at(partitions, id), start: end }));
      for (const partition of read) yield* this.messages(partition);
    }
  }

  /** The message or the transaction marker at this offset, unless retention or compaction has removed it. */
  async recordAt(partition: Partition, offset: bigint): Promise<Message | undefined> {
    if (offset < partition.start) return undefined;
    const { records } = await this.fetch(partition, offset, 1);
    return messagesOf(partition.id, at(records, 0)).find((message) => message.offset === offset);
  }

  async tombstoneRetention(): Promise<number | undefined> {
    const resources = [
      { resourceType: ConfigResourceTypes.TOPIC, resourceName: this.name, configurationKeys: ["delete.retention.ms"] },
    ];
    return this.client.describeConfigs({ resources }).then(
      (described) => Number(at(at(described, 0).configs, 0).value),
      (error: unknown) => (errorNameOf(error) === "TOPIC_AUTHORIZATION_FAILED" ? undefined : Promise.reject(error)),
    );
  }

  /** Returns at least one batch. An empty answer never means that the offset can be skipped. */
  private async fetch({ id, leader }: Partition, fetchOffset: bigint, bytes: number): Promise<Fetched> {
    const partitions = [
      { partition: id, fetchOffset, partitionMaxBytes: bytes, currentLeaderEpoch: -1, lastFetchedEpoch: -1 },
    ];
    const topics = [{ topicId: this.id, partitions }];
    for (const began = Date.now(); ; ) {
      const connection = await this.client.connections.get(leader);
      const answer = await fetchV13.api.async(
        connection,
        FETCH_WAIT_MS,
        1,
        bytes,
        READ_COMMITTED,
        0,
        -1,
        topics,
        [],
        "",
      );
      // Over its quota, a client gets an empty answer and must wait for as long as the broker says (KIP-219).
      if (answer.throttleTimeMs > 0) await sleep(answer.throttleTimeMs, undefined, { signal: this.signal });
      const { records = [], abortedTransactions = [] } = answer.responses[0]?.partitions[0] ?? {};
      if (records.some(({ magic }) => magic !== CURRENT_RECORD_VERSION))
        refuse(`The topic ${this.name} has messages in the format of Kafka 0.10 or older. Copy them to a new topic.`);
      if (records.length > 0) return { records, abortedTransactions };
      const [waitedMs, place] = [Date.now() - began, `offset ${fetchOffset} of partition ${id}`];
      if (answer.throttleTimeMs === 0 && waitedMs > IDLE_TIMEOUT_MS) throw new Error(`Kafka sends nothing at ${place}`);
      if (waitedMs > LONGEST_THROTTLE_MS)
        throw new GraphfoldError("stopped", `A quota holds back ${place} of ${this.name}. Raise consumer_byte_rate.`);
    }
  }
}
