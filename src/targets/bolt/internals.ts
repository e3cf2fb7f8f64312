/**
 * All use of neo4j-driver's private parts, for what it has no public way to do. `package.json` pins the version that
 * these names are from. Only instances are changed, since a library user's own driver shares the prototypes.
 */
import type { Driver, Session } from "neo4j-driver";
import internals from "neo4j-driver-bolt-connection";

interface Packer {
  packable(value: unknown, dehydrate: unknown): () => void;
  /** What cuts a message into chunks, with its own way to the socket. */
  _ch: { flush(): void; _ch: { write(buffer: unknown): void } };
}

interface Structure {
  signature: number;
  fields: unknown[];
}

interface Unpacker {
  _unpackStructWithSize(size: number, buffer: unknown, hydrate: (structure: Structure) => unknown): unknown;
}

/** Every socket of a driver is opened through this, whether it is direct or routed. */
interface Provider {
  _createChannelConnection(address: unknown): Promise<{ protocol(): { packer(): Packer; unpacker(): Unpacker } }>;
}

const { channel } = internals as unknown as { channel: { alloc(bytes: Buffer): unknown } };

/** A time without a zone, with an offset, and with a named zone. */
const TIMES = [0x64, 0x49, 0x69];
const MOST_CHUNK_BYTES = 0xffff;

/** A parameter that is already packed, and cut into Bolt's chunks. The driver would write 1,400 bytes at a time. */
export class Prepacked {
  readonly chunks: Buffer;

  constructor(bytes: Buffer) {
    this.chunks = Buffer.allocUnsafe(bytes.length + 2 * Math.ceil(bytes.length / MOST_CHUNK_BYTES));
    for (let start = 0, place = 0; start < bytes.length; start += MOST_CHUNK_BYTES) {
      const part = bytes.subarray(start, start + MOST_CHUNK_BYTES);
      place = this.chunks.writeUInt16BE(part.length, place);
      place += part.copy(this.chunks, place);
    }
  }
}

function sendPrepacked(packer: Packer): void {
  const { packable } = packer;
  packer.packable = (value, dehydrate) => {
    if (!(value instanceof Prepacked)) return packable.call(packer, value, dehydrate);
    return () => {
      packer._ch.flush();
      packer._ch._ch.write(channel.alloc(value.chunks));
    };
  };
}

/** Memgraph sends a time before 1970 with its seconds rounded up and a negative fraction, which the driver cannot read. */
function readNegativeFractions(unpacker: Unpacker): void {
  const unpack = unpacker._unpackStructWithSize;
  unpacker._unpackStructWithSize = (size, buffer, hydrate) =>
    unpack.call(unpacker, size, buffer, (structure) => {
      const [second, nanosecond] = structure.fields;
      if (TIMES.includes(structure.signature) && typeof nanosecond === "bigint" && nanosecond < 0n)
        structure.fields.splice(0, 2, (second as bigint) - 1n, nanosecond + 1_000_000_000n);
      return hydrate(structure);
    });
}

/** Lets a driver that has not connected yet send `Prepacked` parameters, and read Memgraph's early times. */
export function patched(driver: Driver): Driver {
  const provider = (
    driver as unknown as { _getOrCreateConnectionProvider(): Provider }
  )._getOrCreateConnectionProvider();
  const connect = provider._createChannelConnection;
  provider._createChannelConnection = async (address) => {
    const connection = await connect.call(provider, address);
    sendPrepacked(connection.protocol().packer());
    readNegativeFractions(connection.protocol().unpacker());
    return connection;
  };
  return driver;
}

/** The session will ask for a statement's rows only once they are awaited. */
export function holdingBackRows(session: Session): Session {
  return Object.assign(session, { _reactive: true });
}
