import type { Folded, Shape } from "../../staging/folded.js";
import { SYSTEM_CLOCK } from "../../util/clock.js";
import { messageOf, refuse } from "../../util/errors.js";
import type { ServerMemory } from "../../util/progress.js";
import { Connection } from "../bolt/connection.js";
import { countAll } from "../bolt/counting.js";
import { ask, type BoltContext, BoltServer, countOne, isAtLeast } from "../bolt/server.js";
import { memgraphTransactions } from "../bolt/transactions.js";
import { isServerError, ServerError } from "../errors.js";
import { Lease } from "../lease.js";
import { describeIndex, type Index } from "../schema.js";
import type { BeginOptions, Capabilities, CountQuery, OpenTransaction, StoredIndex, Target } from "../target.js";
import { ANALYTICAL, databaseInfo, ON_DISK, readMemory } from "./info.js";
import { Modes } from "./modes.js";
import { constraintStatement, indexStatements, schemaToRestore, storedIndexes } from "./schema.js";

/** On disk, a transaction holds all that it touches in memory. */
const MOST_ROWS_ON_DISK = 500;

export class MemgraphTarget extends BoltServer implements Target {
  readonly name = "Memgraph";
  readonly capabilities: Capabilities = {
    rollsBack: true,
    tearsRows: true,
    conflicts: false,
    blocksSchema: true,
    namesFromData: false,
    mixesLists: true,
  };
  private peak = 0;

  private constructor(
    context: BoltContext,
    version: string,
    private readonly ids: string[],
    private readonly modes: Modes,
  ) {
    super(context, version);
  }

  static async open(context: BoltContext, version: string): Promise<MemgraphTarget> {
    const info = await databaseInfo(context.connection);
    if (context.settings.edgeImportMode && info.get("storage_mode") !== ON_DISK) {
      refuse(`--edge-import-mode is for Memgraph's ${ON_DISK} storage, which this server does not use.`);
    }
    // A crash can cost a database its id, so its address identifies it too.
    const { uri, database = "" } = context.connection.address;
    const ids = [info.get("database_uuid") ?? [], `${new URL(uri).host}/${database}`].flat() as string[];
    const modes = new Modes(version, ids);
    await modes.recall(context);
    return new MemgraphTarget(context, version, ids, modes);
  }

  async identity(): Promise<string[]> {
    return this.ids;
  }

  transactions(): Promise<OpenTransaction[]> {
    return memgraphTransactions(this.connection);
  }

  async terminate(ids: string[]): Promise<void> {
    await this.connection.query(`TERMINATE TRANSACTIONS ${ids.map((id) => `"${BigInt(id)}"`).join(", ")}`);
  }

  checkFit({ hasNanoseconds }: Folded): void {
    if (hasNanoseconds)
      refuse("A DATETIME has more than six decimals, and Memgraph would cut it. Round it, or load it as STRING.");
  }

  /** Listing indexes and constraints takes the same privileges as making them. */
  async checkAccount(_: Shape, indexes: Index[]): Promise<void> {
    for (const kind of indexes.length > 0 ? ["INDEX", "CONSTRAINT"] : []) {
      if (await this.connection.queryIfAllowed(`SHOW ${kind} INFO`)) continue;
      throw new ServerError("denied", `This user lacks the ${kind} privilege. Grant it, or add --no-schema`);
    }
  }

  async begin(options: BeginOptions): Promise<Capabilities> {
    const storageMode = await this.modes.enter(this.context, options);
    return {
      ...this.capabilities,
      rollsBack: storageMode !== undefined && storageMode !== ANALYTICAL,
      conflicts: storageMode !== ANALYTICAL,
      mostRows: storageMode === ON_DISK ? MOST_ROWS_ON_DISK : undefined,
      storageMode,
    };
  }

