import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { seededRandom } from "../../src/generate/random.js";
import { range } from "../../src/util/lists.js";
import { cypher } from "../support/graph.js";
import { person, useKafka } from "../support/kafka.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { failureOf, typed } from "../support/project.js";
import { at, commits, EDGE_WRITE, loseReply } from "../support/proxy.js";

startEachTestEmpty();
const kafka = useKafka();

const PIPELINE = [
  { vertex: "P", role: "a", from: { id: "from" } },
  { vertex: "P", role: "b", from: { id: "to" } },
  { edge: { source_role: "a", target_role: "b" } },
];

/** "1>2:5" is a payment of 5 from the person 1 to the person 2. */
function payment(text) {
  const [from, to, sum] = text.split(/[>:]/).map(Number);
  return { value: JSON.stringify({ from, to, sum }) };
}

async function paid() {
  const rows = await cypher(to, "MATCH (a)-[r:PAID]->(b) RETURN a.id + '>' + b.id + ':' + r.sum AS text");
  return rows.map(({ text }) => text).sort();
}

/** A topic of payments, which are loaded through a proxy. */
async function payments(name, resources = {}) {
  const [topic, proxy] = [await kafka.topic(name), await proxyTo()];
  topic.rewrite({
    edges: [{ source: "P", target: "P", relation: "PAID", keyless: true, properties: typed("sum:INT") }],
    resources: { rows: { ...topic.spec.resources.rows, pipeline: PIPELINE }, ...resources },
  });
  Object.assign(topic.options, { to: proxy.uri, chunkSize: 2, workers: 1 });
  return Object.assign(topic, {
    proxy,
    pay: (...texts) => topic.send(...texts.map(payment)),
    /** Stops a load just after its nth commit of edges, before it has heard of that. */
    async stop(nth, options = { merge: true }) {
      const [controller, usual] = [new AbortController(), proxy.handler];
      const fault = at(proxy, commits(EDGE_WRITE), nth, async (step) => {
        await step.pass();
        controller.abort();
        step.link.cut();
      });
      await topic.load({ ...options, signal: controller.signal }).catch((error) => expect(error.exitCode).toBe(130));
      proxy.handler = usual;
      return fault.struck;
    },
  });
}

test.each(["merge", "fail"])(
  "a new message that equals a stored edge is another edge, under %s",
  async (onDuplicate) => {
    const topic = await payments(`equal-${onDuplicate}`);
    if (onDuplicate === "fail") {
      const pipeline = PIPELINE.map((step) => (step.vertex ? { ...step, lookup_only: true } : step));
      topic.rewrite({
        edges: [{ source: "P", target: "P", relation: "PAID", keyless: true, properties: typed("sum:INT") }],
        resources: { rows: { ...topic.spec.resources.rows, pipeline } },
      });
      await cypher(to, "CREATE (:P {id: 1}), (:P {id: 2})");
    }
    for (const count of [1, 2, 3]) {
      await topic.pay("1>2:5");
      const { runs } = await topic.merge({ onDuplicate, dryRun: true });
      expect(runs.at(-1).created).toBe(1);
      await topic.merge({ onDuplicate, verify: "values" });
      expect(await paid()).toEqual(Array(count).fill("1>2:5"));
    }
    await topic.merge({ onDuplicate });
    await topic.merge({ onDuplicate, restart: true });
    expect(await paid()).toHaveLength(3);
  },
);

test("a commit whose reply is lost adds its events once", async () => {
  const topic = await payments("lost");
  await topic.pay("1>2:5", "1>2:5");
  await topic.merge();
  await topic.pay("1>2:5");
  const fault = at(topic.proxy, commits(EDGE_WRITE), 1, loseReply);
  await topic.merge();
  expect([fault.struck, (await paid()).length]).toEqual([true, 3]);
});

