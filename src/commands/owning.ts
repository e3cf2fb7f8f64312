import { EmbeddedSync } from "../destinations/embeddedsync.js";
import { parquet } from "../duckdb/sql.js";
import { graphFilesOf } from "../plan/plan.js";
import { type RunContext, readerOf } from "../run/context.js";
import type { StagingDirectory } from "../staging/directory.js";
import { findDamaged, readJson, writeJson } from "../staging/files.js";
import { type Folded, FoldFiles, tablesOf } from "../staging/folded.js";
import { type NamesInUse, namesInUse, noLongerDeclared, type Ownership, ownershipOf } from "../staging/owned.js";
import { protectedRowsOf } from "../staging/protectedrows.js";
import { readFold } from "../staging/storedfold.js";
import { at, groupBy } from "../util/lists.js";
import { listed } from "../util/wording.js";
import { namesInMaps } from "../values/encoding.js";

/** No header declares the properties of RDF and dumps, or the paths in nested objects. */
async function namesOf(run: RunContext, folded: Folded, earlier?: NamesInUse): Promise<NamesInUse> {
  const properties: Record<"vertices" | "edges", string[][]> = { vertices: [], edges: [] };
  const isUndeclared = (name: string): boolean => graphFilesOf(run.plan) !== undefined || name.includes(".");
  for (const { kind, set, columns } of tablesOf(folded)) {
    const names = columns
      .flatMap(({ name, hidden, type }) => (hidden || type === "MAP" ? [] : name))
      .filter(isUndeclared);
    for (const [index, { type }] of columns.entries()) {
      if (type !== "MAP") continue;
      const rows = await readerOf(
        run,
        folded,
      )(({ duck }) => duck.rows<{ name: string }>(namesInMaps(`p${index}`, parquet(run.files[kind](set)))));
      for (const { name } of rows) names.push(name);
    }
    properties[kind][set] = names;
  }
  return namesInUse(
    folded,
    run.plan.dump !== undefined,
    (kind, set) => properties[kind === "nodes" ? "vertices" : kind][set] ?? [],
    earlier,
  );
}

/** Before a sync discards the last load's fold, this keeps the names that it used. `home` is that load's directory. */
export async function rememberNames(run: RunContext, home: StagingDirectory): Promise<void> {
  const files = new FoldFiles(home.path("fold"));
  const [stored, earlier] = [await readFold(files), await readJson<NamesInUse>(home.path("owned"))];
  const isWhole = stored && !(await findDamaged(files.path(), stored.checksums ?? {}, run.settings.signal));
  await writeJson(
    run.staging.path("owned"),
    isWhole ? await namesOf({ ...run, files }, stored, earlier) : (earlier ?? {}),
  );
}

export async function findOwnership(run: RunContext, folded: Folded): Promise<Ownership> {
  const used = await namesOf(run, folded, await readJson(run.staging.path("owned")));
  const owned = ownershipOf(run.plan, folded, used);
  if (run.settings.allowEmpty || run.settings.replace)
    for (const each of [...owned.nodes, ...owned.edges]) each.gaps = [];
  if (run.settings.replace)
    return { ...owned, nodes: owned.nodes.map((each) => ({ ...each, deletesRows: true })), hasEverything: true };
  const left = graphFilesOf(run.plan) ? [] : noLongerDeclared(folded, used);
  if (left.length > 0)
    run.progress.notice(
      `The input no longer declares ${listed(left)}. What the last load stored under those names stays, until a load with --replace.`,
    );
  const marks = folded.marks ? await readerOf(run, folded)((reader) => reader.marks()) : [];
  const rejects = marks.filter(({ hasValues }) => hasValues);
  for (const alike of groupBy(rejects, ({ set, target }) => `${set} ${target === null}`).values()) {
    const { set, target } = at(alike, 0);
    at(target === null ? owned.nodes : owned.edges, set).protectedRows = protectedRowsOf(alike);
  }
  const held = (["nodes", "edges"] as const).flatMap((kind) =>
    owned[kind].flatMap(({ names, properties, deletesRows }, set) =>
      deletesRows || properties.length + names.length === 0
        ? []
        : kind === "nodes"
          ? at(folded.vertexSets, set).name
          : at(folded.edgeSets, set).relation,
    ),
  );
  if (held.length > 0)
    run.progress.notice(
      `No row of ${listed(held)} is deleted or loses a value, since a rejected record has no key that can be read, and may stand for any of them.`,
    );
  return owned;
}

export function embeddedSync(run: RunContext, path: string): EmbeddedSync {
  return new EmbeddedSync(run, path, (folded) => findOwnership(run, folded));
}
