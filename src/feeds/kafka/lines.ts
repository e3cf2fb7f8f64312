/** Turns a topic's messages into lines of JSON, in the order in which they were sent. */
import { isUtf8 } from "node:buffer";
import { parse } from "csv-parse/sync";
import type { ReadOptions } from "../../plan/plan.js";
import type { Message } from "../../sources/kafka.js";
import type { OriginLog } from "../../sources/origins.js";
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

/** A message that cannot be read stays what it is, to be a reject. */
function linesOfValue(
  value: Buffer,
  { format, columns = [], delimiter, quote, escape: before, encoding, nullValues }: MessageFormat,
): string[] {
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
  read,
  format,
  isWanted,
  deletes,
  sample,
  origins,
  tombstones,
  successors,
}: Copying): AsyncGenerator<string> {
  const deleted: string[] = [];
  for await (const messages of inTimeOrder(read())) {
    for (const message of messages) {
      const { key, value } = message;
      if (!key || value !== null) continue;
      tombstones.set(key, message);
      if (deleted.length < WITNESSES && deletes(message)) deleted.push(`${key}`);
    }
  }
  const witnesses = (deleted.length > 0 ? await sample() : []).flatMap(({ key, value }) =>
    linesOfValue(value as Buffer, format).map((line) => ({ key: `${key}`, line })),
  );
  const rowOf = tombstoneRows(witnesses, deleted);
  const linesOfMessage = (message: Message): string[] => {
    const { key, value, partition, offset } = message;
    const last = tombstones.get(key);
    if (value) return !last || isLater(message, last) ? linesOfValue(value, format) : [];
    const isLast = last?.partition === partition && last.offset === offset;
    return key && isLast && deletes(message) ? [onOneLine(rowOf(`${key}`))] : [];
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
