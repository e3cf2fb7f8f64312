/** Millions of rows are sharded by threads that each have a DuckDB. */
import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { shardEdges } from "../../src/shard/shard.js";
import { fileOf } from "../support/duckdb.js";
import { readEdges, readNodes, shardsOf, withReader } from "../support/folded.js";
import { link, project, vertex } from "../support/project.js";

const COUNT = 2_050_000;

test("each node and each edge is in one chunk, and a signal stops the thread", async () => {
  const files = {
    "nodes.parquet": await fileOf(`SELECT range AS id FROM range(${COUNT})`),
    "links.parquet": await fileOf(`SELECT range AS "from", range * 7 % ${COUNT + 1} AS "to" FROM range(${COUNT})`),
  };
  const { manifest, stagingDir, path } = project(files, {
    vertices: [vertex("P", "id", "id:INT")],
    edges: [{ source: "P", target: "P" }],
    resources: { nodes: [{ vertex: "P" }], links: link("P") },
  });
  await fold(manifest, { stagingDir, maxRejects: 1 });
  const { folded, folder, nodes, edges } = await shardsOf(stagingDir, { writers: 2 });
  const [ids, seen] = [new Int32Array(COUNT), new Uint8Array(COUNT)];
  for (const chunk of nodes) {
    for (const { ordinal, values } of readNodes(folder, chunk)) {
      ids[ordinal] = values[0];
      seen[values[0]]++;
    }
  }
  for (const chunk of edges)
    for (const { source, target } of readEdges(folder, chunk, folded))
      seen[ids[source]] += ids[target] === (ids[source] * 7) % (COUNT + 1) ? 10 : 100;
  const lacksEdge = seen.findIndex((_, id) => (id * 7) % (COUNT + 1) === COUNT);
  expect(seen.findIndex((count, id) => count !== (id === lacksEdge ? 1 : 11))).toBe(-1);
  expect(nodes.map(({ id }) => id)).toEqual([...nodes.keys()]);

  await withReader(stagingDir, async (_, parts) => {
    const stopping = new AbortController();
    parts.duck.settings.signal = stopping.signal;
    const sharding = shardEdges({ ...parts, chunkSize: 5000, writers: 2, packerBytes: 1e8 });
    const size = () => statSync(path(".staging/scratch/edges.vectors")).size;
    while (size() === 0) await sleep(5);
    stopping.abort("stop");
    await expect(sharding).rejects.toBe("stop");
    expect(size()).toBeLessThan(12 * COUNT);
  });
});
