/** A topic as an input file: a copy in lines of JSON, up to where the topic ended when it was first asked. */
import { join } from "node:path";
import type { TopicReader } from "../../plan/manifest/feeds.js";
import type { InputFile, ReadOptions } from "../../plan/plan.js";
import { splitLogin } from "../../sources/databases/connect.js";
import { isPulsar, shownUrl } from "../../sources/found.js";
import type { Checkpoint, Position } from "../../sources/offsets.js";
import { OriginLog } from "../../sources/origins.js";
import { checkSameLog, checkTombstonesKept, positionAtEnd, savedOffset } from "../../sources/position.js";
import { type AddFile, inPieces, type Spool } from "../../sources/spool.js";
import type { Store } from "../../sources/store.js";
import type { Message, Topic } from "../../sources/topic.js";
import { digest } from "../../util/digest.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { linesOf, type MessageFormat, WITNESSES } from "./lines.js";
import { Tombstones } from "./tombstones.js";

/** All that decides what a copy holds. */
interface CopyRequest {
  name: string;
  format: MessageFormat;
  merges: boolean;
  /** Where the earlier load ended. */
  saved?: Position;
  /** The messages before that position are read too, but their tombstones do not delete a second time. */
  rereads: boolean;
}

interface Lines {
  file: string;
  origins?: string;
}

/** A copy's description. One that release 0.1 made has no `origins`. */
interface Copy extends Position, Lines {
  /** Where the whole topic is read again, this has the messages before the saved position. */
  earlier?: Lines;
  continues: boolean;
}

/** Messages with a key and a value: those around each partition's first new offset, or else its oldest. */
async function sampleOf(topic: Topic, firstNew: bigint[]): Promise<Message[]> {
  const share = Math.ceil(WITNESSES / topic.partitions.length);
  const sample: Message[] = [];
  for (const partition of topic.partitions) {
    const near = at(firstNew, partition.id) - BigInt(Math.ceil(share / 2));
    const found: Message[] = [];
    for (const start of near > partition.start ? [near, partition.start] : [partition.start]) {
      for await (const messages of topic.messages({ ...partition, start })) {
        found.push(...messages.filter(({ key, value }) => key && value).slice(0, share - found.length));
        if (found.length === share) break;
      }
      if (found.length > 0) break;
    }
    sample.push(...found);
  }
  return sample;
}

async function copyTopic(
  topic: Topic,
  reading: CopyRequest,
  readAt: number,
  add: AddFile,
  folder: string,
): Promise<Copy> {
  const { name, format, merges, saved, rereads } = reading;
  if (saved) await checkSameLog(topic, name, saved);
  const position = await positionAtEnd(topic, readAt);
  const firstNew = topic.partitions.map((partition) => (saved ? savedOffset(saved, partition) : partition.start));
  const read = (): AsyncGenerator<Message[]>[] =>
    topic.partitions.map((each) => topic.messages(rereads ? each : { ...each, start: at(firstNew, each.id) }));
  const isNew = ({ partition, offset }: Message): boolean => offset >= at(firstNew, partition);
  const deletes = (message: Message): boolean => merges && isNew(message);
  const copy = async (isWanted: (message: Message) => boolean): Promise<Lines> => {
    // A merge deletes no key for being absent, and its next run reads the successors anyway.
    const [origins, successors] = [new OriginLog(), merges ? undefined : topic.compaction?.successors()];
    const sample = (): Promise<Message[]> => sampleOf(topic, firstNew);
    const tombstones = new Tombstones(join(folder, "tombstones"));
    const lines = linesOf({ name, read, format, isWanted, deletes, sample, origins, tombstones, successors });
    const file = await add(inPieces(lines)).finally(() => tombstones.close());
    return { file, origins: await add(origins.contents()) };
  };
  const earlier = rereads ? await copy((message) => !isNew(message)) : undefined;
  const lines = await copy(isNew);
  if (saved) await checkTombstonesKept(topic, name, saved);
  return { ...position, ...lines, earlier, continues: saved !== undefined };
}

/** Each run's copies, by their readings as JSON. Connectors that read a topic in the same way share a copy. */
const copiesByRun = new WeakMap<Store, Map<string, { topic: string; name: string; spool: Spool<Copy> }>>();

