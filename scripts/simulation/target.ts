import { ServerError } from "../../src/targets/errors.js";
import { type Index, isSameIndex } from "../../src/targets/schema.js";
import type { StoredNode } from "../../src/targets/store.js";
import type {
  BeginOptions,
  Capabilities,
  CountQuery,
  HeldTransaction,
  OpenTransaction,
  StoredIndex,
  Tags,
  Target,
} from "../../src/targets/target.js";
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
    return { check, renew: () => wire.call(renew), suspendForDdl, close };
  }

  transactions(): Promise<OpenTransaction[]> {
    return this.wire.call(() =>
      [...this.database.open]
        .filter(({ isTerminated }) => !(isTerminated && this.database.durable))
        .map(({ id, tags, isTerminated }) => ({ id, tags, isTerminated })),
    );
  }

  terminate(ids: string[]): Promise<void> {
    return this.wire.call(() => {
      for (const open of this.database.open) open.isTerminated ||= ids.includes(open.id);
    });
  }

  async awaitTerminated(suspendForDdl: HeldTransaction["suspendForDdl"]): Promise<void> {
    const { database, wire } = this;
    const mayWrite = (): boolean => [...database.open].some(({ isTerminated, tags }) => isTerminated && !tags.lease);
    if (!database.durable) return;
    await suspendForDdl(async () => {
      while (await wire.call(mayWrite));
    });
  }

  async checkAccount(_: unknown, indexes: Index[]): Promise<void> {
    if (indexes.length > 0 && !this.mayChangeSchema)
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

  startedAt(): Promise<string | undefined> {
    return this.wire.call(() => (this.database.engine !== "transactional" ? undefined : `${this.database.starts}`));
  }

  bookmarks(): Promise<string[]> {
    return this.wire.call(() => (this.database.engine !== "transactional" ? [] : [`${this.database.data.commits}`]));
  }

  isBehind(bookmarks: string[]): Promise<boolean> {
    return this.wire.call(() => bookmarks.some((bookmark) => Number(bookmark) > this.database.data.commits));
  }

  deleteBareNodes(labels: string[]): Promise<void> {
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

  dropIndex(index: Index): Promise<void> {
    return this.setIndexes((stored) => stored.filter((other) => !isSameIndex(other, index)));
  }

  createIndexes(indexes: Index[]): Promise<void> {
    return this.setIndexes((stored) => [
      ...stored,
      ...indexes.filter((index) => !stored.some((other) => isSameIndex(other, index))),
    ]);
  }

  async finish(indexes: Index[]): Promise<void> {
    await this.wire.call(() => {
      this.database.durable = undefined;
    });
    await this.createIndexes(indexes);
    await this.wire.call(() => this.database.takeSnapshot());
  }

  idRanges(width: number, label?: string): Promise<number[]> {
    return this.wire.call(() => {
      const nodes = [...this.database.data.nodes.values()].filter((node) => hasLabel(node, label));
      return [...new Set(nodes.map(({ id }) => id - (id % width)))];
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

  async checkFit(): Promise<void> {}
  async reconnect(): Promise<void> {}
  async memory(): Promise<undefined> {}
  async close(): Promise<void> {}

  private setIndexes(change: (stored: Index[]) => Index[]): Promise<void> {
    const { database } = this;
    return this.wire.call(() => {
      const data = { ...database.data, indexes: change(database.data.indexes) };
      checkUnique(data);
      database.data = data;
    });
  }
}