test("a file's edges are topped up while the topic's equal ones are added", async () => {
  const topic = await payments("mixed", { history: PIPELINE });
  topic.write("history.csv", "from,to,sum\n1,2,5\n");
  await topic.pay("1>2:5");
  await topic.merge();
  await topic.pay("1>2:5");
  await topic.merge();
  await topic.merge();
  expect(await paid()).toHaveLength(3);
});

test("a person's tombstone takes the earlier payments, also those of a stopped merge", async () => {
  const people = await kafka.topic("payers");
  const topic = await payments("deleted", { people: people.spec.resources.rows });
  await Promise.all([people.send(person(1, "Ann")), topic.pay("1>2:5", "3>2:5")]);
  await topic.merge();
  await topic.pay("3>2:5");
  expect(await topic.stop(1)).toBe(true);
  await Promise.all([people.send(person(1, null)), topic.pay("3>2:5")]);
  await topic.merge();
  expect(await paid()).toEqual(["3>2:5", "3>2:5", "3>2:5"]);
});

test.each([
  ["lost", (path) => rmSync(path)],
  ["damaged", (path) => writeFileSync(path, Buffer.alloc(16))],
])("without its baseline, which is %s, a stopped merge reads the whole topic", async (name, spoil) => {
  const topic = await payments(`baseline-${name}`);
  await topic.pay("1>2:5");
  await topic.merge();
  await topic.pay("1>2:5");
  expect(await topic.stop(1)).toBe(true);
  spoil(join(topic.stagingDir, "baseline.bin"));
  await topic.pay("1>2:5");
  expect((await topic.merge()).records.read).toBe(3);
  expect(await paid()).toHaveLength(3);
});

test("new events count after a change of the mapping, though retention has taken the old ones", async () => {
  const topic = await payments("remapped");
  await topic.pay("1>2:5", "1>2:5", "1>2:5");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name: "remapped", partitions: [{ partition: 0, offset: 2n }] }] });
  await topic.pay("1>2:5");
  expect(await topic.stop(1)).toBe(true);
  await topic.pay("1>2:5");
  edited(topic, "- name\n", "- nick\n");
  expect((await topic.merge()).records.read).toBe(3);
  expect(await paid()).toHaveLength(5);
});

test.each([
  ["a new property", typed("sum:INT", "to:INT"), PIPELINE],
  ["another type", typed("sum:FLOAT"), PIPELINE],
  ["swapped ends", typed("sum:INT"), [...PIPELINE.slice(0, 2), { edge: { source_role: "b", target_role: "a" } }]],
])("a merge does not make a second edge of each earlier message after %s", async (name, properties, pipeline) => {
  const topic = await payments(`changed-${name.replaceAll(" ", "-")}`);
  await topic.pay("1>2:5", "1>2:5");
  await topic.merge();
  await topic.pay("1>2:5");
  topic.rewrite({
    edges: [{ source: "P", target: "P", relation: "PAID", keyless: true, properties }],
    resources: { rows: { ...topic.spec.resources.rows, pipeline } },
  });
  expect((await failureOf(topic.merge())).message).toContain("would make a second edge of that message");
  expect(await paid()).toHaveLength(2);
  await topic.load({ sync: true, maxDeletes: 2 });
  await topic.pay("1>2:5");
  await topic.merge();
  expect(await paid()).toHaveLength(4);
});

const edited = (topic, from, to) =>
  topic.write("manifest.yaml", readFileSync(topic.manifest, "utf8").replaceAll(from, to));
const paidAs = (topic, edge, rows = {}, name = "rows") =>
  topic.rewrite({
    edges: [{ source: "P", target: "P", relation: "PAID", ...edge }],
    resources: { [name]: { ...topic.spec.resources.rows, pipeline: PIPELINE, ...rows } },
  });
const [SUM, SUM_AND_TO] = [typed("sum:INT"), typed("sum:INT", "to:INT")].map((properties) => ({
  keyless: true,
  properties,
}));