async function findOrCopy(store: Store, location: string, reading: CopyRequest): Promise<[Spool<Copy>, name: string]> {
  const copies = copiesByRun.get(store) ?? new Map();
  copiesByRun.set(store, copies);
  const key = JSON.stringify([location, reading]);
  if (!copies.has(key)) {
    const { signal, sourcePassword } = store.context;
    const { url, password } = splitLogin(location, sourcePassword);
    const earlier = [...copies.values()].filter(({ topic }) => topic === reading.name).length;
    const name = earlier > 0 ? `${reading.name}#${earlier + 1}` : reading.name;
    const { format, columns, delimiter } = reading.format;
    const spool = await store.spool(
      JSON.stringify([name, format, columns, delimiter, reading.merges]),
      name,
      async (add) => {
        const readAt = Date.now();
        const copy = (topic: Topic): Promise<Copy> => copyTopic(topic, reading, readAt, add, store.context.folder);
        if (!isPulsar(location))
          return (await import("../../sources/kafka.js")).KafkaTopic.use(url, password, signal, copy);
        const earlier = { readAt: reading.saved?.readAt, isWhole: !reading.saved || reading.rereads };
        return copy(await (await import("../../sources/pulsar.js")).PulsarTopic.open(url, password, signal, earlier));
      },
    );
    copies.set(key, { topic: reading.name, name, spool });
  }
  const { spool, name } = copies.get(key);
  return [spool, name];
}

/** Why the database may hold some of the messages that are past the checkpoint. */
async function reasonUnsettled(
  { offsets }: Store,
  loaded: Checkpoint,
  reader: TopicReader,
): Promise<string | undefined> {
  const resource = quoted(reader.resource);
  // Release 0.1 stored no mapping, and no sign of a merge that was stopped.
  if (!loaded.mapping && reader.edgeSets.some(({ parallel }) => parallel))
    return `An earlier release loaded the keyless edges of ${resource}`;
  return (await offsets.isSettled(loaded)) ? undefined : `The last load of ${resource} did not finish`;
}

/** Where an edge is or was keyless, nothing but its ends and values tells which stored edge a message has made. */
function keylessTypes({ edgeTypes = [] }: Checkpoint, { edgeSets }: TopicReader): string[] {
  const isKeyless = (type: string): boolean => edgeSets.some((set) => set.parallel && set.type === type);
  return edgeTypes.flatMap(([type, wasKeyless]) => (wasKeyless || isKeyless(type) ? type : []));
}

/** A type stays on record while its step is left out of the manifest, since its edges stay too. */
function edgeTypesAfter(loaded: Checkpoint | undefined, { edgeSets }: TopicReader): Checkpoint["edgeTypes"] {
  const types = new Map<string, boolean>();
  const now = edgeSets.map(({ type, parallel = false }) => [type, parallel] as const);
  for (const [type, isKeyless] of [...(loaded?.edgeTypes ?? []), ...now])
    types.set(type, isKeyless || !!types.get(type));
  return [...types];
}

export async function spoolTopic(
  store: Store,
  location: string,
  options: ReadOptions,
  reader: TopicReader,
): Promise<InputFile[]> {
  const { resource, resources } = reader;
  const [topic, mapping] = [shownUrl(location), digest(JSON.stringify(reader.mapping))];
  const loaded = await store.offsets.loaded({ topic, resource }, resources);
  const isRemapped = (loaded?.mapping ?? mapping) !== mapping;
  const unsettled = loaded && (await reasonUnsettled(store, loaded, reader));
  const reason = isRemapped ? `The mapping of ${quoted(resource)} has changed` : unsettled;
  if (reason) store.context.notice(`${reason}, so all that ${topic} still has is read again.`);
  const rereads = reason !== undefined;
  const { format, columns, delimiter, quote, escape: escapeMark, encoding, nullValues } = options;
  const [spool, name] = await findOrCopy(store, location, {
    name: topic,
    format: { format, columns, delimiter, quote, escape: escapeMark, encoding, nullValues },
    merges: store.context.isDelta === true,
    saved: loaded?.position,
    rereads,
  });
  const { file, origins, earlier, continues, ...position } = spool.about;
  const isSequel = continues && !unsettled;
  const edgeTypes = edgeTypesAfter(loaded, reader);
  store.offsets.reached({ topic, resource, mapping, edgeTypes, position }, continues ? loaded : undefined, isSequel);
  const fileOf = (lines: Lines, title: string, marks: Partial<ReadOptions>): InputFile => ({
    ...store.spooled(spool, lines.file, title),
    options: { ...options, format: "jsonl", encoding: "utf-8", isByLine: true, ...marks },
    origins: lines.origins === undefined ? undefined : { topic, path: join(spool.folder, lines.origins) },
  });
  const loadedTypes = loaded && isRemapped ? keylessTypes(loaded, reader) : undefined;
  // Files are read in the order of their names.
  if (earlier)
    return [
      { ...fileOf(earlier, name, { loadedTypes }), mayBeEmpty: true },
      fileOf({ file, origins }, `${name} since the last load`, { isSequel }),
    ];
  return [fileOf({ file, origins }, name, { isSequel })];
}
