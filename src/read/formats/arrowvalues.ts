import { type DataType, type Field, IntervalUnit, Precision, TimeUnit, Type } from "@uwdata/flechette";
import { at } from "../../util/lists.js";
import { dateText, dateTimeText, durationText, secondsOf, timeText } from "../../values/canonical.js";
import { shortFloat } from "../../values/float32.js";
import { readFrameValue } from "../../values/frames.js";
import { scalarFor } from "../../values/types.js";
import { plainDouble } from "../scan/typedrecords.js";
import { extensionOf, frameTypeOf } from "./frametypes.js";

/** How the values of an Arrow type become text, and the DuckDB type that they then stand for. */
export interface ArrowColumn {
  sqlType: string;
  /** For a list, a JSON array of its items' texts. For what is nested, JSON. */
  textOf(value: unknown): string;
  /** For floats and for lists of them: the double that one stands for. */
  widen?(value: number): number;
}

const column = <T>(sqlType: string, textOf: (value: T) => string = String): ArrowColumn =>
  ({ sqlType, textOf }) as ArrowColumn;
/** By Arrow's unit of time. */
const NANOSECONDS_IN = [1_000_000_000n, 1_000_000n, 1000n, 1n];
const inNanoseconds = (value: bigint | number, unit: number): bigint => BigInt(value) * at(NANOSECONDS_IN, unit);
const [LARGEST_32, LARGEST_64] = [2n ** 31n - 1n, 2n ** 63n - 1n];

/** JavaScript's dates end this many days from 1970. */
const LAST_DAY = 100_000_000;

/** DuckDB and PostgreSQL's drivers write an infinite time as the largest or smallest integer of its width. */
function unlessInfinite(count: bigint, largest: bigint, days: number, textOf: () => string): string {
  if (count >= largest || count <= -largest) return count > 0 ? "infinity" : "-infinity";
  return Math.abs(days) < LAST_DAY ? textOf() : `${Math.floor(days)} days from 1970`;
}

function decimalText(value: bigint | number, scale: number): string {
  const digits = `${value}`.replace("-", "").padStart(scale + 1, "0") + "0".repeat(Math.max(0, -scale));
  return `${value < 0 ? "-" : ""}${scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits}`;
}

/** As Python and DuckDB write it, so that a table gives the same texts from Arrow as from Parquet or CSV. */
function floatText(value: number): string {
  const size = Math.abs(value);
  if (!Number.isFinite(value)) return `${value}`.toLowerCase().replace("inity", "");
  if (size >= 1e16 || (size > 0 && size < 1e-4)) return value.toExponential().replace(/(?<=e.)\d$/, "0$&");
  return Number.isInteger(value) ? `${Object.is(value, -0) ? "-0" : value}.0` : `${value}`;
}

function bytesText(bytes: Uint8Array): string {
  const text = Buffer.from(bytes).toString();
  const escaped = (byte: number): string => `\\x${byte.toString(16).toUpperCase().padStart(2, "0")}`;
  const isPlain = (byte: number): boolean => byte >= 32 && byte < 127 && !"\\'\"".includes(String.fromCharCode(byte));
  return Buffer.from(text).equals(bytes)
    ? text
    : Array.from(bytes, (byte) => (isPlain(byte) ? String.fromCharCode(byte) : escaped(byte))).join("");
}

function jsonOf({ sqlType, textOf }: ArrowColumn): (value: unknown) => string {
  return (value) => {
    if (value === null || value === undefined) return "null";
    const text = textOf(value);
    if (sqlType === "JSON") return text;
    if (sqlType.endsWith("[]"))
      return `[${JSON.parse(text).map((item: string | null) => jsonOf(column(sqlType.slice(0, -2)))(item))}]`;
    if (sqlType === "DOUBLE") return text.replace("nan", "NaN").replace("inf", "Infinity");
    return ["INT", "FLOAT", "BOOL"].includes(scalarFor(sqlType)) ? text : JSON.stringify(text);
  };
}

function listOf(item: ArrowColumn): ArrowColumn {
  type Items = Iterable<unknown>;
  if (item.sqlType === "JSON" || item.sqlType.endsWith("[]"))
    return column<Items>("JSON", (items) => `[${Array.from(items, jsonOf(item))}]`);
  const textOf = (items: Items): string =>
    JSON.stringify(Array.from(items, (each) => (each === null ? null : item.textOf(each))));
  return { ...column(`${item.sqlType}[]`, textOf), widen: item.widen };
}

