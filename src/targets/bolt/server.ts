import type { Progress } from "../../util/progress.js";
import { isServerError, type ServerError } from "../errors.js";
import { retryConflicts } from "../retry.js";
import type { Index } from "../schema.js";
import type { Capabilities, CountQuery, HeldTransaction, IdRange, StoredIndex, Tags } from "../target.js";
import { Connection, NO_REPLY, type Statement } from "./connection.js";
import { anyLabel, labelled, name } from "./cypher.js";
import { HeldBoltTransaction } from "./held.js";

export interface BoltContext {
  connection: Connection;
  progress: Progress;
  settings: { maxWait: number; storageMode: "auto" | "keep"; signal: AbortSignal };
  /** The staging directory's id. */
  tag: string;
  /** Where a staging directory of format 2 says what must be put back on the server. */
  statePath?: string;
}

const DELETE_BATCH = 20_000;
const SAMPLED_ROWS = 50;

export function isAtLeast(version: string, major: number, minor: number): boolean {
  const [first = 0, second = 0] = version.split(/\D/).map(Number);
  return first > major || (first === major && second >= minor);
}

/** In a cluster any statement may have to be sent again, and one that changes the schema may have to wait its turn. */
export function retried<T>(
  { settings, progress }: Omit<BoltContext, "connection">,
  work: () => Promise<T>,
): Promise<T> {
  return retryConflicts(work, settings.maxWait, () => progress.retries++);
}

/** For a statement that may take long. */
export function ask<Row>(context: BoltContext, statement: Statement | string): Promise<Row[]> {
  return retried(context, () => context.connection.query<Row>(statement, Infinity));
}

/** The rows, or nothing where this user or this build may not ask. */
export function askIfAllowed<Row>(context: BoltContext, statement: Statement | string): Promise<Row[] | undefined> {
  return retried(context, () => context.connection.queryIfAllowed<Row>(statement));
}

/** A pattern for the rows, and the variable that stands for each. */
function patternFor(query: CountQuery): [pattern: string, variable: string] {
  return query.of === "nodes"
    ? [`(n${labelled([query.label])})`, "n"]
    : [`(${labelled([query.source])})-[r${labelled([query.type])}]->(${labelled([query.target])})`, "r"];
}

export async function countOne(context: BoltContext, query: CountQuery): Promise<number> {
  const [pattern, variable] = patternFor(query);
  const text = `MATCH ${pattern} RETURN count(${variable}) AS count`;
  const [row] = await ask<{ count: bigint }>(context, text);
  return Number(row?.count ?? 0);
}

/** The part of a `Target` that is the same on every Bolt server. */
export abstract class BoltServer {
  abstract readonly capabilities: Capabilities;
  readonly connection: Connection;
  readonly uri: string;
  /** While any transaction is open, statements that change the schema or the server wait. */
  protected readonly blocksSchema: boolean = false;
  protected readonly awaitTerminated?: (held: HeldTransaction) => Promise<void>;

  constructor(
    readonly context: BoltContext,
    readonly version: string,
  ) {
    this.connection = context.connection;
    this.uri = context.connection.address.uri;
  }

  reconnect(error: ServerError): Promise<void> {
    if (error.code === NO_REPLY) this.connection.timeoutSeconds *= 2;
    // A server that was restored would never reach them.
    this.connection.bookmarks = [];
    return this.connection.close();
  }

  hold(tags: Tags): Promise<HeldTransaction> {
    const { address, timeoutSeconds, timeoutOverride } = this.connection;
    const open = (): Promise<HeldTransaction> => {
      const own = Object.assign(new Connection(address, this.context.settings.signal), {
        timeoutSeconds,
        timeoutOverride,
      });
      return new HeldBoltTransaction(own, tags, this.blocksSchema, this.awaitTerminated).open();
    };
    return retried(this.context, open);
  }

  /** Undoes what a load that was stopped has changed in how the server works. */
  async putBack(): Promise<void> {}

  async isEmpty(): Promise<boolean> {
    return (await ask(this.context, "MATCH (n) RETURN 1 AS found LIMIT 1")).length === 0;
  }

  /** Relationships go first, so that no batch has to take a hub's all at once. */
  clear(): Promise<void> {
    return this.deleteInBatches("()-[r]->()", "(n)", "DETACH DELETE");
  }

  /** Deletes the relationships of this type, and the nodes with this label that then have no relationship. */
  clearOnly(label: string, type: string): Promise<void> {
    return this.deleteInBatches(`()-[r:${name(type)}]->()`, `(n:${name(label)}) WHERE NOT exists((n)-[]-())`, "DELETE");
  }

  /** `edges` is a pattern for `r`, and `nodes` one for `n`. */
  private async deleteInBatches(edges: string, nodes: string, deleteNode: string): Promise<void> {
    const { connection, progress, tag } = this.context;
    const options = { tags: { graphfold: tag }, seconds: Infinity };
    let batch = DELETE_BATCH;
    for (const [pattern, variable, verb] of [
      [edges, "r", "DELETE"],
      [nodes, "n", deleteNode],
    ]) {
      for (let deleted = Infinity; deleted > 0; ) {
        const text = `MATCH ${pattern} WITH ${variable} LIMIT ${batch} ${verb} ${variable} RETURN count(${variable}) AS deleted`;
        try {
          const [row] = await retried(this.context, () =>
            connection.transaction((run) => run<{ deleted: bigint }>(text), options),
          );
          deleted = Number(row?.deleted ?? 0);
          progress.advance(deleted);
        } catch (error) {
          if (!isServerError(error, "size") || batch === 1) throw error;
          batch = Math.ceil(batch / 4);
        }
      }
    }
  }

  async changeIndexes({ drop = [], create }: { drop?: StoredIndex[]; create?: Index[] }): Promise<void> {
    for (const { dropStatement } of drop) await ask(this.context, dropStatement);
    if (create) await this.createIndexes(create);
  }

  protected abstract createIndexes(indexes: Index[]): Promise<void>;

  /** One statement usually finds values for all the properties. Each further one looks only for those that are left. */
  async sample(rows: CountQuery, properties: string[]): Promise<Map<string, unknown[]>> {
    const [[pattern, variable], samples] = [patternFor(rows), new Map<string, unknown[]>()];
    for (let left = properties; left.length > 0; left = left.filter((property) => !samples.has(property))) {
      const values = left.map((property) => `${variable}.${name(property)}`);
      const text = `MATCH ${pattern} WITH [${values}] AS own WHERE any(each IN own WHERE each IS NOT NULL) RETURN own LIMIT ${SAMPLED_ROWS}`;
      const found = await ask<{ own: unknown[] }>(this.context, text);
      for (const [index, property] of left.entries()) {
        const present = found.map(({ own }) => own[index]).filter((value) => value !== null);
        if (present.length > 0) samples.set(property, present);
      }
      if (found.length < SAMPLED_ROWS) break;
    }
    return samples;
  }

  async idRanges(width: number, labels?: string[]): Promise<IdRange[]> {
    const text = `MATCH (n)${labels ? ` WHERE ${anyLabel("n", labels)}` : ""} WITH id(n) AS id
      RETURN id / $width AS part, min(id) AS first, max(id) AS last ORDER BY part`;
    const rows = await ask<{ first: bigint; last: bigint }>(this.context, {
      text,
      parameters: { width: BigInt(width) },
    });
    return rows.map(({ first, last }) => ({ first: Number(first), size: Number(last - first) + 1 }));
  }
}
