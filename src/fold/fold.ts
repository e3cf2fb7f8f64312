import { literal } from "../duckdb/sql.js";
import type { Folded } from "../staging/folded.js";
import type { FoldContext } from "./context.js";
import { foldEdges } from "./edges.js";
import { withoutRoles } from "./groups.js";
import { applyDeletions, saveMarks } from "./marks.js";
import { foldVertices, saveOrigins } from "./vertices.js";

/** Writes one row per vertex and edge to the fold's files. It knows no target. */
export async function foldStaged(
  context: FoldContext,
): Promise<Omit<Folded, "fingerprint" | "bytes" | "onDuplicate" | "notices" | "longValues" | "emptyParts">> {
  const { duck, staged, files } = context;
  await applyDeletions(context);
  await duck.run(`COPY (${staged.problems}) TO ${literal(files.problems())} (FORMAT parquet)`);
  const vertices = await foldVertices(context);
  if (context.logsDuplicates) await saveOrigins(context);
  const edgeGroups = await foldEdges(context, vertices);
  const layout = {
    vertexSets: staged.layout.vertexSets.map(withoutRoles),
    edgeSets: staged.layout.edgeSets.map(withoutRoles),
    indexes: staged.layout.indexes,
  };
  return {
    ...layout,
    ...vertices,
    ...(await saveMarks(context)),
    edgeGroups,
    spans: staged.spans,
    records: staged.records,
  };
}
