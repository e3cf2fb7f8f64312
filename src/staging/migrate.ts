/**
 * Brings what staging formats 2 and 3 stored to today's format. Each step goes by what its file holds, not by the
 * directory's version, and takes effect with one rename. So after a kill, the next run does the steps that are left.
 * No step gives a checksum to what had none, since that would vouch for any damage that it already has.
 */

import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { serialize } from "node:v8";
import { Duck } from "../duckdb/duck.js";
import { VectorBuilder } from "../duckdb/vectorbuilder.js";
import type { Vector } from "../duckdb/vectors.js";
import { columnsOf, type Layout } from "../plan/plan.js";
import { shortDigest } from "../util/digest.js";
import { tryParseJson } from "../util/json.js";
import { at, groupBy, range, sortedPairs } from "../util/lists.js";
import { replaceFile } from "../util/replace.js";
import { epochDayOf } from "../values/canonical.js";
import type { Json } from "../values/encoding.js";
import { parseFloatJson } from "../values/sink.js";
import { itemType, sqlType, type ValueType } from "../values/types.js";
import type { StagingDirectory } from "./directory.js";
import {
  findDamaged,
  flush,
  readDescription,
  readJson,
  readRange,
  seal,
  writeDescription,
  writeJson,
} from "./files.js";
import { FoldFiles, familiesOf, KINDS, type LongValue, type Shape, setsOf } from "./folded.js";
import { FoldReader, type WithReader } from "./foldreader.js";
import { ledgerFile } from "./ledger.js";
import { BASELINE, type Chunk, type EdgeBlock, type NodeBlock, SHARD_PLAN, type Shards } from "./shards.js";
import { readFold, type StoredFold } from "./storedfold.js";
import { idOf, union, type Written, type WrittenSet, writtenBy } from "./written.js";

/** Format 2 measured only the longest key. */
type OldFold = StoredFold & { longestKey?: { set: number; bytes: number } };
/** A key of this size counted as too long in that format. */
const LONG_KEY_BYTES = 8167;

/** With `hasKeys`, an edge's line may end in a list of its ends' keys. */
type OldShards = Shards & { hasKeys?: boolean };

const NODE_LINES = /^(vertices|phantoms)-(\d+)\.jsonl$/;
const EDGE_LINES = "edges.jsonl";
const MIGRATED = "migrated";

/** The directory must be locked. What is damaged is left for its reader to report. */
export async function migrate(staging: StagingDirectory, signal: AbortSignal): Promise<void> {
  await migrateLedger(staging.path("ledger"));
  const files = new FoldFiles(staging.path("fold"));
  const folded = await readFold(files);
  if (folded) await migrateFold(files, folded);
  await migrateScope(staging, files, signal);
  // Shards are never used without their fold.
  if (!folded) return;
  await migrateTwins(staging.path("shards"), signal);
  await migrateShards(staging.path("shards"), folded, signal);
}

/** Format 2's header says only whether the load keeps data. An IMPORT's becomes a merge too, since its plan is what makes it append. */
async function migrateLedger(path: string): Promise<void> {
  const bytes = await ledgerFile(path).read();
  const end = bytes.indexOf("\n");
  const first = tryParseJson(bytes.toString("utf8", 0, Math.max(0, end))) as
    | { terms?: { mode?: string; keepsData?: boolean } }
    | null
    | undefined;
  if (!first?.terms || first.terms.mode) return;
  first.terms.mode = first.terms.keepsData ? "merge" : "fill";
  await replaceFile(path, [JSON.stringify(first), bytes.subarray(end)]);
}

function longValuesOf({ longestKey, vertexSets }: OldFold): LongValue[] {
  if (!longestKey || longestKey.bytes < LONG_KEY_BYTES) return [];
  const { name, label = name, key } = at(vertexSets, longestKey.set);
  return [{ on: "label", names: [label], properties: key.map((column) => column.name), bytes: longestKey.bytes }];
}

async function migrateFold(files: FoldFiles, old: OldFold): Promise<void> {
  // Only a sync reads `phantomsBySet`, to delete, and it never goes by an earlier release's fold.
  const added = { phantomsBySet: [], emptyParts: [], longValues: longValuesOf(old) };
  if (Object.keys(added).every((field) => field in old)) return;
  await writeDescription(files.description(), { ...added, ...old, longestKey: undefined });
}

