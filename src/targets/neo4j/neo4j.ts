import { namedZones, refuseZone } from "../../fold/search.js";
import { columnsOf } from "../../plan/plan.js";
import { mayHold, type Shape } from "../../staging/folded.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { Connection } from "../bolt/connection.js";
import { labelled, name } from "../bolt/cypher.js";
import { ask, askIfAllowed, type BoltContext, BoltServer, isAtLeast, retried } from "../bolt/server.js";
import { neo4jTransactions, SHOW_TRANSACTIONS } from "../bolt/transactions.js";
import { isServerError, ServerError } from "../errors.js";
import { describeIndex, type Index, isMemgraphIndex, isSameIndex, withoutMemgraphIndexes } from "../schema.js";
import type { Capabilities, CountQuery, Fit, OpenTransaction, Target } from "../target.js";
import { countInNeo4j } from "./counts.js";
import { checkKeySizes } from "./limits.js";
import { type Neo4jIndex, refuseOtherDefinitions, SHOW_INDEXES, schemaStatement, storedIndexes } from "./schema.js";

const INDEX_WAIT_SECONDS = 86_400;
/** In one statement of the account's check, which takes longer to plan the more it has. */
const MOST_TYPES = 50;

const START_TIMES = [
  "CALL dbms.queryJmx('java.lang:type=Runtime') YIELD attributes RETURN attributes.StartTime.value AS time",
  "SHOW DATABASE $database YIELD lastStartTime RETURN lastStartTime AS time",
];

export class Neo4jTarget extends BoltServer implements Target {
  readonly fasterWay =
    "A whole graph of this size loads several times faster as a store: with --offline, or with export --format neo4j-dump.";
  readonly name = "Neo4j";
  readonly capabilities: Capabilities;
  private database?: string;

  constructor(context: BoltContext, version: string) {
    super(context, version);
    // The first release with unique relationships.
    if (/^\d/.test(version) && !isAtLeast(version, 5, 7))
      refuse(`This is Neo4j ${version}, and graphfold needs 5.7 or later.`);
    this.connection.timeoutOverride = 0;
    this.capabilities = {
      rollsBack: true,
      tearsRows: false,
      conflicts: true,
      dropsEarlyTimes: false,
      namesFromData: isAtLeast(version, 5, 26),
      mixesLists: false,
      findsEdgesById: true,
    };
  }

  /**
   * A server that is new takes long to plan the questions that follow the fold, so it plans them during the fold. None
   * writes, and any failure is met again when they are asked. Returns what ends that.
   */
  planAhead(): () => Promise<void> {
    const ending = new AbortController();
    const own = new Connection(this.connection.address, ending.signal);
    const plan = async (): Promise<void> => {
      for (const text of [...START_TIMES, `EXPLAIN ${SHOW_TRANSACTIONS}`, `EXPLAIN ${SHOW_INDEXES}`]) {
        const parameters = text.includes("$database") ? { database: this.connection.address.database ?? "neo4j" } : {};
        await own.query({ text, parameters });
      }
    };
    const planning = plan()
      .catch(() => {})
      .finally(() => own.close());
    return () => {
      ending.abort();
      return planning;
    };
  }

  async identity(): Promise<string[]> {
    return [(await this.info()).id];
  }

  async transactions(): Promise<OpenTransaction[]> {
    const database = this.database ?? (await this.info()).name;
    const terminate = (id: string): Promise<unknown> =>
      retried(this.context, () => this.connection.query({ text: "TERMINATE TRANSACTIONS $id", parameters: { id } }));
    const listed = await retried(this.context, () => neo4jTransactions(this.connection, database));
    return listed.map((each) => ({ ...each, terminate: () => terminate(each.id) }));
  }

  async checkFit(fit: Fit): Promise<void> {
    await this.checkValues(fit);
    await this.checkAccount(fit.folded, fit.made);
  }

  private async checkValues({ folded, indexes: all, withReader }: Fit): Promise<void> {
    const indexes = withoutMemgraphIndexes(all, this.context.progress);
    checkKeySizes(folded, indexes);
    const vector = indexes.find(({ kind }) => kind === "vector");
    if (vector && /^\d/.test(this.version) && !isAtLeast(this.version, 5, 18))
      refuse(`The vector index on ${describeIndex(vector)} needs Neo4j 5.18 or later. Nothing was changed.`);
    refuseOtherDefinitions(indexes, indexes.some(({ kind }) => kind) ? await this.indexes() : []);
    if (!mayHold(folded, "DATETIME", "named zone")) return;
    await withReader(async (reader) => {
      for (const zone of await namedZones(reader)) {
        const statement = { text: "RETURN datetime({timezone: $zone})", parameters: { zone } };
        if (!(await askIfAllowed(this.context, statement))) await refuseZone(reader, zone, "Neo4j");
      }
    });
  }

