/** Reads a Pulsar topic through the broker's WebSocket reader, which leaves no subscription behind. */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import WebSocket from "ws";
import { refuse } from "../util/errors.js";
import { at, range } from "../util/lists.js";
import { PulsarClient } from "./pulsarclient.js";
import { entryOf, idBefore, ledgerOf, offsetAfter, offsetOf, readId } from "./pulsarids.js";
import { IDLE_TIMEOUT_MS } from "./remote.js";
import type { Message, Partition, Topic } from "./topic.js";

interface Frame {
  messageId: string;
  payload: string;
  publishTime: string;
  key?: string;
  encryptionContext?: unknown;
}

interface Log {
  lastConfirmedEntry: string;
  ledgers: { ledgerId: number }[];
  cursors: Record<string, { markDeletePosition: string } | undefined>;
  compactedLedger?: { entries: number };
}

interface Stats {
  topicCreationTimeStamp?: number;
  subscriptions: Record<string, { consumers: { consumerName: string; msgOutCounter: number }[] }>;
}

/** What the last load read, and whether this one needs the messages from before that too. */
interface Earlier {
  readAt?: number;
  isWhole: boolean;
}

const UNACKNOWLEDGED = 1000;
const QUIET_MS = 100;
/** For a message that the broker has handed to its own WebSocket service. */
const HANDED_OVER_MS = 10_000;

const earlierOf = (a: bigint, b: bigint): bigint => (a < b ? a : b);
const laterOf = (a: bigint, b: bigint): bigint => (a > b ? a : b);

const firstLedgerOf = ({ ledgers, lastConfirmedEntry }: Log): bigint =>
  BigInt(ledgers[0]?.ledgerId ?? ledgerOf(offsetAfter(lastConfirmedEntry)));

/** For how many milliseconds the topic is sure to keep a message. */
async function retentionOf(client: PulsarClient): Promise<number> {
  const { retentionTimeInMinutes: minutes = 0, retentionSizeInMB: size } =
    (await client.optional<Record<string, number>>(`v2/persistent/${client.topic}/retention?applied=true`)) ?? {};
  return size !== -1 ? 0 : minutes < 0 ? Infinity : 60_000 * minutes;
}

export class PulsarTopic implements Topic {
  private constructor(
    private readonly client: PulsarClient,
    readonly id: string,
    readonly partitions: Partition[],
    /** For each partition, its name and its first ledger. */
    private readonly logs: { name: string; firstLedger: bigint }[],
  ) {}

  static async open(url: URL, token: string | undefined, signal: AbortSignal, earlier: Earlier): Promise<PulsarTopic> {
    const client = new PulsarClient(url, token, signal);
    const { partitions: count } = await client.get<{ partitions: number }>(`v2/persistent/${client.topic}/partitions`);
    const { type = "" } = (await client.optional<{ type: string }>(`v2/schemas/${client.topic}/schema`)) ?? {};
    if (!/^(JSON|STRING|NONE|BYTES|)$/.test(type))
      refuse(
        `The messages of ${client.name} have a schema of the type ${type}, which graphfold does not read. Copy them to a topic as JSON.`,
      );
    const retentionMs = await retentionOf(client);
    // Pulsar drops ledgers that are empty or old, and only the retention can tell that those held nothing new.
    const lacksNothing = earlier.readAt !== undefined && Date.now() - earlier.readAt < retentionMs;
    const names = count > 0 ? range(count).map((id) => `${client.topic}-partition-${id}`) : [client.topic];
    const [partitions, logs]: [Partition[], PulsarTopic["logs"]] = [[], []];
    for (const [id, name] of names.entries()) {
      const log = await client.get<Log>(`v2/persistent/${name}/internalStats`);
      if ((log.compactedLedger?.entries ?? 0) > 0 && earlier.isWhole && retentionMs !== Infinity)
        refuse(
          `${client.name} is compacted, and Pulsar's WebSocket reader cannot see what only the compacted copy still has. Copy it to another topic.`,
        );
      // Nothing after an open transaction can be read yet.
      const { maxReadPosition, ongoingTxnSize } =
        (await client.optional<{ maxReadPosition: string; ongoingTxnSize: number }>(
          `v3/transactions/transactionBufferStats/${name}`,
        )) ?? {};
      const [written, firstLedger] = [offsetAfter(log.lastConfirmedEntry), firstLedgerOf(log)];
      const readable = ongoingTxnSize && maxReadPosition ? offsetAfter(maxReadPosition) : written;
      const [start, last] = [offsetOf(firstLedger, 0n), earlierOf(readable, written)];
      partitions.push({ id, start: lacksNothing ? 0n : start, end: laterOf(start, last) });
      logs.push({ name, firstLedger });
    }
    const { topicCreationTimeStamp = "" } = await client.get<Stats>(`v2/persistent/${at(names, 0)}/stats`);
    return new PulsarTopic(client, `${topicCreationTimeStamp}`, partitions, logs);
  }

