import { ServerError } from "../../src/targets/errors.js";
import { type Index, isSameIndex } from "../../src/targets/schema.js";
import type { StoredNode } from "../../src/targets/store.js";
import type {
  BeginOptions,
  Capabilities,
  CountQuery,
  Fit,
  HeldTransaction,
  IdRange,
  OpenTransaction,
  StoredIndex,
  Tags,
  Target,
} from "../../src/targets/target.js";
import { groupBy } from "../../src/util/lists.js";
import { checkUnique, type MemoryDatabase, type Transaction } from "./database.js";
import { inTransaction } from "./store.js";
import type { Wire } from "./wire.js";

const DELETE_BATCH = 5;

function hasLabel(node: StoredNode | undefined, label: string | undefined): boolean {
  return label === undefined || (node?.labels.includes(label) ?? false);
}

/** One client's view of a `MemoryDatabase`. */
export class MemoryTarget implements Target {
  readonly name = "Memory";
  readonly version = "1";
  readonly uri = "memory:";
  readonly capabilities: Capabilities;
  /** The account may create indexes. */
  mayChangeSchema = true;
  startedAt?: Target["startedAt"];
  bookmarks?: Target["bookmarks"];
  deleteBareNodes?: Target["deleteBareNodes"];

  constructor(
    private readonly database: MemoryDatabase,
    private readonly wire: Wire,
    private readonly tag: string,
  ) {
    const isAnalytical = database.engine !== "transactional";
    this.capabilities = {
      rollsBack: true,
      tearsRows: isAnalytical,
      conflicts: !isAnalytical,
      dropsEarlyTimes: false,
      namesFromData: true,
      mixesLists: isAnalytical,
    };
    const bookmarks = (since: string[] = []): string[] | undefined =>
      since.some((bookmark) => Number(bookmark) > database.data.commits) ? undefined : [`${database.data.commits}`];
    if (isAnalytical) this.deleteBareNodes = (labels) => this.deleteBare(labels);
    else {
      this.startedAt = () => wire.call(() => `${database.starts}`);
      this.bookmarks = (since) => wire.call(() => bookmarks(since));
    }
  }

  identity(): Promise<string[]> {
    return this.wire.call(() => ["memory"]);
  }

  async hold(tags: Tags): Promise<HeldTransaction> {
    const { database, wire } = this;
    let held: Transaction | undefined;
    const close = async (): Promise<void> => wire.abandon(() => held && database.open.delete(held));
    const renew = (): void => {
      if (held) database.check(held);
      if (held) database.open.delete(held);
      held = database.begin(tags);
    };
    await wire.call(renew).catch((error: unknown) => close().then(() => Promise.reject(error)));
    const check = (): Promise<void> => wire.call(() => held && database.check(held));
    const suspendForDdl = async <T>(work: () => Promise<T>): Promise<T> => {
      if (database.engine === "transactional") return work();
      const result = await check().then(work);
      return check().then(() => result);
    };
    return {
      check,
      renew: () => wire.call(renew),
      suspendForDdl,
      awaitTerminated: () => this.awaitTerminated(suspendForDdl),
      close,
    };
  }

  transactions(): Promise<OpenTransaction[]> {
    return this.wire.call(() =>
      [...this.database.open]
        .filter(({ isTerminated }) => !(isTerminated && this.database.durable))
        .map((open) => {
          const terminate = (): Promise<unknown> => this.wire.call(() => Object.assign(open, { isTerminated: true }));
          return { tags: open.tags, isTerminated: open.isTerminated, terminate };
        }),
    );
  }

  async awaitTerminated(suspendForDdl: HeldTransaction["suspendForDdl"]): Promise<void> {
    const { database, wire } = this;
    const mayWrite = (): boolean => [...database.open].some(({ isTerminated, tags }) => isTerminated && !tags.lease);
    if (!database.durable) return;
    await suspendForDdl(async () => {
      while (await wire.call(mayWrite));
    });
  }

  async checkFit({ made }: Fit): Promise<void> {
    if (made.length > 0 && !this.mayChangeSchema)
      throw new ServerError("denied", "This account may not create indexes");
  }

  begin({ keepsData }: BeginOptions): Promise<Capabilities> {
    const { database, capabilities } = this;
    return this.wire.call(() => {
      if (database.engine === "transactional") return capabilities;
      if (keepsData && database.durable) database.takeSnapshot();
      database.durable = keepsData ? undefined : database.afterCrash();
      return { ...capabilities, rollsBack: keepsData };
    });
  }

  isEmpty(): Promise<boolean> {
    return this.wire.call(() => this.database.data.nodes.size === 0);
  }

  async clear(): Promise<void> {
    const { database, wire } = this;
    const deleteSome = (transaction: Transaction): Promise<number> =>
      wire.call(() => {
        database.check(transaction);
        const ids = [...database.data.nodes.keys()].slice(0, DELETE_BATCH);
        for (const id of ids) database.deleteNode(transaction, id);
        return ids.length;
      });
    while ((await inTransaction(database, wire, { graphfold: this.tag }, deleteSome)) > 0);
    await wire.call(() => database.takeSnapshot());
  }

  private deleteBare(labels: string[]): Promise<void> {
    const { database } = this;
    const isBare = (node: StoredNode): boolean =>
      node.properties.size === 0 &&
      node.labels.every((label) => labels.includes(label)) &&
      ![...database.data.edges.values()].some(({ source, target }) => source === node.id || target === node.id);
    return this.wire.call(() =>
      database.change((transaction) => {
        for (const { id } of [...database.data.nodes.values()].filter(isBare)) database.deleteNode(transaction, id);
      }),
    );
  }

  indexes(): Promise<StoredIndex[]> {
    const traits = { isSeekable: true, isOwn: true, dropStatement: "DROP" };
    return this.wire.call(() => this.database.data.indexes.map((index) => ({ ...index, ...traits })));
  }

  changeIndexes({ drop = [], create = [] }: Parameters<Target["changeIndexes"]>[0]): Promise<void> {
    const { database } = this;
    const without = (indexes: Index[], others: Index[]): Index[] =>
      indexes.filter((index) => !others.some((other) => isSameIndex(other, index)));
    return this.wire.call(() => {
      const kept = without(database.data.indexes, drop);
      const data = { ...database.data, indexes: [...kept, ...without(create, kept)] };
      checkUnique(data);
      database.data = data;
    }, "change indexes");
  }

  async finish(indexes: Index[]): Promise<void> {
    await this.wire.call(() => {
      this.database.durable = undefined;
    }, "finish");
    await this.changeIndexes({ create: indexes });
    await this.wire.call(() => this.database.takeSnapshot());
  }

  idRanges(width: number, labels?: string[]): Promise<IdRange[]> {
    return this.wire.call(() => {
      const nodes = [...this.database.data.nodes.values()].filter(
        (node) => labels?.some((label) => hasLabel(node, label)) ?? true,
      );
      return [...groupBy(nodes, ({ id }) => id - (id % width)).keys()].map((first) => ({ first, size: width }));
    });
  }

  count(queries: CountQuery[]): Promise<number[]> {
    const count = (query: CountQuery): number => {
      const { nodes, edges } = this.database.data;
      if (query.of === "nodes") return [...nodes.values()].filter((node) => hasLabel(node, query.label)).length;
      return [...edges.values()].filter(
        ({ type, source, target }) =>
          type === (query.type ?? type) &&
          hasLabel(nodes.get(source), query.source) &&
          hasLabel(nodes.get(target), query.target),
      ).length;
    };
    return this.wire.call(() => queries.map(count), "count");
  }

  async reconnect(): Promise<void> {}
}
