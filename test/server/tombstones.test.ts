/** What a merge deletes for a topic's tombstones. */
import { expect, test } from "vitest";
import { verify } from "../../src/index.js";
import { cypher } from "../support/graph.js";
import { names, useKafka } from "../support/kafka.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, link, typed, vertex } from "../support/project.js";

startEachTestEmpty();
const kafka = useKafka();

const message = (key, value) => ({
  key: typeof key === "object" ? JSON.stringify(key) : `${key}`,
  value: value && JSON.stringify(value),
});
const ids = async (label) =>
  (await cypher(to, `MATCH (n:${label}) RETURN toString(n.id) AS id ORDER BY id`)).map(({ id }) => id);

let topics = 0;
/** Merges these messages, and then sends the later ones. */
async function after(first, later, { pipeline = [{ vertex: "P" }], connector, ...schema } = {}) {
  const name = `topic${topics++}`;
  const topic = await kafka.topic(name);
  topic.rewrite({
    ...schema,
    resources: { rows: { pipeline, connector: { sub_path: kafka.url(name), ...connector } } },
  });
  await topic.send(...first.map(([key, value]) => message(key, value)));
  await topic.merge();
  await topic.send(...later.map(([key, value = null]) => message(key, value)));
  return topic;
}

async function expectReject(topic, pattern) {
  expect(await failureOf(topic.merge())).toMatchObject({ exitCode: 3, message: expect.stringMatching(pattern) });
}

const orders = [
  [1, { order: 1, customer: 2 }],
  [2, { order: 2, customer: 1 }],
];
const shop = { vertices: [vertex("Customer", "id", "id:INT"), vertex("Order", "id", "id:INT")] };
const [customer, order] = ["Customer", "Order"].map((name) => ({ vertex: name, from: { id: name.toLowerCase() } }));

