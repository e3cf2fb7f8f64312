/** Turns a topic's messages into lines of JSON, in the order in which they were sent. */
import { isUtf8 } from "node:buffer";
import { parse } from "csv-parse/sync";
import type { ReadOptions } from "../../plan/plan.js";
import type { OriginLog } from "../../sources/origins.js";
import type { Message } from "../../sources/topic.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { tombstoneRows } from "./keys.js";
import type { Place, Tombstones } from "./tombstones.js";

/** About how many messages are read to learn what the keys name. */
export const WITNESSES = 1000;

export type MessageFormat = Pick<
  ReadOptions,
  "format" | "columns" | "delimiter" | "quote" | "escape" | "encoding" | "nullValues"
>;

/** A line end is a space between the parts of JSON, and an escape inside a text. */
function onOneLine(json: string): string {
  if (!/[\r\n]/.test(json)) return json;
  let isInText = false;
  return json.replace(/\\[\\"]|["\r\n]/g, (mark) => {
    if (mark === '"') isInText = !isInText;
    if (mark !== "\r" && mark !== "\n") return mark;
    return isInText ? JSON.stringify(mark).slice(1, -1) : " ";
  });
}

const FRAME_BYTES = 5;
const BINARY = "Avro or Protobuf in Schema Registry's framing";

/** Schema Registry's serializers put a zero byte and the schema's number before each message. Without them, its JSON. */
function unframed(bytes: Buffer): Buffer {
  const isJson = bytes[0] === 0 && /^[{["]/.test(bytes.toString("latin1", FRAME_BYTES, FRAME_BYTES + 1));
  return isJson && isUtf8(bytes.subarray(FRAME_BYTES)) ? bytes.subarray(FRAME_BYTES) : bytes;
}

const isBinary = (value: Buffer, { encoding }: MessageFormat): boolean =>
  encoding === "utf-8" && value[0] === 0 && value.length >= FRAME_BYTES && unframed(value) === value;

/** A message that cannot be read stays what it is, to be a reject. */
function linesOfValue(sent: Buffer, options: MessageFormat): string[] {
  const { format, columns = [], delimiter, quote, escape: before, encoding, nullValues } = options;
  if (isBinary(sent, options)) return [JSON.stringify(BINARY)];
  const value = encoding === "utf-8" ? unframed(sent) : sent;
  if (encoding === "utf-8" && !isUtf8(value)) return [JSON.stringify(`Not UTF-8: ${value}`)];
  const text = new TextDecoder(encoding).decode(value);
  if (format !== "csv" && format !== "tsv") return [onOneLine(text)];
  try {
    const cast = (cell: string, { quoting }: { quoting: boolean }): string | null =>
      quoting || (cell && !nullValues.includes(cell)) ? cell : null;
    const records = parse(text, {
      columns,
      delimiter,
      quote: quote === "" ? false : quote,
      escape: before ?? quote,
      cast,
      skip_empty_lines: true,
    });
    return records.map((record) => JSON.stringify(record));
  } catch {
    return [JSON.stringify(text)];
  }
}

/** A key moves to another partition when partitions are added, and only timestamps order two partitions. */
function isLater(a: Place, b: Place): boolean {
  if (a.partition === b.partition) return a.offset > b.offset;
  return a.timestamp === b.timestamp ? a.partition > b.partition : a.timestamp > b.timestamp;
}

/** Merges the partitions, and keeps the order within each. */
async function* inTimeOrder(partitions: AsyncGenerator<Message[]>[]): AsyncGenerator<Message[]> {
  /** `rest` has the fetched messages that are yet to be yielded, with the next one last. */
  type Cursor = { partition: AsyncGenerator<Message[]>; rest: Message[] };
  const nextOf = ({ rest }: Cursor): Message => at(rest, rest.length - 1);
  /** The cursor with the earliest next message is last. */
  const queue: Cursor[] = [];
  const enqueue = (cursor: Cursor): void =>
    void queue.splice(queue.findLastIndex((other) => isLater(nextOf(other), nextOf(cursor))) + 1, 0, cursor);
  const refill = async (partition: Cursor["partition"]): Promise<void> => {
    for (let next = await partition.next(); !next.done; next = await partition.next())
      if (next.value.length > 0) return enqueue({ partition, rest: next.value.reverse() });
  };
  for (const partition of partitions) await refill(partition);
  let messages: Message[] = [];
  for (let cursor = queue.pop(); cursor; cursor = queue.pop()) {
    messages.push(cursor.rest.pop() as Message);
    if (cursor.rest.length > 0) enqueue(cursor);
    else {
      yield messages;
      messages = [];
      await refill(cursor.partition);
    }
  }
}

export interface Copying {
  name: string;
  /** Called twice, since a tombstone takes away the earlier messages of its key. */
  read(): AsyncGenerator<Message[]>[];
  format: MessageFormat;
  isWanted(message: Message): boolean;
  /** Whether the tombstone is also a row that deletes. */
  deletes(tombstone: Message): boolean;
  /** Messages that explain a tombstone's key. */
  sample(): Promise<Message[]>;
  origins: OriginLog;
  /** Empty at first. */
  tombstones: Tombstones;
  /** They come last, and only their values count. */
  successors?: AsyncGenerator<Message[]>;
}

export async function* linesOf({
  name,
  read,
  format,
  isWanted,
  deletes,
  sample,
  origins,
  tombstones,
  successors,
}: Copying): AsyncGenerator<string> {
  const [deleted, values] = [[] as string[], { binary: 0, others: 0 }];
  for await (const messages of inTimeOrder(read())) {
    for (const message of messages) {
      const { key, value } = message;
      if (value) values[isBinary(value, format) ? "binary" : "others"]++;
      if (!key || value !== null) continue;
      tombstones.set(key, message);
      if (deleted.length < WITNESSES && deletes(message)) deleted.push(`${unframed(key)}`);
    }
    // Among messages that can be read, such a one is only a reject.
    if (values.binary > values.others)
      refuse(
        `The messages of ${name} are ${BINARY}, which graphfold does not read. Copy them to a topic as JSON, which may keep that framing.`,
      );
  }
  const witnesses = (deleted.length > 0 ? await sample() : []).flatMap(({ key, value }) =>
    linesOfValue(value as Buffer, format).map((line) => ({ key: `${unframed(key as Buffer)}`, line })),
  );
  const rowOf = tombstoneRows(witnesses, deleted);
  const linesOfMessage = (message: Message): string[] => {
    const { key, value, partition, offset } = message;
    const last = tombstones.get(key);
    if (value) return !last || isLater(message, last) ? linesOfValue(value, format) : [];
    const isLast = last?.partition === partition && last.offset === offset;
    return key && isLast && deletes(message) ? [onOneLine(rowOf(`${unframed(key)}`))] : [];
  };
  async function* all(): AsyncGenerator<Message[]> {
    yield* inTimeOrder(read());
    yield* successors ?? [];
  }
  for await (const messages of all()) {
    for (const message of messages.filter(isWanted)) {
      for (const line of linesOfMessage(message)) {
        origins.add(message);
        yield line;
      }
    }
  }
}
