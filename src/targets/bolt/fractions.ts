/**
 * Memgraph sends a time before 1970 with its seconds rounded up and a negative fraction, which the driver cannot read.
 * The driver has no public way to step in, so `package.json` pins the version that these names are from.
 */
import internals from "neo4j-driver-bolt-connection";

interface Structure {
  signature: number;
  fields: unknown[];
}

type Hydrate = (structure: Structure) => unknown;

interface Unpacker {
  _unpackStructWithSize(size: number, buffer: unknown, hydrate: Hydrate): unknown;
}

/** A time without a zone, with an offset, and with a named zone. */
const TIMES = [0x64, 0x49, 0x69];
const { prototype } = (internals as unknown as { packstream: { v1: { Unpacker: { prototype: Unpacker } } } }).packstream
  .v1.Unpacker;
const unpack = prototype._unpackStructWithSize;

prototype._unpackStructWithSize = function (size: number, buffer: unknown, hydrate: Hydrate): unknown {
  return unpack.call(this, size, buffer, (structure) => {
    const [second, nanosecond] = structure.fields;
    if (TIMES.includes(structure.signature) && typeof nanosecond === "bigint" && nanosecond < 0n)
      structure.fields.splice(0, 2, (second as bigint) - 1n, nanosecond + 1_000_000_000n);
    return hydrate(structure);
  });
};
