import { expect, onTestFinished, test } from "vitest";
import { foldOf, rowOf } from "../../scripts/simulation/fold.js";
import { boltStore } from "../../src/targets/bolt/store.js";
import { connect } from "../../src/targets/connect.js";
import { Lease, WRITES_ANYTHING } from "../../src/targets/lease.js";
import { underLease } from "../../src/targets/store.js";
import { isBehind } from "../../src/targets/target.js";
import { valueAt } from "../../src/targets/unpack.js";
import { SYSTEM_CLOCK } from "../../src/util/clock.js";
import { Progress } from "../../src/util/progress.js";
import { PackReader } from "../../src/values/packreader.js";
import { cypher } from "./graph.js";
import { failureOf } from "./project.js";

const fold = foldOf(
  {
    nodes: [5, 6, 7].map((id) => ({ id, name: `p${id}` })),
    edges: [
      { from: 5, to: 6, type: "KEYED", k: 1, w: "a" },
      { from: 5, to: 6, type: "PARALLEL", k: 1, w: "b" },
      { from: 5, to: 7, type: "PARALLEL", k: 2, w: "c" },
    ],
  },
  { mode: "fill", onDuplicate: "merge" },
);
const KEY = { on: "label", name: "P", properties: ["id"], unique: true };

/** The rows that `read` gives to its reading, as lists of their values. */
async function rowsOf(read, more) {
  const rows = [];
  await read({ atOnce: 2, onRows: (bytes, start) => rows.push(...valueAt(new PackReader(bytes), start)), ...more });
  return rows;
}

export const overBolt = (to) => ({
  async connect(context, shape) {
    const target = await connect({ uri: to }, context);
    return { target, store: boltStore(target.connection, shape) };
  },
  deleteNode: (id) => cypher(to, "MATCH (n) WHERE id(n) = $id DETACH DELETE n", { id: BigInt(id) }),
  createNode: async () => Number((await cypher(to, "CREATE (n:P) RETURN id(n) AS id"))[0].id),
});

/**
 * What the coordinator counts on, of every `Target` and its `GraphStore`. `open` gives an empty database: a function
 * that connects to it under a tag, and ways for another client to create and delete a node.
 */
