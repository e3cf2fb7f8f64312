import { expect, test } from "vitest";
import { fold } from "../../src/index.js";
import { folding, refusal } from "../support/folded.js";
import { project, vertex } from "../support/project.js";

const lines = (...records) => ({ "rows.jsonl": records.map((record) => JSON.stringify(record)).join("\n") });
const specOf = (step, connector, more) => ({
  vertices: [{ ...vertex("P", "id", "id", "name"), ...more }],
  resources: { rows: { pipeline: [step.descend ? step : { vertex: "P", ...step }], connector } },
});
const CHANGES = lines(
  { id: 1, name: "Ann", op: "U", status: "new", meta: { gone: false }, parts: [{ id: 3, op: "U" }] },
  { id: 2, op: "D", meta: { gone: true }, parts: [{ id: 4, op: "D" }] },
);

test.each([
  ["delete_when", specOf({ delete_when: "opp = 'D'" }), "opp", "op"],
  ["delete_when, by quite another name", specOf({ delete_when: "action = 'D'" }), "action", "op"],
  ["a dot path", specOf({ delete_when: `"meta.deleted" = 'true'` }), "meta.deleted", "meta.gone"],
  [
    "a nested step",
    specOf({ descend: { key: "parts", pipeline: [{ vertex: "P", delete_when: "kind = 'D'" }] } }),
    "kind",
    "op",
  ],
  ["a step's where", specOf({ where: "stauts IS NULL" }), "stauts", "status"],
  ["a connector's where", specOf({}, { where: "state = 'new'" }), "state", "status"],
  ["an expression", specOf({ from: { name: { sql: "upper(nmae)" } } }), "nmae", "name"],
  ["from", specOf({ from: { name: "names" } }), "names", "name"],
  [
    "a filter",
    specOf({}, {}, { properties: ["id", "statu"], filters: [{ field: "statu", operator: "__eq__", value: "old" }] }),
    "statu",
    "status",
  ],
])("a mistyped field of JSON is refused in %s", async (_, spec, written, meant) => {
  expect(await refusal(CHANGES, spec)).toMatchObject({
    exitCode: 2,
    message: expect.stringContaining(`has the field "${written}". Did you mean "${meant}"?`),
  });
});

test("a delta in which no record has the optional fields loads, with a notice", async () => {
  const step = { delete_when: "deleted = 'true'", where: "hidden_at IS NULL", from: { name: "line2" } };
  const { manifest, stagingDir } = project(lines({ id: 1, line1: "a", sent: 1700000000 }), specOf(step));
  const events = [];
  const { runs } = await fold(manifest, { stagingDir, onProgress: (event) => events.push(event) });
  expect(runs).toMatchObject([{ folded: 1 }]);
  expect(JSON.stringify(events)).toContain('has the field \\"deleted\\". It is taken to be missing');
});

test.each([
  ["the connector's columns", lines({ id: 1, sent: 5 }), { columns: ["deleted_at"] }],
  ["a null", lines({ id: 1, sent: 5, Deleted_At: null }), {}],
])("%s vouch for a field that another key could stand for", async (_, files, connector) => {
  const { nodes } = await folding(files, specOf({ delete_when: "deleted_at IS NOT NULL" }, connector));
  expect(nodes).toEqual(["P{id:1n}"]);
});

test("no records are no sign of a mistyped field", async () => {
  const spec = specOf({ delete_when: "op = 'D'" });
  expect((await folding({}, spec, { rows: { rows: [] }, allowEmpty: true })).nodes).toEqual([]);
});
