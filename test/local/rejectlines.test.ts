import { tableFromArrays, tableToIPC } from "@uwdata/flechette";
import { expect, test } from "vitest";
import { fileOf } from "../support/duckdb.js";
import { folding, single } from "../support/folded.js";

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
