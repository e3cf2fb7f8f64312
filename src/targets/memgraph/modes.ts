/**
 * Analytical mode is much faster, and takes no constraints. Before a load changes either, it leaves a note on the server:
 * an index on a label that no node has, whose name lists the constraints. So any later command, from any machine, can put
 * them and the mode back, and a crash keeps or loses the note together with the changes that it records.
 */
import { rm } from "node:fs/promises";
import { z } from "zod";
import { readJson } from "../../staging/files.js";
import { refuse } from "../../util/errors.js";
import { ask, type BoltContext, isAtLeast, retried } from "../bolt/server.js";
import { isServerError, ServerError } from "../errors.js";
import { ANALYTICAL, storageMode, TRANSACTIONAL } from "./info.js";
import {
  type Constraint,
  constraintKey,
  constraintSchema,
  constraintStatement,
  indexStatement,
  listConstraints,
  listIndexes,
  type MemgraphIndex,
} from "./schema.js";

const NOTE = "graphfold will put back transactional mode and ";
const SLOW_SWITCH_MS = 3000;

export function isNote({ name }: MemgraphIndex): boolean {
  return name.startsWith(NOTE);
}

function noteOf(constraints: Constraint[]): MemgraphIndex {
  return { on: "label", name: NOTE + JSON.stringify(constraints), properties: [] };
}

/** Anyone who may make an index could have written a note, so it is data and never a statement. */
export function constraintsSetAside(indexes: MemgraphIndex[]): Constraint[] {
  const parse = ({ name }: MemgraphIndex): Constraint[] => {
    try {
      return z.array(constraintSchema).parse(JSON.parse(name.slice(NOTE.length)));
    } catch {
      return [];
    }
  };
  return indexes.filter(isNote).flatMap(parse);
}

export async function readNotes(context: BoltContext): Promise<MemgraphIndex[]> {
  return (await retried(context, () => listIndexes(context.connection)))?.filter(isNote) ?? [];
}

/** Staging format 2 has `server-state.json` in place of a note. */
export async function adoptStateFile(context: BoltContext, identity: string[]): Promise<void> {
  const { statePath, progress } = context;
  type State = { identity: string[]; originalMode?: string; edgeImportMode?: boolean };
  const state = statePath === undefined ? undefined : await readJson<State>(statePath);
  if (!state || statePath === undefined) return;
  const remedy = state.edgeImportMode ? "EDGE IMPORT MODE INACTIVE" : `CREATE SNAPSHOT; STORAGE MODE ${TRANSACTIONAL}`;
  if (!state.identity.some((entry) => identity.includes(entry)))
    return progress.notice(`An earlier run may have left ${state.identity.at(-1)} in another mode. Run: ${remedy};`);
  await ask(context, state.edgeImportMode ? remedy : indexStatement("CREATE", noteOf([])));
  await rm(statePath);
}

/** In analytical mode, a change of schema waits for all other transactions, even if it has nothing to change. */
export async function awaitOthers(context: BoltContext): Promise<void> {
  const statement = indexStatement("DROP", { on: "label", name: "graphfold waits", properties: [] });
  await retried(context, () => context.connection.queryIfAllowed(statement));
}

async function switchTo(context: BoltContext, mode: string): Promise<void> {
  const notice = (): void => context.progress.notice("Memgraph switches mode only once other transactions have ended.");
  // The way back takes a snapshot, so it is slow anyway.
  const slow = mode === ANALYTICAL ? setTimeout(notice, SLOW_SWITCH_MS) : undefined;
  await ask(context, `STORAGE MODE ${mode}`).finally(() => clearTimeout(slow));
}

export async function createConstraints(context: BoltContext, constraints: Constraint[]): Promise<void> {
  const stored = new Set((await retried(context, () => listConstraints(context.connection)))?.map(constraintKey));
  for (const constraint of constraints) {
    if (stored.has(constraintKey(constraint))) continue;
    stored.add(constraintKey(constraint));
    await ask(context, constraintStatement("CREATE", constraint));
  }
}

/** Does what the notes say. Leaving analytical mode also makes its writes durable. Returns whether there was a note. */
export async function putBack(context: BoltContext, version: string): Promise<boolean> {
  const notes = await readNotes(context);
  if (notes.length === 0) return false;
  if ((await storageMode(context)) === ANALYTICAL) {
    // The switch would wait for an open transaction for ever, where this gives up.
    await awaitOthers(context);
    // Before 3.8 the switch takes no snapshot. The mode goes back even if this one fails.
    const snapshot = isAtLeast(version, 3, 8) ? Promise.resolve() : ask(context, "CREATE SNAPSHOT");
    await snapshot.finally(() => switchTo(context, TRANSACTIONAL));
  }
  await createConstraints(context, constraintsSetAside(notes)).catch((error: unknown) => {
    if (!isServerError(error, "fatal")) throw error;
    throw new ServerError("fatal", `A constraint that was set aside cannot be made again yet. ${error.message}`);
  });
  for (const note of notes) await ask(context, indexStatement("DROP", note));
  return true;
}

/** Returns why not, where it is unsafe or refused. */
async function switchToAnalytical(context: BoltContext, version: string): Promise<string | undefined> {
  const { connection } = context;
  const replicas = await connection.queryIfAllowed("SHOW REPLICAS");
  const constraints = await retried(context, () => listConstraints(connection));
  if (!replicas || !constraints) return "this user may not check for replicas and constraints";
  if (replicas.length > 0) return "replicas would miss writes made in analytical mode";
  try {
    await ask(context, indexStatement("CREATE", noteOf(constraints)));
    for (const constraint of constraints) await ask(context, constraintStatement("DROP", constraint));
    await switchTo(context, ANALYTICAL);
    return undefined;
  } catch (error) {
    if (!isServerError(error, "denied", "fatal", "conflict")) throw error;
    await putBack(context, version);
    return `analytical mode was refused. ${error.message}`;
  }
}

export async function refuseReplica({ connection }: BoltContext): Promise<void> {
  const [role] = (await connection.queryIfAllowed<Record<string, string>>("SHOW REPLICATION ROLE")) ?? [];
  if (role?.["replication role"] === "replica") refuse("This Memgraph is a replica. Point --to at the main instance.");
}

/** Returns the mode that the load will run in, if the server tells. */
export async function enterLoadMode(
  context: BoltContext,
  version: string,
  keepsData: boolean,
): Promise<string | undefined> {
  const ruledOut =
    (context.settings.storageMode === "keep" && "--storage-mode is keep") ||
    (keepsData && "the database holds data, and analytical mode cannot undo a failed write");
  if (ruledOut) await putBack(context, version);
  const mode = await storageMode(context);
  if (mode !== undefined && mode !== TRANSACTIONAL) return mode;
  const obstacle =
    ruledOut || (mode ? await switchToAnalytical(context, version) : "this user may not read the storage mode");
  if (obstacle === undefined) return ANALYTICAL;
  context.progress.notice(`Loading transactionally, which is slower, because ${obstacle}.`);
  return mode;
}
