import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { message, TAGS, unpack } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { resetNeo4j } from "../../scripts/neo4j/server.js";
import { cypher } from "./graph.js";
import { proxyTo, server, to } from "./neo4j.js";
import { TEST_DATA } from "./project.js";

export const VERSIONS = TEST_DATA ? ["3.6.2", "3.12.0"] : [];
export const [ANALYTICAL, TRANSACTIONAL, ON_DISK] = [
  "IN_MEMORY_ANALYTICAL",
  "IN_MEMORY_TRANSACTIONAL",
  "ON_DISK_TRANSACTIONAL",
];

/** Plain openCypher, which the Neo4j behind the script runs. */
const OPEN_CYPHER = /^(WITH \$c0 AS c0|UNWIND (\$rows|range)|MATCH \(|RETURN 1$)/;
const NEO4J_ONLY = /:\$\(|\bCALL\b|elementId|\bYIELD\b/;
const NAME = "`((?:[^`]|``)*)`";
const namesIn = (text) => [...text.matchAll(new RegExp(NAME, "g"))].map(([, name]) => name.replaceAll("``", "`"));

export const errorOf = (kind, text) => ({
  error: { code: `Memgraph.${kind}Error.MemgraphError.MemgraphError`, message: text },
});

/**
 * A Bolt server that answers Memgraph's own statements as that version was recorded to, and keeps the graph in Neo4j.
 * In analytical mode nothing rolls back. The test fails if it meets a statement that it does not know.
 */
export async function scriptedMemgraph(version, initial = {}) {
  const recording = readFileSync(join(TEST_DATA, "memgraph-replies", `${version}.json`), "utf8");
  const { agent, steps } = JSON.parse(recording, (_, value) => (typeof value === "number" ? BigInt(value) : value));
  const recorded = (statement, note) =>
    steps.find((step) => step.statement.startsWith(statement) && step.note === note);
  const proxy = await proxyTo();
  const state = {
    mode: TRANSACTIONAL,
    constraints: [],
    indexes: [],
    replicas: [],
    triggers: [],
    edgeImport: false,
    isDurable: true,
    ...initial,
  };
  const memgraph = { uri: proxy.uri, proxy, state, recorded, log: [], override: () => undefined, crash };
  const [links, unknown] = [new Map(), []];
  onTestFinished(() => expect(unknown).toEqual([]));

  async function crash() {
    const usual = proxy.handler;
    proxy.handler = (_, link) => link.cut();
    proxy.cutAll();
    links.clear();
    if (!state.isDurable) await resetNeo4j(server);
    Object.assign(state, { mode: TRANSACTIONAL, indexes: state.isDurable ? state.indexes : [], isDurable: true });
    proxy.handler = usual;
  }

  async function storageInfo(text) {
    const step = steps.find(({ statement }) => statement === text);
    const [{ edges }] = await cypher(to, "MATCH ()-[r]->() RETURN count(r) AS edges");
    const live = { storage_mode: state.mode, edge_count: edges };
    return step.error
      ? step
      : { rows: step.rows.map((row) => ({ ...row, value: live[row["storage info"]] ?? row.value })) };
  }

  function switchMode(mode) {
    const refusal =
      mode === ANALYTICAL && state.constraints.length > 0 && recorded("STORAGE MODE", "while a constraint exists");
    if (refusal?.error) return refusal;
    if (state.mode === ANALYTICAL && mode === TRANSACTIONAL && version !== "3.6.2") state.isDurable = true;
    state.mode = mode;
  }

  function changeConstraint(text, verb) {
    const refusal =
      verb === "CREATE" && state.mode === ANALYTICAL && recorded("CREATE CONSTRAINT", "in analytical mode");
    if (refusal?.error) return refusal;
    const [label, ...properties] = namesIn(text);
    state.constraints = state.constraints.filter(
      (other) => `${[other.label, other.properties]}` !== `${[label, properties]}`,
    );
    if (verb === "CREATE") state.constraints.push({ "constraint type": "unique", label, properties, data_type: "" });
  }

  function addIndex(text) {
    const [label, ...property] = namesIn(text);
    const kind = `${text.includes("EDGE INDEX") ? "edge-type" : "label"}${property.length > 0 ? "+property" : ""}`;
    const index = { "index type": kind, label, property: property.length > 0 ? property : null };
    if (!state.indexes.some((other) => JSON.stringify(other) === JSON.stringify(index))) state.indexes.push(index);
  }

  async function dropGraph() {
    if (state.mode !== ANALYTICAL) return recorded("DROP GRAPH");
    await cypher(to, "MATCH (n) DETACH DELETE n");
    Object.assign(state, { constraints: [], indexes: [], triggers: [], isDurable: false });
  }

  const open = () => [...links].filter(([, { metadata }]) => metadata);
  const change = (changes) => void Object.assign(state, changes);
  const script = [
    [/^(SHOW VERSION|SHOW REPLICATION ROLE|FREE MEMORY)$/, (text) => recorded(text)],
    [/^SHOW STORAGE INFO( ON CURRENT DATABASE)?$/, storageInfo],
    [/^SHOW REPLICAS$/, () => ({ rows: state.replicas })],
    [/^SHOW CONSTRAINT INFO$/, () => ({ rows: state.constraints })],
    [/^SHOW INDEX INFO$/, () => ({ rows: state.indexes })],
    [/^SHOW (TRIGGERS|STREAMS)$/, () => ({ rows: state.triggers })],
    [/^SHOW TRANSACTIONS$/, () => ({ rows: open().map(([, { id, metadata }]) => ({ transaction_id: id, metadata })) })],
    [/^TERMINATE TRANSACTIONS "\d+"(, "\d+")*$/, terminate],
    [/^STORAGE MODE (IN_MEMORY_ANALYTICAL|IN_MEMORY_TRANSACTIONAL)$/, (_, mode) => switchMode(mode)],
    [new RegExp(`^(CREATE|DROP) CONSTRAINT ON \\(n:${NAME}\\) ASSERT n\\..* IS UNIQUE$`, "s"), changeConstraint],
    [new RegExp(`^CREATE (EDGE )?INDEX ON :${NAME}(\\(.*\\))?$`, "s"), addIndex],
    [/^CREATE SNAPSHOT$/, (text) => change({ isDurable: true }) ?? recorded(text)],
    [/^DROP GRAPH$/, dropGraph],
    [
      /^EDGE IMPORT MODE (IN)?ACTIVE$/,
      (_, off) => (state.mode === ON_DISK ? change({ edgeImport: !off }) : recorded("EDGE IMPORT", "in memory")),
    ],
  ];

  function terminate(text) {
    for (const [link] of open().filter(([, { id }]) => text.includes(`"${id}"`))) {
      links.delete(link);
      link.cut();
    }
  }

  let turn = Promise.resolve();
  /** Returns RUN's reply and PULL's. Statements take turns, since Memgraph's analytical writers never deadlock. */
  function runOnNeo4j(link, text, parameters) {
    const run = async () => [
      await link.forward(message("RUN", text, parameters, {})),
      await link.forward(message("PULL", { n: -1n })),
    ];
    if (state.mode !== ANALYTICAL) return run();
    if (/CREATE|SET|DELETE/.test(text)) state.isDurable = false;
    turn = turn.then(run, run);
    return turn;
  }

  async function answer(link, text, parameters) {
    memgraph.log.push(text);
    let reply = await memgraph.override(text, parameters, (changed) =>
      runOnNeo4j(link, text, { ...parameters, ...changed }),
    );
    if (Array.isArray(reply)) return reply;
    if (!reply && OPEN_CYPHER.test(text) && !NEO4J_ONLY.test(text)) return runOnNeo4j(link, text, parameters);
    const [pattern, respond] = script.find(([each]) => each.test(text)) ?? [];
    if (!reply && (!respond || links.get(link).metadata)) {
      unknown.push(text);
      reply = errorOf("Client", "The script does not know this statement.");
    }
    const { error, rows = [] } = reply ?? (await respond(...pattern.exec(text))) ?? {};
    if (error) return [[message("FAILURE", error)]];
    const fields = Object.keys(rows[0] ?? {});
    const records = rows.map((row) =>
      message(
        "RECORD",
        fields.map((field) => row[field]),
      ),
    );
    return [[message("SUCCESS", { fields })], [...records, message("SUCCESS", {})]];
  }

  let nextId = 9223372036854775841n;
  proxy.handler = async (bytes, link) => {
    const tag = tagOf(bytes);
    if (tag === TAGS.HELLO) {
      links.set(link, {});
      await link.forward(bytes);
      return [message("SUCCESS", { server: agent, connection_id: "bolt-1" })];
    }
    const own = links.get(link);
    if (tag === TAGS.RESET) links.set(link, {});
    else if (own.hasFailed) return [message("IGNORED")];
    if (tag === TAGS.PULL || tag === TAGS.DISCARD) return own.pull.slice(tag === TAGS.PULL ? 0 : -1);
    if (tag === TAGS.RUN) {
      const [reply, pull] = await answer(link, ...unpack(bytes).fields);
      Object.assign(own, { pull, hasFailed: tagOf(reply[0]) === TAGS.FAILURE });
      return reply;
    }
    if (tag === TAGS.BEGIN)
      Object.assign(own, { id: `${nextId++}`, metadata: unpack(bytes).fields[0].tx_metadata ?? {} });
    if (tag === TAGS.COMMIT || tag === TAGS.ROLLBACK) own.metadata = undefined;
    const isTransactional = [TAGS.BEGIN, TAGS.COMMIT, TAGS.ROLLBACK].includes(tag);
    return isTransactional && state.mode === ANALYTICAL ? [message("SUCCESS", {})] : link.forward(bytes);
  };
  return memgraph;
}