test("an order's key does not delete the customer with that number", async () => {
  const topic = await after(orders, [[1]], { ...shop, pipeline: [customer, order] });
  await expectReject(topic, /first step's "Customer", but its key does not hold that identity/);
  expect([await ids("Customer"), await ids("Order")]).toEqual([
    ["1", "2"],
    ["1", "2"],
  ]);
});

test("it deletes the order where that step is first", async () => {
  await (await after(orders, [[1]], { ...shop, pipeline: [order, customer] })).merge();
  expect([await ids("Customer"), await ids("Order")]).toEqual([["1", "2"], ["2"]]);
});

test.each([
  ["another number", [1, { id: 101 }], "id:INT"],
  ["a prefix", ["user:u1", { id: "u1" }], "id:STRING"],
  ["Kafka Connect's text", ["Struct{id=u1}", { id: "u1" }], "id:STRING"],
])("a key with %s is a reject", async (_, [key, value], id) => {
  const topic = await after([[key, value]], [[key]], { vertices: [vertex("P", "id", id)] });
  await expectReject(topic, /its key does not hold that identity/);
  expect(await ids("P")).toEqual([`${value.id}`]);
});

test.each([
  ["a text in JSON's quotes", (n) => [`"u${n}"`, { id: `u${n}` }], "id", "u2"],
  ["a number of no declared type", (n) => [n, { id: n }], "id", "2"],
  ["a nested field", (n) => [n, { after: { id: n } }], "after.id", "2"],
  ["an object with a field that never differs", (n) => [{ id: n, table: "p" }, { id: n }], "id", "2"],
])("%s names its vertex", async (_, make, id, left) => {
  const settings = { vertices: [vertex("P", "id", "id")], pipeline: [{ vertex: "P", from: { id } }] };
  await (await after([make(1), make(2)], [[make(1)[0]]], settings)).merge();
  expect(await ids("P")).toEqual([left]);
});

test("a vertex that another key supplies too is not deleted", async () => {
  const [old, moved] = ["a", "b"].map((tenant) => ({ tenant, id: 1 }));
  const topic = await after([[old, { id: 1, name: "old" }]], [[moved, { id: 1, name: "moved" }], [old]]);
  await expectReject(topic, /several keys may supply that.*"tenant"/);
  await topic.load({ sync: true });
  expect(await names()).toEqual(["moved"]);
});

const payments = (identity) => ({
  vertices: [vertex("P", "id", "id:INT")],
  edges: [
    { source: "P", target: "P", relation: "PAID", properties: typed("tx:INT"), identities: identity && [identity] },
  ],
  pipeline: link("P"),
});
const payment = (tx) => ({ from: 1, to: 2, tx });
const paid = async () =>
  (await cypher(to, "MATCH ()-[r]->() RETURN toString(r.tx) AS tx ORDER BY tx")).map(({ tx }) => tx);

test.each([
  ["its whole identity deletes that edge", ["tx"], payment(1), undefined],
  ["less than its identity is a reject", ["tx"], { from: 1, to: 2 }, /does not hold that identity/],
  ["more than its identity is a reject", undefined, payment(1), /several keys may supply that.*"tx"/],
])("an edge's key with %s", async (_, identity, key, problem) => {
  await cypher(to, "CREATE (:P {id: 1}), (:P {id: 2})");
  const topic = await after(
    [1, 2].map((tx) => [payment(tx), payment(tx)]),
    [[key]],
    payments(identity),
  );
  const before = await paid();
  await (problem ? expectReject(topic, problem) : topic.merge());
  expect(await paid()).toEqual(problem ? before : ["2"]);
});

const withWhere = (place, where) =>
  place === "step" ? { pipeline: [{ vertex: "P", where }] } : { connector: { where } };

test.each(["step", "connector"].flatMap((place) => ["region = 'eu'", "region IS NOT NULL"].map((w) => [place, w])))(
  "a %s's where of %s lets a tombstone through",
  async (place, where) => {
    const rows = [1, 2].map((id) => [id, { id, region: "eu" }]);
    await (await after(rows, [[1]], withWhere(place, where))).merge();
    expect(await ids("P")).toEqual(["2"]);
  },
);

test.each(["step", "connector"])("a %s's where keeps out a tombstone whose key fails it", async (place) => {
  const rows = [1, 2].map((id) => [
    { kind: "person", id },
    { kind: "person", id, region: "eu" },
  ]);
  const topic = await after(
    rows,
    [[{ kind: "firm", id: 1 }], [rows[1][0]]],
    withWhere(place, "kind = 'person' AND region = 'eu'"),
  );
  await topic.merge();
  expect(await ids("P")).toEqual(["1"]);
});

test("under a router, a tombstone deletes a vertex of the type in its key", async () => {
  const rows = ["Customer", "Order"].map((kind) => [
    { kind, id: 1 },
    { kind, id: 1 },
  ]);
  await (await after(rows, [[rows[1][0]]], { ...shop, pipeline: [{ vertex_router: { type_field: "kind" } }] })).merge();
  expect([await ids("Customer"), await ids("Order")]).toEqual([["1"], []]);
});

test("a line end inside a message's text stays one", async () => {
  const topic = await kafka.topic("lines");
  await topic.send({ value: '{"id": 1,\r\n"name": "a\\"\nb\\\\"\n}' });
  await topic.load();
  expect(await names()).toEqual(['a"\nb\\']);
});

test.each([[1], [{ id: 1 }]])("the key %j names no vertex that has no identity", async (key) => {
  const vertices = [{ name: "P", keyless: true, properties: typed("id:INT") }];
  const topic = await after(
    [
      [key, { id: 1 }],
      [2, { id: 2 }],
    ],
    [[key]],
    { vertices },
  );
  await expectReject(topic, /its key does not hold that identity/);
  expect(await ids("P")).toEqual(["1", "2"]);
});

test("a hashed identity is named by an object of its fields", async () => {
  const vertices = [{ name: "P", hash_identity_properties: ["name", "kind"], properties: ["name", "kind"] }];
  const [ann, bo] = ["Ann", "Bo"].map((name) => ({ name, kind: "a" }));
  await (
    await after(
      [ann, bo].map((row) => [row, row]),
      [[ann]],
      { vertices },
    )
  ).merge();
  expect(await names()).toEqual(["Bo"]);
});

const computed = (sql) => ({
  vertices: [vertex("P", "id", "id:STRING")],
  pipeline: [{ vertex: "P", from: { id: { sql } } }],
});
const funnel = {
  vertices: [
    {
      name: "P",
      properties: ["email", "uid"],
      identity_funnel: { branches: ["email", "uid"].map((name) => ({ id: name, fields: [name] })) },
    },
  ],
};
const byKind = {
  ...shop,
  pipeline: ["Customer", "Order"].map((name) => ({ vertex: name, where: `kind = '${name}'` })),
};
const LACKS = /does not hold that identity/;

test.each([
  [
    "whose id is not its message's",
    [
      [{ id: 1 }, { id: 2 }],
      [{ id: 2 }, { id: 1 }],
    ],
    {},
    /differ from their keys.*"id"/,
  ],
  ["that lacks a part of an expression", [[{ id: 1 }, { id: 1, n: "x" }]], computed("concat(id, '-', n)"), LACKS],
  ["that lacks an earlier branch's field", [[{ uid: "a" }, { uid: "a", email: "a@x" }]], funnel, LACKS],
  [
    "that differs only in case from another",
    [
      ["A", { id: "A" }],
      ["a", { id: "a" }],
    ],
    computed("lower(id)"),
    /letter case/,
  ],
  [
    "that is also written in another way",
    [
      ['{"id": 1}', { id: 1 }],
      ['{"id":1}', { id: 1 }],
    ],
    {},
    /how the same JSON/,
  ],
  ["that does not tell two steps apart", [[1, { kind: "Order", id: 1 }]], byKind, /fits a later step/],
  [
    "of an edge's two ends",
    [
      [
        { customer: 1, order: 2 },
        { customer: 1, order: 2 },
      ],
    ],
    { ...shop, pipeline: [customer, order] },
    /also names another/,
  ],
  [
    "for nested steps",
    [[{ id: 1 }, { after: { id: 1 } }]],
    { pipeline: [{ key: "after", pipeline: [{ vertex: "P" }] }] },
    /after.id/,
  ],
])("a key %s is a reject", async (_, rows, settings, problem) => {
  await expectReject(await after(rows, [[rows[0][0]]], settings), problem);
});

test.each([
  ["a change event's", (id) => [{ id }, { after: { id } }], { pipeline: [{ vertex: "P", from: { id: "after.id" } }] }],
  [
    "a whole expression's",
    (id) => [
      { id, n: "x" },
      { id, n: "x" },
    ],
    computed("concat(id, '-', n)"),
  ],
  ["a first branch's", (n) => [{ email: `${n}@x` }, { email: `${n}@x`, uid: "u" }], funnel],
  ["an upper-case", (n) => ["aA"[n - 1], { id: "aA"[n - 1] }], { vertices: [vertex("P", "id", "id:STRING")] }],
])("%s key deletes its own vertex", async (_, make, settings) => {
  const topic = await after([make(1), make(2)], [[make(1)[0]]], settings);
  await topic.merge();
  await verify(topic.manifest, topic.options);
  expect(await ids("P")).toHaveLength(1);
});

test("where steps share out the messages, a tombstone deletes a vertex of the type in its key", async () => {
  const rows = ["Customer", "Order"].map((kind) => Array(2).fill({ kind, id: 1 }));
  await (await after(rows, [[rows[1][0]]], byKind)).merge();
  expect([await ids("Customer"), await ids("Order")]).toEqual([["1"], []]);
});

test("a bare key is not guessed at once retention has taken every message", async () => {
  const topic = await after(
    [
      [1, { id: 7 }],
      [2, { id: 1 }],
    ],
    [[1]],
  );
  await kafka.admin.deleteRecords({
    topics: [{ name: `topic${topics - 1}`, partitions: [{ partition: 0, offset: 2n }] }],
  });
  await expectReject(topic, LACKS);
});
