/** Thrift's compact encoding, as far as Parquet's page headers and footer need it. */

/** By field id. A number has 32 bits, and a bigint 64. */
export interface Struct {
  [id: number]: Value | Value[] | undefined;
}
type Value = number | bigint | string | Struct;

const [I32, I64, BINARY, LIST, STRUCT] = [5, 6, 8, 9, 12];

function typeOf(value: Value | Value[]): number {
  if (typeof value === "object") return Array.isArray(value) ? LIST : STRUCT;
  return typeof value === "string" ? BINARY : typeof value === "number" ? I32 : I64;
}

/** For a number that is not negative. */
export function varint(number: number, out: number[]): void {
  let rest = number;
  for (; rest >= 128; rest = Math.floor(rest / 128)) out.push(128 + (rest % 128));
  out.push(rest);
}

function write(value: Value | Value[], out: number[]): void {
  if (typeof value === "number" || typeof value === "bigint") varint(2 * Number(value), out);
  else if (typeof value === "string") {
    varint(Buffer.byteLength(value), out);
    out.push(...Buffer.from(value));
  } else if (Array.isArray(value)) {
    out.push((Math.min(value.length, 15) << 4) | typeOf(value[0] ?? {}));
    if (value.length >= 15) varint(value.length, out);
    for (const item of value) write(item, out);
  } else {
    let last = 0;
    for (const [id, field] of Object.entries(value)) {
      if (field === undefined) continue;
      out.push(((Number(id) - last) << 4) | typeOf(field));
      write(field, out);
      last = Number(id);
    }
    out.push(0);
  }
}

/** No number may be negative, and no field's id more than 15 past the one before. */
export function thrift(struct: Struct): Buffer {
  const out: number[] = [];
  write(struct, out);
  return Buffer.from(out);
}
