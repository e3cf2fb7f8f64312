import { createHash } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { AclOperations, AclPermissionTypes, ResourcePatternTypes, ResourceTypes } from "@platformatic/kafka";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { resetNeo4j } from "../../scripts/neo4j/server.js";
import { SOURCE_LOGIN } from "../../scripts/sources/serve.js";
import { load, verify } from "../../src/index.js";
import { KafkaTopic } from "../../src/sources/kafka.js";
import { range } from "../../src/util/lists.js";
import { cypher, readGraph } from "../support/graph.js";
import { eventually, names, person, useKafka } from "../support/kafka.js";
import { server, startEachTestEmpty, to } from "../support/neo4j.js";
import { cli, countsOf, failureOf, project, start, vertex } from "../support/project.js";

startEachTestEmpty();
const kafka = useKafka();

const sha256 = (text) => createHash("sha256").update(text).digest("hex");
const refusal = (pattern) => ({ exitCode: 2, message: expect.stringMatching(pattern) });
const withLogin = (topic, port = kafka.broker.ports.login) => `kafka://${SOURCE_LOGIN.user}@127.0.0.1:${port}/${topic}`;
const sourcePassword = SOURCE_LOGIN.password;

/** A manifest that loads each URL as a label of its own. */
const labelled = (urls) => ({
  vertices: Object.keys(urls).map((label) => vertex(label, "id", "id:INT", "name")),
  resources: Object.fromEntries(
    Object.entries(urls).map(([label, sub_path]) => [
      label,
      { pipeline: [{ vertex: label }], connector: { sub_path } },
    ]),
  ),
});

const deny = (topic, operation) =>
  kafka.admin.createAcls({
    creations: [
      [AclOperations.ALL, AclPermissionTypes.ALLOW],
      [operation, AclPermissionTypes.DENY],
    ].map(([operation, permissionType]) => ({
      resourceType: ResourceTypes.TOPIC,
      resourceName: topic,
      resourcePatternType: ResourcePatternTypes.LITERAL,
      principal: `User:${SOURCE_LOGIN.user}`,
      host: "*",
      operation,
      permissionType,
    })),
  });

