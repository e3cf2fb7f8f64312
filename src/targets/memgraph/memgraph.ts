import { SYSTEM_CLOCK } from "../../util/clock.js";
import { GraphfoldError, messageOf } from "../../util/errors.js";
import type { ServerMemory } from "../../util/progress.js";
import { Connection } from "../bolt/connection.js";
import { ask, askIfAllowed, type BoltContext, BoltServer, isAtLeast, retried } from "../bolt/server.js";
import { memgraphTransactions } from "../bolt/transactions.js";
import { isServerError, ServerError } from "../errors.js";
import { Lease, WRITES_ANYTHING } from "../lease.js";
import { describeIndex, type Index } from "../schema.js";
import type {
  BeginOptions,
  Capabilities,
  CountQuery,
  Fit,
  HeldTransaction,
  OpenTransaction,
  StoredIndex,
  Target,
} from "../target.js";
import { countInMemgraph } from "./counts.js";
import { type Definition, definitionsOf, isVectorIndex } from "./definitions.js";
import { checkFit } from "./fit.js";
import { ANALYTICAL, databaseInfo, keepsLog, ON_DISK, readMemory, storageMode } from "./info.js";
import {
  adoptStateFile,
  awaitOthers,
  constraintsSetAside,
  createConstraints,
  enterLoadMode,
  guardIndexes,
  indexesSetAside,
  isNote,
  putBack,
  readNotes,
} from "./modes.js";
import {
  type Constraint,
  indexStatement,
  joinSchemas,
  type ListedIndex,
  listConstraints,
  listIndexes,
  type MemgraphSchema,
  schemaFor,
  storedIndexes,
} from "./schema.js";
import { createStatement, isSameDefinition, lateIndexes } from "./search.js";
import { learnStorage } from "./storage.js";
import { checkStoredVectors } from "./vectors.js";

/** On disk, a transaction holds all that it touches in memory. */
const MOST_ROWS_ON_DISK = 500;
const PUT_BACK_TIMEOUT_SECONDS = 5;

export class MemgraphTarget extends BoltServer implements Target {
  readonly name = "Memgraph";
  readonly capabilities: Capabilities = {
    rollsBack: true,
    tearsRows: true,
    conflicts: false,
    dropsEarlyTimes: true,
    copiesParameters: true,
    namesFromData: false,
    mixesLists: true,
  };
  protected override readonly blocksSchema = true;
  private peak = 0;
  private hasSwitchedMode = false;
  private keepsData = false;

  private constructor(
    context: BoltContext,
    version: string,
    private readonly ids: string[],
  ) {
    super(context, version);
  }

  static async open(context: BoltContext, version: string): Promise<MemgraphTarget> {
    const info = await databaseInfo(context);
    // A crash can cost a database its id, so its address identifies it too.
    const { uri, database = "" } = context.connection.address;
    const ids = [info.get("database_uuid") ?? [], `${new URL(uri).host}/${database}`].flat() as string[];
    await adoptStateFile(context, ids);
    return new MemgraphTarget(context, version, ids);
  }

  async identity(): Promise<string[]> {
    return this.ids;
  }

  async transactions(): Promise<OpenTransaction[]> {
    const terminate = (id: string): Promise<unknown> => this.connection.query(`TERMINATE TRANSACTIONS "${BigInt(id)}"`);
    return (await memgraphTransactions(this.connection)).map((each) => ({
      ...each,
      terminate: () => terminate(each.id),
    }));
  }

  /** A terminated statement writes up to 20 more rows, whenever it arrives. Only analytical mode keeps them. */
  protected override readonly awaitTerminated = async (held: HeldTransaction): Promise<void> => {
    if ((await storageMode(this.context)) === ANALYTICAL) await held.suspendForDdl(() => awaitOthers(this.context));
  };

  async learnStorage(fit: Pick<Fit, "indexes" | "withReader">): Promise<void> {
    if (!this.capabilities.simplifies) await learnStorage(this, fit, await this.schema());
  }

