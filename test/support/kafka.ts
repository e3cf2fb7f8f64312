import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Admin, Producer, stringSerializers } from "@platformatic/kafka";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { startKafka } from "../../scripts/sources/kafka.js";
import { load } from "../../src/index.js";
import { cypher } from "./graph.js";
import { to } from "./neo4j.js";
import { manifestOf, project, vertex } from "./project.js";

/** With a null name, the person's tombstone. */
export const person = (id, name, more) => ({
  key: `${id}`,
  value: name === null ? null : JSON.stringify({ id, name }, null, 1),
  ...more,
});

export const names = async (label = "P") =>
  (await cypher(to, `MATCH (p:${label}) RETURN p.name AS name ORDER BY p.id`)).map(({ name }) => name);

export const eventually = (check) => vi.waitFor(check, { timeout: 60_000, interval: 100 });

/** Starts a broker for the test file. */
export function useKafka() {
  const clientOptions = () => ({
    clientId: "test",
    bootstrapBrokers: [`127.0.0.1:${kafka.broker.port}`],
    retries: 100,
    retryDelay: 100,
  });
  const newProducer = (more) =>
    new Producer({
      ...clientOptions(),
      serializers: { ...stringSerializers, value: (text) => (text === null ? null : Buffer.from(text)) },
      ...more,
    });
  const kafka = {
    url: (topic) => `kafka://127.0.0.1:${kafka.broker.port}/${topic}`,
    producer(options) {
      const producer = newProducer(options);
      onTestFinished(() => producer.close(true));
      return producer;
    },
    /** A topic, and a manifest that loads it as the label P. */
    async topic(name, { partitions = 1, configs = {}, connector } = {}) {
      const spec = {
        vertices: [vertex("P", "id", "id:INT", "name")],
        resources: { rows: { pipeline: [{ vertex: "P" }], connector: { sub_path: kafka.url(name), ...connector } } },
      };
      const made = project({}, spec);
      const folder = (partition = 0) => join(kafka.broker.data, `${name}-${partition}`);
      const segments = () =>
        readdirSync(folder())
          .filter((file) => file.endsWith(".log"))
          .map((file) => join(folder(), file));
      const topic = {
        ...made,
        spec,
        segments,
        options: { to, stagingDir: made.stagingDir },
        rewrite: (changes) => made.write("manifest.yaml", manifestOf({ ...spec, ...changes })),
        async create() {
          const entries = Object.entries(configs).map(([key, value]) => ({ name: key, value: `${value}` }));
          await eventually(() => kafka.admin.createTopics({ topics: [name], partitions, configs: entries }));
          await topic.awaitPartitions(partitions);
        },
        awaitPartitions: (count) =>
          eventually(async () => {
            const { topics } = await kafka.writer.metadata({ topics: [name], forceUpdate: true });
            expect(topics.get(name).partitionsCount).toBe(count);
            for (let partition = 0; partition < count; partition++) readdirSync(folder(partition));
          }),
        send: (...messages) => kafka.writer.send({ messages: messages.map((each) => ({ ...each, topic: name })) }),
        load: (more) => load(made.manifest, { ...topic.options, ...more }),
        merge: (more) => topic.load({ merge: true, ...more }),
        /** Sends the person 0 until the broker has compacted this text out of partition 0. */
        compactAway: (text) =>
          eventually(async () => {
            await topic.send(person(0, "filler"));
            expect(segments().filter((file) => readFileSync(file).includes(text))).toEqual([]);
          }),
      };
      await topic.create();
      return topic;
    },
  };
  beforeAll(async () => {
    kafka.broker = await startKafka();
    [kafka.admin, kafka.writer] = [new Admin(clientOptions()), newProducer()];
  });
  afterAll(() => Promise.all([kafka.admin.close(), kafka.writer.close()]).finally(() => kafka.broker.stop()));
  return kafka;
}
