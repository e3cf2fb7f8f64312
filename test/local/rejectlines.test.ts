import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";
import { failureOf, project } from "../support/project.js";

const WRITERS = {
  parquet: (ids) => fileOf(`SELECT unnest([${ids.map((id) => `'${id}'`)}]) AS id`),
  arrow: (ids) => tableToIPC(tableFromArrays({ id: ids }), { format: "file" }),
  json: (ids) => `[${ids.map((id) => JSON.stringify({ id })).join(",\n")}]`,
  jsonl: (ids) => ids.map((id) => JSON.stringify({ id })).join("\n"),
};

test.each(Object.keys(WRITERS))("the rejects of several %s files are each found in their own", async (ending) => {
  const files = {
    [`rows1.${ending}`]: await WRITERS[ending](["x", "1", "2"]),
    [`rows2.${ending}`]: await WRITERS[ending](["3", "y", "4"]),
  };
  const { nodes, rejects } = await folding(files, single(["id:INT"]));
  expect(nodes).toHaveLength(4);
  expect(rejects.map(({ file, line }) => `${file}:${line}`)).toEqual([`rows1.${ending}:1`, `rows2.${ending}:2`]);
});

test.each([
  ["csv", "FORMAT csv", 2, (id) => `${id},x${id}`],
  ["csv.gz", "FORMAT csv, COMPRESSION gzip", 2, (id) => `${id},x${id}`],
  ["jsonl", "FORMAT json", 1, (id) => `{"id":${id},"n":"x${id}"}`],
  ["parquet", "FORMAT parquet", 1, (id) => `{"id":${id},"n":"x${id}"}`],
])("threads write the many rejects of %s in order, however far apart", async (ending, options, firstLine, textOf) => {
  const isBad = (id) => id < 60_000 || id % 70_001 === 0;
  const query = "SELECT range AS id, if(range < 60000 OR range % 70001 = 0, 'x' || range, '1') AS n FROM range(300000)";
  const spec = single(["id:INT", "n:INT"]);
  spec.resources.rows.pipeline.unshift({
    transform: { call: { foo: "camel_to_snake", module: "graflo.util.transform", target: "keys" } },
  });
  const made = project({ [`rows.${ending}`]: await fileOf(query, options) }, spec);
  const { message } = await failureOf(fold(made.manifest, { stagingDir: made.stagingDir }));
  expect(message.match(/rows\.\S+:\d+/g)).toEqual(range(3).map((id) => `rows.${ending}:${id + firstLine}`));
  const wanted = range(300_000)
    .filter(isBad)
    .map((id) => `${id + firstLine} ${textOf(id)}`);
  expect(
    made
      .rejects()
      .map(({ line, record }) => `${line} ${record}`)
      .join() === wanted.join(),
  ).toBe(true);
});
