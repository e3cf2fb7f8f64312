import { existsSync } from "node:fs";
import { open } from "node:fs/promises";
import { Child } from "../../util/child.js";
import { GraphfoldError, messageOf, refuse } from "../../util/errors.js";
import type { Engine } from "./engine.js";

export interface LadybugSettings {
  memoryLimit: number;
  signal: AbortSignal;
}

/** What LadybugDB appends to a database's path for its logs. It replays them into any file that has that path. */
export const LOG_SUFFIXES: string[] = [".wal", ".wal.checkpoint", ".shadow"];
const MAGIC = "LBUG";

/** A file that LadybugDB wrote and cannot read. */
export class DamagedFile extends GraphfoldError {}

export function textLiteral(text: string): string {
  return `'${text.replace(/['\\]/g, "\\$&")}'`;
}

/** Whether LadybugDB turned a statement down, as opposed to failing for lack of disk or memory. */
export function isInvalidStatement(error: unknown): boolean {
  return /^(Binder|Parser|Catalog) exception/.test(messageOf(error));
}

async function explainUnreadable(path: string, error: unknown): Promise<never> {
  const cause = messageOf(error);
  if (/set lock/.test(cause)) refuse(`${path} is in use by another process. Wait for it to end.`);
  if (/Permission denied|Read-only|No space|quota|too large|mmap/i.test(cause)) throw error;
  const file = await open(path);
  const start = await file.read({ length: MAGIC.length }).then(({ buffer }) => `${buffer}`, String);
  await file.close();
  if (!start.startsWith(MAGIC)) refuse(`${path} is not an embedded database. Give another --to.`);
  throw new DamagedFile("refused", `${path} is damaged (${cause}). Load it again with --replace.`);
}

/** An open LadybugDB file. It runs one statement at a time. */
export class Ladybug {
  private constructor(private readonly child: Child) {}

  static async use<T>(
    path: string,
    { memoryLimit, signal }: LadybugSettings,
    work: (database: Ladybug) => Promise<T>,
  ): Promise<T> {
    const isNew = !existsSync(path);
    const child = new Child("ladybug", "The embedded database", signal);
    const database = new Ladybug(child);
    try {
      await database.call("load", path, memoryLimit).catch((error: unknown) => {
        const [cause] = messageOf(error).split("\n");
        refuse(`The embedded database does not run here (${cause}). Load into a server with --to.`);
      });
      await database.tables().catch((error) => (isNew ? Promise.reject(error) : explainUnreadable(path, error)));
      const result = await work(database);
      await database.call("close");
      return result;
    } finally {
      // What it has committed is in its log.
      await child.kill();
    }
  }

  rows<Row>(statement: string, parameters?: Record<string, unknown>): Promise<Row[]> {
    return this.call("rows", statement, parameters);
  }

  isReadOnly(statement: string): Promise<boolean> {
    return this.call("isReadOnly", statement);
  }

  async rolledBack<T>(work: () => Promise<T>): Promise<T> {
    await this.rows("BEGIN TRANSACTION");
    // A statement that fails has ended the transaction already.
    return work().finally(() => this.rows("ROLLBACK").catch(() => {}));
  }

  /** Counts what matches the pattern. One that names a missing table matches nothing. */
  async count(pattern: string): Promise<number> {
    const [row] = await this.rows<{ count: number }>(`MATCH ${pattern} RETURN count(*) AS count`).catch((error) =>
      isInvalidStatement(error) ? [] : Promise.reject(error),
    );
    return row?.count ?? 0;
  }

  /** Relationship tables come first, since they depend on node tables. */
  async tables(): Promise<string[]> {
    const rows = await this.rows<{ name: string }>("CALL show_tables() RETURN name, type ORDER BY type DESC");
    return rows.map(({ name }) => name);
  }

  private call<Method extends keyof Engine, Result>(
    method: Method,
    ...args: Parameters<Engine[Method]>
  ): Promise<Result> {
    return this.child.call("run", [method, ...args]);
  }
}