  async checkFit(fit: Fit): Promise<void> {
    await checkFit(this, fit);
    // Listing indexes and constraints takes the same privileges as making them.
    for (const kind of fit.made.length > 0 ? ["INDEX", "CONSTRAINT"] : []) {
      if (await askIfAllowed(this.context, `SHOW ${kind} INFO`)) continue;
      throw new ServerError("denied", `This user lacks the ${kind} privilege. Grant it, or add --no-schema`);
    }
  }

  async begin({ keepsData }: BeginOptions): Promise<Capabilities> {
    [this.keepsData, this.hasSwitchedMode] = [keepsData, !keepsData];
    const mode = await enterLoadMode(this.context, this.version, keepsData);
    return {
      ...this.capabilities,
      rollsBack: mode !== undefined && mode !== ANALYTICAL,
      conflicts: mode !== ANALYTICAL,
      mostRows: mode === ON_DISK ? MOST_ROWS_ON_DISK : undefined,
      storageMode: mode,
    };
  }

  /** Never `DROP GRAPH`, which also takes the schema, triggers, streams and descriptions. */
  override async clear(): Promise<void> {
    const mode = await storageMode(this.context);
    if (mode === ANALYTICAL) await guardIndexes(this.context);
    await this.deleteAll(mode);
    if (mode === ON_DISK) return;
    await this.runUnlessDenied("FREE MEMORY");
    // Until then, a crash would bring the old graph back.
    await this.makeDurable();
  }

  async deleteBareNodes(labels: string[]): Promise<void> {
    const text = `MATCH (n) WHERE size(keys(n)) = 0 AND all(label IN labels(n) WHERE label IN $labels)
      OPTIONAL MATCH (n)-[r]-() WITH n, count(r) AS degree WHERE degree = 0 DELETE n`;
    await ask(this.context, { text, parameters: { labels } });
  }

  /** As the user has it: with what a load has set aside, and without its notes. */
  async schema(): Promise<{ indexes: ListedIndex[]; constraints: Constraint[] }> {
    const indexes = (await retried(this.context, () => listIndexes(this.connection))) ?? [];
    const stored = (await retried(this.context, () => listConstraints(this.connection))) ?? [];
    const { constraints } = joinSchemas({ indexes: [], constraints: [...stored, ...constraintsSetAside(indexes)] });
    return { indexes: [...indexes.filter((index) => !isNote(index)), ...indexesSetAside(indexes)], constraints };
  }

  async definitions(): Promise<Definition[]> {
    return definitionsOf(this.context, (await this.schema()).indexes);
  }

  /** What this server can have of these. A notice names each that will not be unique. */
  async schemaFor(asked: Index[]): Promise<MemgraphSchema> {
    const mode = await storageMode(this.context);
    const schema = schemaFor(asked, this.hasComposites(mode));
    for (const index of asked.filter(({ unique }) => unique)) {
      const reason = mode === ANALYTICAL ? "in analytical mode" : index.on === "type" && "on relationships";
      if (reason)
        this.context.progress.notice(
          `${describeIndex(index)} is indexed but not unique: Memgraph has no constraints ${reason}.`,
        );
    }
    return mode === ANALYTICAL ? { ...schema, constraints: [] } : schema;
  }

  async indexes(): Promise<StoredIndex[]> {
    const { indexes, constraints } = await this.schema();
    return storedIndexes(indexes, constraints);
  }

  protected async createIndexes(asked: Index[]): Promise<void> {
    const { indexes } = schemaFor(asked, this.hasComposites(await storageMode(this.context)));
    for (const index of indexes) await ask(this.context, indexStatement("CREATE", index));
  }

