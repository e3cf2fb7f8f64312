import * as arrow from "@uwdata/flechette";
import { expect, test } from "vitest";
import { range } from "../../src/util/lists.js";
import { folding, refusal, single } from "../support/folded.js";

test.each([
  ["file", 3000],
  ["stream", 3000],
  ["file", 30_000],
])("a large Arrow %s with %i rows to a batch keeps its order and its row numbers", async (format, maxBatchRows) => {
  const rows = range(30_000);
  const textOf = (row) => `${row}é${"x".repeat(300)}`;
  const columns = {
    id: rows.map((row) => row % 20_000),
    n: rows.map((row) => (row === 17_000 ? "many" : `${row % 7}`)),
    t: rows.map(textOf),
  };
  const table = arrow.tableFromArrays(columns, { maxBatchRows, types: { t: arrow.utf8() } });
  const files = { "rows.arrow": arrow.tableToIPC(table, { format }) };
  const { nodes, rejects } = await folding(files, single(["id:INT", "n:INT", "t"]));
  const last = rows.slice(10_000).filter((row) => row !== 17_000);
  const wanted = last.map((row) => `P{id:${row % 20_000}n,n:${row % 7}n,t:"${textOf(row)}"}`);
  expect(nodes.join() === wanted.sort().join()).toBe(true);
  expect(rejects).toMatchObject([{ line: "17001", detail: expect.stringContaining('"n" is "many"') }]);
});

test.each([
  ["a column", arrow.utf8(), ["plain", "Zoë"]],
  ["a large column", arrow.largeUtf8(), ["plain", "Zoë"]],
  ["a dictionary", arrow.dictionary(arrow.utf8()), ["plain", "Zoë"]],
  ["a list", arrow.list(arrow.utf8()), [["plain"], ["Zoë"]]],
  ["a struct", arrow.struct({ name: arrow.utf8() }), [{ name: "plain" }, { name: "Zoë" }]],
])("a text in %s that is not UTF-8 is refused, and does not become another text", async (_, type, t) => {
  const table = arrow.tableFromArrays({ id: [1, 2], t }, { types: { t: type } });
  const bytes = Buffer.from(arrow.tableToIPC(table, { format: "file" }));
  bytes[bytes.indexOf("ë")] = 0xeb;
  const { message } = await refusal({ "rows.arrow": bytes }, single(["id:INT", "t"]));
  expect(message).toMatch(/rows\.arrow cannot be read as Arrow.*a text in "t" is not UTF-8/);
});

test("the first and the last time in nanoseconds are times, and in microseconds infinities", async () => {
  const fileOf = (unit) => {
    const table = arrow.tableFromArrays({ id: [1, 2], t: [111n, 222n] }, { types: { t: arrow.int64() } });
    const typed = { ...table.schema, fields: [table.schema.fields[0], arrow.field("t", arrow.timestamp(unit))] };
    table.getChild("t").data[0].values.set([2n ** 63n - 1n, 1n - 2n ** 63n]);
    return arrow.tableToIPC(new arrow.Table(typed, table.children), { format: "file" });
  };
  const read = (unit) => folding({ "rows.arrow": fileOf(unit) }, single(["id:INT", "t"]));
  expect((await read(arrow.TimeUnit.NANOSECOND)).nodes.join()).toMatch(
    /2262-04-11T23:47:16\.854775807.*1677-09-21T00:12:43\.145224193/,
  );
  expect((await read(arrow.TimeUnit.MICROSECOND)).rejects.map(({ detail }) => detail).join()).toMatch(
    /"infinity".*"-infinity"/,
  );
});