test("whatever else changes with an edge's form, its earlier messages are not loaded twice", async () => {
  const topic = await payments("reformed");
  await topic.pay("1>2:5", "1>2:6");
  await topic.merge();
  const expectRefusal = async () => {
    expect((await failureOf(topic.merge())).message).toContain("would make a second edge of that message");
    expect(await paid()).toEqual(["1>2:5", "1>2:6"]);
  };
  paidAs(topic, { properties: SUM_AND_TO.properties, identities: [["to"]] });
  await expectRefusal();
  paidAs(topic, SUM_AND_TO, {}, "renamed");
  await expectRefusal();
  paidAs(topic, SUM, { pipeline: PIPELINE.slice(0, 2), infer_edges: false });
  await topic.merge();
  paidAs(topic, SUM_AND_TO);
  await expectRefusal();
});

test("a renamed resource goes on from its offsets, though retention has taken the old messages", async () => {
  const topic = await payments("renamed");
  await topic.pay("1>2:5");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name: "renamed", partitions: [{ partition: 0, offset: 1n }] }] });
  for (const [index, name] of ["renamed", "rows"].entries()) {
    await topic.pay("1>2:5");
    paidAs(topic, SUM, {}, name);
    await topic.merge();
    expect(await paid()).toHaveLength(2 + index);
  }
});

/** Gives the payments of over 5 to a second resource. */
function split(topic, pipeline = PIPELINE, host = "127.0.0.1") {
  const { connector } = topic.spec.resources.rows;
  topic.rewrite({
    edges: [{ source: "P", target: "P", relation: "PAID", ...SUM }],
    resources: {
      rows: { pipeline: PIPELINE, connector: { ...connector, where: "sum::INT <= 5" } },
      large: {
        pipeline,
        connector: { sub_path: connector.sub_path.replace("127.0.0.1", host), where: "sum::INT > 5" },
      },
    },
  });
}

test.each(["127.0.0.1", "localhost"])(
  "a resource that is added at %s does not load the earlier messages in another form",
  async (host) => {
    const topic = await payments(`moved-${host}`);
    await topic.pay("1>2:5", "2>3:7");
    await topic.merge();
    split(topic, [...PIPELINE.slice(0, 2), { edge: { source_role: "b", target_role: "a" } }], host);
    expect((await failureOf(topic.merge())).message).toContain("would make a second edge of that message");
    expect(await paid()).toEqual(["1>2:5", "2>3:7"]);
  },
);

test.each([{}, { only: ["large"] }])("a resource that is added loads each new message once: %j", async (options) => {
  const name = `split-${Object.keys(options).length}`;
  const topic = await payments(name);
  await topic.pay("1>2:5", "2>3:7");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name, partitions: [{ partition: 0, offset: 2n }] }] });
  await topic.pay("2>3:7");
  split(topic);
  expect(await topic.stop(1, { merge: true, ...options })).toBe(true);
  await topic.pay("2>3:7");
  await topic.merge(options);
  await topic.merge();
  expect(await paid()).toEqual(["1>2:5", "2>3:7", "2>3:7", "2>3:7"]);
});

test("an added resource that --only leaves out at first misses no message", async () => {
  const topic = await payments("late");
  await topic.pay("1>2:5", "2>3:7");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name: "late", partitions: [{ partition: 0, offset: 2n }] }] });
  split(topic);
  for (const _ of range(2)) {
    await topic.pay("2>3:7");
    await topic.merge({ only: ["rows"] });
  }
  await topic.merge();
  expect(await paid()).toEqual(["1>2:5", "2>3:7", "2>3:7", "2>3:7"]);
});

test("resources of one topic may have their first loads in turn", async () => {
  const topic = await payments("in-turn");
  split(topic);
  await topic.pay("1>2:5");
  for (const only of ["rows", "rows", "large"]) {
    await topic.pay("2>3:7");
    await topic.merge({ only: [only] });
  }
  await topic.merge();
  expect(await paid()).toEqual(["1>2:5", "2>3:7", "2>3:7", "2>3:7"]);
});