/** A sync went by the last load's fold, and by `owned.json`, which knew each set by its name in the manifest. */
async function migrateScope(staging: StagingDirectory, files: FoldFiles, signal: AbortSignal): Promise<void> {
  if (existsSync(staging.path("scope"))) return staging.remove("owned");
  const [stored, owned] = [await readFold(files), await readJson<Written>(staging.path("owned"))];
  const isOld =
    stored && stored.revision === undefined && !(await findDamaged(files.path(), stored.checksums ?? {}, signal));
  if (!isOld && !owned) return;
  const named = stored && {
    ...stored,
    vertexSets: stored.vertexSets.map((set) => ({ ...set, label: set.name })),
    edgeSets: stored.edgeSets.map((set) => ({ ...set, type: set.relation })),
  };
  const ids = new Map(
    KINDS.flatMap((kind) =>
      named
        ? [...setsOf(named, kind).sets.keys()].map((set) => [idOf(named, kind, set), idOf(stored, kind, set)] as const)
        : [],
    ),
  );
  const entries = Object.entries(owned ?? {}).map(([id, each]): [string, WrittenSet] => [ids.get(id) ?? id, each]);
  const settings = { spillDirectory: staging.path("scratch"), memoryBytes: 500e6, threads: 1, signal };
  const withReader: WithReader = (work) =>
    Duck.use(settings, (duck) => work(new FoldReader(duck, stored as StoredFold, files)));
  // A fold that cannot be read is reported when it is needed.
  const folded = isOld ? await writtenBy(stored, withReader).catch(() => signal.throwIfAborted()) : undefined;
  await writeJson(staging.path("scope"), union([...entries, ...Object.entries(folded ?? {})]));
  await staging.remove("owned");
}

/** An IMPORT kept its baseline in a file for each chunk, by the text that is now hashed. */
async function migrateTwins(folder: string, signal: AbortSignal): Promise<void> {
  const plan = join(folder, SHARD_PLAN);
  const shards = await readDescription<Shards>(plan);
  const names = shards ? (await readdir(folder)).filter((name) => /^twins-\d+\.json$/.test(name)) : [];
  if (!shards || names.length === 0) return;
  // A migration that was killed may have removed some of them already.
  if (!existsSync(join(folder, BASELINE)) || names.some((name) => shards.checksums?.[name])) {
    if (await findDamaged(folder, shards.checksums ?? {}, signal)) return;
    const parts: number[][] = [];
    for (const name of names) {
      const counts = Object.entries((await readJson<Record<string, number>>(join(folder, name))) ?? {});
      parts.push(counts.flatMap(([text, count]) => [shortDigest(text), count]));
      delete shards.checksums?.[name];
    }
    await replaceFile(join(folder, BASELINE), sortedPairs(parts));
    if (shards.checksums) Object.assign(shards.checksums, await seal(folder, [BASELINE], signal));
    await writeDescription(plan, shards);
    await flush(folder);
  }
  for (const name of names) await rm(join(folder, name));
}

/** A chunk keeps its id and its rows, so the ledger still holds. All that change move to one new file. */
async function migrateShards(folder: string, shape: Shape, signal: AbortSignal): Promise<void> {
  const plan = join(folder, SHARD_PLAN);
  const { hasKeys: _, ...shards } = (await readDescription<OldShards>(plan)) ?? ({} as OldShards);
  const chunks = [shards.nodes ?? [], shards.phantoms ?? [], shards.edges ?? []]
    .flat()
    .filter(({ file }) => NODE_LINES.test(file) || file === EDGE_LINES);
  if (chunks.length === 0 || (await findDamaged(folder, shards.checksums ?? {}, signal))) return;
  const oldFiles = new Set(chunks.map(({ file }) => file));
  const families = new Map(familiesOf(shape).flatMap((family) => family.map((set) => [set, family] as const)));
  function* moved(): Generator<Buffer> {
    let offset = 0;
    for (const chunk of chunks) {
      signal.throwIfAborted();
      const lines = readLines(folder, chunk);
      const bytes = serialize(
        chunk.file === EDGE_LINES ? edgeBlocks(lines, shape, families) : [nodeBlock(lines, typesIn(chunk.file, shape))],
      );
      Object.assign(chunk, { file: MIGRATED, offset, bytes: bytes.length });
      offset += bytes.length;
      yield bytes;
    }
  }
  try {
    await writeFile(join(folder, MIGRATED), moved(), { flush: true });
  } catch (error) {
    signal.throwIfAborted();
    const { syscall, code } = error as NodeJS.ErrnoException;
    if (syscall && code !== "ENOENT") throw error;
    // The lines are gone or do not parse. Without their plan, the shards count as lost, like any that are damaged.
    return rm(plan);
  }
  if (shards.checksums) {
    for (const file of oldFiles) delete shards.checksums[file];
    Object.assign(shards.checksums, await seal(folder, [MIGRATED], signal));
  }
  await writeDescription(plan, shards);
  // The new plan must be on the disk before the old one's files go.
  await flush(folder);
  for (const file of oldFiles) await rm(join(folder, file));
}

