/**
 * Reads partitions from one offset to another, with no consumer group. KafkaJS has no public way to do that, so
 * `package.json` pins the version that these names are from.
 */
import { unescape as unescaped } from "node:querystring";
import kafkajs from "kafkajs";
import lz4 from "lz4js";
import snappy from "snappyjs";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { IDLE_TIMEOUT_MS } from "./remote.js";
import { unzstd } from "./zstd.js";

export interface Message {
  offset: bigint;
  key: Buffer | null;
  value: Buffer | null;
}

export interface Partition {
  id: number;
  /** The first offset that is kept, and the first that is not yet committed. */
  start: bigint;
  end: bigint;
}

interface Fetched {
  abortedTransactions: { producerId: string; firstOffset: string }[] | null;
  messages: (Omit<Message, "offset"> & {
    offset: string;
    isControlRecord?: boolean;
    batchContext?: { producerId: string; inTransaction: boolean };
  })[];
}

interface Cluster {
  connect(): Promise<void>;
  disconnect(): Promise<void>;
  addTargetTopic(topic: string): Promise<void>;
  findTopicPartitionMetadata(topic: string): { partitionId: number; leader: number }[];
  fetchTopicsOffset(topics: object[]): Promise<{ partitions: { partition: number; offset: string }[] }[]>;
  findBroker(leader: {
    nodeId: number;
  }): Promise<{ fetch(request: object): Promise<{ responses: { partitions: Fetched[] }[] }> }>;
}

const READ_COMMITTED = 1;
const FETCH_BYTES = 8 << 20;
const XERIAL_HEADER = 16;
const FINAL = /UNKNOWN_TOPIC|INVALID_TOPIC|AUTHORIZATION|AUTHENTICATION|SASL/i;

/** Java's producers write Snappy in blocks, each after its length. */
function unsnappy(bytes: Buffer): Buffer {
  if (bytes.toString("latin1", 1, 7) !== "SNAPPY") return snappy.uncompress(bytes);
  const blocks: Buffer[] = [];
  for (let start = XERIAL_HEADER; start < bytes.length; start += 4 + bytes.readUInt32BE(start))
    blocks.push(snappy.uncompress(bytes.subarray(start + 4, start + 4 + bytes.readUInt32BE(start))));
  return Buffer.concat(blocks);
}

async function fromZstd(bytes: Buffer): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for await (const piece of unzstd([bytes])) pieces.push(piece);
  return Buffer.concat(pieces);
}

const { CompressionCodecs, CompressionTypes, Kafka, logLevel } = kafkajs;
CompressionCodecs[CompressionTypes.Snappy] = () => ({ decompress: async (bytes: Buffer) => unsnappy(bytes) });
CompressionCodecs[CompressionTypes.LZ4] = () => ({
  decompress: async (bytes: Buffer) => Buffer.from(lz4.decompress(bytes)),
});
CompressionCodecs[CompressionTypes.ZSTD] = () => ({ decompress: fromZstd });

export class Topic {
  private readonly name: string;
  private readonly cluster: Cluster;

  /** `kafka+ssl://user@broker/topic?mechanism=scram-sha-256`, where all but the broker and the topic may be left out. */
  constructor(url: URL, password = "") {
    this.name = url.pathname.slice(1) || refuse(`${url.href} names no topic. Put it after a slash.`);
    const sasl = {
      mechanism: url.searchParams.get("mechanism") ?? "plain",
      username: unescaped(url.username),
      password,
    };
    const client = new Kafka({
      clientId: "graphfold",
      brokers: [`${url.hostname}:${url.port || 9092}`],
      ssl: url.protocol.endsWith("+ssl:"),
      sasl: url.username ? (sasl as kafkajs.SASLOptions) : undefined,
      logLevel: logLevel.NOTHING,
      connectionTimeout: IDLE_TIMEOUT_MS,
      retry: { retries: 0 },
    });
    const create = Object.getOwnPropertySymbols(client).find(({ description }) =>
      description?.endsWith("createCluster"),
    );
    this.cluster = Reflect.get(
      client,
      create as symbol,
    )({ allowAutoTopicCreation: false, isolationLevel: READ_COMMITTED, metadataMaxAge: 300_000 });
  }

  async partitions(): Promise<Partition[]> {
    const { cluster, name: topic } = this;
    try {
      await cluster.connect();
      await cluster.addTargetTopic(topic);
    } catch (error) {
      const { type, name, message, cause } = error as Error & { type?: string; cause?: { type?: string } };
      if (FINAL.test(`${type}${cause?.type}${name}`)) refuse(`Kafka said of the topic ${topic}: ${message}.`);
      throw error;
    }
    const partitions = cluster.findTopicPartitionMetadata(topic).map(({ partitionId }) => ({ partition: partitionId }));
    const offsets = async (fromBeginning: boolean): Promise<Map<number, bigint>> => {
      const found = at(await cluster.fetchTopicsOffset([{ topic, partitions, fromBeginning }]), 0).partitions;
      return new Map(found.map(({ partition, offset }) => [partition, BigInt(offset)]));
    };
    const [starts, ends] = [await offsets(true), await offsets(false)];
    if (ends.size < partitions.length) throw new Error("A partition has no leader");
    return [...ends].sort(([a], [b]) => a - b).map(([id, end]) => ({ id, start: starts.get(id) ?? 0n, end }));
  }

  /** Without those of transactions that were aborted. */
  async *messages({ id, start, end }: Partition, signal: AbortSignal): AsyncGenerator<Message[]> {
    const { cluster, name: topic } = this;
    const leader = cluster.findTopicPartitionMetadata(topic).find(({ partitionId }) => partitionId === id)
      ?.leader as number;
    const broker = await cluster.findBroker({ nodeId: leader });
    for (let next = start; next < end; ) {
      signal.throwIfAborted();
      const partitions = [{ partition: id, fetchOffset: `${next}`, maxBytes: FETCH_BYTES }];
      const { responses } = await broker.fetch({
        isolationLevel: READ_COMMITTED,
        maxWaitTime: 100,
        minBytes: 1,
        maxBytes: FETCH_BYTES,
        topics: [{ topic, partitions }],
      });
      const { messages, abortedTransactions } = at(at(responses, 0).partitions, 0);
      const aborted = (abortedTransactions ?? []).toSorted((a, b) =>
        Number(BigInt(b.firstOffset) - BigInt(a.firstOffset)),
      );
      const [aborting, wanted] = [new Set<string>(), [] as Message[]];
      const first = next;
      for (const { key, value, isControlRecord, batchContext, ...message } of messages) {
        const [offset, producer] = [BigInt(message.offset), `${batchContext?.producerId}`];
        while (aborted.length > 0 && BigInt(at(aborted, aborted.length - 1).firstOffset) <= offset)
          aborting.add(`${aborted.pop()?.producerId}`);
        if (isControlRecord) aborting.delete(producer);
        else if (offset >= first && offset < end && !(batchContext?.inTransaction && aborting.has(producer)))
          wanted.push({ offset, key, value });
        if (offset >= next) next = offset + 1n;
      }
      // Compaction can leave a batch with no message.
      if (next === first) next++;
      yield wanted;
    }
  }

  close(): Promise<void> {
    return this.cluster.disconnect().catch(() => {});
  }
}
