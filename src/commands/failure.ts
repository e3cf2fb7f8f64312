import { GraphfoldError, messageOf } from "../util/errors.js";

export const HOW_TO_RESUME = "Run the same command again to go on from here.";

// DuckDB, LadybugDB and worker threads pass on the system's words but not its error codes.
const DISK_FULL = /No space left on device|File too large|Disk quota exceeded|EDQUOT/i;
const READ_ONLY = /Permission denied|Operation not permitted|Read-only file system/i;
const OUT_OF_MEMORY = /^Out of Memory Error|^Failed to append: (failed to|could not) (pin|allocate)/;
/** What comes from a Bolt server or from its importer is about their disks, not ours. */
const FROM_SERVER = /The server said|^neo4j-admin/;

/** Node names the file in `path`, DuckDB in quotes, and LadybugDB after "path:". */
function pathOf(error: unknown): string | undefined {
  const [, quoted, labelled] = /file \\?"(.{1,4096}?)\\?"|path: (.{1,4096}?) \w+: /.exec(messageOf(error)) ?? [];
  return (error as NodeJS.ErrnoException).path ?? quoted ?? labelled;
}

function explain(error: unknown): string {
  const message = messageOf(error);
  const [path, isServers] = [pathOf(error), FROM_SERVER.test(message)];
  const [full, denied] = [DISK_FULL.exec(message)?.[0], READ_ONLY.exec(message)?.[0]];
  if (full && isServers) return `The server's disk is full (${full}). Free some space there.`;
  if (full && path) return `The disk is full at ${path} (${full}). Free some space.`;
  // Node's failed writes have no path. Whatever writes outside the staging directory adds one, with `atPath`.
  if (full) return `The staging directory's disk is full (${full}). Free some space.`;
  if (denied && path && !isServers) return `Cannot use ${path} (${denied}). Correct its permissions or its mount.`;
  const cause = message.split("\n", 1)[0]?.replace(/\.$/, "");
  return OUT_OF_MEMORY.test(message) ? `${cause}. Raise --memory-limit.` : `${cause}.`;
}

/** Whatever went wrong, as the one kind of error that callers meet. */
export function toFailure(error: unknown, signal: AbortSignal): GraphfoldError {
  if (error instanceof GraphfoldError && "job" in error) return error;
  if (signal.aborted) return new GraphfoldError("interrupted", `Interrupted. ${HOW_TO_RESUME}`, { cause: error });
  if (error instanceof GraphfoldError && error.status !== "stopped") return error;
  return new GraphfoldError("stopped", `${explain(error)} ${HOW_TO_RESUME}`, { cause: error });
}
