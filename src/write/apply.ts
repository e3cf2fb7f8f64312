import type { EarlierEdges, EdgeRow, NodeRow, Row } from "../staging/shards.js";
import { ServerError } from "../targets/errors.js";
import { groupBy } from "../util/lists.js";
import { figure } from "../util/wording.js";
import { diffEdges } from "./diff/edges.js";
import { contentOf } from "./diff/lookup.js";
import { diffNodes } from "./diff/nodes.js";
import { withoutEqualEdges, withoutEqualNodes } from "./diff/unchanged.js";
import { contentHash, isKeyless } from "./keyless.js";
import { addCount, type Batch } from "./task.js";

function deleted(): ServerError {
  return new ServerError("stale", "Another client has deleted part of the graph");
}

function shortWrite(written: number, rows: Row[]): ServerError {
  const figures = `${figure(written)} of the ${figure(rows.length)} rows`;
  return new ServerError("fatal", `The server wrote ${figures} that it was sent, with no error`);
}

const isSurvey = ({ task }: Batch): boolean => task.policy === "sync" && task.action === "diff";

/** Counts the rows to create, and tells whether the task writes. */
function admit({ task, result }: Batch, missing: Row[]): boolean {
  for (const [group, rows] of groupBy(missing, (row) => row.group)) addCount(result.created, group, rows.length);
  return task.action === "create" || task.action === "apply";
}

/** Does the task's action for rows of one set. */
export async function applyNodes(batch: Batch, all: NodeRow[]): Promise<void> {
  const rows = isSurvey(batch) ? await withoutEqualNodes(batch, all) : all;
  if (rows.length === 0) return;
  const { task, graph, ids, shape } = batch;
  if (task.action === "hash") {
    for (const row of rows)
      if (isKeyless(shape, row.group)) batch.result.numbers.push(contentHash(...contentOf(batch, row)), row.ordinal);
    return;
  }
  const { missing, updates } = task.action === "create" ? { missing: rows, updates: [] } : await diffNodes(batch, rows);
  if (!admit(batch, missing)) return;
  if (updates.length > 0 && (await graph.updateNodes(updates)) < updates.length) throw deleted();
  const written = await graph.createNodes(missing, ({ ordinal }, id) => ids.set(ordinal, id));
  if (written !== missing.length) throw shortWrite(written, missing);
}

/** Why fewer edges were written than sent. */
async function explain({ graph, ids, vertexCount }: Batch, written: number, rows: EdgeRow[]): Promise<ServerError> {
  const ordinals = [...new Set(rows.flatMap(({ source, target }) => [source, target]))];
  if (ordinals.some((ordinal) => ordinal >= vertexCount && ids.get(ordinal) === undefined)) {
    const advice = "Add --restart, which rejects those edges";
    return new ServerError("fatal", `Another client has deleted a stored node that the input has edges to. ${advice}`);
  }
  const found = await graph.readNodes(ordinals.flatMap((ordinal) => ids.get(ordinal) ?? []));
  return found.length < ordinals.length ? deleted() : shortWrite(written, rows);
}

/** Does the task's action. Unless that is "create", `rows` must hold every row of each pair that it touches. */
export async function applyEdges(batch: Batch, all: EdgeRow[], earlier: EarlierEdges): Promise<void> {
  const rows = isSurvey(batch) ? await withoutEqualEdges(batch, all) : all;
  const { task, graph, ids } = batch;
  const { missing, updates } =
    task.action === "create" ? { missing: rows, updates: [] } : await diffEdges(batch, rows, earlier);
  if (!admit(batch, missing)) return;
  if (updates.length > 0 && (await graph.updateEdges(updates)) < updates.length) throw deleted();
  const written = await graph.createEdges(missing, (ordinal) => ids.get(ordinal));
  if (written !== missing.length) throw await explain(batch, written, missing);
}
