import kafkajs from "kafkajs";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { startKafka } from "../../scripts/sources/kafka.js";
import { load } from "../../src/index.js";
import { cypher, readGraph } from "../support/graph.js";
import { startEachTestEmpty, to } from "../support/neo4j.js";
import { countsOf, failureOf, project, vertex } from "../support/project.js";

startEachTestEmpty();

let [broker, client, admin, producer] = [];
const producerWith = async (options) => {
  const made = client.producer({ createPartitioner: kafkajs.Partitioners.DefaultPartitioner, ...options });
  await made.connect();
  return made;
};
beforeAll(async () => {
  broker = await startKafka();
  client = new kafkajs.Kafka({
    brokers: [`127.0.0.1:${broker.port}`],
    logLevel: kafkajs.logLevel.NOTHING,
    retry: { retries: 10 },
  });
  [admin, producer] = [client.admin(), await producerWith()];
});
afterAll(() => Promise.all([admin.disconnect(), producer.disconnect()]).finally(() => broker.stop()));

const person = (id, name) => ({ key: `${id}`, value: name === null ? null : JSON.stringify({ id, name }, null, 1) });
const names = async () => (await cypher(to, "MATCH (p:P) RETURN p.name AS name ORDER BY p.id")).map(({ name }) => name);

async function topicOf(topic, connector, numPartitions = 3) {
  await admin.createTopics({ topics: [{ topic, numPartitions }] });
  const sub_path = `kafka://127.0.0.1:${broker.port}/${topic}`;
  const made = project(
    {},
    {
      vertices: [vertex("P", "id", "id:INT", "name")],
      resources: { rows: { pipeline: [{ vertex: "P" }], connector: { sub_path, ...connector } } },
    },
  );
  return {
    ...made,
    send: (...messages) => producer.send({ topic, messages, compression: kafkajs.CompressionTypes.GZIP }),
    load: (more) => load(made.manifest, { to, stagingDir: made.stagingDir, ...more }),
  };
}

test("later offsets win, tombstones take away, and a merge goes on from where the last load ended", async () => {
  const topic = await topicOf("people");
  await topic.send(
    person(1, "old"),
    person(2, "gone"),
    person(3, "Cy"),
    person(1, "Ann"),
    person(2, null),
    person(4, "Di"),
  );
  await topic.load({ merge: true });
  expect(await names()).toEqual(["Ann", "Cy", "Di"]);
  await topic.send(person(3, null), person(5, "Ed"), person(4, null), person(4, "Dina"));
  expect((await topic.load({ merge: true })).records.read).toBe(4);
  expect(await names()).toEqual(["Ann", "Dina", "Ed"]);
  expect(countsOf(await topic.load({ merge: true }), "read")).toEqual({ P: 0 });
  await cypher(to, "MATCH (n) DELETE n");
  expect((await failureOf(topic.load({ merge: true }))).message).toContain("--restart");
  await topic.load({ merge: true, restart: true, verify: "values" });
  expect(await names()).toEqual(["Ann", "Dina", "Ed"]);
});

test("aborted and open transactions are not seen, and an open one is loaded once it commits", async () => {
  const [topic, own] = [
    await topicOf("ledger", {}, 1),
    await producerWith({ transactionalId: "t", maxInFlightRequests: 1, idempotent: true }),
  ];
  const begin = async (...messages) => {
    const transaction = await own.transaction();
    await transaction.send({ topic: "ledger", messages });
    return transaction;
  };
  await (await begin(person(1, "aborted"))).abort();
  await (await begin(person(2, "committed"))).commit();
  const open = await begin(person(3, "open"));
  await topic.load({ merge: true });
  expect(await names()).toEqual(["committed"]);
  await open.commit();
  await own.disconnect();
  await vi.waitFor(
    async () => expect(await topic.load({ merge: true }).then(names)).toEqual(["committed", "open"]),
    20_000,
  );
});

test("CSV messages load, and one that cannot be read is a reject", async () => {
  const topic = await topicOf("rows", { file_type: "csv", has_header: false, columns: ["id", "name"] });
  await topic.send({ value: '1,"Stone, Bo"' }, { value: '2,"open' }, { value: "3," });
  await topic.load({ maxRejects: 1 });
  expect([(await readGraph(to)).nodes, topic.rejects()]).toMatchObject([
    ['P{id:1n,name:"Stone, Bo"}', "P{id:3n}"],
    [{ record: expect.stringContaining("open") }],
  ]);
});

test("an unknown topic is refused, and a broker that is gone stops the load", async () => {
  const unknown = await topicOf("other", { sub_path: `kafka://127.0.0.1:${broker.port}/absent` });
  expect((await failureOf(unknown.load())).exitCode).toBe(2);
  await broker.kill();
  expect((await failureOf(unknown.load())).exitCode).toBe(1);
});
