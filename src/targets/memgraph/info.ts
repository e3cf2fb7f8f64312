import { columnsOf } from "../../plan/plan.js";
import type { Shape } from "../../staging/folded.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import type { ServerMemory } from "../../util/progress.js";
import { askIfAllowed, type BoltContext } from "../bolt/server.js";

export const ANALYTICAL = "IN_MEMORY_ANALYTICAL";
export const TRANSACTIONAL = "IN_MEMORY_TRANSACTIONAL";
export const ON_DISK = "ON_DISK_TRANSACTIONAL";

type Info = Map<string, unknown>;

async function readInfo(context: BoltContext, statement: string): Promise<Info> {
  const rows = await askIfAllowed<{ "storage info": string; value: unknown }>(context, statement);
  return new Map(rows?.map((row) => [row["storage info"], row.value]));
}

/** The database's mode, id and counts. From 3.11 the plain statement has only the server's start-up flag. */
export async function databaseInfo(context: BoltContext): Promise<Info> {
  const info = await readInfo(context, "SHOW STORAGE INFO");
  return info.has("global_storage_mode") ? readInfo(context, "SHOW STORAGE INFO ON CURRENT DATABASE") : info;
}

/** Nothing, for an account that may not ask. */
export async function storageMode(context: BoltContext): Promise<string | undefined> {
  return (await databaseInfo(context)).get("storage_mode") as string | undefined;
}

/** Whether a transaction is known to see no later writes. The user may have chosen a weaker isolation level. */
export async function readsFromSnapshot(context: BoltContext): Promise<boolean> {
  const info = await databaseInfo(context);
  const level = info.get("storage_isolation_level") ?? info.get("global_isolation_level");
  return level === "SNAPSHOT_ISOLATION" && info.get("storage_mode") !== ANALYTICAL;
}

async function readFlags({ connection }: BoltContext): Promise<Map<string, string>> {
  const rows = await connection.queryIfAllowed<{ name: string; current_value: string }>("SHOW CONFIG");
  return new Map(rows?.map(({ name, current_value }) => [name, current_value]));
}

/** Whether its commits are known to outlast a crash. A server that was started in analytical mode never logs them. */
export async function keepsLog(context: BoltContext): Promise<boolean> {
  const flags = await readFlags(context);
  return flags.get("storage_wal_enabled") === "true" && flags.get("storage_mode") !== ANALYTICAL;
}

/** Refuses a server whose start-up flags would stop the load half way, and names those that lose data by design. */
export async function checkFlags(context: BoltContext, { edgeSets, edgeGroups }: Shape): Promise<void> {
  const flags = await readFlags(context);
  const hasEdgeProperties = edgeGroups.some(({ set, folded }) => folded > 0 && columnsOf(at(edgeSets, set)).length > 0);
  if (
    hasEdgeProperties &&
    flags.get("storage_properties_on_edges") === "false" &&
    flags.get("storage_light_edge") !== "true"
  )
    refuse("This Memgraph stores no properties on relationships. Start it with --storage-properties-on-edges=true.");
  if (flags.get("data_recovery_on_startup") === "false")
    context.progress.notice("This Memgraph starts empty each time, since --data-recovery-on-startup is false.");
  const bits = flags.get("storage_floating_point_resolution_bits") ?? "64";
  if (bits !== "64")
    context.progress.notice(
      `This Memgraph rounds floats to ${bits} bits, by --storage-floating-point-resolution-bits.`,
    );
}

function toBytes(text: unknown): number | undefined {
  const [, amount, prefix = ""] = /^([\d.]+) ?([KMGT]?)i?B$/.exec(`${text}`) ?? [];
  return amount === undefined
    ? undefined
    : Math.round(Number(amount) * 1024 ** (prefix ? "KMGT".indexOf(prefix) + 1 : 0));
}

export async function readMemory(context: BoltContext, earlierPeak: number): Promise<ServerMemory | undefined> {
  const info = await readInfo(context, "SHOW STORAGE INFO");
  const resident = toBytes(info.get("memory_res"));
  if (resident === undefined) return undefined;
  const limit = info.get("memory_limit") ?? info.get("global_runtime_allocation_limit") ?? info.get("allocation_limit");
  return {
    resident,
    peak: Math.max(resident, earlierPeak, toBytes(info.get("peak_memory_res")) ?? 0),
    limit: toBytes(limit),
  };
}
