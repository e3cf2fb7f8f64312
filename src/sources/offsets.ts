import { existsSync } from "node:fs";
import { readFile, rm, stat } from "node:fs/promises";
import { digestFile } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { readFloats } from "../util/floats.js";
import { replaceFile } from "../util/replace.js";
import { quoted } from "../util/wording.js";

/** Where a read of a topic ended. Release 0.1 stored only `ends`. */
export interface Position {
  /** By partition, the first offset that has not been read. */
  ends: Record<string, string>;
  topicId?: string;
  /** When the read began, in milliseconds. */
  readAt?: number;
  /** By partition, a digest of the record before the end. */
  lastRecords?: Record<string, string>;
}

/** What a later merge checks, to know that the database still holds the messages before the position. */
export interface DatabaseState {
  identity: string[];
  bookmarks: string[];
  /** Those that the resource writes and the database held. */
  labels: string[];
  types: string[];
}

interface TopicUse {
  topic: string;
  resource: string;
}

/** How far one resource has loaded one topic. */
export interface Checkpoint extends TopicUse {
  position: Position;
  /** A digest of the manifest's parts that turn the messages into rows. */
  mapping?: string;
  /** The types of edge that its messages have been loaded as, each with whether that was ever keyless. */
  edgeTypes?: [type: string, wasKeyless: boolean][];
  database?: DatabaseState;
  /** A later load has begun to write. If that load went on from this position, this has the digest of its baseline. */
  unfinished?: { baseline?: string };
}

interface Stored {
  destination: string;
  checkpoints?: Checkpoint[];
  /** `--only` has left these out ever since the topic was first loaded. */
  unread?: TopicUse[];
  /** As release 0.1 stored them: by topic, for every resource. */
  topics?: Record<string, Position["ends"]>;
}

export interface OffsetSettings {
  path: string;
  baselinePath: string;
  /** Names the database, since offsets hold only for the one that they were loaded into. */
  destination: string;
  /** Whether this run goes on from the offsets that are stored. */
  continues: boolean;
}

const isFor =
  ({ topic, resource }: TopicUse) =>
  (other: TopicUse): boolean =>
    other.topic === topic && other.resource === resource;

const nameIn = (url: string): string => url.slice(url.lastIndexOf("/"));

/**
 * No edit of the manifest may make loaded messages look new, or new ones look loaded. So a resource that was renamed, or
 * whose broker has another address, keeps its checkpoint. One that is added starts from the topic's latest. `resources`
 * are all of the manifest's. A topic that only has the same name is refused later, by its id.
 */
function checkpointFor(
  reading: TopicUse,
  resources: string[],
  { checkpoints = [], unread = [] }: Stored,
): Checkpoint | undefined {
  if (unread.some(isFor(reading))) return undefined;
  const exact = checkpoints.find(isFor(reading));
  const ofTopic = checkpoints
    .filter(({ topic }) => nameIn(topic) === nameIn(reading.topic))
    .filter(({ position }) => !exact || position.topicId === exact.position.topicId)
    .sort((a, b) => (b.position.readAt ?? 0) - (a.position.readAt ?? 0));
  const own =
    ofTopic.find(({ resource }) => resource === reading.resource) ??
    ofTopic.find(({ resource }) => !resources.includes(resource));
  if (own || !ofTopic[0]) return own;
  return { ...ofTopic[0], ...reading, edgeTypes: ofTopic.flatMap(({ edgeTypes = [] }) => edgeTypes) };
}

/** How far each topic has been loaded. */
export class Offsets {
  /** The stored checkpoints that this run goes on from. */
  readonly continued: Checkpoint[] = [];
  /** Set for a load into a server. */
  describeDatabase?: (resource: string) => Promise<DatabaseState>;
  private readonly reachedSoFar: Checkpoint[] = [];
  /** Those of `continued` past which the database has nothing, or only what a baseline accounts for. */
  private readonly sequels: Checkpoint[] = [];

  private readonly leftOut = { checkpoints: [] as Checkpoint[], unread: [] as TopicUse[] };

  constructor(private readonly settings?: OffsetSettings) {}

  /** This run has only what came after an earlier one. */
  get isContinued(): boolean {
    return this.continued.length > 0;
  }

  /** Nothing, unless this run goes on from an earlier one. */
  async loaded(reading: TopicUse, resources: string[]): Promise<Checkpoint | undefined> {
    if (!this.settings?.continues) return undefined;
    const stored =
      (await this.read(this.settings)) ??
      refuse(`${this.settings.path} is damaged. Read the topics again with --restart.`);
    const ends = stored.topics?.[reading.topic];
    if (!ends) return checkpointFor(reading, resources, stored);
    return { ...reading, position: { ends, readAt: (await stat(this.settings.path)).mtimeMs } };
  }

