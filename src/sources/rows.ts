import { isBoxedPrimitive } from "node:util/types";
import { refuse } from "../util/errors.js";
import { quoted } from "../util/wording.js";
import { pointText } from "../values/canonical.js";
import { shortFloat } from "../values/float32.js";
import type { FixedType, Scalar } from "../values/types.js";
import { JsonWriter } from "./jsonwriter.js";

export type Rows = Iterable<object> | AsyncIterable<object>;

/** By a field's dot path, the types of its values that JSON can only write as text, such as times. */
export type RowTypes = Map<string, Set<FixedType>>;

/** An object whose keys are data has no end of paths. Past this many, only a row's own fields are noted. */
const MOST_PATHS = 10_000;
const PIECE_BYTES = 1 << 18;
const [LINE_END, SPACE, COMMA, COLON] = [0x0a, 0x20, 0x2c, 0x3a];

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
  return Number.isInteger(value) && (isFloat || !Number.isSafeInteger(value)) ? floatJson(`${value}`) : `${value}`;
}

/** No property holds a list with a null, so a record is a reject if a step reads this. */
const unstorable = (what: string): string => `[${JSON.stringify(what)},null]`;

function driverText(value: object): [Scalar, string] | undefined {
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
class RowWriter extends JsonWriter {
  /** The objects that are being written, outermost first. */
  private readonly parents: object[] = [];

  constructor(private readonly types: RowTypes) {
    super();
  }

  /** `path` is absent where no field can name the value, as in a list of objects. */
  value(value: unknown, path?: string, isItem = false): void {
    if (typeof value === "string") this.text(value);
    else if (typeof value === "number") this.raw(numberJson(value));
    else if (typeof value === "function" || typeof value === "symbol") this.raw(unstorable(`a ${typeof value}`));
    else if (typeof value !== "object" || value === null) this.raw(`${value ?? null}`);
    else if (this.parents.includes(value)) this.raw(unstorable("an object that holds itself"));
    else if (!this.typed(value, path, isItem)) {
      this.parents.push(value);
      this.object(value, path, isItem);
      this.parents.pop();
    }
  }

  /** Returns false, unless the value is one that JSON can only write as text. */
  private typed(value: object, path: string | undefined, isItem: boolean): boolean {
    const found: [Scalar, string] | undefined =
      value instanceof Date ? ["DATETIME", "Invalid Date"] : driverText(value);
    if (!found) return false;
    if (path) this.note(path, isItem ? `${found[0]}[]` : found[0]);
    // The space sets the value apart from an equal text, so that a fold of the text is not taken for this input's.
    this.byte(SPACE);
    if (value instanceof Date && !Number.isNaN(value.getTime())) this.date(value);
    else this.text(found[1]);
    return true;
  }

  private object(value: object, path: string | undefined, isItem: boolean): void {
    const outer = isItem ? undefined : path;
    if (ArrayBuffer.isView(value) || value instanceof ArrayBuffer) this.raw(binaryJson(value));
    else if ("__isInteger__" in value) this.raw(`${value}`);
    else if ("__isVector__" in value)
      this.raw(binaryJson((value as never as { asTypedArray(): Int8Array }).asTypedArray()));
    else if ("toJSON" in value && typeof value.toJSON === "function") this.value(value.toJSON(), path, isItem);
    else if (value instanceof Map) this.entries([...value.keys()], [...value.values()], outer);
    else if (isBoxedPrimitive(value)) this.value(value.valueOf(), path, isItem);
    else if (Symbol.iterator in value) this.items(value as Iterable<unknown>, outer);
    else this.fields(value, outer);
  }

  private items(items: Iterable<unknown>, path: string | undefined): void {
    this.raw("[");
    const start = this.length;
    for (const item of items) {
      if (this.length > start) this.byte(COMMA);
      this.value(item, path, true);
    }
    this.raw("]");
  }

  private fields(value: object, path: string | undefined): void {
    const keys = Object.keys(value);
    const kind = keys.length > 0 ? undefined : Object.prototype.toString.call(value).slice(8, -1);
    const name = kind === "Object" ? (value.constructor?.name ?? kind) : kind;
    // Such an object keeps its state where nothing can read it.
    if (name !== undefined && name !== "Object") this.raw(unstorable(`a ${name}`));
    else
      this.entries(
        keys,
        keys.map((key) => (value as Record<string, unknown>)[key]),
        path,
      );
  }

  private entries(keys: unknown[], values: unknown[], path: string | undefined): void {
    this.raw("{");
    const start = this.length;
    for (let index = 0; index < keys.length; index++) {
      // As in JSON, `undefined` is no key at all. A null would tell a sync to clear the stored value.
      if (values[index] === undefined) continue;
      const name = `${keys[index]}`;
      if (this.length > start) this.byte(COMMA);
      this.text(name);
      this.byte(COLON);
      this.value(values[index], path ? `${path}.${name}` : path === undefined ? path : name);
    }
    this.raw("}");
  }

  private note(path: string, type: FixedType): void {
    const known = this.types.get(path);
    if (known) known.add(type);
    else if (this.types.size < MOST_PATHS || !path.includes(".")) this.types.set(path, new Set([type]));
  }
}

const isPromiseLike = (row: unknown): boolean =>
  typeof (row as Partial<PromiseLike<unknown>> | null)?.then === "function";

/** A program's own rows, as lines of JSON, many at a time. Fills in `types` as it goes. */
export async function* linesOf(name: string, rows: Rows, types: RowTypes): AsyncGenerator<Buffer> {
  if (typeof rows !== "object" || !(Symbol.iterator in rows || Symbol.asyncIterator in rows))
    refuse(`The rows of ${quoted(name)} must be an iterable of objects.`);
  const writer = new RowWriter(types);
  /** Returns whether there is enough to be worth a write. */
  const add = (row: unknown): boolean => {
    writer.value(row, "");
    writer.byte(LINE_END);
    return writer.length >= PIECE_BYTES;
  };
  // To await each row costs a turn of its own, which only some sources need.
  if (Symbol.asyncIterator in rows) {
    for await (const row of rows) if (add(row)) yield Buffer.from(writer.drain());
  } else {
    for (const row of rows) if (add(isPromiseLike(row) ? await row : row)) yield Buffer.from(writer.drain());
  }
  yield writer.drain();
}
