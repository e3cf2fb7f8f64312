/** Values that Memgraph would store wrongly, or not at all. The server is asked, so that a mended one is not refused. */
import { literal } from "../../duckdb/sql.js";
import { type FoundValue, ValueSearch, valuesOfType } from "../../fold/search.js";
import type { Peculiarity } from "../../plan/plan.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import type { Scalar } from "../../values/types.js";
import { ask, askIfAllowed, type BoltContext, retried } from "../bolt/server.js";
import { formatValue, toBolt } from "../values.js";
import { ON_DISK } from "./info.js";

/** Of a DATETIME's `text`. */
export const IS_LOCAL = "NOT regexp_matches(text, 'T.*[+-]')";
const TIMES_AT_ONCE = 20_000;
const FINE = String.raw`regexp_matches(text, '\.\d{7}')`;
/** By type, SQL for the `text` of a value that Memgraph has no way to keep, and why. */
const UNHELD: [Scalar, string, string, Peculiarity?][] = [
  ["DATE", "prefix(text, '-')", "has no years before 0", "year before 0"],
  ["DATETIME", "prefix(text, '-')", "has no years before 0", "year before 0"],
  ["TIME", "regexp_matches(text, '[+-]')", "has no time of day with an offset"],
  ["TIME", FINE, "cuts a time after six decimals"],
  ["DURATION", "NOT prefix(text, 'P0M')", "has no months or years in a duration"],
  ["DURATION", FINE, "cuts a duration after six decimals"],
  ["DURATION", String.raw`regexp_matches(text, '\d{8}D|\d{13}')`, "has no durations that long"],
];
const PROBE_TEXT = "a|b";

export function timesOf(reader: FoldReader, peculiarity: Peculiarity): ValueSearch {
  return valuesOfType(reader, "DATETIME", peculiarity);
}

/** What the server gives back for a value that it has stored. The node is gone when the statement ends. */
async function storedAs(context: BoltContext, value: unknown): Promise<string> {
  const text = "CREATE (n {value: $value}) WITH n, n.value AS value DELETE n RETURN value";
  const rows = await retried(context, () =>
    context.connection.transaction((run) => run<{ value: unknown }>({ text, parameters: { value } }), {
      commits: false,
    }),
  );
  return formatValue(at(rows, 0).value);
}

/** Without a server to ask, as for an export, it takes the faults of 3.12 for granted. */
export async function refuseDamagedValues(reader: FoldReader, context?: BoltContext): Promise<void> {
  const isDamaged = async (value: unknown): Promise<boolean> =>
    !context || (await storedAs(context, value)) !== formatValue(value);
  const stop = ({ place, text }: FoundValue, fault: string): never =>
    refuse(`${place} has ${text}, and ${fault}. Nothing was written.`);
  const wide = await new ValueSearch(reader, ["INT[]"], "wide integer").find(
    "try_cast(text AS INTEGER) IS NULL AND text IS NOT NULL",
  );
  if (wide && (await isDamaged([BigInt(wide.text)])))
    stop(wide, "Memgraph cuts the integers of a list to 32 bits. Load that list as STRING or FLOAT");
  for (const [type, condition, fault, peculiarity] of UNHELD) {
    const found = await valuesOfType(reader, type, peculiarity).find(condition);
    if (found) stop(found, `Memgraph ${fault}. Load it as STRING`);
  }
  const fine = await timesOf(reader, "nanoseconds").find(FINE);
  if (fine && (await isDamaged(toBolt("DATETIME", "2000-01-01T00:00:00.000000001"))))
    stop(fine, "Memgraph cuts a time after six decimals. Round it, or load it as STRING");
}

/** Nothing, for an account that may not ask. */
export async function timeZoneOf({ connection }: BoltContext): Promise<string | undefined> {
  const [row] = (await connection.queryIfAllowed<{ setting_value: string }>('SHOW DATABASE SETTING "timezone"')) ?? [];
  return row?.setting_value;
}

async function firstUnreadable(context: BoltContext, times: string[]): Promise<string | undefined> {
  const statement = { text: "UNWIND $times AS time RETURN count(localDateTime(time))", parameters: { times } };
  if (times.length === 0 || (await askIfAllowed(context, statement))) return;
  if (times.length === 1) return times[0];
  const half = times.length >> 1;
  return (await firstUnreadable(context, times.slice(0, half))) ?? firstUnreadable(context, times.slice(half));
}

/** Memgraph keeps a time without a zone as an instant in its own zone, and hangs up on one that is not exactly one. */
export async function refuseSkippedTimes(reader: FoldReader, context: BoltContext): Promise<void> {
  const zone = await timeZoneOf(context);
  if (zone === "UTC") return;
  const [search, times] = [timesOf(reader, "local time"), [] as string[]];
  let time: string | undefined;
  for await (const each of search.distinct("left(text, 19)", IS_LOCAL)) {
    if (times.push(each) === TIMES_AT_ONCE) time = await firstUnreadable(context, times.splice(0));
    if (time) break;
  }
  time ??= await firstUnreadable(context, times);
  const found = time && (await search.find(`prefix(text, ${literal(time)}) AND ${IS_LOCAL}`));
  if (!found) return;
  refuse(
    `${found.place} has ${found.text}, which the clocks skip or repeat in Memgraph's time zone${zone ? `, ${zone}` : ""}, ` +
      "so it cannot store it. Nothing was written. Give the time an offset, or start Memgraph with --timezone=UTC.",
  );
}

/** Only a commit reaches the disk, so this is the one question that needs a node for a moment. */
export async function refuseDamagingDisk(context: BoltContext): Promise<void> {
  const create = "CREATE (n)-[:probe {value: $value}]->(n) RETURN id(n) AS id";
  const parameters = at(await ask<{ id: bigint }>(context, { text: create, parameters: { value: PROBE_TEXT } }), 0);
  const node = "MATCH (n) WHERE id(n) = $id";
  const [stored] = await ask<{ value: unknown }>(context, {
    text: `${node} MATCH (n)-[r]->() RETURN r.value AS value`,
    parameters,
  }).finally(() => ask(context, { text: `${node} DETACH DELETE n`, parameters }));
  if (stored?.value === PROBE_TEXT) return;
  refuse(
    `This Memgraph's ${ON_DISK} storage cuts properties at the byte 0x7C, which any number or text can hold: it stored ` +
      `${formatValue(PROBE_TEXT)} as ${formatValue(stored?.value)}. Nothing was loaded. Use a Memgraph that stores in memory.`,
  );
}
