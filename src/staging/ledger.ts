import { appendFileSync, closeSync, existsSync, fdatasync, openSync } from "node:fs";
import { readFile, rm, truncate } from "node:fs/promises";
import { promisify } from "node:util";
import { refuse } from "../util/errors.js";

const flush = promisify(fdatasync);

/**
 * doubt: the server may have lost what was "sent", or may hold any chunk's rows, sent or not. `serverStart` is that of
 * the server which is compared from here on. altered: another client has changed a value that this load wrote.
 */
type Entry =
  | { event: "start" | "commit"; chunk: number }
  | { event: "doubt"; chunks: "sent" | "all"; serverStart?: string }
  | { event: "altered" | "finish" };

/** A chunk in doubt may be on the server wholly, partly or not at all. */
export type ChunkState = "unwritten" | "in doubt" | "committed";

/** Passed in, so that a simulation can tear a write or fill the disk. */
export interface LedgerFile {
  readonly path: string;
  read(): Promise<Buffer>;
  truncate(bytes: number): Promise<void>;
  append(text: string, isDurable: boolean): Promise<void>;
  remove(): Promise<void>;
}

export function ledgerFile(path: string): LedgerFile {
  return {
    path,
    read: async () => (existsSync(path) ? readFile(path) : Buffer.alloc(0)),
    truncate: (bytes) => truncate(path, bytes),
    remove: () => rm(path, { force: true }),
    // Only the wait for the disk is worth a trip to the thread pool.
    async append(text, isDurable) {
      const file = openSync(path, "a");
      try {
        appendFileSync(file, text);
        if (isDurable) await flush(file);
      } finally {
        closeSync(file);
      }
    },
  };
}

/**
 * What one load has sent, a JSON object a line. A start is on the disk before its chunk is sent. A commit need not
 * be: losing one only puts its chunk in doubt.
 */
export class Ledger<Header extends { serverStart?: string }> {
  finished = false;
  isAltered = false;
  /** When the server that holds the committed chunks was started. */
  serverStart?: string;
  private readonly states = new Map<number, ChunkState>();
  private others: ChunkState = "unwritten";

  private constructor(
    private readonly file: LedgerFile,
    /** What was decided before the first write, and holds until the last. */
    readonly header: Header,
  ) {
    this.serverStart = header.serverStart;
  }

  static async begin<Header extends object>(file: LedgerFile, header: Header): Promise<Ledger<Header>> {
    await file.remove();
    await file.append(`${JSON.stringify({ event: "begin", terms: header })}\n`, true);
    return new Ledger(file, header);
  }

  static async read<Header extends object>(file: LedgerFile): Promise<Ledger<Header> | undefined> {
    const bytes = await file.read();
    const whole = bytes.lastIndexOf("\n") + 1;
    const lines = bytes.toString("utf8", 0, whole).split("\n").slice(0, -1);
    const [first, ...rest] = lines.map((line, index) => {
      try {
        // A full disk can cut one entry short and still take the next, which then starts in the middle of a line.
        return JSON.parse(line.slice(Math.max(0, line.lastIndexOf('{"event":'))));
      } catch {
        return refuse(`${file.path}:${index + 1} is damaged. Use --restart, with --replace or --merge, to load again.`);
      }
    });
    if (whole < bytes.length) await file.truncate(whole);
    if (first?.event !== "begin") return undefined;
    const ledger = new Ledger<Header>(file, first.terms);
    for (const entry of rest) ledger.apply(entry);
    return ledger;
  }

  get hasCommits(): boolean {
    return [...this.states.values()].includes("committed");
  }

  stateOf(chunk: number): ChunkState {
    return this.states.get(chunk) ?? this.others;
  }

  async record(entry: Entry): Promise<void> {
    await this.file.append(`${JSON.stringify(entry)}\n`, entry.event !== "commit");
    this.apply(entry);
  }

  private apply(entry: Entry): void {
    if (entry.event === "start") this.states.set(entry.chunk, "in doubt");
    if (entry.event === "commit") this.states.set(entry.chunk, "committed");
    if (entry.event === "altered") this.isAltered = true;
    if (entry.event === "finish") this.finished = true;
    if (entry.event !== "doubt") return;
    for (const chunk of this.states.keys()) this.states.set(chunk, "in doubt");
    if (entry.chunks === "all") this.others = "in doubt";
    this.serverStart = entry.serverStart ?? this.serverStart;
  }
}