  async *messages({ id: partition, start, end }: Partition): AsyncGenerator<Message[]> {
    const [{ client }, { name, firstLedger }] = [this, at(this.logs, partition)];
    const ledger = laterOf(ledgerOf(start), firstLedger);
    if (start >= end || offsetOf(ledger, 0n) >= end) return;
    for await (const frames of this.frames(name, ledger, end)) {
      if (frames.some((frame) => frame.encryptionContext))
        refuse(`The messages of ${client.name} are encrypted, which graphfold does not read.`);
      const messages = frames.map(({ messageId, payload, publishTime, key }) => ({
        partition,
        offset: readId(messageId)[0],
        timestamp: Date.parse(publishTime),
        key: key === undefined ? null : Buffer.from(key),
        // To Pulsar's compaction, an empty message is a tombstone.
        value: payload ? Buffer.from(payload, "base64") : null,
      }));
      yield messages.filter(({ offset }) => offset >= start && offset < end);
    }
    const first = firstLedgerOf(await client.get<Log>(`v2/persistent/${name}/internalStats`));
    if (first > ledger) throw new Error("retention removed messages during the read");
  }

  /** From a ledger's start, since from the middle the broker would count a message as sent that its client then drops. */
  private async *frames(name: string, ledger: bigint, end: bigint): AsyncGenerator<Frame[]> {
    const [{ origin, headers, signal }, readerName] = [this.client, `graphfold-${randomUUID()}`];
    const query = new URLSearchParams({
      messageId: idBefore(ledger),
      readerName,
      receiverQueueSize: `${UNACKNOWLEDGED}`,
    });
    const socket = new WebSocket(`${origin.replace("http", "ws")}/ws/v2/reader/persistent/${name}?${query}`, {
      headers,
      perMessageDeflate: false,
    });
    const state = { frames: [] as Frame[], wake(): void {}, fail: undefined as (() => Error) | undefined };
    socket.on("message", (text) => state.frames.push(JSON.parse(`${text}`)) && state.wake());
    socket.on("unexpected-response", (_, { statusCode }) =>
      Object.assign(state, { fail: () => this.refusal(statusCode) }),
    );
    socket.on("error", (error) => Object.assign(state, { fail: state.fail ?? (() => error) }));
    socket.on("close", () =>
      Object.assign(state, { fail: state.fail ?? (() => new Error("the broker closed the connection")) }),
    );
    try {
      for (let [received, next, heardAt] = [0, offsetOf(ledger, 0n), Date.now()]; next < end; ) {
        if (state.frames.length === 0)
          await Promise.race([new Promise<void>((wake) => Object.assign(state, { wake })), sleep(QUIET_MS)]);
        signal.throwIfAborted();
        const frames = state.frames.splice(0);
        if (frames.length === 0) {
          if (state.fail) throw state.fail();
          if (await this.hasSentAll({ name, readerName, received, next, end, quietMs: Date.now() - heardAt })) return;
          continue;
        }
        for (const { messageId } of frames) socket.send(`{"messageId":"${messageId}"}`, () => {});
        [received, next] = [received + frames.length, readId(at(frames, frames.length - 1).messageId)[1]];
        yield frames;
        heardAt = Date.now();
      }
    } finally {
      socket.terminate();
    }
  }

  private refusal(status?: number): Error {
    if (status === 404)
      refuse(
        `Pulsar at ${this.client.origin} has no WebSocket service. Set webSocketServiceEnabled=true on the broker.`,
      );
    return this.client.failure(status);
  }

  /** The last entries may be ones that no reader gets, such as those of an aborted transaction. The reader's cursor tells. */
  private async hasSentAll(read: {
    name: string;
    readerName: string;
    received: number;
    next: bigint;
    end: bigint;
    quietMs: number;
  }): Promise<boolean> {
    const [{ name, readerName, received, next, end, quietMs }, { client }] = [read, this];
    const { cursors } = await client.get<Log>(`v2/persistent/${name}/internalStats`);
    const { subscriptions } = await client.get<Stats>(`v2/persistent/${name}/stats`);
    const [own] = Object.entries(subscriptions).flatMap(([subscription, { consumers }]) =>
      consumers
        .filter(({ consumerName }) => consumerName === readerName)
        .map(({ msgOutCounter }) => ({ sent: msgOutCounter, cursor: cursors[subscription] })),
    );
    if (own?.cursor && own.sent === received && offsetAfter(own.cursor.markDeletePosition) >= end) return true;
    const place = `entry ${entryOf(next)} of ledger ${ledgerOf(next)}`;
    if (own && own.sent > received && quietMs > HANDED_OVER_MS)
      refuse(
        `Pulsar's WebSocket service does not pass on the message of ${client.name} at or after ${place}. It stops at a value that is null. ` +
          "Send tombstones with an empty value, or copy the topic.",
      );
    if (quietMs > IDLE_TIMEOUT_MS) throw new Error(`Pulsar sends nothing at ${place}`);
    return false;
  }
}
