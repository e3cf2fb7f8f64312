import { createRequire } from "node:module";
import type * as Binding from "@ladybugdb/core";

/** Each platform's package is whole. The one that wraps them would add a second copy and a compiler's tools. */
function loadBinding(): typeof Binding {
  return createRequire(import.meta.url)(`@ladybugdb/core-${process.platform}-${process.arch}`);
}

/** LadybugDB itself. It cannot be interrupted, and a damaged file can crash it, so it gets a process of its own. */
export class Engine {
  private database!: Binding.Database;
  private connection!: Binding.Connection;

  async load(path: string, memoryBytes: number): Promise<void> {
    const { Database, Connection } = loadBinding();
    this.database = new Database(path, memoryBytes);
    this.connection = new Connection(this.database);
  }

  async rows(statement: string, parameters?: Record<string, unknown>): Promise<unknown[]> {
    const { connection } = this;
    const running = parameters
      ? connection.execute(await connection.prepare(statement), parameters as Record<string, Binding.LbugValue>)
      : connection.query(statement);
    const result = (await running) as Binding.QueryResult;
    const rows = result.getAllSync();
    result.close();
    return rows;
  }

  /** Throws for anything but one valid statement. */
  async isReadOnly(statement: string): Promise<boolean> {
    const prepared = await this.connection.prepare(statement);
    if (!prepared.isSuccess()) throw new Error(prepared.getErrorMessage());
    return prepared.isReadOnly();
  }

  async close(): Promise<void> {
    await this.connection.close();
    await this.database.close();
  }
}
