import { type Column, columnsOf } from "../../src/plan/plan.js";
import type { Shape } from "../../src/staging/folded.js";
import type { Row } from "../../src/staging/shards.js";
import { ServerError } from "../../src/targets/errors.js";
import type { GraphStore, GraphTransaction, Reading, StoredEdge, StoredNode, Update } from "../../src/targets/store.js";
import type { Tags } from "../../src/targets/target.js";
import { formatProperties, type Properties, propertiesOf } from "../../src/targets/values.js";
import { at } from "../../src/util/lists.js";
import { PackWriter } from "../../src/values/packstream.js";
import { writeText, writeValue } from "../../src/values/sink.js";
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
  nameOf: () => string = () => "other",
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
    }, `commit ${nameOf()}`);
    return result;
  } finally {
    wire.abandon(() => begun && database.open.delete(begun));
  }
}

function pack(value: unknown, out: PackWriter): void {
  if (typeof value === "string") writeText(value, out);
  else if (value instanceof Map) {
    out.map(value.size);
    for (const part of [...value].flat()) pack(part, out);
  } else if (Array.isArray(value)) {
    out.list("INT", value.length);
    for (const item of value) pack(item, out);
  } else writeValue("INT", `${value}`, out);
}

const REPLY = new PackWriter();

/** As a server's records would bring them. */
function reply(rows: (StoredNode | StoredEdge)[], { onRows, atOnce }: Reading): void {
  for (let start = 0; start < rows.length; start += atOnce) {
    const valuesOf = ({ id, properties, ...row }: StoredNode | StoredEdge): unknown[] =>
      "labels" in row ? [id, row.labels, properties] : [row.source, row.target, id, row.type, properties];
    pack(rows.slice(start, start + atOnce).map(valuesOf), REPLY);
    onRows(REPLY.drain(), 0);
  }
}

const valuesIn = (columns: Column[], { cells, place }: Row): Properties =>
  propertiesOf(
    columns,
    cells.map((column) => column.json(place)),
  );

const fits = (names: string[], wanted?: string[]): boolean => wanted?.some((name) => names.includes(name)) ?? true;

function graphOf(
  database: MemoryDatabase,
  wire: Wire,
  shape: Shape,
  observer: Observer,
  transaction: Transaction,
): GraphTransaction {
  const run = <T>(name: string, statement: (data: Data) => T): Promise<T> =>
    wire.call((isUnstoppable) => {
      database.check(transaction, isUnstoppable);
      return statement(database.data);
    }, name);
  const read = async (
    name: string,
    reading: Reading,
    find: (data: Data) => (StoredNode | StoredEdge)[],
  ): Promise<void> => reply(await run(name, find), reading);
  const edgesIn = ({ edges }: Data, { types }: Reading): StoredEdge[] =>
    [...edges.values()].filter(({ type }) => fits([type], types));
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
    run("update", (now) => {
      const present = updates.filter(({ stored }) => rowsOf(now).has(stored.id));
      for (const { stored, changes, labels, lostLabels } of present) {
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
            ...("labels" in row && {
              labels: [...row.labels, ...labels].filter((label) => !lostLabels.includes(label)),
            }),
          });
        });
      }
      return present.length;
    });
  return {
    createNodes: async (rows, onCreated) => {
      const ids: number[] = [];
      const count = await run("create nodes", () =>
        createEach(rows, (row, isTorn) => {
          const { labels, set } = at(shape.nodeGroups, row.group);
          const properties = isTorn ? new Map() : valuesIn(columnsOf(at(shape.vertexSets, set)), row);
          observer.write?.(transaction.tags);
          return ids.push(database.createNode(transaction, { labels, properties })) > 0;
        }),
      );
      for (const [index, id] of ids.entries()) onCreated(at(rows, index), id);
      return count;
    },
    createEdges: (rows, idOf) => {
      const sent = rows.map((row) => ({ ...row, ids: [idOf(row.source), idOf(row.target)] }));
      return run("create edges", ({ nodes }) =>
        createEach(sent, (row, isTorn) => {
          const [source, target] = row.ids.map((id) => (id === undefined ? undefined : nodes.get(id)));
          if (!source || !target) return false;
          const { type, set } = at(shape.edgeGroups, row.group);
          const properties = isTorn ? new Map() : valuesIn(columnsOf(at(shape.edgeSets, set)), row);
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
    deleteNodes: (ids) =>
      run("delete nodes", () => {
        observer.write?.(transaction.tags);
        for (const id of ids) database.deleteNode(transaction, id);
      }),
    deleteEdges: (gone) =>
      run("delete edges", () => {
        observer.write?.(transaction.tags);
        for (const { id } of gone) database.write(transaction, ({ edges }) => edges.delete(id));
      }),
    readNodes: (ids, reading) =>
      read("read nodes", reading, ({ nodes }) =>
        Array.from(ids)
          .flatMap((id) => nodes.get(id) ?? [])
          .filter(({ labels }) => fits(labels, reading.labels)),
      ),
    seekNodes: (label, key, rows, reading) =>
      read("read nodes", reading, ({ nodes }) => {
        const textOf = (properties: Properties): string =>
          formatProperties(
            properties,
            key.map(({ name }) => name),
          );
        const keys = rows.map((row) => textOf(valuesIn(key, row)));
        return [...nodes.values()].filter(
          ({ labels, properties }) => labels.includes(label) && keys.includes(textOf(properties)),
        );
      }),
    readEdges: (ids, way, reading) =>
      read("read edges", reading, (data) =>
        edgesIn(data, reading).filter((edge) => {
          const id = way === "out" ? edge.source : edge.target;
          return Array.from(ids).includes(id) && fits(data.nodes.get(id)?.labels ?? [], reading.labels);
        }),
      ),
    seekEdges: (links, reading) =>
      read("read edges", reading, (data) =>
        edgesIn(data, reading).filter(({ source, target }) =>
          links.some((link) => `${link}` === `${[source, target]}`),
        ),
      ),
  };
}

export function memoryStore(database: MemoryDatabase, wire: Wire, shape: Shape, observer: Observer = {}): GraphStore {
  return {
    transaction({ tags }, work) {
      let last = "other";
      const naming: Wire = {
        abandon: (end) => wire.abandon(end),
        call(statement, name = last) {
          last = name;
          return wire.call(statement, name);
        },
      };
      const run = (transaction: Transaction): ReturnType<typeof work> =>
        work(graphOf(database, naming, shape, observer, transaction));
      return inTransaction(database, wire, tags, run, () => last);
    },
  };
}