  override async clear(): Promise<void> {
    const mode = await this.modes.current(this.context);
    const schema = mode === ANALYTICAL ? await schemaToRestore(this.connection) : undefined;
    if (schema) for (const statement of ["DROP GRAPH", ...schema]) await ask(this.context, statement);
    else await super.clear();
    if (mode === ON_DISK) return;
    await ask(this.context, "FREE MEMORY").catch((error: unknown) => {
      if (!isServerError(error, "denied")) throw error;
    });
    // Until a snapshot is taken, a crash would bring the old graph back.
    if (mode === ANALYTICAL) await ask(this.context, "CREATE SNAPSHOT");
  }

  /** Memgraph does not tell. */
  async startedAt(): Promise<undefined> {}

  /** Memgraph has none. */
  async bookmarks(): Promise<string[]> {
    return [];
  }

  async isBehind(): Promise<boolean> {
    return false;
  }

  indexes(): Promise<StoredIndex[]> {
    return storedIndexes(this.connection);
  }

  async createIndexes(indexes: Index[]): Promise<void> {
    const hasComposites = isAtLeast(this.version, 3, 2) && (await this.modes.current(this.context)) !== ON_DISK;
    const statements = new Set(indexes.flatMap((index) => indexStatements(index, hasComposites)));
    for (const statement of statements) await ask(this.context, statement);
  }

  async finish(indexes: Index[]): Promise<void> {
    const { context } = this;
    await this.modes.restore(context);
    await this.createIndexes(indexes);
    const staysAnalytical = (await this.modes.current(context)) === ANALYTICAL;
    for (const index of indexes.filter(({ unique }) => unique)) {
      const obstacle = staysAnalytical ? "in analytical mode" : index.on === "type" && "on relationships";
      if (obstacle)
        context.progress.notice(
          `${describeIndex(index)} is indexed but not unique: Memgraph has no constraints ${obstacle}.`,
        );
      else await ask(context, constraintStatement("CREATE", index));
    }
    if (staysAnalytical) await ask(context, "CREATE SNAPSHOT");
  }

  async count(queries: CountQuery[]): Promise<number[]> {
    const isAllEdges = (query: CountQuery): boolean => query.of === "relationships" && query.type === undefined;
    const typed = queries.filter((query) => !isAllEdges(query));
    const counts = await countAll(this.context, typed, {
      mostSingly: 6,
      singly: (query) => countOne(this.context, query),
    });
    if (typed.length === queries.length) return counts;
    // The server's own figure may include edges that are gone, so it stands only if the types account for all of it.
    const accounted = counts.reduce((total, count, index) => total + (typed[index]?.of === "nodes" ? 0 : count), 0);
    const info = await databaseInfo(this.connection);
    const isSettled = info.get("storage_mode") !== ON_DISK && info.get("edge_count") === BigInt(accounted);
    const all = isSettled ? accounted : await countOne(this.context, { of: "relationships" });
    return queries.map((query) => (isAllEdges(query) ? all : (counts.shift() ?? 0)));
  }

  async memory(): Promise<ServerMemory | undefined> {
    const memory = await readMemory(this.connection, this.peak);
    this.peak = memory?.peak ?? this.peak;
    return memory;
  }

  async close(): Promise<void> {
    await this.connection.close();
    if (!this.modes.owesRestore) return;
    // A connection of its own, since the run's has stopped if the run was interrupted.
    const context = { ...this.context, connection: new Connection(this.connection.address) };
    const target = new MemgraphTarget(context, this.version, this.ids, this.modes);
    const settings = { ...context.settings, signal: new AbortController().signal };
    try {
      await new Lease({ ...context, settings, target, clock: SYSTEM_CLOCK }).endOwnTransactions();
      await this.modes.restore(context);
    } catch (error) {
      const advice = `The next run does it. ${this.modes.howToRestore()}`;
      context.progress.notice(`Memgraph's mode could not be put back: ${messageOf(error)}. ${advice}`);
    } finally {
      await context.connection.close();
    }
  }
}