describe("reading", () => {
  test("later offsets win, tombstones take away, and a merge goes on from where the last load ended", async () => {
    const topic = await kafka.topic("people", { partitions: 3 });
    await topic.send(
      person(1, "old"),
      person(2, "gone"),
      person(3, "Cy"),
      person(1, "Ann"),
      person(2, null),
      person(4, "Di"),
    );
    await topic.merge();
    expect(await names()).toEqual(["Ann", "Cy", "Di"]);
    await topic.send(person(3, null), person(5, "Ed"), person(4, null), person(4, "Dina"));
    expect((await topic.merge({ dryRun: true })).records.read).toBe(4);
    expect((await topic.merge()).records.read).toBe(4);
    expect(await names()).toEqual(["Ann", "Dina", "Ed"]);
    expect(countsOf(await topic.merge(), "read")).toEqual({ P: 0 });
    await cypher(to, "MATCH (n) DELETE n");
    expect((await failureOf(topic.merge())).message).toContain("--restart");
    await topic.merge({ restart: true, verify: "values" });
    expect(await names()).toEqual(["Ann", "Dina", "Ed"]);
  });

  test("aborted and open transactions are not seen, and an open one is loaded once it commits", async () => {
    const topic = await kafka.topic("ledger");
    const producer = kafka.producer({ transactionalId: "t", idempotent: true });
    const begin = async (...messages) => {
      const transaction = await producer.beginTransaction();
      for (const message of messages) await transaction.send({ messages: [{ ...message, topic: "ledger" }] });
      return transaction;
    };
    await (await begin(person(1, "aborted"))).abort();
    await (await begin(person(2, "committed"))).commit();
    // This transaction is larger than a fetch, so its first messages arrive without the marker that aborts them.
    await (await begin(...range(10).map((id) => person(10 + id, "x".repeat(900_000))))).abort();
    await (await begin(person(2, null))).abort();
    const open = await begin(person(3, "open"));
    await topic.merge();
    expect(await names()).toEqual(["committed"]);
    await open.commit();
    await eventually(async () => expect(await topic.merge().then(() => names())).toEqual(["committed", "open"]));
  });

  test("CSV messages load, and a reject names its partition and offset", async () => {
    const connector = { file_type: "csv", has_header: false, columns: ["id", "name"] };
    const topic = await kafka.topic("rows", { partitions: 2, connector });
    await topic.send({ value: '1,"Stone, Bo"\n4,Di', partition: 0 });
    await topic.send(...["3,", "5,Ed", '2,"open'].map((value) => ({ value, partition: 1 })));
    await topic.load({ maxRejects: 1 });
    expect([(await readGraph(to)).nodes, topic.rejects()]).toMatchObject([
      ['P{id:1n,name:"Stone, Bo"}', "P{id:3n}", 'P{id:4n,name:"Di"}', 'P{id:5n,name:"Ed"}'],
      [{ file: `${kafka.url("rows")} partition 1`, line: "2", record: expect.stringContaining("open") }],
    ]);
  });

  test("batches that the broker's Java code compressed are read, with each codec", async () => {
    const codecs = ["gzip", "snappy", "lz4", "zstd"];
    // A batch of this size is several blocks in each codec.
    const people = range(3000).map((id) => person(id, sha256(`${id}`).repeat(2)));
    for (const [index, codec] of codecs.entries()) {
      const topic = await kafka.topic(codec, { configs: { "compression.type": codec } });
      await topic.send(...people.slice(0, 1));
      await topic.send(...people.slice(1));
      // Byte 22 of a batch names its codec.
      expect(readFileSync(topic.segments()[0])[22] & 7).toBe(index + 1);
    }
    const { manifest, stagingDir } = project({}, labelled(Object.fromEntries(codecs.map((c) => [c, kafka.url(c)]))));
    await load(manifest, { to, stagingDir });
    for (const codec of codecs) expect(await names(codec)).toEqual(people.map(({ value }) => JSON.parse(value).name));
  });

  test("Snappy without Java's framing is read, as librdkafka writes it", async () => {
    const topic = await kafka.topic("bare");
    await kafka.writer.send({ messages: [{ ...person(1, "Ann"), topic: "bare" }], compression: "snappy" });
    expect(readFileSync(topic.segments()[0])[22] & 7).toBe(2);
    await topic.load();
    expect(await names()).toEqual(["Ann"]);
  });

  test("Ctrl-C ends a read from a broker that does not answer", async () => {
    const silent = createServer().listen(0, "127.0.0.1");
    onTestFinished(() => void silent.close());
    await once(silent, "listening");
    const { manifest, stagingDir } = project({}, labelled({ P: `kafka://127.0.0.1:${silent.address().port}/t` }));
    const { child, done } = start(["load", manifest, "--to", to, "--staging-dir", stagingDir]);
    const [socket] = await once(silent, "connection");
    await once(
      socket.on("error", () => {}),
      "data",
    );
    child.kill("SIGINT");
    expect(await done).toMatchObject({ code: 130, stderr: expect.stringContaining("Interrupted") });
  });

  test("a fetch that a quota throttles is waited for", async () => {
    const topic = await kafka.topic("throttled");
    for (const id of range(4)) await topic.send(person(id, "x".repeat(25_000)));
    const setQuota = (change) =>
      kafka.admin.alterClientQuotas({
        entries: [
          {
            entities: [{ entityType: "client-id", entityName: "graphfold" }],
            ops: [{ key: "consumer_byte_rate", ...change }],
          },
        ],
      });
    await setQuota({ value: 80_000, remove: false });
    onTestFinished(() => setQuota({ remove: true }));
    await topic.load();
    expect(await names()).toHaveLength(4);
  });

  test("a key that moves when partitions are added keeps its last value", async () => {
    const topic = await kafka.topic("grown", { partitions: 2 });
    const sent = (second, partition) => ({ partition, timestamp: BigInt(Date.now() + 1000 * second) });
    await topic.send(person(1, "first", sent(0, 1)), person(2, "gone", sent(0, 1)));
    await topic.merge();
    await topic.send(person(1, "old", sent(1, 1)), person(3, null, sent(1, 1)), person(4, "gone", sent(1, 1)));
    await kafka.admin.createPartitions({ topics: [{ name: "grown", count: 3, assignments: null }] });
    await topic.awaitPartitions(3);
    await topic.send(person(1, "Ann", sent(2, 0)), person(3, "Cy", sent(2, 0)), person(4, null, sent(2, 0)));
    await topic.send(person(2, null, sent(2, 2)), person(5, "Ed", sent(2, 2)));
    await topic.merge();
    expect(await names()).toEqual(["Ann", "Cy", "Ed"]);
    await topic.load({ replace: true });
    expect(await names()).toEqual(["Ann", "Cy", "Ed"]);
  });
});

