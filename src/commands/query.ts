import { embeddedPath, withEmbedded } from "../destinations/embeddedfile.js";
import type { CommandContext } from "../run/context.js";
import type { ServerOptions } from "../run/options.js";
import { isServerError } from "../targets/errors.js";
import { queryExactly } from "../targets/ladybug/results.js";
import { toBolt } from "../targets/values.js";
import { messageOf, refuse } from "../util/errors.js";
import { runCommand } from "./run.js";
import { withTarget } from "./server.js";

export interface QueryOptions extends ServerOptions {
  /** For each `$name` of the statement. A whole number is an integer. */
  parameters?: Record<string, unknown>;
}

export interface QueryResult {
  status: "finished";
  /** Fit for JSON: times, integers past 2^53 and floats that are not finite are text. */
  rows: Record<string, unknown>[];
}

const fieldsOf = (value: object): Record<string, unknown> =>
  Object.fromEntries(Object.entries(value).map(([name, item]) => [name, plain(item)]));

function plain(value: unknown): unknown {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : `${value}`;
  if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return value.map(plain);
  if ("elementId" in value && "properties" in value) {
    const { labels, type, properties } = value as { labels?: string[]; type?: string; properties: object };
    return { ...(labels ? { labels } : { type }), properties: fieldsOf(properties) };
  }
  return value.toString === Object.prototype.toString ? fieldsOf(value) : `${value}`;
}

/** The driver would send every number as a float, and a Date as an empty map. */
function forBolt(value: unknown): unknown {
  if (Number.isSafeInteger(value)) return BigInt(value as number);
  if (value instanceof Date) return toBolt("DATETIME", value.toISOString().replace("Z", "+00:00"));
  if (Array.isArray(value)) return value.map(forBolt);
  return value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).map(([name, item]) => [name, forBolt(item)]))
    : value;
}

function rowsOf(run: CommandContext, cypher: string, parameters?: Record<string, unknown>): Promise<object[]> {
  const failed = (error: unknown): never => refuse(`The query failed: ${messageOf(error)}`);
  const path = embeddedPath(run.settings);
  const warn = (text: string): void => run.progress.notice(text);
  if (path)
    return withEmbedded(run, path, (database) => queryExactly(database, cypher, warn, parameters).catch(failed));
  return withTarget(run, async (target) => {
    const { connection } = target;
    await target.putBack();
    // The server's limit on a transaction's time holds for the user's own statement.
    connection.timeoutOverride = undefined;
    return connection
      .query<object>({ text: cypher, parameters: forBolt(parameters) as typeof parameters }, Infinity)
      .catch((error: unknown) => (isServerError(error, "fatal", "denied") ? failed(error) : Promise.reject(error)));
  });
}

/** Runs one Cypher statement on a server or on the embedded database. */
export function query(cypher: string, { parameters, ...options }: QueryOptions = {}): Promise<QueryResult> {
  return runCommand(options, async (run) => ({
    status: "finished",
    rows: (await rowsOf(run, cypher, parameters)).map(fieldsOf),
  }));
}
