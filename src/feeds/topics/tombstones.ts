/** Where each key's last tombstone is. A topic may have any number, so they are in a hash table on disk. */
import { createHash } from "node:crypto";
import { closeSync, openSync, readSync, rmSync } from "node:fs";
import crc from "crc-32";
import type { Message } from "../../sources/topic.js";
import { PRIVATE_FILE } from "../../staging/directory.js";
import { writeAt } from "../../staging/files.js";

export type Place = Pick<Message, "partition" | "offset" | "timestamp">;

/** A slot starts with 128 bits of the key's digest. It has the partition plus one, so a slot of zeros is free. */
const [PARTITION, OFFSET, TIMESTAMP, SLOT_BYTES] = [16, 20, 36, 44];

const digestOf = (key: Buffer): Buffer => createHash("sha256").update(key).digest();
const FILTER_BYTES = 1 << 23;
const filterPlace = (key: Buffer): number => crc.buf(key) & (FILTER_BYTES - 1);
const isTaken = (slot: Buffer): boolean => slot.readUInt32LE(PARTITION) > 0;

export class Tombstones {
  private file: number;
  /** Spares most keys that have no tombstone the digest and the read. */
  private readonly filter = new Uint8Array(FILTER_BYTES);
  private count = 0;
  /** The table takes the file's slots from this number to twice that, so it can grow into the space after it. */
  private size = 1 << 10;

  constructor(private readonly path: string) {
    this.file = openSync(path, "w+", PRIVATE_FILE);
  }

  set(key: Buffer, { partition, offset, timestamp }: Place): void {
    const slot = Buffer.concat([digestOf(key)], SLOT_BYTES);
    slot.writeUInt32LE(partition + 1, PARTITION);
    slot.writeBigUInt64LE(BigInt.asUintN(64, offset), OFFSET);
    slot.writeBigUInt64LE(offset >> 64n, OFFSET + 8);
    slot.writeDoubleLE(timestamp, TIMESTAMP);
    this.filter[filterPlace(key)] = 1;
    this.put(slot);
    if (2 * this.count <= this.size) return;
    const old = this.size;
    [this.size, this.count] = [2 * old, 0];
    for (let index = old; index < 2 * old; index++) {
      const moved = this.read(index);
      if (isTaken(moved)) this.put(moved);
    }
  }

  get(key: Buffer | null): Place | undefined {
    if (!key || this.count === 0 || !this.filter[filterPlace(key)]) return undefined;
    const [, slot] = this.find(digestOf(key));
    if (!isTaken(slot)) return undefined;
    const partition = slot.readUInt32LE(PARTITION) - 1;
    const offset = slot.readBigUInt64LE(OFFSET) | (slot.readBigUInt64LE(OFFSET + 8) << 64n);
    return { partition, offset, timestamp: slot.readDoubleLE(TIMESTAMP) };
  }

  close(): void {
    closeSync(this.file);
    // A copy that was interrupted may still wake, and the number may be another file's by then.
    this.file = -1;
    rmSync(this.path, { force: true });
  }

  private put(slot: Buffer): void {
    const [index, earlier] = this.find(slot);
    if (!isTaken(earlier)) this.count++;
    writeAt(this.file, slot, index * SLOT_BYTES);
  }

  /** The slot that has this digest, or else the free one that it would get. */
  private find(digest: Buffer): [index: number, slot: Buffer] {
    for (let probe = digest.readUIntLE(0, 6); ; probe++) {
      const index = this.size + (probe % this.size);
      const slot = this.read(index);
      if (!isTaken(slot) || slot.compare(digest, 0, PARTITION, 0, PARTITION) === 0) return [index, slot];
    }
  }

  /** Past the file's end, a slot is free. */
  private read(index: number): Buffer {
    const slot = Buffer.allocUnsafe(SLOT_BYTES).fill(0);
    readSync(this.file, slot, 0, SLOT_BYTES, index * SLOT_BYTES);
    return slot;
  }
}