describe("logins and TLS", () => {
  test("PLAIN and SCRAM log in, with and without TLS, and no file has the password", async () => {
    await (await kafka.topic("secured")).send(person(1, "Ann"));
    const { ports, certificate } = kafka.broker;
    const urls = {
      Plain: withLogin("secured"),
      Scram: `${withLogin("secured")}?mechanism=scram-sha-256`,
      Tls: `kafka+ssl://127.0.0.1:${ports.tls}/secured`,
      Both: `${withLogin("secured", ports.both).replace("kafka", "kafka+ssl")}?mechanism=SCRAM-SHA-512`,
    };
    const { manifest, stagingDir, staged } = project({}, labelled(urls));
    const env = { GRAPHFOLD_SOURCE_PASSWORD: sourcePassword, NODE_EXTRA_CA_CERTS: certificate };
    const { code, stderr } = await cli(["load", manifest, "--to", to, "--staging-dir", stagingDir], { env });
    expect(code, stderr).toBe(0);
    for (const label of Object.keys(urls)) expect(await names(label)).toEqual(["Ann"]);
    expect(stderr + staged("offsets.json") + staged("report.html")).not.toContain("s3cret");
  });

  test("what cannot succeed is refused, with advice about the source", async () => {
    await (await kafka.topic("private")).send(person(1, "Ann"));
    await deny("private", AclOperations.READ);
    const { ports } = kafka.broker;
    const cases = [
      [withLogin("private"), "wrong-7731", /refused the login.*GRAPHFOLD_SOURCE_PASSWORD/],
      [`${withLogin("private")}?mechanism=scram-sha-512`, "wrong-7731", /refused the login.*GRAPHFOLD_SOURCE_PASSWORD/],
      [withLogin("private"), undefined, /GRAPHFOLD_SOURCE_PASSWORD/],
      [withLogin("private"), sourcePassword, /may not read/],
      [`${withLogin("private")}?mechanism=gssapi`, sourcePassword, /scram-sha-256/],
      [`${kafka.url("private")}?ssl=true`, undefined, /"ssl".*kafka\+ssl/],
      [`kafka+ssl://127.0.0.1:${ports.tls}/private`, undefined, /NODE_EXTRA_CA_CERTS/],
      [kafka.url("absent"), undefined, /has no topic "absent"/],
    ];
    for (const [url, sourcePassword, advice] of cases) {
      const { manifest, stagingDir } = project({}, labelled({ P: url }));
      const failure = await failureOf(load(manifest, { to, stagingDir, sourcePassword }));
      expect(failure, url).toMatchObject(refusal(advice));
      expect(failure.message).not.toMatch(/7731|NEO4J|--password/);
    }
  });
});

