import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startPulsar } from "../../scripts/sources/pulsar.js";
import { fold, load, query } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { eventually } from "../support/kafka.js";
import { cli, failureOf, project, ROOT, vertex } from "../support/project.js";

let broker = null;
let sender = null;

async function admin(method, path, body) {
  const response = await fetch(`http://127.0.0.1:${broker.port}/admin/v2/${path}`, {
    method,
    headers: { authorization: `Bearer ${broker.tokenFor("admin")}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const text = await response.text();
  if (!response.ok) throw new Error(`${path}: ${response.status} ${text}`);
  return text && JSON.parse(text);
}

beforeAll(async () => {
  broker = await startPulsar();
  await eventually(async () =>
    expect((await admin("GET", "persistent/pulsar/system/transaction_coordinator_assign/partitions")).partitions).toBe(
      1,
    ),
  );
  await admin("POST", "namespaces/public/default/permissions/reader", ["consume"]);
  const [java, ...flags] = broker.java;
  sender = spawn(
    java,
    [...flags, join(ROOT, "scripts/pulsar/Sender.java"), `pulsar://127.0.0.1:${broker.ports.binary}`],
    {
      env: { ...process.env, TOKEN: broker.tokenFor("admin") },
      stdio: ["pipe", "pipe", "ignore"],
    },
  );
}, 600_000);
afterAll(() => {
  sender?.kill("SIGKILL");
  return broker?.stop();
});

/** A topic, and a manifest that loads it as the label P. */
async function topic(name, { partitions, url = `pulsar://token@127.0.0.1:${broker.port}/${name}` } = {}) {
  const path = `persistent/public/default/${name}`;
  const create = () => admin("PUT", partitions ? `${path}/partitions` : path, partitions);
  await create();
  const spec = {
    vertices: [vertex("P", "id", "id:INT", "name")],
    resources: { rows: { pipeline: [{ vertex: "P" }], connector: { sub_path: url } } },
  };
  const made = project({}, spec);
  const options = { to: made.path("g.db"), stagingDir: made.stagingDir, sourcePassword: broker.tokenFor("reader") };
  return {
    ...made,
    path,
    create,
    options,
    load: (more) => load(made.manifest, { ...options, ...more }),
    names: async () =>
      (await query("MATCH (p) RETURN p.name AS name ORDER BY p.id", { to: options.to })).rows.map((row) => row.name),
    /** Each is a word for the sender, or a person's id and name. With an empty name it is the tombstone. */
    async send(...items) {
      const lineOf = ([id, own]) => ["send", name, id, own ? JSON.stringify({ id, name: own }) : `${own}`].join("\t");
      sender.stdin.write(
        `${[...items, "flush"].map((item) => (typeof item === "string" ? item : lineOf(item))).join("\n")}\n`,
      );
      await once(sender.stdout, "data");
    },
  };
}

test("a topic of several partitions and batches is read whole, the later message wins, and no subscription is left", async () => {
  const { send, load, names, path } = await topic("whole", { partitions: 3 });
  await send(...range(5000).map((id) => [id, "old"]), ...range(5000).map((id) => [id, `n${id}`]), [7, ""]);
  await load();
  expect(await names()).toEqual(range(5000).flatMap((id) => (id === 7 ? [] : `n${id}`)));
  await eventually(async () => expect((await admin("GET", `${path}/partitioned-stats`)).subscriptions).toEqual({}));
});

test("aborted and open transactions are left out, also at the topic's end", async () => {
  const { send, load, names } = await topic("transactions");
  await send([1, "plain"], "begin", [2, "committed"], "commit", "begin", [3, "aborted"], "abort");
  await load();
  expect(await names()).toEqual(["plain", "committed"]);
  await send([4, "before"], "begin", [5, "open"], "leave", [6, "behind"]);
  await load({ merge: true });
  expect(await names()).toEqual(["plain", "committed", "before"]);
});

test("a merge reads what is new and applies its tombstones, also after the topic has moved to a new ledger", async () => {
  const { send, load, names, path } = await topic("merged", { partitions: 2 });
  await send([1, "Ann"], [2, "Bo"]);
  await load();
  await admin("PUT", `${path}/unload`);
  await send([3, "Cy"], [1, ""]);
  expect((await load({ merge: true })).records.read).toBe(2);
  expect((await load({ merge: true })).records.read).toBe(0);
  expect(await names()).toEqual(["Bo", "Cy"]);
});

test("a merge is refused once the topic was made anew, or has lost messages that were not loaded", async () => {
  const { send, load, path, create } = await topic("lossy");
  await send([1, "Ann"]);
  await load();
  await admin("DELETE", `${path}?force=true`);
  await create();
  await send([2, "Bo"]);
  expect((await failureOf(load({ merge: true }))).message).toMatch(/made anew|no longer has/);
  await load({ merge: true, restart: true });
  await send([3, "Cy"]);
  await admin("PUT", `${path}/unload`);
  await send([4, "Di"]);
  await admin("DELETE", `${path}/truncate`);
  expect((await failureOf(load({ merge: true }))).message).toContain("no longer has ledger");
});

test("a reject has its ledger and its entry", async () => {
  const { send, load, rejects } = await topic("rejects");
  await send([1, "Ann"]);
  await send(["x", "Bad"]);
  await load({ maxRejects: 1 });
  expect(rejects()).toMatchObject([{ file: expect.stringMatching(/rejects partition 0 ledger \d+$/), line: "1" }]);
});

test("a null value, which the broker cannot pass on, stops the read and loses nothing in silence", async () => {
  const { send, load } = await topic("nulls");
  await send([1, "Ann"], [1, null], [2, "Bo"]);
  expect((await failureOf(load())).message).toContain("It stops at a value that is null");
});

test("TLS checks the certificate, and the token reaches no output", async () => {
  const { send, manifest, stagingDir } = await topic("secure", {
    url: `pulsar+ssl://token@127.0.0.1:${broker.ports.tls}/public/default/secure`,
  });
  await send([1, "Ann"]);
  const [token, args] = [broker.tokenFor("reader"), ["fold", manifest, "--staging-dir", stagingDir]];
  const untrusted = await cli(args, { env: { GRAPHFOLD_SOURCE_PASSWORD: token } });
  const trusted = await cli(args, {
    env: { GRAPHFOLD_SOURCE_PASSWORD: token, NODE_EXTRA_CA_CERTS: broker.certificate },
  });
  expect([untrusted.stderr, trusted.code]).toEqual([expect.stringContaining("NODE_EXTRA_CA_CERTS"), 0]);
  expect(JSON.stringify([untrusted, trusted])).not.toContain(token);
});

test("what cannot be read is refused with its cause", async () => {
  const { load } = await topic("typed");
  expect((await failureOf(load({ sourcePassword: broker.tokenFor("stranger") }))).message).toContain(
    "refused the account",
  );
  const schema = JSON.stringify({ type: "record", name: "P", fields: [] });
  await admin("POST", "schemas/public/default/typed/schema", { type: "AVRO", schema, properties: {} });
  expect((await failureOf(load())).message).toContain("of the type AVRO");
  for (const [address, message] of [
    [`${broker.port}/missing`, 'has no topic "public/default/missing"'],
    ["6650/typed", "usually on port 8080"],
  ]) {
    const manifest = {
      schema: {
        graph: { vertex_config: { vertices: [{ ...vertex("P", "id"), file: `pulsar://token@127.0.0.1:${address}` }] } },
      },
    };
    const options = { stagingDir: project().stagingDir, sourcePassword: broker.tokenFor("reader") };
    expect((await failureOf(fold(manifest, options))).message).toContain(message);
  }
});
