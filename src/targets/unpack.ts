/** From PackStream to the values that the driver would give, for the few that a comparison must look into. */
import { JsonSink } from "../values/decoding.js";
import type { PackReader } from "../values/packreader.js";
import type { Scalar } from "../values/types.js";
import { type Properties, toBolt } from "./values.js";

const AS_JSON = new JsonSink();

/** Reads the value at the reader's place, and moves on. One that graphfold has no type for stays as its bytes. */
export function readValue(reader: PackReader): unknown {
  const start = reader.place;
  const type = reader.typeAt(start);
  if (type === "LIST") return Array.from({ length: reader.size() }, () => readValue(reader));
  if (type === "MAP") return Object.fromEntries(readProperties(reader, start));
  if (type === "FLOAT") return reader.float();
  const end = reader.endOf(start);
  reader.place = start;
  const value =
    type === "NULL" ? null : ((type && readScalar(reader, type)) ?? Int8Array.from(reader.bytes.subarray(start, end)));
  reader.place = end;
  return value;
}

/** Nothing, for a year that Neo4j holds and JavaScript's dates do not. */
function readScalar(reader: PackReader, type: Scalar): unknown {
  try {
    reader.read(AS_JSON, type);
  } catch (error) {
    if (error instanceof RangeError) return undefined;
    throw error;
  }
  return toBolt(type, AS_JSON.take());
}

export function valueAt<Value>(reader: PackReader, start: number): Value {
  reader.place = start;
  return readValue(reader) as Value;
}

export function readProperties(reader: PackReader, start: number): Properties {
  const properties: Properties = new Map();
  for (let left = reader.sizeAt(start); left > 0; left--)
    properties.set(readValue(reader) as string, readValue(reader));
  return properties;
}
