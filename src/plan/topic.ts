/** A Kafka topic as lines of JSON, up to where it ended when it was first asked. */
import { isUtf8 } from "node:buffer";
import { parse } from "csv-parse/sync";
import { splitLogin } from "../sources/databases/connect.js";
import { shownUrl } from "../sources/found.js";
import type { Message, Partition, Topic } from "../sources/kafka.js";
import { inPieces } from "../sources/spool.js";
import type { Store } from "../sources/store.js";
import { refuse } from "../util/errors.js";
import type { InputFile, ReadOptions } from "./plan.js";

/** Of a tombstone's row: the field that marks it, and the one that has a key which is no JSON object. */
export const [TOMBSTONE, MESSAGE_KEY] = ["__tombstone", "__key"];

export const isTopic = (location: string): boolean => /^kafka(\+ssl)?:\/\//i.test(location);

/** A message that cannot be read stays what it is, to be a reject. */
function lineOf(
  value: Buffer,
  { format, columns = [], delimiter, quote, escape: before, encoding, nullValues }: ReadOptions,
): string {
  if (encoding === "utf-8" && !isUtf8(value)) return JSON.stringify(`Not UTF-8: ${value}`);
  const text = new TextDecoder(encoding).decode(value);
  if (format !== "csv" && format !== "tsv") return text.replace(/[\r\n]+/g, " ");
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
    return records.map((record) => JSON.stringify(record)).join("\n");
  } catch {
    return JSON.stringify(text);
  }
}

function tombstoneOf(key: Buffer): string {
  const fields = /^\s*\{(.*\S.*)\}\s*$/s.exec(`${key}`)?.[1]?.replace(/[\r\n]+/g, " ");
  return `{"${TOMBSTONE}":true,${fields ?? `"${MESSAGE_KEY}":${JSON.stringify(`${key}`)}`}}`;
}

/** A tombstone takes away the earlier messages of its key, so the partition is read twice. In a merge, it is also a row that deletes. */
async function* linesOf(
  topic: Topic,
  partition: Partition,
  merges: boolean,
  options: ReadOptions,
  signal: AbortSignal,
): AsyncGenerator<string> {
  const lastTombstones = new Map<string, bigint>();
  const keyOf = ({ key }: Message): string | undefined => key?.toString("latin1");
  for await (const messages of topic.messages(partition, signal))
    for (const message of messages)
      if (message.value === null && message.key) lastTombstones.set(`${keyOf(message)}`, message.offset);
  for await (const messages of topic.messages(partition, signal)) {
    for (const message of messages) {
      const { key, value, offset } = message;
      const last = key ? (lastTombstones.get(`${keyOf(message)}`) ?? -1n) : -1n;
      if (value && offset > last) yield lineOf(value, options);
      else if (key && offset === last && merges) yield tombstoneOf(key);
    }
  }
}

export async function spoolTopic(store: Store, location: string, options: ReadOptions): Promise<InputFile> {
  const { signal, sourcePassword, merge } = store.context;
  const [{ url, password }, name] = [splitLogin(location, sourcePassword), shownUrl(location)];
  const id = JSON.stringify([name, options.format, options.columns, options.delimiter, merge]);
  const loaded = await store.offsets.loaded(name);
  const spool = await store.spool(id, name, async (add) => {
    const topic = new (await import("../sources/kafka.js")).Topic(url, password);
    try {
      const partitions = (await topic.partitions()).map((partition) => {
        const start = BigInt(loaded?.[partition.id] ?? partition.start);
        if (start < partition.start || start > partition.end)
          refuse(
            `${name} no longer has offset ${start} of partition ${partition.id}, where the last load ended. Read it all again with --restart.`,
          );
        return { ...partition, start };
      });
      async function* lines(): AsyncGenerator<string> {
        for (const partition of partitions) yield* linesOf(topic, partition, merge === true, options, signal);
      }
      const ends = Object.fromEntries(partitions.map(({ id, end }) => [id, `${end}`]));
      return { file: await add(inPieces(lines())), ends, continues: loaded !== undefined };
    } finally {
      await topic.close();
    }
  });
  const { file, ends, continues } = spool.about;
  store.offsets.reached(name, ends, continues);
  return {
    ...store.spooled(spool, file, name),
    options: { ...options, format: "jsonl", encoding: "utf-8", isByLine: true },
  };
}
