/** Inputs for two nights, of which 1% of the nodes and 1% of the edges differ. */
import { createReadStream } from "node:fs";
import { copyFile, mkdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { generate, writeLines } from "../../src/generate/generate.js";
import { at } from "../../src/util/lists.js";
import { type Shape, writeGraph } from "../shapes/graphs.js";
import type { Counts } from "../workspace.js";

export interface Nights extends Counts {
  /** Each night's manifest. */
  first: string;
  second: string;
  /** A pattern that only rows of the second night match, as `x`, and how many do. */
  changed: [pattern: string, rows: number];
}

export async function rowsOf(path: string): Promise<[head: string, rows: string[]]> {
  const lines: string[] = [];
  for await (const line of createInterface(createReadStream(path))) lines.push(line);
  return [`${lines.shift()}\n`, lines];
}

/** Of each 300 people, 3 get another name. Of each 300 edges, one is new, one is gone and one has another year. */
export async function peopleNights(from: string, to: string, size: number): Promise<Nights> {
  const { manifest, nodes, relationships } = await generate({ out: from, people: size, duplicates: 0 });
  const [[peopleHead, people], [knowsHead, knows]] = [
    await rowsOf(join(from, "people.csv")),
    await rowsOf(join(from, "knows.csv")),
  ];
  const pairs = new Set(knows.flatMap((row) => (/^(\d+),\1,/.test(row) ? row.split(",", 1) : [])));
  const changed = (row: string, index: number): string => {
    const [source = "", target] = row.split(",");
    if (index % 300 === 0) return `${source},${target},1900`;
    if (index % 300 !== 1 || pairs.has(source)) return row;
    pairs.add(source);
    return `${source},${source},1900`;
  };
  const edges = knows.map(changed);
  await mkdir(to);
  await copyFile(join(from, "manifest.yaml"), join(to, "manifest.yaml"));
  await writeLines(join(to, "people.csv"), peopleHead, people.length, (index) =>
    at(people, index).replace(index % 100 === 0 ? "Person" : "\0", "Renamed"),
  );
  await writeLines(join(to, "knows.csv"), knowsHead, knows.length, (index) => at(edges, index));
  const rows = edges.filter((row) => row.endsWith(",1900")).length;
  const second = join(to, "manifest.yaml");
  return { nodes, relationships, first: manifest, second, changed: ["()-[x:KNOWS {since: 1900}]->()", rows] };
}

/** Of each 200 nodes, 2 get another first value. Of each 200 edges, one is gone and one is new. */
export async function shapeNights(from: string, to: string, shape: Shape): Promise<Nights> {
  const { manifest, parts, nodes, relationships } = await writeGraph(from, shape);
  const second = join(to, basename(manifest));
  await mkdir(to);
  await copyFile(manifest, second);
  let renamed = 0;
  for (const { files, ends } of parts) {
    for (const file of files) {
      const [head, rows] = await rowsOf(join(from, file));
      const taken = new Set(ends && rows);
      await writeLines(join(to, file), head, rows.length, (index) => {
        const row = at(rows, index);
        if (index % (ends ? 200 : 100) !== 1) return row;
        if (!ends) {
          renamed++;
          return row.replace(/,[^,]*/, ",changed");
        }
        const moved = `${row.split(",")[0]},${at(rows, index - 1).split(",")[1]}`;
        return taken.size < taken.add(moved).size ? moved : row;
      });
    }
  }
  return { nodes, relationships, first: manifest, second, changed: ['(x {c0: "changed"})', renamed] };
}
