import { expect, test } from "vitest";
import { load, query } from "../../src/index.js";
import { folding, single } from "../support/folded.js";
import { failureOf, manifestOf, project } from "../support/project.js";

const CLEAN = "id,name,note\n1,Ann,a\n2,Bo,b\n3,Cy,c\n4,Di,d\n";

async function loaded(spec = single(["id", "name", "note"])) {
  const made = project({ "rows.csv": CLEAN }, spec);
  const options = { to: made.path("g.lbug"), stagingDir: made.stagingDir, maxRejects: "unlimited" };
  await load(made.manifest, options);
  const again = (text, more) => {
    made.write("rows.csv", text);
    return load(made.manifest, { ...options, ...more });
  };
  const names = async () =>
    (await query("MATCH (p:P) RETURN p.name AS n ORDER BY p.id", { to: options.to })).rows.map(({ n }) => n);
  return { ...made, again, names };
}
const SYNC = { sync: true, maxDeletes: "unlimited" };

test("nothing is deleted or replaced for rows that two stray quotes take in", async () => {
  const { again, names } = await loaded();
  const strays = {
    "in one column": '1,"Ann,a\n2,Bo,b\n3,Cy",c\n',
    "that leave too few fields": '1,"Ann,a\n2,Bo,b\n3,Cy,c"\n',
    "that make a reject": '1,Ann,"a\n2,Bo,b\n3,Cy",c\n',
    "around a blank line and a short row": '1,Ann,"a\r\n\r\n2,Bo\r\n3,Cy,c"\r\n',
    "beside an honest quoted value": '1,"Lee,Ann","a\n2,Bo,b\n3,Cy,c"\n',
  };
  for (const [kind, rows] of Object.entries(strays)) {
    for (const mode of [SYNC, { replace: true }]) {
      const { exitCode, message } = await failureOf(again(`id,name,note\n${rows}4,Di,d\n`, mode));
      expect([exitCode, message], kind).toEqual([3, expect.stringMatching(/rows.csv:2: .*whole rows.*quote option/)]);
    }
  }
  expect(await names()).toEqual(["Ann", "Bo", "Cy", "Di"]);
});

test("honest values of several lines sync, and so do any once the quote option is set", async () => {
  const { again, names, write } = await loaded();
  const notes = ["12 High St\nLeeds, Yorkshire, UK", "Sizes:\nS,M,L", "Dear Cy,\n\n1, 2, 3\nBye"];
  const rows = notes.map((note, index) => `${index + 1},p${index + 1},"${note}"\n`);
  await again(`id,name,note\n${rows.join("")}`, SYNC);
  expect(await names()).toEqual(["p1", "p2", "p3"]);
  write("manifest.yaml", manifestOf(single(["id", "name", "note"], { quote: '"' })));
  await again('id,name,note\n1,Ann,"a\n2,Bo,b"\n', SYNC);
  expect(await names()).toEqual(["Ann"]);
});

test("indented JSON and addresses are not taken for rows in a file of two columns", async () => {
  const values = [JSON.stringify({ a: 1, b: 2, c: 3 }, null, 2), "Flat 1\n12 High St,\nLeeds", "Hi\nAnn, it is me"];
  const text = `id,t\n${values.map((value, id) => `${id},"${value.replaceAll('"', '""')}"\n`).join("")}`;
  const { nodes, summary } = await folding({ "rows.csv": text }, single(["id", "t"]));
  expect([nodes.length, summary.notices]).toEqual([3, []]);
});