/** Each value of a line is followed by a comma. */
function readLines(folder: string, { file, offset, bytes }: Chunk): Json[][] {
  const lines = readRange(join(folder, file), offset, bytes).toString("utf8", 0, bytes - 1);
  return lines.split("\n").map((line) => JSON.parse(`[${line.slice(0, -1)}]`));
}

function typesIn(file: string, { vertexSets }: Layout): ValueType[] {
  const [, kind, index] = NODE_LINES.exec(file) ?? [];
  const set = at(vertexSets, Number(index));
  return (kind === "phantoms" ? set.key : columnsOf(set)).map(({ type }) => type);
}

/** `JSON.stringify` would drop the sign of -0. */
function jsonText(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(jsonText)}]`;
  return Object.is(value, -0) ? "-0.0" : JSON.stringify(value);
}

/** The first `count` values of each line. */
function numbersOf(lines: Json[][], count: number): Vector[] {
  const valid = new Uint8Array(lines.length).fill(1);
  return range(count).map((place) => ({
    valid,
    bytes: new Uint8Array(Int32Array.from(lines, (cells) => at(cells, place) as number).buffer),
  }));
}

function vectorsOf(rows: Json[][], types: ValueType[]): Vector[] {
  return types.map((type, index) => {
    const builder = new VectorBuilder(sqlType(type));
    for (const values of rows) append(builder, type, values[index] ?? null);
    return builder.finish();
  });
}

/** A node's line has its ordinal, its group, the number of its values, and those. */
function nodeBlock(lines: Json[][], types: ValueType[]): NodeBlock {
  const rows = lines.map((cells) => cells.slice(3));
  return { types, vectors: [...numbersOf(lines, 2), ...vectorsOf(rows, types)] };
}

/** An edge's line has its ends, its group, the number of its values, and those. `families` are by set. */
function edgeBlocks(all: Json[][], { edgeSets, edgeGroups }: Shape, families: Map<number, number[]>): EdgeBlock[] {
  if (all.some((cells) => typeof cells[3] !== "number")) throw new Error("These are no lines of format 2 or 3.");
  const setOf = (cells: Json[]): number => at(edgeGroups, cells[2] as number).set;
  return [...groupBy(all, (cells) => families.get(setOf(cells)) as number[])].map(([family, lines]) => {
    const sets = family.map((set) => ({ set, columns: columnsOf(at(edgeSets, set)).map(({ type }) => ({ type })) }));
    const values = sets.flatMap(({ set, columns }) =>
      vectorsOf(
        lines.map((cells) => (setOf(cells) === set ? cells.slice(4) : [])),
        columns.map(({ type }) => type),
      ),
    );
    return { sets, vectors: [...numbersOf(lines, 3), ...values] };
  });
}

function append(builder: VectorBuilder, type: ValueType, value: Json): void {
  if (value === null) builder.missing();
  else if (builder.items) {
    builder.list((value as Json[]).length);
    for (const item of value as Json[]) append(builder.items, itemType(type) as ValueType, item);
  } else if (type === "INT") {
    const integer = BigInt(value as number | string);
    builder.integer(Number(integer >> 32n), Number(BigInt.asUintN(32, integer)));
  } else if (type === "FLOAT") builder.float(parseFloatJson(value));
  else if (type === "BOOL") builder.boolean(value as boolean);
  else if (type === "DATE") builder.date(epochDayOf(value as string));
  else {
    const text = Buffer.from(type === "ANY" || type === "MAP" ? jsonText(value) : (value as string));
    builder.text(text, 0, text.length);
  }
}