  async finish(indexes: Index[]): Promise<void> {
    await this.createIndexes(indexes);
    await putBack(this.context, this.version);
    this.hasSwitchedMode = false;
    await createConstraints(this.context, (await this.schemaFor(indexes)).constraints);
    // A vector search fails at a deleted row until the server has collected it, and so does making the index.
    const isAsked = indexes.some(({ kind }) => kind === "vector");
    if (this.keepsData && (isAsked || (await this.schema()).indexes.some(isVectorIndex)))
      await this.runUnlessDenied("FREE MEMORY");
    if (!(await this.addLateIndexes(indexes))) await this.makeDurable();
  }

  /** Makes those that are missing, durably. Returns whether there were any. */
  async addLateIndexes(indexes: Index[]): Promise<boolean> {
    const asked = lateIndexes(indexes);
    const stored = asked.length > 0 ? lateIndexes(await this.definitions()) : [];
    const missing = asked.filter((index) => !stored.some((each) => isSameDefinition(index, each)));
    for (const index of missing) {
      if (index.kind === "vector" && this.keepsData) await checkStoredVectors(this.context, index);
      await ask(this.context, createStatement(index));
    }
    if (missing.length > 0) await this.makeDurable();
    return missing.length > 0;
  }

  count(queries: CountQuery[]): Promise<number[]> {
    return countInMemgraph(this.context, queries);
  }

  async memory(): Promise<ServerMemory | undefined> {
    const memory = await readMemory(this.context, this.peak);
    this.peak = memory?.peak ?? this.peak;
    return memory;
  }

  /** It leaves that to another load that is at work. It has a connection of its own, which an interrupt does not stop. */
  override async putBack(): Promise<void> {
    const connection = new Connection(this.connection.address);
    connection.timeoutSeconds = PUT_BACK_TIMEOUT_SECONDS;
    const settings = {
      ...this.context.settings,
      maxWait: PUT_BACK_TIMEOUT_SECONDS,
      signal: new AbortController().signal,
    };
    const context = { ...this.context, connection, settings };
    const target = new MemgraphTarget(context, this.version, this.ids);
    const lease = new Lease({ ...context, settings: { ...settings, maxWait: 0 }, target, clock: SYSTEM_CLOCK });
    lease.scope = WRITES_ANYTHING;
    let isOwed = this.hasSwitchedMode;
    try {
      isOwed = (await readNotes(context)).length > 0;
      if (!isOwed) return;
      await lease.claim();
      await lease.suspendForDdl(() => putBack(context, this.version).then(() => target.makeDurable()));
    } catch (error) {
      if (!isOwed || error instanceof GraphfoldError) return;
      const cause = messageOf(error).replace(/\.$/, "");
      context.progress.notice(`Memgraph is not yet as it was: ${cause}. The next graphfold command puts it back.`);
    } finally {
      await lease.release().finally(() => connection.close());
    }
  }

  async close(): Promise<void> {
    await this.connection.close();
    await this.putBack();
  }

  private hasComposites(mode: string | undefined): boolean {
    return isAtLeast(this.version, 3, 2) && mode !== ON_DISK;
  }

  private async deleteAll(mode: string | undefined): Promise<void> {
    if (mode !== ANALYTICAL) return super.clear();
    // With nothing to undo, one statement takes no memory. A time limit leaves less for the next.
    const options = { tags: { graphfold: this.context.tag }, seconds: Infinity };
    while (!(await this.isEmpty())) {
      await retried(this.context, () =>
        this.connection.transaction((run) => run("MATCH (n) DETACH DELETE n"), options),
      ).catch((error: unknown) => (isServerError(error, "size") ? super.clear() : Promise.reject(error)));
    }
  }

  private async makeDurable(): Promise<void> {
    const mode = await storageMode(this.context);
    if (mode === ANALYTICAL) await ask(this.context, "CREATE SNAPSHOT");
    else if (mode !== ON_DISK && !(await keepsLog(this.context))) await this.runUnlessDenied("CREATE SNAPSHOT");
  }

  private async runUnlessDenied(statement: string): Promise<void> {
    await ask(this.context, statement).catch((error: unknown) => {
      if (!isServerError(error, "denied")) throw error;
    });
  }
}
