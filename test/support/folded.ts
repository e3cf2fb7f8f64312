import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Duck } from "../../src/duckdb/duck.js";
import { fold } from "../../src/index.js";
import { columnsOf } from "../../src/plan/plan.js";
import { linkOverflow, shardEdges, shardNodes } from "../../src/shard/shard.js";
import { FoldFiles } from "../../src/staging/folded.js";
import { FoldReader } from "../../src/staging/foldreader.js";
import { SHARD_FILES } from "../../src/staging/shards.js";
import { propertiesOf } from "../../src/targets/values.js";
import { edgeText, nodeText } from "./graph.js";
import { failureOf, project, vertex } from "./project.js";

const withValues =
  (read) =>
  (...args) =>
    read(...args).map((row) => Object.assign(row, { values: row.cells.map((column) => column.json(row.place)) }));
/** A chunk's rows, each with its `values`. */
export const [readNodes, readEdges] = [SHARD_FILES.readNodes, SHARD_FILES.readEdges].map(withValues);

export function withReader(stagingDir, work) {
  const folder = join(stagingDir, "scratch");
  mkdirSync(folder, { recursive: true });
  const files = new FoldFiles(join(stagingDir, "fold"));
  const folded = JSON.parse(readFileSync(files.description(), "utf8"));
  return Duck.use(
    { spillDirectory: join(folder, "spill"), memoryBytes: 1e9, threads: 2, signal: new AbortController().signal },
    (duck) => work(new FoldReader(duck, folded, files), { duck, folded, files, folder }),
  );
}

/** Shards a staging directory's fold, as a load would. */
export function shardsOf(stagingDir, { chunkSize = 5000, writers = 1, byGroup } = {}) {
  return withReader(stagingDir, async (_, parts) => {
    const [context, { folded, files, folder }] = [
      { ...parts, chunkSize, byGroup, packerBytes: 1e9, writers: writers ?? undefined },
      parts,
    ];
    await linkOverflow(folded, files, folder);
    return {
      folded,
      folder,
      nodes: await shardNodes(context, "vertices"),
      edges: await shardEdges(context),
    };
  });
}

/** The graph that a staging directory's fold would write, in the form of `readGraph`. */
export async function foldedGraph(stagingDir) {
  const { folded, folder, nodes, edges } = await shardsOf(stagingDir);
  const rows = (chunks, read) => chunks.flatMap((chunk) => read(folder, chunk, folded));
  const properties = (set, values) => Object.fromEntries(propertiesOf(columnsOf(set), values));
  const texts = new Map();
  for (const { ordinal, group, values } of rows(nodes, readNodes)) {
    const { set, labels } = folded.nodeGroups[group];
    texts.set(ordinal, nodeText(labels, properties(folded.vertexSets[set], values)));
  }
  const edgeTexts = rows(edges, readEdges).map(({ source, target, group, values }) => {
    const { set, type } = folded.edgeGroups[group];
    return edgeText(texts.get(source), type, properties(folded.edgeSets[set], values), texts.get(target));
  });
  return { nodes: [...texts.values()].sort(), edges: edgeTexts.sort() };
}

/** Folds with no reject budget, and returns the graph, the rejects and the summary. */
export async function folding(files, spec, options = {}) {
  const made = project(files, typeof spec === "function" ? undefined : spec);
  const input = typeof spec === "function" ? spec(made) : made.manifest;
  const summary = await fold(input, { stagingDir: made.stagingDir, maxRejects: "unlimited", ...options });
  return { ...(await foldedGraph(made.stagingDir)), rejects: made.rejects(), summary };
}

export const refusal = (...args) => failureOf(folding(...args));

/** One vertex type, P, keyed by its first property and read from `rows.*`. */
export const single = (properties, connector = {}) => ({
  vertices: [vertex("P", properties[0].split(":")[0], ...properties)],
  resources: { rows: { pipeline: [{ vertex: "P" }], connector } },
});
