/**
 * All use of neo4j-driver's private parts, for what it has no public way to do. `package.json` pins the version that
 * these names are from. Only instances are changed, since a library user's own driver shares the prototypes.
 */
import type { Driver, Session } from "neo4j-driver";
import internals from "neo4j-driver-bolt-connection";
import { ByteWriter } from "../../util/bytewriter.js";
import type { OnRecord } from "../store.js";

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

interface Socket {
  onmessage(packet: { _buffer: Buffer }): void;
}

/** Every socket of a driver is opened through this, whether it is direct or routed. */
interface Provider {
  _createChannelConnection(
    address: unknown,
  ): Promise<{ _ch: Socket; protocol(): { packer(): Packer; unpacker(): Unpacker } }>;
}

/** While `onRecord` is set, it gets the records of a reply as bytes, and the driver sees none of them. */
export interface RecordTap {
  onRecord?: OnRecord;
}

const { channel } = internals as unknown as { channel: { alloc(bytes: Buffer): { _buffer: Buffer } } };

/** A time without a zone, with an offset, and with a named zone. */
const TIMES = [0x64, 0x49, 0x69];
const MOST_CHUNK_BYTES = 0xffff;
const RECORD = 0x71;
const END_OF_MESSAGE = Buffer.alloc(2);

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

/** A message is chunks that each begin with their size, and then an empty one. A packet may end anywhere. */
function tapRecords(socket: Socket, tap: RecordTap): void {
  const [toDriver, message] = [socket.onmessage, new ByteWriter()];
  let rest: Buffer = Buffer.alloc(0);
  socket.onmessage = (packet) => {
    const { onRecord } = tap;
    if (!onRecord) return toDriver(packet);
    const bytes = Buffer.concat([rest, packet._buffer]);
    const deliver = (from: Buffer, start: number, end: number): void => {
      // The value follows the message's marker, its tag, and the marker of their list.
      if (from[start + 1] === RECORD) onRecord(from, start + 3);
      else toDriver(channel.alloc(Buffer.concat([new Prepacked(from.subarray(start, end)).chunks, END_OF_MESSAGE])));
    };
    let place = 0;
    for (let end = 0; place + 2 <= bytes.length; place = end) {
      end = place + 2 + (((bytes[place] as number) << 8) | (bytes[place + 1] as number));
      if (end > bytes.length) break;
      if (end === place + 2) {
        const whole = message.drain();
        if (whole.length > 0) deliver(whole, 0, whole.length);
      } else if (message.length === 0 && bytes[end] === 0 && bytes[end + 1] === 0) {
        deliver(bytes, place + 2, end);
        end += 2;
      } else message.append(bytes, place + 2, end);
    }
    rest = bytes.subarray(place);
  };
}

/** Lets a driver that has not connected yet send `Prepacked` parameters, hand over records as bytes, and read Memgraph's early times. */
export function patched(driver: Driver, tap: RecordTap = {}): Driver {
  const provider = (
    driver as unknown as { _getOrCreateConnectionProvider(): Provider }
  )._getOrCreateConnectionProvider();
  const connect = provider._createChannelConnection;
  provider._createChannelConnection = async (address) => {
    const connection = await connect.call(provider, address);
    sendPrepacked(connection.protocol().packer());
    readNegativeFractions(connection.protocol().unpacker());
    tapRecords(connection._ch, tap);
    return connection;
  };
  return driver;
}

/** The session will ask for a statement's rows only once they are awaited. */
export function holdingBackRows(session: Session): Session {
  return Object.assign(session, { _reactive: true });
}
