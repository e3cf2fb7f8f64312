import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { columnsOf } from "../../src/plan/plan.js";
import { formatNode, formatProperties, propertiesOf } from "../../src/targets/values.js";
import { withReader } from "../support/folded.js";
import { project, ROOT } from "../support/project.js";

const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");
const recipes = page("cookbook.md")
  .split(/^## /m)
  .slice(1)
  .map((text) => [text.split("\n", 1)[0], text]);

async function graphOf(reader) {
  const { vertexSets, edgeSets, nodeGroups, edgeGroups } = reader.folded;
  const [nodes, edges] = [[], []];
  for (const [index, set] of vertexSets.entries())
    for await (const [group, values] of reader.vertexRows(index))
      nodes.push(formatNode(nodeGroups[group].labels, propertiesOf(columnsOf(set), values)));
  for (const [index, set] of edgeSets.entries()) {
    for await (const [group, values, from, to] of reader.edgeRows(index)) {
      const properties = formatProperties(propertiesOf(columnsOf(set), values));
      edges.push(`(${from[2]})-[:${edgeGroups[group].type}${properties === "{}" ? "" : ` ${properties}`}]->(${to[2]})`);
    }
  }
  return [...nodes.sort(), ...edges.sort(), ""].join("\n");
}

test.each(recipes)("%s", async (_, text) => {
  const block = (language) => new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "ms").exec(text)[1];
  const files = [...text.matchAll(/^`([\w.]+)`\n\n```\w+\n(.*?)^```/gms)].map(([, name, rows]) => [name, rows]);
  const { manifest, stagingDir } = project({ ...Object.fromEntries(files), "manifest.yaml": block("yaml") });
  await fold(manifest, { stagingDir });
  expect(await withReader(stagingDir, graphOf)).toBe(block("cypher"));
});

test("the reference lists every key of the schema, and no other", () => {
  const keysIn = (node) =>
    Object.entries(node ?? {}).flatMap(([key, value]) => {
      if (typeof value !== "object" || key === "default") return [];
      return key === "properties" ? [...Object.keys(value), ...Object.values(value).flatMap(keysIn)] : keysIn(value);
    });
  const listed = [...page("keys.md").matchAll(/^\| (`.*?) \|/gm)].flatMap(([, cell]) => cell.match(/\w+/g));
  expect([...new Set(listed)].sort()).toEqual([...new Set(keysIn(JSON.parse(page("manifest.schema.json"))))].sort());
});