test("a topic keeps its offsets under another address of its broker", async () => {
  const topic = await payments("readdressed");
  await topic.pay("1>2:5");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name: "readdressed", partitions: [{ partition: 0, offset: 1n }] }] });
  await topic.pay("1>2:5");
  edited(topic, "127.0.0.1", "localhost");
  await topic.merge();
  await topic.merge();
  expect(await paid()).toHaveLength(2);
});

test("a property that the input does not declare does not double an edge", async () => {
  const topic = await payments("scored");
  paidAs(topic, SUM_AND_TO);
  await topic.pay("1>2:5", "1>2:5");
  await topic.merge();
  await cypher(to, "MATCH ()-[r]->() SET r.score = 1");
  await topic.pay("1>2:5");
  paidAs(topic, SUM);
  await topic.merge();
  await topic.merge({ restart: true, onDuplicate: "overwrite" });
  expect(await cypher(to, "MATCH ()-[r]->() RETURN count(r) AS edges, count(r.score) AS scored")).toEqual([
    { edges: 3n, scored: 2n },
  ]);
});

test("a change that leaves the edges as they were is merged, and a trimmed topic is not called empty", async () => {
  const topic = await payments("trimmed");
  await topic.pay("1>2:5");
  await topic.merge();
  await kafka.admin.deleteRecords({ topics: [{ name: "trimmed", partitions: [{ partition: 0, offset: 1n }] }] });
  await topic.pay("1>2:5");
  edited(topic, "- name\n", "- nick\n");
  expect((await topic.merge()).notices.join()).not.toContain("is empty");
  expect(await paid()).toHaveLength(2);
});

test("--only cannot leave out a topic whose merge was stopped", async () => {
  const other = await kafka.topic("other");
  const topic = await payments("first", { more: { ...other.spec.resources.rows, pipeline: PIPELINE } });
  await Promise.all([topic.pay("1>2:5"), other.send(payment("1>2:5"))]);
  await topic.merge();
  await topic.pay("1>2:5");
  expect(await topic.stop(1)).toBe(true);
  await other.send(payment("1>2:5"));
  expect((await failureOf(topic.merge({ only: ["more"] }))).message).toContain('merge of "rows" was stopped');
  await topic.merge();
  expect(await paid()).toHaveLength(4);
});

test("a sync that is refused leaves the next merge to go on from the offsets", async () => {
  const topic = await payments("refused");
  await topic.pay("1>2:5");
  await topic.merge();
  await cypher(to, "CREATE (:P {id: 9})");
  expect((await failureOf(topic.load({ sync: true, maxDeletes: 0 }))).message).toContain("--max-deletes");
  await topic.pay("1>2:5");
  expect((await topic.merge()).records.read).toBe(1);
});

test.each([1, 2])("each message is one edge, whatever loads are stopped (seed %i)", async (seed) => {
  const [topic, random, sent] = [await payments(`seeded-${seed}`), seededRandom(seed), []];
  const below = (count) => Math.floor(random() * count);
  const send = () => {
    // Later rounds bring new people too, whose edges a stopped merge may have written.
    const people = 2 + Math.floor(sent.length / 20);
    const texts = range(1 + below(8)).map(() => `${below(people)}>${below(people)}:${below(2)}`);
    sent.push(...texts);
    return topic.pay(...texts);
  };
  const WAYS = [{ merge: true }, { merge: true }, { merge: true, restart: true }, { sync: true }, { replace: true }];
  await send();
  await topic.merge();
  let stops = 0;
  for (const way of WAYS) {
    await send();
    if (await topic.stop(1 + below(2), way)) stops++;
    if (below(2)) await send();
    if (await topic.stop(1)) stops++;
    if (below(2)) await send();
    await topic.merge();
    expect(await paid()).toEqual(sent.toSorted());
  }
  expect(stops).toBeGreaterThan(3);
});
