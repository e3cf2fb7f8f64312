import { embeddedPath, withEmbedded } from "../destinations/embeddedfile.js";
import type { ServerOptions } from "../run/options.js";
import { name } from "../targets/bolt/cypher.js";
import type { Ladybug } from "../targets/ladybug/ladybug.js";
import { WRITES_ANYTHING } from "../targets/lease.js";
import type { Session } from "../targets/session.js";
import { runCommand } from "./run.js";
import { withTarget } from "./server.js";

export interface ClearSummary {
  status: "finished";
  /** How many were deleted. */
  nodes: number;
  relationships: number;
}

async function clearServer(session: Session): Promise<ClearSummary> {
  const { target, progress } = session.context;
  let counts: number[] | undefined;
  session.lease.scope = WRITES_ANYTHING;
  const deleteAll = async (): Promise<ClearSummary> => {
    await session.lease.claim();
    await session.checkIdentity();
    counts ??= await target.count([{ of: "nodes" }, { of: "relationships" }]);
    const [nodes = 0, relationships = 0] = counts;
    await progress.during("clear", () => session.lease.suspendForDdl(() => target.clear()), nodes + relationships);
    return { status: "finished", nodes, relationships };
  };
  return session.retry(deleteAll, () => progress.done());
}

async function clearEmbedded(database: Ladybug): Promise<ClearSummary> {
  const counts = { nodes: await database.count("()"), relationships: await database.count("()-[]->()") };
  for (const table of await database.tables()) await database.rows(`DROP TABLE ${name(table)}`);
  return { status: "finished", ...counts };
}

/** Deletes every node and relationship, in bounded batches. A server's indexes and constraints stay. */
export function clear(options: ServerOptions = {}): Promise<ClearSummary> {
  return runCommand(options, (run) => {
    const path = embeddedPath(run.settings);
    return path ? withEmbedded(run, path, clearEmbedded) : withTarget(run, (_, session) => clearServer(session));
  });
}
