/** A Bolt message, or a value such as a date. Integers are bigints. */
export class Structure {
  constructor(
    readonly tag: number,
    readonly fields: unknown[],
  ) {}
}

export const TAGS = {
  HELLO: 0x01,
  GOODBYE: 0x02,
  RESET: 0x0f,
  RUN: 0x10,
  BEGIN: 0x11,
  COMMIT: 0x12,
  ROLLBACK: 0x13,
  DISCARD: 0x2f,
  PULL: 0x3f,
  ROUTE: 0x66,
  SUCCESS: 0x70,
  RECORD: 0x71,
  IGNORED: 0x7e,
  FAILURE: 0x7f,
} as const;

export function unpack(bytes: Buffer): Structure {
  let offset = 0;
  const take = (length: number): Buffer => {
    offset += length;
    return bytes.subarray(offset - length, offset);
  };
  const many = (count: number): unknown[] => Array.from({ length: count }, value);
  const sized = [
    (size: number): unknown => take(size).toString(),
    many,
    (size: number): unknown => Object.fromEntries(Array.from({ length: size }, () => many(2))),
  ];
  function value(): unknown {
    const marker = take(1).readUInt8();
    if (marker < 0x80 || marker >= 0xf0) return BigInt((marker << 24) >> 24);
    if (marker < 0xb0) return sized[(marker >> 4) - 8]?.(marker & 15);
    if (marker < 0xc0) return new Structure(take(1).readUInt8(), many(marker & 15));
    if (marker < 0xc4) return marker === 0xc1 ? take(8).readDoubleBE() : marker === 0xc0 ? null : marker === 0xc3;
    const width = 1 << (marker & 3);
    if (marker < 0xcc) return width === 8 ? take(8).readBigInt64BE() : BigInt(take(width).readIntBE(0, width));
    return sized[(marker - 0xd0) >> 2]?.(take(width).readUIntBE(0, width));
  }
  return value() as Structure;
}

function marked(marker: number, width: number, write: (bytes: Buffer) => void): Buffer {
  const bytes = Buffer.alloc(1 + width, marker);
  write(bytes.subarray(1));
  return bytes;
}

/** With the shortest marker, as a server has it. `marker` is that of a size in one byte. */
function sized(tiny: number, marker: number, size: number, parts: Buffer[]): Buffer {
  const step = size < 2 ** 8 ? 0 : size < 2 ** 16 ? 1 : 2;
  const write = (bytes: Buffer): number => bytes.writeUIntBE(size, 0, 2 ** step);
  return Buffer.concat([size < 16 ? Buffer.of(tiny + size) : marked(marker + step, 2 ** step, write), ...parts]);
}

export function pack(value: unknown): Buffer {
  if (value === null || typeof value === "boolean") return Buffer.of(value === null ? 0xc0 : 0xc2 + Number(value));
  if (typeof value === "number") return marked(0xc1, 8, (bytes) => bytes.writeDoubleBE(value));
  if (typeof value === "bigint") return marked(0xcb, 8, (bytes) => bytes.writeBigInt64BE(value));
  if (typeof value === "string") return sized(0x80, 0xd0, Buffer.byteLength(value), [Buffer.from(value)]);
  if (Array.isArray(value)) return sized(0x90, 0xd4, value.length, value.map(pack));
  if (value instanceof Structure)
    return Buffer.concat([Buffer.of(0xb0 + value.fields.length, value.tag), ...value.fields.map(pack)]);
  const entries = Object.entries(value as object);
  return sized(0xa0, 0xd8, entries.length, entries.flat().map(pack));
}

export function message(name: keyof typeof TAGS, ...fields: unknown[]): Buffer {
  return pack(new Structure(TAGS[name], fields));
}
