/** What makes record files a database that was shut down cleanly by Neo4j 5.26: its id, id files and transaction log. */
import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync, mkdirSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "../../../util/lists.js";
import { highId, PAGE, RecordFile, STORE_NAMES, type StoreFiles } from "./records.js";
import { NO_ENTRIES, type TreeLayout, writeTree } from "./tree.js";

/** The log has one transaction, which is empty. */
export const LAST_TRANSACTION = 2n;
const [KERNEL_VERSION, LOG_FORMAT] = [0x14, 9];
const ENTRIES = { start: 1, commit: 5, checkpoint: 9 };
const FIRST_CHECKSUM = 0xdead5eed;
const [LOG_HEADER_BYTES, STORE_ID_BYTES, CHECKPOINT_BYTES] = [128, 64, 232];
/** Tells an older Neo4j that the store is not for it. */
const LEGACY_VERSION = "cf1bbcdcb7a56463";
const IDS_LAYOUT: TreeLayout = { name: "00000000deadc15e0000000100000002", key: 8, value: 56 };
const [IDS_GENERATION, IDS_IN_ENTRY] = [2n, 128];

/** Log entries are little-endian. */
const little = (...values: bigint[]): Buffer => Buffer.from(BigInt64Array.from(values).buffer);
const little32 = (value: number): Buffer => Buffer.from(Uint32Array.of(value).buffer);
const big = (...values: bigint[]): Buffer => little(...values).swap64();
const entry = (kind: number): Buffer => Buffer.of(KERNEL_VERSION, kind);

function crc32c(bytes: Buffer): Buffer {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return little32(~crc);
}

function newStoreId(): Buffer {
  const names = ["record", "aligned"].flatMap((name) => [Buffer.of(name.length), Buffer.from(name)]);
  const parts = [Buffer.of(1), big(BigInt(Date.now())), randomBytes(8), ...names, Buffer.of(1, 1)];
  return Buffer.concat(parts, STORE_ID_BYTES);
}

/** Records of a flag and 8 bytes. The third and fourth are for the database's id, which the server gives it. */
function writeNeostore(folder: string, storeId: Buffer): void {
  const uuid = Buffer.from(randomUUID().replaceAll("-", ""), "hex");
  const values = Buffer.concat([uuid, Buffer.alloc(16), Buffer.from(LEGACY_VERSION, "hex"), storeId]);
  const records = range(values.length / 8).flatMap((id) => [
    Buffer.of(id === 2 || id === 3 ? 0 : 1),
    values.subarray(8 * id, 8 * id + 8),
  ]);
  writeFileSync(join(folder, "neostore"), Buffer.concat(records, PAGE));
}

function writeLogs(folder: string, storeId: Buffer): void {
  const header = (before: bigint): Buffer =>
    Buffer.concat([Buffer.of(LOG_FORMAT), Buffer.alloc(7), big(before, before), storeId], LOG_HEADER_BYTES);
  const transaction = Buffer.concat([
    ...[entry(ENTRIES.start), little(0n, LAST_TRANSACTION), little32(FIRST_CHECKSUM), little(LAST_TRANSACTION)],
    ...[little32(0), entry(ENTRIES.commit), little(LAST_TRANSACTION, 0n)],
  ]);
  const log = Buffer.concat([header(LAST_TRANSACTION - 1n), transaction, crc32c(transaction)]);
  const [end, reason] = [BigInt(log.length), "Written by graphfold."];
  const checkpoint = Buffer.concat(
    [
      ...[entry(ENTRIES.checkpoint), little(0n, end, 0n, end, BigInt(Date.now())), storeId],
      // The last transaction: its id, append index, version, checksum and time, and no index in a cluster.
      ...[little(LAST_TRANSACTION, LAST_TRANSACTION), Buffer.of(KERNEL_VERSION), crc32c(transaction), little(0n, -1n)],
      ...[little(LAST_TRANSACTION), Buffer.of(reason.length, 0), Buffer.from(reason)],
    ],
    CHECKPOINT_BYTES - 4,
  );
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, "neostore.transaction.db.0"), log);
  writeFileSync(join(folder, "checkpoint.0"), Buffer.concat([header(0n), checkpoint, crc32c(checkpoint)]));
}

/** Whether no entry of this checkpoint file is from a Neo4j that can open graphfold's stores. */
export function isOlderLog(checkpoints: Buffer): boolean {
  if (checkpoints[0] !== LOG_FORMAT) return (checkpoints[0] ?? 0) < LOG_FORMAT;
  const entries = range(Math.floor((checkpoints.length - LOG_HEADER_BYTES) / CHECKPOINT_BYTES));
  return entries.every((index) => checkpoints.readUInt8(LOG_HEADER_BYTES + index * CHECKPOINT_BYTES) < KERNEL_VERSION);
}

/** After the last record. */
export function writeMetadata(files: StoreFiles, logsFolder: string): void {
  for (const name of STORE_NAMES) {
    const [file, count] = [new RecordFile(files.folder, name), highId(files, name)];
    appendFileSync(file.path, "");
    truncateSync(file.path, file.bytesFor(count));
    const ids = big(BigInt(count), BigInt(count - 1), IDS_GENERATION);
    const header = Buffer.concat([ids, little32(IDS_IN_ENTRY).swap32(), big(0n)]);
    writeTree(`${file.path}.id`, IDS_LAYOUT, header, NO_ENTRIES);
  }
  const storeId = newStoreId();
  writeNeostore(files.folder, storeId);
  writeFileSync(join(files.folder, "database_lock"), "");
  writeLogs(logsFolder, storeId);
}
