import { isBoxedPrimitive } from "node:util/types";
import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";
import { pointText } from "../values/canonical.js";
import { shortFloat } from "../values/float32.js";
import type { FixedType, Scalar } from "../values/types.js";

export type Rows = Iterable<object> | AsyncIterable<object>;

/** By a field's dot path, the types of its values that JSON can only write as text, such as times. */
export type RowTypes = Map<string, Set<FixedType>>;

/** An object whose keys are data has no end of paths. Past this many, only a row's own fields are noted. */
const MOST_PATHS = 10_000;

/** The Neo4j driver marks its values with these properties, so that any copy or release of it knows them. */
const DRIVER_TYPES = Object.entries<Scalar>({
  __isDate__: "DATE",
  __isDateTime__: "DATETIME",
  __isLocalDateTime__: "DATETIME",
  __isTime__: "TIME",
  __isLocalTime__: "TIME",
  __isDuration__: "DURATION",
});

const floatJson = (text: string): string => (/^-?\d+$/.test(text) ? `${text}.0` : text);

/** A number past 2^53 may have been rounded, and its shortest digits are not its value, so it is a float. */
function numberJson(value: number, isFloat = false): string {
  if (Object.is(value, -0)) return "-0.0";
  return !isFloat && Number.isSafeInteger(value) ? `${value}` : floatJson(`${value}`);
}

/** No property holds a list with a null, so a record is a reject if a step reads this. */
const unstorable = (what: string): string => `[${JSON.stringify(what)},null]`;

function typedText(value: unknown): [Scalar, string] | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof Date) return ["DATETIME", Number.isNaN(value.getTime()) ? "Invalid Date" : value.toISOString()];
  if ("__isPoint__" in value) {
    const { srid, x, y, z } = value as Record<string, number | undefined>;
    return ["POINT", pointText({ srid: Number(`${srid}`), coordinates: [x, y, z].flatMap((each) => each ?? []) })];
  }
  const type = DRIVER_TYPES.find(([mark]) => mark in value)?.[1];
  return type && [type, `${value}`];
}

/** Bytes as a database's are stored, and other typed arrays as lists of their kind of number. */
function binaryJson(value: ArrayBufferView | ArrayBuffer): string {
  if (value instanceof Float32Array) return `[${Array.from(value, (item) => numberJson(shortFloat(item), true))}]`;
  if (value instanceof Float64Array) return `[${Array.from(value, (item) => numberJson(item, true))}]`;
  if (Symbol.iterator in value && !(value instanceof Uint8Array)) return `[${value}]`;
  const bytes = ArrayBuffer.isView(value)
    ? Buffer.from(value.buffer, value.byteOffset, value.byteLength)
    : Buffer.from(value);
  return `"\\\\x${bytes.toString("hex")}"`;
}

/** Writes values as `JSON.stringify` would, but loses none: not a bigint, NaN, a Map, or the type of a Date. */
class RowWriter {
  /** The objects that are being written, outermost first. */
  private readonly parents: object[] = [];
  /** Rows mostly have the same keys, so each is escaped once. */
  private readonly keys = new Map<string, string>();

  constructor(private readonly types: RowTypes) {}

  /** `path` is absent where no field can name the value, as in a list of objects. */
  json(value: unknown, path?: string, isItem = false): string {
    if (typeof value === "string") return JSON.stringify(value);
    if (typeof value === "number") return numberJson(value);
    if (typeof value === "bigint") return `${value}`;
    if (typeof value === "function" || typeof value === "symbol") return unstorable(`a ${typeof value}`);
    if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
    const [type, text] = typedText(value) ?? [];
    if (type) {
      if (path) this.note(path, isItem ? `${type}[]` : type);
      // The space sets the value apart from an equal text, so that a fold of the text is not taken for this input's.
      return ` ${JSON.stringify(text)}`;
    }
    if (this.parents.includes(value)) return unstorable("an object that holds itself");
    this.parents.push(value);
    const json = this.objectJson(value, path, isItem);
    this.parents.pop();
    return json;
  }

  private objectJson(value: object, path: string | undefined, isItem: boolean): string {
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) return binaryJson(value);
    if ("__isInteger__" in value) return `${value}`;
    if ("__isVector__" in value) return binaryJson((value as never as { asTypedArray(): Int8Array }).asTypedArray());
    if ("toJSON" in value && typeof value.toJSON === "function") return this.json(value.toJSON(), path, isItem);
    if (isBoxedPrimitive(value)) return this.json(value.valueOf(), path, isItem);
    const outer = isItem ? undefined : path;
    if (Symbol.iterator in value && !(value instanceof Map))
      return `[${Array.from(value as Iterable<unknown>, (item) => this.json(item, outer, true))}]`;
    const entries = value instanceof Map ? [...value] : Object.entries(value);
    if (entries.length === 0 && !(value instanceof Map)) {
      const kind = Object.prototype.toString.call(value).slice(8, -1);
      const name = kind === "Object" ? (value.constructor?.name ?? kind) : kind;
      // Such an object keeps its state where nothing can read it.
      if (name !== "Object") return unstorable(`a ${name}`);
    }
    let json = "";
    for (const [key, item] of entries) {
      // As in JSON, `undefined` is no key at all. A null would tell a sync to clear the stored value.
      if (item === undefined) continue;
      const name = `${key}`;
      const inner = outer === undefined ? undefined : outer ? `${outer}.${name}` : name;
      json += `${json && ","}${this.keyJson(name)}:${this.json(item, inner)}`;
    }
    return `{${json}}`;
  }

  private keyJson(key: string): string {
    const json = this.keys.get(key) ?? JSON.stringify(key);
    if (this.keys.size < MOST_PATHS && !this.keys.has(key)) this.keys.set(key, json);
    return json;
  }

  private note(path: string, type: FixedType): void {
    const known = this.types.get(path);
    if (known) known.add(type);
    else if (this.types.size < MOST_PATHS || !path.includes(".")) this.types.set(path, new Set([type]));
  }
}

/** A program's own rows, as lines of JSON. Fills in `types` as it goes. */
export async function* linesOf(name: string, rows: Rows, types: RowTypes): AsyncGenerator<string> {
  if (typeof rows !== "object" || !(Symbol.iterator in rows || Symbol.asyncIterator in rows))
    refuse(`The rows of ${quoted(name)} must be an iterable of objects.`);
  const writer = new RowWriter(types);
  for await (const row of rows) yield writer.json(row, "");
}
