import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished } from "vitest";
import { Conversation } from "../../scripts/memgraph/recording.js";
import { MEMGRAPH, MemgraphServer } from "../../scripts/memgraph/server.js";
import { cypher } from "./graph.js";
import { ROOT } from "./project.js";
import { startProxy } from "./proxy.js";

export const [ANALYTICAL, TRANSACTIONAL] = ["IN_MEMORY_ANALYTICAL", "IN_MEMORY_TRANSACTIONAL"];
const RECORDING = join(ROOT, "test/fixtures/memgraph.json");

export async function startMemgraph(flags) {
  const server = await MemgraphServer.start(flags);
  onTestFinished(() => server.stop());
  return server;
}

/** Each text stands once in the file, and the tests list their exchanges by number. */
function save(tests) {
  const texts = new Map();
  const numberOf = (text) => texts.set(text, texts.get(text) ?? texts.size).get(text);
  const lines = Object.entries(tests).map(
    ([name, exchanges]) => `${JSON.stringify(name)}: ${JSON.stringify(exchanges.map((each) => each.map(numberOf)))}`,
  );
  const table = [...texts.keys()].map((text) => JSON.stringify(text));
  writeFileSync(RECORDING, `{"tests": {\n${lines.join(",\n")}\n},\n"texts": [\n${table.join(",\n")}\n]}\n`);
}

/** Returns a function that gives each test an empty Memgraph's URI: a real one's, or that of its recorded replies. */
export function recordedMemgraph() {
  const { tests = {}, texts } = existsSync(RECORDING) ? JSON.parse(readFileSync(RECORDING, "utf8")) : {};
  const made = {};
  const records = process.env.GRAPHFOLD_RECORD !== undefined;
  if (records) afterAll(() => save(made));
  return async (flags) => {
    const [name, conversation] = [expect.getState().currentTestName, new Conversation()];
    const proxy = await startProxy(MEMGRAPH || records ? (await startMemgraph(flags)).uri : undefined);
    if (records) [made[name], proxy.handler] = [conversation.exchanges, conversation.record];
    if (MEMGRAPH) return proxy.uri;
    const recorded = (tests[name] ?? []).map((exchange) => exchange.map((number) => texts[number]));
    proxy.handler = conversation.replay(recorded);
    onTestFinished(() => {
      const hint = "What graphfold sends has changed. Run npm run record:memgraph";
      expect([conversation.unknown, conversation.changes()], hint).toEqual([[], conversation.changes(recorded)]);
    });
    return proxy.uri;
  };
}

/** The storage mode, the indexes and the constraints, as short texts. */
export async function stateOf(to) {
  const info = await cypher(to, "SHOW STORAGE INFO ON CURRENT DATABASE");
  const [indexes, constraints] = [await cypher(to, "SHOW INDEX INFO"), await cypher(to, "SHOW CONSTRAINT INFO")];
  return {
    mode: info.find((row) => row["storage info"] === "storage_mode").value,
    indexes: indexes.map(({ label, property }) => `${label}(${property ?? ""})`).sort(),
    constraints: constraints
      .map((row) => `${row.label}(${row.properties}) ${row.data_type || row["constraint type"]}`)
      .sort(),
  };
}

/** As a load of `social()` leaves it. */
export const LOADED = { mode: TRANSACTIONAL, indexes: ["person()", "person(id)"], constraints: ["person(id) unique"] };

export async function runAll(to, ...statements) {
  for (const statement of statements) await cypher(to, statement);
}
