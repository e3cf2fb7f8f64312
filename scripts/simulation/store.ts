import { columnsOf } from "../../src/plan/plan.js";
import { keyOf, type Shape } from "../../src/staging/folded.js";
import type { Row } from "../../src/staging/shards.js";
import { ServerError } from "../../src/targets/errors.js";
import type { GraphStore, GraphTransaction, StoredEdge, StoredNode, Update } from "../../src/targets/store.js";
import type { Tags } from "../../src/targets/target.js";
import { type Properties, propertiesOf } from "../../src/targets/values.js";
import { at } from "../../src/util/lists.js";
import { keyText } from "../../src/write/keyindex.js";
import type { Data, MemoryDatabase, Transaction } from "./database.js";
import type { Wire } from "./wire.js";

export interface Observer {
  /** As the server gets a row. */
  write?(tags: Tags): void;
  /** As an edge is stored for good. */
  edge?(ends: [ordinal: number, stored: StoredNode][]): void;
  update?(before: Properties, changes: Properties): void;
}

export async function inTransaction<T>(
  database: MemoryDatabase,
  wire: Wire,
  tags: Tags,
  work: (transaction: Transaction) => Promise<T>,
): Promise<T> {
  let begun: Transaction | undefined;
  try {
    const transaction = await wire.call(() => {
      begun = database.begin(tags);
      return begun;
    });
    const result = await work(transaction);
    await wire.call((isUnstoppable) => {
      database.check(transaction, isUnstoppable);
      database.commit(transaction);
    }, "commit");
    return result;
  } finally {
    wire.abandon(() => begun && database.open.delete(begun));
  }
}

function graphOf(
  database: MemoryDatabase,
  wire: Wire,
  shape: Shape,
  observer: Observer,
  transaction: Transaction,
): GraphTransaction {
  const run = <T>(statement: (data: Data) => T): Promise<T> =>
    wire.call((isUnstoppable) => {
      database.check(transaction, isUnstoppable);
      return statement(database.data);
    }, "rows");
  /** The row at which a statement fails is left without its properties. */
  const createEach = <R extends Row>(rows: R[], create: (row: R, isTorn: boolean) => boolean): number => {
    const failing = database.failsAt === undefined ? undefined : Math.floor(database.failsAt * rows.length);
    database.failsAt = undefined;
    return rows.filter((row, index) => {
      const isCreated = create(row, index === failing);
      if (index === failing) throw new ServerError("size", "The server is out of memory");
      return isCreated;
    }).length;
  };
  const update = <S extends StoredNode | StoredEdge>(
    updates: Update<S>[],
    rowsOf: (data: Data) => Map<S["id"], S>,
  ): Promise<number> =>
    run((now) => {
      const present = updates.filter(({ stored }) => rowsOf(now).has(stored.id));
      for (const { stored, changes, labels } of present) {
        observer.update?.(stored.properties, changes);
        database.write(transaction, (data) => {
          const row = rowsOf(data).get(stored.id);
          if (!row) throw new ServerError("stale", "A row has been deleted");
          const properties = new Map(
            [...new Map([...row.properties, ...changes])].filter(([, value]) => value !== null),
          );
          rowsOf(data).set(row.id, {
            ...row,
            properties,
            ...("labels" in row && { labels: [...row.labels, ...labels] }),
          });
        });
      }
      return present.length;
    });
  return {
    createNodes: async (rows, onCreated) => {
      const ids: number[] = [];
      const count = await run(() =>
        createEach(rows, ({ group, values }, isTorn) => {
          const { labels, set } = at(shape.nodeGroups, group);
          const properties = isTorn ? new Map() : propertiesOf(columnsOf(at(shape.vertexSets, set)), values);
          observer.write?.(transaction.tags);
          return ids.push(database.createNode(transaction, { labels, properties })) > 0;
        }),
      );
      for (const [index, id] of ids.entries()) onCreated(at(rows, index), id);
      return count;
    },
    createEdges: (rows, idOf) => {
      const sent = rows.map((row) => ({ ...row, ids: [idOf(row.source), idOf(row.target)] }));
      return run(({ nodes }) =>
        createEach(sent, (row, isTorn) => {
          const [source, target] = row.ids.map((id) => (id === undefined ? undefined : nodes.get(id)));
          if (!source || !target) return false;
          const { type, set } = at(shape.edgeGroups, row.group);
          const properties = isTorn ? new Map() : propertiesOf(columnsOf(at(shape.edgeSets, set)), row.values);
          observer.write?.(transaction.tags);
          database.write(transaction, () =>
            observer.edge?.([
              [row.source, source],
              [row.target, target],
            ]),
          );
          database.createEdge(transaction, { source: source.id, target: target.id, type, properties });
          return true;
        }),
      );
    },
    updateNodes: (updates) => update(updates, ({ nodes }) => nodes),
    updateEdges: (updates) => update(updates, ({ edges }) => edges),
    seekNodes: (label, rows, idsOnly) =>
      run(({ nodes }) =>
        rows.map(({ group, values }) => {
          const key = propertiesOf(keyOf(shape, group), values);
          const textOf = (properties: Properties): string => keyText(properties, [...key.keys()]);
          return [...nodes.values()]
            .filter(({ labels, properties }) => labels.includes(label) && textOf(properties) === textOf(key))
            .map((node) => (idsOnly ? { id: node.id, labels: [], properties: new Map() } : node));
        }),
      ),
    listEdges: (sources) =>
      run(({ edges }) =>
        [...edges.values()].filter(({ source }) => sources.includes(source)).map(({ id, source }) => [id, source]),
      ),
    readAttached: (ids) =>
      run(({ edges }) =>
        [...edges.values()].filter(({ source, target }) => ids.includes(source) || ids.includes(target)),
      ),
    deleteNodes: (ids) =>
      run(() => {
        observer.write?.(transaction.tags);
        for (const id of ids) database.deleteNode(transaction, id);
      }),
    deleteEdges: (gone) =>
      run(() => {
        observer.write?.(transaction.tags);
        for (const { id } of gone) database.write(transaction, ({ edges }) => edges.delete(id));
      }),
    readNodes: (ids) => run(({ nodes }) => ids.flatMap((id) => nodes.get(id) ?? [])),
    readEdges: (sources, targets, type) =>
      run(({ edges }) =>
        sources.flatMap((source, place) =>
          [...edges.values()].filter(
            (edge) =>
              edge.source === source &&
              edge.target === (targets?.[place] ?? edge.target) &&
              edge.type === (type ?? edge.type),
          ),
        ),
      ),
  };
}

export function memoryStore(database: MemoryDatabase, wire: Wire, shape: Shape, observer: Observer = {}): GraphStore {
  return {
    transaction: ({ tags }, work) =>
      inTransaction(database, wire, tags, (transaction) => work(graphOf(database, wire, shape, observer, transaction))),
  };
}