const hexOf = (bytes: Uint8Array): string => Buffer.from(bytes).toString("hex");

/** A shape's bytes, for DuckDB to read. */
export const WKB_COLUMN: ArrowColumn = column("VARCHAR", hexOf);

export function arrowColumn(field: Field): ArrowColumn {
  if (extensionOf(field) === "arrow.uuid")
    return column<Uint8Array>("UUID", (bytes) => hexOf(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"));
  const [stored, frameType] = [storedColumn(field.type), frameTypeOf(field)];
  return frameType ? column(frameType.sqlType, (value) => readFrameValue(stored.textOf(value), frameType)) : stored;
}

function storedColumn(type: DataType): ArrowColumn {
  const children = "children" in type ? type.children.map((child) => ({ ...child, ...arrowColumn(child) })) : [];
  switch (type.typeId) {
    case Type.Dictionary:
      return storedColumn(type.dictionary);
    case Type.RunEndEncoded:
      return children[1] as ArrowColumn;
    case Type.Bool:
      return column("BOOLEAN");
    case Type.Int:
    case Type.Duration:
      return column("BIGINT");
    case Type.Float: {
      const widen = type.precision === Precision.DOUBLE ? plainDouble : shortFloat;
      return { ...column("DOUBLE", (value: number) => floatText(widen(value))), widen };
    }
    case Type.Decimal:
      return column<bigint>(`DECIMAL(${type.precision},${Math.max(0, type.scale)})`, (value) =>
        decimalText(value, type.scale),
      );
    case Type.Date:
      return column<number>("DATE", (milliseconds) => {
        const days = milliseconds / 86_400_000;
        return unlessInfinite(BigInt(Math.round(days)), LARGEST_32, days, () => dateText(days));
      });
    case Type.Time:
      return column<bigint>("TIME", (value) => {
        const time = secondsOf(inNanoseconds(value, type.unit));
        // Databases write 24:00:00, which no target has.
        return time.second >= 0 && time.second < 86_400 ? timeText(time) : `${time.second} seconds after midnight`;
      });
    case Type.Timestamp:
      return column<bigint>("TIMESTAMP", (value) => {
        const { second, nanosecond } = secondsOf(inNanoseconds(value, type.unit));
        const time = { second, nanosecond, offset: type.timezone ? 0 : undefined };
        // Any count of nanoseconds is a time, and pandas uses the largest as its last.
        if (type.unit === TimeUnit.NANOSECOND) return dateTimeText(time);
        return unlessInfinite(value, LARGEST_64, second / 86_400, () => dateTimeText(time));
      });
    case Type.Interval:
      if (type.unit === IntervalUnit.YEAR_MONTH)
        return column<number>("INTERVAL", (months) => durationText(months, 0, 0n));
      return column<number[]>("INTERVAL", ([first = 0, second = 0, third]) =>
        third === undefined
          ? durationText(0, first, inNanoseconds(second, 1))
          : durationText(first, second, BigInt(third)),
      );
    case Type.Binary:
    case Type.LargeBinary:
    case Type.BinaryView:
    case Type.FixedSizeBinary:
      return column("VARCHAR", bytesText);
    case Type.List:
    case Type.LargeList:
    case Type.ListView:
    case Type.LargeListView:
    case Type.FixedSizeList:
      return listOf(children[0] as ArrowColumn);
    case Type.Struct:
      return column<Record<string, unknown>>(
        "JSON",
        (value) => `{${children.map((child) => `${JSON.stringify(child.name)}:${jsonOf(child)(value[child.name])}`)}}`,
      );
    case Type.Map: {
      const entry = type.children[0].type as { children: Field[] };
      const [key, item] = entry.children.map(arrowColumn) as [ArrowColumn, ArrowColumn];
      return column<unknown[][]>(
        "JSON",
        (entries) =>
          `{${entries.map(([name, value]) => `${JSON.stringify(key.textOf(name))}:${jsonOf(item)(value)}`)}}`,
      );
    }
    case Type.Union:
      throw new Error("it has a column of the type union");
    default:
      return column("VARCHAR");
  }
}