  /** For what `--only` leaves out. It must later start from where the topic stands now, and not from where this run ends. */
  async leaveOut(reading: TopicUse, resources: string[]): Promise<void> {
    const stored = this.settings && (await this.read(this.settings));
    if (!stored || stored.checkpoints?.some(isFor(reading))) return;
    const checkpoint = checkpointFor(reading, resources, stored);
    if (checkpoint) this.leftOut.checkpoints.push({ ...checkpoint, ...reading });
    else this.leftOut.unread.push(reading);
  }

  /** Whether the database has nothing from past the checkpoint, or else a baseline tells what it had before. */
  async isSettled({ unfinished }: Checkpoint): Promise<boolean> {
    if (!unfinished || !this.settings) return true;
    const { baselinePath } = this.settings;
    return existsSync(baselinePath) && (await digestFile(baselinePath)) === unfinished.baseline;
  }

  reached(checkpoint: Checkpoint, from: Checkpoint | undefined, isSequel: boolean): void {
    // Where a resource has two copies of one topic, the next run repeats what only the later copy has.
    if (this.reachedSoFar.some(isFor(checkpoint))) return;
    this.reachedSoFar.push(checkpoint);
    if (from) this.continued.push(from);
    if (from && isSequel) this.sequels.push(from);
  }

  /** For before the first write. If a load that reads a whole topic stops, a merge cannot go on from the old offsets. */
  begin(): Promise<void> {
    return this.markUnfinished(this.reachedSoFar.filter((each) => !this.sequels.some(isFor(each))));
  }

  /** The events that a stopped merge of these resources wrote would be taken for this run's equal ones. */
  async refuseStoppedMerge(leftOut: string[]): Promise<void> {
    const { checkpoints = [] } = (this.settings && (await this.read(this.settings))) ?? {};
    const stopped = checkpoints.find(({ resource, unfinished }) => unfinished?.baseline && leftOut.includes(resource));
    if (stopped)
      refuse(
        `A merge of ${quoted(stopped.resource)} was stopped. Finish it first, by a merge whose --only does not leave it out.`,
      );
  }

  async readBaseline(): Promise<Float64Array> {
    if (!this.settings || !this.sequels.some(({ unfinished }) => unfinished)) return new Float64Array();
    return readFloats(this.settings.baselinePath);
  }

  async saveBaseline(counts: Float64Array): Promise<void> {
    if (!this.settings) return;
    await replaceFile(this.settings.baselinePath, counts);
    await this.markUnfinished(this.sequels, await digestFile(this.settings.baselinePath));
  }

  /** For when a load has finished. */
  async save(): Promise<void> {
    const { settings, reachedSoFar: reached } = this;
    if (!settings || reached.length === 0) return;
    for (const checkpoint of reached) checkpoint.database = await this.describeDatabase?.(checkpoint.resource);
    const { checkpoints = [], topics = {} } = (await this.read(settings)) ?? {};
    for (const { topic } of reached) delete topics[topic];
    const others = checkpoints.filter((checkpoint) => ![...reached, ...this.continued].some(isFor(checkpoint)));
    const stored: Stored = {
      destination: settings.destination,
      checkpoints: [...others, ...this.leftOut.checkpoints, ...reached],
      unread: this.leftOut.unread,
      topics,
    };
    await replaceFile(settings.path, JSON.stringify(stored));
    if (!others.some(({ unfinished }) => unfinished)) await rm(settings.baselinePath, { force: true });
  }

  private async markUnfinished(begun: Checkpoint[], baseline?: string): Promise<void> {
    const { settings } = this;
    const stored = settings && begun.length > 0 ? await this.read(settings) : undefined;
    if (!settings || !stored?.checkpoints) return;
    // A resource that was added has only borrowed its checkpoint so far.
    stored.checkpoints.push(...this.sequels.filter((each) => !stored.checkpoints?.some(isFor(each))));
    // This run may compare again after a fault, and then reads its own baseline.
    for (const checkpoint of [...stored.checkpoints, ...this.sequels])
      if (begun.some(isFor(checkpoint))) checkpoint.unfinished = { baseline };
    await replaceFile(settings.path, JSON.stringify(stored));
  }

  /** Nothing, if the file is damaged. */
  private async read({ path, destination }: OffsetSettings): Promise<Stored | undefined> {
    const text = existsSync(path) ? await readFile(path, "utf8") : "{}";
    try {
      const stored: Stored = JSON.parse(text);
      return stored.destination === destination ? stored : { destination };
    } catch {
      return undefined;
    }
  }
}
