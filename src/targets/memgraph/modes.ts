/**
 * Analytical mode is much faster, takes no constraints, and does not keep text and point indexes up to date. Before a load
 * changes the mode or drops any of those, it leaves a note on the server: an index on a label that no node has, whose name
 * lists what was dropped. So any later command, from any machine, can put it all back, and a crash keeps or loses the note
 * together with the changes that it records.
 */
import { rm } from "node:fs/promises";
import * as z from "zod";
import { readJson } from "../../staging/files.js";
import { refuse } from "../../util/errors.js";
import { ask, askIfAllowed, type BoltContext, isAtLeast, retried } from "../bolt/server.js";
import { isServerError, ServerError } from "../errors.js";
import type { Index } from "../schema.js";
import { textOrPointIndex } from "./definitions.js";
import { ANALYTICAL, storageMode, TRANSACTIONAL } from "./info.js";
import {
  type Constraint,
  constraintKey,
  constraintSchema,
  constraintStatement,
  indexStatement,
  type ListedIndex,
  listConstraints,
  listIndexes,
  type MemgraphIndex,
} from "./schema.js";
import { createStatement, dropStatement, refuseTextIndexes } from "./search.js";

const MODE_NOTE = "graphfold will put back transactional mode and ";
const INDEX_NOTE = "graphfold will put back the indexes ";
const SLOW_SWITCH_MS = 3000;

const listedIndexSchema = z.object({
  kind: z.string(),
  on: z.enum(["label", "type"]),
  name: z.string(),
  properties: z.array(z.string()),
});

const isModeNote = ({ name }: MemgraphIndex): boolean => name.startsWith(MODE_NOTE);

export function isNote(index: MemgraphIndex): boolean {
  return isModeNote(index) || index.name.startsWith(INDEX_NOTE);
}

async function leaveNote(context: BoltContext, opening: string, items: object[]): Promise<void> {
  await ask(context, indexStatement("CREATE", { on: "label", name: opening + JSON.stringify(items), properties: [] }));
}

/** Anyone who may make an index could have written a note, so it is data and never a statement. */
function itemsInNotes<T>(indexes: MemgraphIndex[], opening: string, schema: z.ZodType<T>): T[] {
  const parse = ({ name }: MemgraphIndex): T[] => {
    try {
      return z.array(schema).parse(JSON.parse(name.slice(opening.length)));
    } catch {
      return [];
    }
  };
  return indexes.filter(({ name }) => name.startsWith(opening)).flatMap(parse);
}

export function constraintsSetAside(indexes: MemgraphIndex[]): Constraint[] {
  return itemsInNotes(indexes, MODE_NOTE, constraintSchema);
}

export function indexesSetAside(indexes: MemgraphIndex[]): ListedIndex[] {
  return itemsInNotes(indexes, INDEX_NOTE, listedIndexSchema);
}

/** Whether the user has chosen analytical mode, and not a load that will switch back. */
export async function staysAnalytical(context: BoltContext): Promise<boolean> {
  return (await storageMode(context)) === ANALYTICAL && !(await readNotes(context)).some(isModeNote);
}

/** Drops the text and point indexes until `putBack`, which builds them from the rows as they then are. */
async function setIndexesAside(context: BoltContext, mode: string): Promise<void> {
  const all = (await retried(context, () => listIndexes(context.connection))) ?? [];
  // Analytical mode cannot drop a text index. A load that would outdate one has been refused.
  const listed = all.filter((index) => (mode === ANALYTICAL ? index.kind === "point" : textOrPointIndex(index)));
  if (listed.length > 0) await leaveNote(context, INDEX_NOTE, listed);
  for (const index of listed.flatMap((each) => textOrPointIndex(each) ?? [])) await ask(context, dropStatement(index));
}

async function textIndexes(context: BoltContext): Promise<Index[]> {
  const listed = (await retried(context, () => listIndexes(context.connection))) ?? [];
  return listed.flatMap((index) => textOrPointIndex(index) ?? []).filter(({ kind }) => kind === "fulltext");
}

/** Before a wipe in analytical mode, which would leave text and point indexes with entries for deleted nodes. */
export async function guardIndexes(context: BoltContext): Promise<void> {
  refuseTextIndexes(await textIndexes(context));
  await setIndexesAside(context, ANALYTICAL);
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
  await (state.edgeImportMode ? ask(context, remedy) : leaveNote(context, MODE_NOTE, []));
  await rm(statePath);
}

/** In analytical mode, a change of schema waits for all other transactions, even if it has nothing to change. */
export async function awaitOthers(context: BoltContext): Promise<void> {
  const statement = indexStatement("DROP", { on: "label", name: "graphfold waits", properties: [] });
  await askIfAllowed(context, statement);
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
  if (notes.some(isModeNote) && (await storageMode(context)) === ANALYTICAL) {
    // The switch would wait for an open transaction for ever, where this gives up.
    await awaitOthers(context);
    // Before 3.8 the switch takes no snapshot. The mode goes back even if this one fails.
    const snapshot = isAtLeast(version, 3, 8) ? Promise.resolve() : ask(context, "CREATE SNAPSHOT");
    await snapshot.finally(() => switchTo(context, TRANSACTIONAL));
  }
  for (const index of indexesSetAside(notes).flatMap((each) => textOrPointIndex(each) ?? []))
    await ask(context, createStatement(index));
  await createConstraints(context, constraintsSetAside(notes)).catch((error: unknown) => {
    if (!isServerError(error, "fatal")) throw error;
    throw new ServerError("fatal", `A constraint that was set aside cannot be made again yet. ${error.message}`);
  });
  for (const note of notes) await ask(context, indexStatement("DROP", note));
  return true;
}

/** Returns why not, where it is unsafe or refused. */
async function switchToAnalytical(context: BoltContext, version: string): Promise<string | undefined> {
  const replicas = await context.connection.queryIfAllowed("SHOW REPLICAS");
  const constraints = await retried(context, () => listConstraints(context.connection));
  if (!replicas || !constraints) return "this user may not check for replicas and constraints";
  if (replicas.length > 0) return "replicas would miss writes made in analytical mode";
  try {
    await leaveNote(context, MODE_NOTE, constraints);
    for (const constraint of constraints) await ask(context, constraintStatement("DROP", constraint));
    await setIndexesAside(context, TRANSACTIONAL);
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
  // A stopped load of an earlier release may have left a text index in place, which only transactional mode can drop.
  if (ruledOut || (await textIndexes(context)).length > 0) await putBack(context, version);
  const mode = await storageMode(context);
  if (mode === ANALYTICAL) await setIndexesAside(context, mode);
  if (mode !== undefined && mode !== TRANSACTIONAL) return mode;
  const reason =
    ruledOut || (mode ? await switchToAnalytical(context, version) : "this user may not read the storage mode");
  if (reason === undefined) return ANALYTICAL;
  context.progress.notice(`Loading transactionally, which is slower, because ${reason}.`);
  return mode;
}