describe("saved offsets", () => {
  const COMPACTED = { "cleanup.policy": "compact", "segment.ms": 1, "min.cleanable.dirty.ratio": 0 };
  const fourPeople = ["Ann", "Bo", "Cy", "Di"].map((name, index) => person(index + 1, name));
  const makeAnew = async (topic, name) => {
    await kafka.admin.deleteTopics({ topics: [name] });
    await topic.create();
    await topic.send(...fourPeople);
  };

  test("a topic that was made anew is refused", async () => {
    const topic = await kafka.topic("anew");
    await topic.send(person(1, "old"), person(2, "old"), person(3, "old"));
    await topic.merge();
    await makeAnew(topic, "anew");
    expect(await failureOf(topic.merge())).toMatchObject(refusal(/made anew.*--restart/));
    await topic.merge({ restart: true });
    expect(await names()).toEqual(["Ann", "Bo", "Cy", "Di"]);
  });

  test("a tombstone that compaction may have dropped is refused, and a sync catches up", async () => {
    const topic = await kafka.topic("compacted", { configs: { ...COMPACTED, "delete.retention.ms": 1 } });
    await topic.send(person(1, "Ann"), person(987654321, "gone"));
    await topic.merge();
    await topic.send(person(987654321, null));
    await topic.compactAway("987654321");
    expect(await failureOf(topic.merge())).toMatchObject(refusal(/tombstone.*--sync/));
    await topic.load({ sync: true, maxDeletes: 1 });
    await topic.send(person(2, "Bo"));
    expect((await topic.merge()).records.read).toBe(1);
    expect(await names()).toEqual(["filler", "Ann", "Bo"]);
  });

  test("a key that compaction moves past the read's end is not taken for a deleted one", async () => {
    const topic = await kafka.topic("overtaken", { configs: COMPACTED });
    await topic.send(person(1, "superseded"), person(2, "Bo"));
    await topic.load();
    const { messages } = KafkaTopic.prototype;
    const reading = vi.spyOn(KafkaTopic.prototype, "messages").mockImplementationOnce(async function* (partition) {
      await topic.send(person(1, "Ann"));
      await topic.compactAway("superseded");
      yield* messages.call(this, partition);
    });
    onTestFinished(() => reading.mockRestore());
    await topic.load({ sync: true, maxDeletes: "unlimited" });
    expect(await names()).toEqual(["filler", "Ann", "Bo"]);
  });

  test("compaction does not stop a merge while the topic is known to keep its tombstones", async () => {
    const topic = await kafka.topic("kept", { configs: COMPACTED, connector: { sub_path: withLogin("kept") } });
    const compact = async (name) => {
      await topic.send(person(1, "superseded"), person(1, name));
      await topic.compactAway("superseded");
    };
    await topic.send(person(2, "gone"));
    await topic.merge({ sourcePassword });
    await topic.send(person(2, null));
    await compact("Ann");
    await topic.merge({ sourcePassword });
    expect(await names()).toEqual(["filler", "Ann"]);
    await deny("kept", AclOperations.DESCRIBE_CONFIGS);
    await compact("Anna");
    expect(await failureOf(topic.merge({ sourcePassword }))).toMatchObject(refusal(/DescribeConfigs/));
  });

  test("messages that were deleted before they were loaded are refused, in a new partition too", async () => {
    for (const partition of [0, 1]) {
      const name = `expired${partition}`;
      const topic = await kafka.topic(name);
      await topic.send(person(1, "Ann"));
      await topic.merge();
      await kafka.admin.createPartitions({ topics: [{ name, count: 2, assignments: null }] });
      await topic.awaitPartitions(2);
      await topic.send(person(2, "Bo", { partition }));
      await kafka.admin.deleteRecords({ topics: [{ name, partitions: [{ partition, offset: -1n }] }] });
      expect(await failureOf(topic.merge())).toMatchObject(refusal(`no longer has .* partition ${partition}`));
    }
  });

  test("a database that was emptied or replaced is refused, though it holds other rows", async () => {
    const topic = await kafka.topic("moved");
    await topic.send(person(1, "Ann"));
    await topic.merge();
    await cypher(to, "MATCH (n) DELETE n WITH count(*) AS deleted CREATE (:Other)");
    for (const dryRun of [true, false])
      expect(await failureOf(topic.merge({ dryRun }))).toMatchObject(refusal(/--restart/));
    await resetNeo4j(server);
    await cypher(to, "CREATE (:P {id: 2, name: 'Bo'})");
    expect(await failureOf(topic.merge())).toMatchObject(refusal(/another database.*--restart/));
    await topic.merge({ restart: true });
    expect(await names()).toEqual(["Ann", "Bo"]);
  });

  test("each resource has its own offsets in a topic", async () => {
    const topic = await kafka.topic("shared");
    topic.rewrite(labelled({ P: kafka.url("shared"), Q: kafka.url("shared") }));
    await topic.send(person(1, "Ann"), person(2, "gone"));
    await topic.merge();
    await topic.send(person(2, null), person(3, "Cy"));
    await topic.merge({ only: ["P"] });
    await topic.send(person(4, "Di"));
    expect((await topic.merge()).records.read).toBe(4);
    expect([await names("P"), await names("Q")]).toEqual(range(2).map(() => ["Ann", "Cy", "Di"]));
  });

  test("two connectors read one topic, each with its own options", async () => {
    const topic = await kafka.topic("twice");
    const { vertices, resources } = labelled({ P: kafka.url("twice"), Q: kafka.url("twice") });
    for (const { connector } of Object.values(resources))
      Object.assign(connector, { file_type: "csv", has_header: false, columns: ["id", "name"] });
    resources.Q.connector.quote = "'";
    topic.rewrite({ vertices, resources });
    await topic.send({ value: "1,'Ann'" });
    await topic.load();
    expect([await names("P"), await names("Q")]).toEqual([["'Ann'"], ["Ann"]]);
  });

  test("a changed mapping reads the topic again, and repeats no deletion", async () => {
    const topic = await kafka.topic("remapped");
    await topic.send({ value: '{"id":1,"name":"Ann","nick":"A"}' }, person(2, null), person(3, "gone"));
    await topic.merge();
    await cypher(to, "CREATE (:P {id: 2, name: 'made since'})");
    await topic.send(person(3, null));
    const pipeline = [{ vertex: "P", from: { id: "id", name: "nick" } }];
    topic.rewrite({ resources: { rows: { ...topic.spec.resources.rows, pipeline } } });
    await topic.merge();
    expect(await names()).toEqual(["A", "made since"]);
    expect((await topic.merge()).records.read).toBe(0);
  });

  test("offsets that release 0.1 stored are continued, unless the topic was made anew", async () => {
    const topic = await kafka.topic("upgraded");
    const storeOffset = (offset) =>
      writeFileSync(
        join(topic.stagingDir, "offsets.json"),
        JSON.stringify({ destination: sha256(`${to} undefined`), topics: { [kafka.url("upgraded")]: { 0: offset } } }),
      );
    await topic.send(person(1, "Ann"));
    await topic.merge();
    storeOffset("1");
    await topic.send(person(2, "Bo"));
    expect((await topic.merge()).records.read).toBe(1);
    storeOffset("2");
    await makeAnew(topic, "upgraded");
    expect(await failureOf(topic.merge())).toMatchObject(refusal(/--restart/));
  });

  test("verify --merge checks the whole topic", async () => {
    const topic = await kafka.topic("verified");
    await topic.send(...fourPeople, person(4, null));
    await topic.merge();
    const check = () => verify(topic.manifest, { ...topic.options, merge: true });
    expect(countsOf(await check(), "verified")).toEqual({ P: 3 });
    await cypher(to, "MATCH (p:P {id: 2}) SET p.name = 'wrong'");
    expect((await failureOf(check())).exitCode).toBe(4);
  });

  test("a broker that is gone stops the load, and one that comes back without its last messages is refused", async () => {
    const topic = await kafka.topic("crashed");
    await topic.send(person(1, "Ann"));
    const [segment] = topic.segments();
    const { size } = statSync(segment);
    await topic.send(person(2, "lost"));
    await topic.merge();
    await kafka.broker.kill();
    expect((await failureOf(topic.merge())).exitCode).toBe(1);
    truncateSync(segment, size);
    await kafka.broker.start();
    await eventually(() => topic.send(person(2, "Bo"), person(3, "Cy")));
    expect(await failureOf(topic.merge())).toMatchObject(refusal(/another message at offset 1 of partition 0/));
  });
});

test("JSON in Schema Registry's framing is read, keys too, and Avro in it is refused by name", async () => {
  const framed = (bytes) => `\0\0\0\0\x07${bytes}`;
  const topic = await kafka.topic("framed");
  const people = [1, 2].map((id) => ({ key: framed(`{"id":${id}}`), value: framed(`{"id":${id},"name":"n${id}"}`) }));
  await topic.send(...people);
  await topic.load();
  await topic.send({ ...people[0], value: null });
  await topic.merge();
  expect(await names()).toEqual(["n2"]);
  const avro = await kafka.topic("avro");
  await avro.send({ key: "1", value: framed("\x02\x06Ann") });
  expect(await failureOf(avro.load({ replace: true }))).toMatchObject(
    refusal(/Avro or Protobuf in Schema Registry's framing/),
  );
});
