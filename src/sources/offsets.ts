import { existsSync } from "node:fs";
import { readFile, rename, writeFile } from "node:fs/promises";

/** By partition, the first offset that has not been read. */
export type Ends = Record<string, string>;

export interface OffsetSettings {
  path: string;
  /** Names the database, since offsets hold only for the one that they were loaded into. */
  destination: string;
  /** Whether this run goes on from the offsets that are stored. */
  continues: boolean;
}

/** How far each topic has been loaded. */
export class Offsets {
  /** This run has only what came after an earlier one. */
  isContinued = false;
  private readonly ends: Record<string, Ends> = {};

  constructor(private readonly settings?: OffsetSettings) {}

  async loaded(topic: string): Promise<Ends | undefined> {
    const { path = "", destination, continues } = this.settings ?? {};
    const stored = continues && existsSync(path) ? JSON.parse(await readFile(path, "utf8")) : undefined;
    return stored?.destination === destination ? stored?.topics[topic] : undefined;
  }

  reached(topic: string, ends: Ends, isContinued: boolean): void {
    // Where two connectors read one topic, the next run repeats what only the later one saw.
    this.ends[topic] ??= ends;
    this.isContinued ||= isContinued;
  }

  /** For when a load has finished. */
  async save(): Promise<void> {
    if (!this.settings || Object.keys(this.ends).length === 0) return;
    const { path, destination } = this.settings;
    const stored = existsSync(path) ? JSON.parse(await readFile(path, "utf8")) : undefined;
    const topics = { ...(stored?.destination === destination && stored.topics), ...this.ends };
    await writeFile(`${path}.partial`, JSON.stringify({ destination, topics }), { flush: true });
    await rename(`${path}.partial`, path);
  }
}
