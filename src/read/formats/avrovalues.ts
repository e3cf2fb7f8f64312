/** Avro's values as JSON, with the type that DuckDB is to read each as. */
import avro from "avsc";
import { dateText, dateTimeText, secondsOf, timeText } from "../../values/canonical.js";

export interface Writing {
  sqlType: string;
  json(value: never): string;
}

interface Logical {
  logicalType: string;
  precision?: number;
  scale?: number;
}

const NANOSECONDS_IN: Record<string, bigint> = { millis: 1_000_000n, micros: 1000n, nanos: 1n };
const LONGEST_DECIMAL = 38;
const TEXT: Writing = { sqlType: "VARCHAR", json: (value: string) => JSON.stringify(value) };
const plain = (sqlType: string): Writing => ({ sqlType, json: (value: unknown) => `${value}` });
const float = (sqlType: string): Writing => ({
  sqlType,
  json: (value: number) =>
    Object.is(value, -0) ? "-0.0" : Number.isInteger(value) && Math.abs(value) < 1e21 ? `${value}.0` : `${value}`,
});
const BYTES: Writing = { sqlType: "VARCHAR", json: (value: Buffer) => `"\\\\x${value.toString("hex")}"` };
const PRIMITIVES: Record<string, Writing> = {
  null: plain("VARCHAR"),
  boolean: plain("BOOLEAN"),
  int: plain("INTEGER"),
  "abstract:long": plain("BIGINT"),
  float: float("FLOAT"),
  double: float("DOUBLE"),
  string: TEXT,
  enum: TEXT,
  bytes: BYTES,
  fixed: BYTES,
};

/** The library's own longs are JavaScript's numbers, which hold only 53 bits. */
const exactLong = (): avro.Type =>
  avro.types.LongType.__with({
    fromBuffer: (bytes: Buffer) => bytes.readBigInt64LE(),
    toBuffer: () => Buffer.alloc(8),
    fromJSON: BigInt,
    toJSON: Number,
    isValid: (value: unknown) => typeof value === "bigint",
    compare: () => 0,
  });

function decimalText(bytes: Buffer, scale: number): string {
  const whole = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString("hex")}`));
  const digits = `${whole < 0n ? -whole : whole}`.padStart(scale + 1, "0");
  return (whole < 0n ? "-" : "") + (scale > 0 ? `${digits.slice(0, -scale)}.${digits.slice(-scale)}` : digits);
}

/** Nothing, for a logical type that is read as the type under it. */
function logicalWriting({ logicalType, precision = 0, scale = 0 }: Logical): Writing | undefined {
  const quoted = <T>(sqlType: string, text: (value: T) => string): Writing => ({
    sqlType,
    json: (value) => `"${text(value)}"`,
  });
  if (logicalType === "date") return quoted("DATE", dateText);
  if (logicalType === "decimal")
    return quoted(precision > LONGEST_DECIMAL ? "VARCHAR" : `DECIMAL(${precision}, ${scale})`, (bytes: Buffer) =>
      decimalText(bytes, scale),
    );
  const [, kind, unit = ""] = /^(time|timestamp|local-timestamp)-(millis|micros|nanos)$/.exec(logicalType) ?? [];
  const timeOf = (value: bigint | number): ReturnType<typeof secondsOf> =>
    secondsOf(BigInt(value) * (NANOSECONDS_IN[unit] ?? 1n));
  if (kind === "time") return quoted("TIME", (value: bigint) => timeText(timeOf(value)));
  if (!kind) return undefined;
  const [isLocal, isFine] = [kind === "local-timestamp", unit === "nanos"];
  const sqlType = isLocal ? (isFine ? "TIMESTAMP_NS" : "TIMESTAMP") : isFine ? "VARCHAR" : "TIMESTAMPTZ";
  return quoted(sqlType, (value: bigint) => dateTimeText({ ...timeOf(value), offset: isLocal ? undefined : 0 }));
}

/** Parses a file's schema, and knows how to write the values of its types. */
export class AvroSchema {
  private readonly logical = new Map<avro.Type, Logical>();
  private readonly records = new Map<avro.Type, Writing>();

  parse(schema: avro.Schema): avro.Type {
    const typeHook = (given: avro.Schema, options: avro.ForSchemaOptions): avro.Type | undefined => {
      const own = (typeof given === "string" ? { type: given } : given) as Partial<Logical> & { type?: unknown };
      if (own.type !== "long" && !own.logicalType) return undefined;
      const type =
        own.type === "long"
          ? exactLong()
          : avro.Type.forSchema({ ...own, logicalType: undefined } as avro.Schema, options);
      if (own.logicalType) this.logical.set(type, own as Logical);
      return type;
    };
    return avro.Type.forSchema(schema, { typeHook, wrapUnions: true });
  }

  fieldsOf(type: avro.Type): [name: string, Writing][] {
    return (type as avro.types.RecordType).fields.map((field) => [field.name, this.writingOf(field.type)]);
  }

  writingOf(type: avro.Type): Writing {
    const logical = this.logical.get(type);
    const simple = (logical && logicalWriting(logical)) ?? PRIMITIVES[type.typeName] ?? this.records.get(type);
    if (simple) return simple;
    if (type instanceof avro.types.ArrayType) {
      const item = this.writingOf(type.itemsType);
      return { sqlType: `${item.sqlType}[]`, json: (items: never[]) => `[${items.map((each) => item.json(each))}]` };
    }
    if (type instanceof avro.types.MapType) {
      const entry = this.writingOf(type.valuesType as avro.Type);
      const json = (map: Record<string, never>): string =>
        `{${Object.entries(map).map(([key, value]) => `${JSON.stringify(key)}:${entry.json(value)}`)}}`;
      return { sqlType: `MAP(VARCHAR, ${entry.sqlType})`, json };
    }
    return type instanceof avro.types.WrappedUnionType ? this.union(type.types) : this.record(type);
  }

  private union(types: avro.Type[]): Writing {
    const branches = new Map(
      types.flatMap((type) => (type.typeName === "null" ? [] : [[type.branchName, this.writingOf(type)]])),
    );
    const [only = TEXT, other] = branches.values();
    const json = (value: Record<string, never> | null): string => {
      for (const name in value)
        if (branches.has(name)) return (branches.get(name) as Writing).json(value[name] as never);
      return "null";
    };
    return { sqlType: other ? "JSON" : only.sqlType, json };
  }

  private record(type: avro.Type): Writing {
    const json = (value: Record<string, never>): string => {
      let text = "";
      for (const [name, writing] of fields) text += `${text && ","}"${name}":${writing.json(value[name] as never)}`;
      return `{${text}}`;
    };
    // No struct can hold itself.
    this.records.set(type, { sqlType: "JSON", json });
    const fields = this.fieldsOf(type);
    this.records.delete(type);
    const parts = fields.map(([name, { sqlType }]) => `"${name}" ${sqlType}`);
    return { sqlType: parts.length > 0 ? `STRUCT(${parts})` : "JSON", json };
  }
}