export function storeContract(open) {
  async function setUp({ keepsData = false } = {}) {
    const database = await open();
    const joined = [];
    onTestFinished(async () => {
      for (const { lease } of joined) await lease.release();
      for (const { target } of joined) await target.close?.();
    });
    const join = async (tag) => {
      const context = {
        tag,
        progress: new Progress(),
        settings: { maxWait: 0, storageMode: "auto", signal: new AbortController().signal },
      };
      const { target, store } = await database.connect(context, fold.folded);
      const lease = Object.assign(new Lease({ ...context, target, clock: SYSTEM_CLOCK }), { scope: WRITES_ANYTHING });
      joined.push({ target, lease });
      return { target, store, lease };
    };
    const { target, store, lease } = await join("first");
    const capabilities = await target.begin({ keepsData });
    const { lease: id, ...tags } = await lease.claim();
    const run = (work) => underLease(store, { capabilities, tags }, () => lease.isHeld(id), work);
    const ids = [];
    await run((graph) => graph.createNodes(fold.nodes, ({ ordinal }, id) => Object.assign(ids, { [ordinal]: id })));
    const createEdges = (rows) => run((graph) => graph.createEdges(rows, (ordinal) => ids[ordinal]));
    const counts = () => target.count([{ of: "nodes" }, { of: "relationships" }]);
    return { ...database, join, target, lease, capabilities, run, ids, createEdges, counts };
  }

  test("rows come back by id, by key and by their ends, and are counted", async () => {
    const { target, lease, run, ids, createEdges } = await setUp();
    expect([await createEdges(fold.edges.slice(0, 1)), await createEdges(fold.edges.slice(1))]).toEqual([1, 2]);
    await lease.suspendForDdl(() => target.changeIndexes({ create: [KEY] }));
    expect(await target.indexes()).toContainEqual(
      expect.objectContaining({ name: "P", properties: ["id"], isSeekable: true }),
    );
    await run(async (graph) => {
      const node = [BigInt(ids[1]), ["P"], { id: 6n, name: "p6" }];
      const byId = (reading) => graph.readNodes([ids[1], 10 ** 9], reading);
      expect([
        await rowsOf(byId),
        await rowsOf(byId, { labels: ["Q", "P"] }),
        await rowsOf(byId, { labels: ["Q"] }),
      ]).toEqual([[node], [node], []]);
      const byKey = (reading) =>
        graph.seekNodes("P", fold.folded.vertexSets[0].key, [rowOf(0, 8), fold.nodes[1]], reading);
      expect(await rowsOf(byKey)).toEqual([node]);
      for (const [nodes, way, count] of [
        [[ids[0]], "out", 3],
        [ids, "out", 3],
        [[ids[1]], "in", 2],
      ])
        expect(await rowsOf((reading) => graph.readEdges(nodes, way, reading))).toHaveLength(count);
      const links = [
        [ids[1], ids[0]],
        [ids[0], ids[1]],
      ];
      expect(await rowsOf((reading) => graph.seekEdges(links, reading), { types: ["PARALLEL"] })).toEqual([
        [BigInt(ids[0]), BigInt(ids[1]), expect.any(BigInt), "PARALLEL", { k: 1n, w: "b" }],
      ]);
    });
    const parallel = { of: "relationships", type: "PARALLEL", source: "P" };
    expect(
      await target.count([
        { of: "nodes", label: "P" },
        { ...parallel, target: "P" },
        { ...parallel, target: "Q" },
      ]),
    ).toEqual([3, 2, 0]);
    expect((await target.idRanges(1, ["P", "Q"])).map(({ first }) => first).sort()).toEqual(ids.toSorted());
  });

  test("an update sets and removes properties, and adds labels", async () => {
    const { run, ids, createEdges } = await setUp();
    await createEdges(fold.edges.slice(0, 1));
    const read = () =>
      run(async (graph) => [
        ...(await rowsOf((reading) => graph.readNodes([ids[0]], reading))),
        ...(await rowsOf((reading) => graph.readEdges([ids[0]], "out", reading))),
      ]);
    const [, [, , id]] = await read();
    const [node, edge] = [{ id: ids[0] }, { id, source: ids[0], target: ids[1] }].map((row) => ({
      ...row,
      properties: new Map(),
    }));
    const update = { changes: new Map(Object.entries({ name: null, w: "x" })), labels: ["Q"], lostLabels: [] };
    await run(async (graph) => {
      expect(await graph.updateNodes([{ ...update, stored: node }])).toBe(1);
      expect(await graph.updateEdges([{ ...update, stored: edge }])).toBe(1);
    });
    const after = await read();
    expect([after[0][1].sort(), ...after.map((row) => row.at(-1))]).toEqual([
      ["P", "Q"],
      { id: 5n, w: "x" },
      { k: 1n, w: "x" },
    ]);
    await run((graph) => graph.deleteEdges([edge]));
    expect(await read()).toHaveLength(1);
  });

  test.each([false, true])(
    "a failed transaction leaves rows only where there is no rollback (keeps data: %s)",
    async (keepsData) => {
      const { run, ids, capabilities, counts } = await setUp({ keepsData });
      const fail = (graph) =>
        graph.createEdges(fold.edges.slice(1), (ordinal) => ids[ordinal]).then(() => Promise.reject(new Error("no")));
      await failureOf(run(fail));
      expect(await counts()).toEqual([3, capabilities.rollsBack ? 0 : 2]);
    },
  );

  test("under a lease, a deleted node's id goes to no other, and its edges are left out", async () => {
    const { deleteNode, createNode, ids, createEdges } = await setUp();
    await deleteNode(ids[2]);
    for (const _ of [1, 2, 3]) expect(await createNode()).not.toBe(ids[2]);
    expect(await createEdges(fold.edges.slice(1))).toBe(1);
  });

  test("a lease keeps another load out, and once it is ended nothing is written under it", async () => {
    const { join, lease, createEdges, counts } = await setUp();
    const [second, rerun] = [await join("second"), await join("first")];
    expect((await failureOf(second.lease.claim())).message).toContain("Another graphfold");
    const { lease: before } = await lease.claim();
    await rerun.lease.endOwnTransactions();
    expect((await failureOf(createEdges(fold.edges.slice(1)))).kind).toBe("stale");
    expect(await counts()).toEqual([3, 0]);
    expect((await lease.claim()).lease).not.toBe(before);
  });

  test("a lease keeps another load out while it stands aside for the schema", async () => {
    const { join, lease } = await setUp();
    const [second, before] = [await join("second"), await lease.claim()];
    const failure = await lease.suspendForDdl(() => failureOf(second.lease.claim()));
    expect([failure.message, await lease.claim()]).toEqual([expect.stringContaining("Another graphfold"), before]);
  });

  test("a transaction that began under a lease is not committed once that has ended", async () => {
    const { target, run, ids, counts } = await setUp({ keepsData: true });
    const endLeaseAndWrite = async (graph) => {
      for (const open of await target.transactions()) if (open.tags.lease) await open.terminate();
      await graph.createEdges(fold.edges.slice(1), (ordinal) => ids[ordinal]);
    };
    expect([(await failureOf(run(endLeaseAndWrite))).kind, await counts()]).toEqual(["stale", [3, 0]]);
  });

  test("only bare nodes are swept, and a wipe leaves the indexes", async () => {
    const { target, lease, createNode, counts } = await setUp();
    await createNode();
    expect(target.deleteBareNodes !== undefined).toBe(target.capabilities.tearsRows);
    for (const [label, nodes] of target.deleteBareNodes
      ? [
          ["Q", 4],
          ["P", 3],
        ]
      : []) {
      await target.deleteBareNodes([label]);
      expect(await counts()).toEqual([nodes, 0]);
    }
    await lease.suspendForDdl(() => target.changeIndexes({ create: [KEY] }).then(() => target.clear()));
    expect([await target.isEmpty(), (await target.indexes()).length]).toEqual([true, 1]);
    expect(await isBehind(target, await target.bookmarks?.())).toBe(false);
  });
}
