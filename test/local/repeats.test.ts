import { expect, test } from "vitest";
import { findRepeat } from "../../src/fold/repeats.js";
import { fold } from "../../src/index.js";
import { single, withReader } from "../support/folded.js";
import { project } from "../support/project.js";

const repeatIn = (stagingDir, name, property) =>
  withReader(stagingDir, (reader) => findRepeat(reader, { on: "label", name, properties: [property] }));

test.each([
  ["v:STRING", "x".repeat(3000), "y".repeat(3000)],
  ["v", "x".repeat(3000), "y".repeat(3000)],
  ["v", 7, "7"],
  ["v:FLOAT[]", Array(40).fill(0.5), Array(41).fill(0.5)],
])("a value that would break a constraint is found, long or short: %# %s", async (column, value, other) => {
  const repeat = async (...values) => {
    const lines = values.map((v, id) => JSON.stringify({ id, v }));
    const { manifest, stagingDir } = project({ "rows.jsonl": lines.join("\n") }, single(["id", column]));
    await fold(manifest, { stagingDir });
    return repeatIn(stagingDir, "P", "v");
  };
  expect([await repeat(value, other, null, null), await repeat(value, other, value)]).toEqual([
    undefined,
    JSON.stringify(value).slice(0, 200),
  ]);
});

test("a literal of RDF that would break a constraint is found", async () => {
  const triples = '@prefix e: <http://e.test/> . e:a e:mail "m"; e:n 1 . e:b e:mail "m"; e:n 2 .';
  const { path, stagingDir } = project({ "a.ttl": triples });
  await fold(path("a.ttl"), { stagingDir, rdfNames: "local" });
  const found = [await repeatIn(stagingDir, "Resource", "mail"), await repeatIn(stagingDir, "Resource", "n")];
  expect(found).toEqual(['"m"', undefined]);
});