  /** Tries each kind of write, and rolls it back. That also meets a read-only database, and names that may not be new. */
  private async checkAccount({ vertexSets, edgeSets, nodeGroups, edgeGroups }: Shape, indexes: Index[]): Promise<void> {
    const tryOut = (text: string, parameters?: Record<string, unknown>): Promise<unknown> =>
      retried(this.context, () => this.connection.transaction((run) => run({ text, parameters }), { commits: false }));
    const columns = [...vertexSets, ...edgeSets].flatMap((set) => columnsOf(set));
    const names = columns.filter(({ hidden, type }) => !hidden && type !== "MAP").map((column) => [column.name, 0]);
    const labels = labelled([...new Set(nodeGroups.flatMap((group) => group.labels))]);
    const types = [...new Set(edgeGroups.map(({ type }) => `, (x)-[:${name(type)}]->(x)`))];
    do {
      await tryOut(`CREATE (x${labels}), (y)${types.splice(0, MOST_TYPES).join("")} SET y = $all`, {
        all: Object.fromEntries(names),
      });
    } while (types.length > 0);
    const stored = await this.indexes();
    const missing = indexes.filter(
      (index) => !isMemgraphIndex(index) && !stored.some((other) => isSameIndex(other, index)),
    );
    for (const unique of new Set(missing.map((index) => index.unique))) {
      const index = missing.find((each) => each.unique === unique) as Index;
      // The server checks the privilege first, and then turns down a property that is named twice.
      const properties = [at(index.properties, 0), at(index.properties, 0)];
      await tryOut(schemaStatement({ ...index, kind: undefined, properties })).catch((error: unknown) => {
        if (isServerError(error, "denied"))
          throw new ServerError("denied", `${error.message}, or add --no-schema to make no constraint or index`);
        if (!isServerError(error, "fatal")) throw error;
      });
    }
    // An index of a copy may have a setting that this release does not take, such as too many dimensions.
    for (const index of missing.filter(({ kind }) => kind)) {
      await tryOut(schemaStatement(index)).catch((error: unknown) => {
        // Neo4j 5.26 reports a bad setting as a fault of its own.
        if (!(error instanceof ServerError && (error.kind === "fatal" || error.code.endsWith("ExecutionFailed"))))
          throw error;
        refuse(
          `The ${index.kind} index on ${describeIndex(index)} cannot be made. ${error.message}. ` +
            "Nothing was changed. Leave it out, or add --no-schema.",
        );
      });
    }
  }

  async begin(): Promise<Capabilities> {
    return this.capabilities;
  }

  /** The JVM's start, and the database's, which an Enterprise server can stop and restore on its own. */
  async startedAt(): Promise<string | undefined> {
    const parameters = { database: this.database ?? (await this.info()).name };
    const times: unknown[] = [];
    for (const text of START_TIMES) {
      const rows = await askIfAllowed<{ time: unknown }>(this.context, { text, parameters });
      if (!rows?.length) return undefined;
      times.push(...rows.map(({ time }) => time));
    }
    return times.join(" ");
  }

  /** A server that is behind says so only after waiting to catch up, which is 30 s by default. */
  bookmarks(since?: string[]): Promise<string[] | undefined> {
    const isUnreached = (error: unknown): boolean => error instanceof ServerError && /Bookmark/.test(error.code);
    return retried(this.context, () =>
      this.connection
        .catchUp(since ?? this.connection.bookmarks)
        .catch((error: unknown) => (since && isUnreached(error) ? undefined : Promise.reject(error))),
    );
  }

  indexes(): Promise<Neo4jIndex[]> {
    return storedIndexes(this.context);
  }

  /** It waits only for these, since someone else's index may be slow or broken. */
  protected async createIndexes(indexes: Index[]): Promise<void> {
    const before = await this.indexes();
    let mustWait = false;
    for (const index of indexes) {
      const stored = before.find((other) => isSameIndex(other, index));
      // One that failed, or whose constraint was cut off while it was built, is made again.
      const isBroken = stored?.isOwn && (stored.state === "FAILED" || (index.unique && !stored.unique));
      if (isBroken) await this.changeIndexes({ drop: [stored] });
      if (!stored || isBroken) await this.createIndex(index);
      else if (index.unique && !stored.unique)
        this.context.progress.notice(
          `${describeIndex(index)} already has another kind of index, which stays as it is.`,
        );
      mustWait ||= stored ? stored.state !== "ONLINE" : !index.unique;
    }
    for (const stored of mustWait ? await this.indexes() : []) {
      if (stored.state !== "POPULATING" && !stored.isOwn) continue;
      if (!indexes.some((index) => isSameIndex(stored, index))) continue;
      const text = `CALL db.awaitIndex($title, ${INDEX_WAIT_SECONDS})`;
      await ask(this.context, { text, parameters: { title: stored.title } });
    }
  }

  finish(indexes: Index[]): Promise<void> {
    return this.createIndexes(withoutMemgraphIndexes(indexes, this.context.progress));
  }

  count(queries: CountQuery[]): Promise<number[]> {
    return countInNeo4j(this.context, queries);
  }

  close(): Promise<void> {
    return this.connection.close();
  }

  private async info(): Promise<{ id: string; name: string }> {
    const query = (): Promise<{ id: string; name: string }[]> => this.connection.query("CALL db.info() YIELD id, name");
    const info = at(await retried(this.context, query), 0);
    this.database = info.name;
    return info;
  }

  private async createIndex(index: Index): Promise<void> {
    await ask(this.context, schemaStatement(index)).catch((error: unknown) => {
      if (!isServerError(error, "fatal") || !error.code.endsWith("ConstraintCreationFailed")) throw error;
      throw new ServerError(
        "fatal",
        `${describeIndex(index)} cannot be made unique. ${error.message}. Remove the duplicate`,
      );
    });
  }
}
