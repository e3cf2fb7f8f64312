/** Records are mostly zeros and small numbers, and higher levels make them little smaller. */
const LEVEL = 1;
/** In a frame's first byte after its magic number. */
const [DESCRIPTOR_AT, HAS_CHECKSUM] = [4, 4];

interface Libraries {
  compress(bytes: Uint8Array): Uint8Array;
  hash(bytes: Uint8Array): bigint;
}

let libraries: Promise<Libraries> | undefined;

async function loadLibraries(): Promise<Libraries> {
  const [{ init, compress }, { default: xxhash }] = await Promise.all([
    import("@bokuweb/zstd-wasm"),
    import("xxhash-wasm"),
  ]);
  const [{ h64Raw }] = await Promise.all([xxhash(), init()]);
  return { compress: (bytes) => compress(bytes, LEVEL), hash: h64Raw };
}

/** One zstd frame. The library has no setting for a checksum, without which a damaged copy could load with no error. */
export async function zstdFrame(bytes: Uint8Array): Promise<Uint8Array> {
  libraries ??= loadLibraries();
  const { compress, hash } = await libraries;
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32LE(Number(hash(bytes) & 0xffffffffn));
  const frame = Buffer.concat([compress(bytes), checksum]);
  (frame[DESCRIPTOR_AT] as number) |= HAS_CHECKSUM;
  return frame;
}
