/** Pulsar knows a message by its ledger, its entry there, and its place in that entry's batch. An offset is the three in one. */

export const offsetOf = (ledger: bigint, entry: bigint, place = 0n): bigint => (ledger << 64n) + (entry << 32n) + place;
export const ledgerOf = (offset: bigint): bigint => offset >> 64n;
export const entryOf = (offset: bigint): bigint => BigInt.asUintN(32, offset >> 32n);

/** For a position such as `12:40`, the first offset after that entry. */
export function offsetAfter(position: string): bigint {
  const [ledger = 0n, entry = 0n] = position.split(":").map(BigInt);
  return offsetOf(ledger, entry + 1n);
}

/** The numbers of the fields in Protobuf's MessageIdData. */
const [LEDGER, ENTRY, PLACE, BATCH_SIZE] = [1, 2, 4, 6];

/** A message's offset, and the one after it. */
export function readId(base64: string): [offset: bigint, next: bigint] {
  const [bytes, fields] = [Buffer.from(base64, "base64"), new Map<number, bigint>()];
  let place = 0;
  const varint = (): bigint => {
    let value = 0n;
    for (let shift = 0n, byte = 0x80; byte >= 0x80; shift += 7n) {
      byte = bytes.readUInt8(place++);
      value |= BigInt(byte & 0x7f) << shift;
    }
    return value;
  };
  while (place < bytes.length) {
    const [tag, value] = [Number(varint()), varint()];
    // A message that was sent in chunks also has the id of its first.
    if (tag % 8 === 2) place += Number(value);
    else fields.set(tag >> 3, BigInt.asIntN(tag >> 3 > ENTRY ? 32 : 64, value));
  }
  const [ledger = 0n, entry = 0n, index = 0n, size = 0n] = [LEDGER, ENTRY, PLACE, BATCH_SIZE].map((field) =>
    fields.get(field),
  );
  const offset = offsetOf(ledger, entry, index < 0n ? 0n : index);
  return [offset, index + 1n < size ? offset + 1n : offsetOf(ledger, entry + 1n)];
}

/** The id that comes just before a ledger's first message. */
export function idBefore(ledger: bigint): string {
  const varint = (value: bigint): number[] =>
    value < 0x80n ? [Number(value)] : [Number(value & 0x7fn) | 0x80, ...varint(value >> 7n)];
  return Buffer.from([LEDGER << 3, ...varint(ledger), ENTRY << 3, ...varint(2n ** 64n - 1n)]).toString("base64");
}
