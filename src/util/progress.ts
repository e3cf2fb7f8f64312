import { size } from "./wording.js";

export const PHASES = [
  "source",
  "fold",
  "shard",
  "survey",
  "clear",
  "nodes",
  "indexes",
  "relationships",
  "importer",
  "verify",
] as const;
export type Phase = (typeof PHASES)[number];

/** In bytes. Only Memgraph reports it. */
export interface ServerMemory {
  resident: number;
  peak: number;
  limit?: number;
}

export function describeMemory({ resident, peak, limit }: ServerMemory): string {
  return `${size(resident)}, peak ${size(peak)}${limit ? `, limit ${size(limit)}` : ""}`;
}

export type ProgressEvent =
  /** `done` and `total` count rows. A phase that cannot know its total leaves it out. */
  | { type: "progress"; phase: Phase; done: number; total?: number; serverMemory?: ServerMemory }
  | { type: "notice"; message: string }
  | { type: "waiting"; reason: string; secondsLeft: number };

export type Seconds = Record<Phase | "total", number>;

/** `endMs` counts from the run's start. `waitMs` is the part of `ms` that the worker waited for the server. */
export interface ChunkTiming {
  phase: Phase;
  rows: number;
  ms: number;
  waitMs: number;
  endMs: number;
}

/** Tells the caller how a run is going, and keeps what the summary needs of that. */
export class Progress {
  readonly notices: string[] = [];
  readonly chunks: ChunkTiming[] = [];
  readonly memorySamples: { ms: number; bytes: number }[] = [];
  retries = 0;
  serverMemory?: ServerMemory;
  private readonly startedAt = performance.now();
  private readonly spent = new Map<Phase, number>();
  private current?: { phase: Phase; done: number; total?: number };

  constructor(private readonly listener: (event: ProgressEvent) => void = () => {}) {}

  async during<T>(phase: Phase, work: () => Promise<T>, total?: number, done = 0): Promise<T> {
    const start = performance.now();
    this.current = { phase, done, total };
    this.advance(0);
    try {
      return await work();
    } finally {
      this.spent.set(phase, (this.spent.get(phase) ?? 0) + performance.now() - start);
    }
  }

  advance(rows: number): void {
    if (!this.current) return;
    this.current.done += rows;
    this.listener({ type: "progress", ...this.current, serverMemory: this.serverMemory });
  }

  noteChunk(timing: Omit<ChunkTiming, "phase" | "endMs">): void {
    if (this.current)
      this.chunks.push({ ...timing, phase: this.current.phase, endMs: performance.now() - this.startedAt });
  }

  noteMemory(memory: ServerMemory | undefined): void {
    this.serverMemory = memory;
    if (memory) this.memorySamples.push({ ms: performance.now() - this.startedAt, bytes: memory.resident });
  }

  /** Rows done in the current phase. */
  done(): number {
    return this.current?.done ?? 0;
  }

  notice(message: string): void {
    if (this.notices.includes(message)) return;
    this.notices.push(message);
    this.listener({ type: "notice", message });
  }

  waiting(reason: string, deadline: number): void {
    this.listener({ type: "waiting", reason, secondsLeft: Math.max(0, Math.ceil((deadline - Date.now()) / 1000)) });
  }

  seconds(): Seconds {
    const inSeconds = (milliseconds = 0): number => Math.round(milliseconds) / 1000;
    const phases = PHASES.map((phase) => [phase, inSeconds(this.spent.get(phase))]);
    return { ...Object.fromEntries(phases), total: inSeconds(performance.now() - this.startedAt) };
  }
}
