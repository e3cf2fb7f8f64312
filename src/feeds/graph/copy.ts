/** A running Neo4j or Memgraph, read as a dump. */
import { createHash } from "node:crypto";
import type { GraphRecord } from "../../read/dump/apoc.js";
import type { Value } from "../../read/dump/graph.js";
import { type Literal, valuesOf } from "../../read/dump/literals.js";
import type { BoltTarget } from "../../targets/connect.js";
import { isServerError } from "../../targets/errors.js";
import { readsFromSnapshot } from "../../targets/memgraph/info.js";
import { MemgraphTarget } from "../../targets/memgraph/memgraph.js";
import { canonical } from "../../targets/values.js";
import { readDuration } from "../../values/durations.js";
import { readPoint } from "../../values/points.js";
import { readDateTime, readTime } from "../../values/times.js";
import { schemaOfMemgraph, schemaOfNeo4j } from "./schema.js";

const NODES = "MATCH (n) RETURN id(n) AS id, labels(n) AS labels, properties(n) AS own";
const EDGES = "MATCH (a)-[r]->(b) RETURN id(a) AS id, id(b) AS to, type(r) AS type, properties(r) AS own";
const WRITTEN_TO = "It was written to while it was read";

interface Row {
  id: bigint;
  labels?: string[];
  to: bigint;
  type: string;
  own: object;
}

/** A server has years and lengths that the later steps would cut. They hold whatever a file could have given. */
const READERS = {
  DATE: (text: string) => readDateTime(text, {}),
  DATETIME: (text: string) => readDateTime(text, {}),
  TIME: (text: string) => readTime(text, {}),
  DURATION: readDuration,
  POINT: (text: string) => readPoint(text, {}),
};

function objectValue(value: object): Value {
  const noType = (what: string): Value => ({ problem: `is ${what}, which graphfold has no type for` });
  try {
    if ([null, Object.prototype].includes(Object.getPrototypeOf(value)))
      return noType((value as { __type?: unknown }).__type === "mg_enum" ? "an enum value" : "a map");
    if (ArrayBuffer.isView(value)) return noType("bytes");
    const [type, text = ""] = canonical(value) ?? [];
    if (type && READERS[type](text)) return [type, text];
    return type || "year" in value
      ? { problem: `is ${text || value}, which is out of graphfold's range` }
      : noType(`a ${value.constructor.name}`);
  } catch {
    // For a time that JavaScript cannot place, the driver gives an object that throws when it is read.
    return { problem: "is a time whose year or zone is out of graphfold's range" };
  }
}

function toLiteral(value: unknown): Literal {
  if (typeof value !== "object" || value === null) return value as Literal;
  return Array.isArray(value) ? value.map(toLiteral) : { value: objectValue(value) };
}

async function* rowLines({ connection }: BoltTarget): AsyncGenerator<string> {
  for await (const { id, labels, to, type, own } of connection.stream<Row>([NODES, EDGES])) {
    const values = [...valuesOf(Object.entries(own).map(([name, value]) => [name, toLiteral(value)]))];
    const record: GraphRecord = labels
      ? { node: `${id}`, labels, values }
      : { type, from: `${id}`, to: `${to}`, values };
    yield JSON.stringify(record);
  }
}

/** For a server that has neither a snapshot to read from nor a count of its commits. The two reads must be equal. */
async function* readTwice(source: BoltTarget): AsyncGenerator<string> {
  const [first, second] = [createHash("sha256"), createHash("sha256")];
  try {
    for await (const line of rowLines(source)) {
      first.update(line);
      yield line;
    }
    for await (const line of rowLines(source)) second.update(line);
  } catch (error) {
    throw isServerError(error, "fatal") && /deleted|doesn't exist/.test(error.message) ? new Error(WRITTEN_TO) : error;
  }
  if (first.digest("hex") !== second.digest("hex")) throw new Error(WRITTEN_TO);
}

/** The graph as it was at one moment. Where a write may have come between two rows, the read fails, to be begun again. */
export async function* copyLines(source: BoltTarget, notices: string[]): AsyncGenerator<string> {
  const isMemgraph = source instanceof MemgraphTarget;
  const bookmarks = async (): Promise<string> => `${isMemgraph ? "" : await source.bookmarks()}`;
  const before = await bookmarks();
  for (const index of await (isMemgraph ? schemaOfMemgraph(source, notices) : schemaOfNeo4j(source, notices)))
    yield JSON.stringify({ index } satisfies GraphRecord);
  if (isMemgraph && !(await readsFromSnapshot(source.context))) return yield* readTwice(source);
  yield* rowLines(source);
  const isWhole = isMemgraph ? await readsFromSnapshot(source.context) : (await bookmarks()) === before;
  if (!isWhole) throw new Error(WRITTEN_TO);
}
