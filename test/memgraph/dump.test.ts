/** What a real Memgraph's DUMP DATABASE writes, against what that server holds. */
import { expect, test } from "vitest";
import { load } from "../../src/index.js";
import { folding } from "../support/folded.js";
import { cypher, readGraph } from "../support/graph.js";
import { runAll, startMemgraph } from "../support/memgraph.js";
import { project } from "../support/project.js";
import { seedGraph } from "../support/seededgraph.js";

const dumpOf = async (uri) => (await cypher(uri, "DUMP DATABASE")).map(({ QUERY }) => `${QUERY}\n`).join("");
const schemaOf = async (uri) =>
  (await dumpOf(uri)).split("\n").filter((line) => /^CREATE [A-Z ]*(INDEX|CONSTRAINT) (?!ON :__mg)/.test(line));

const MADE = [
  "CREATE INDEX ON :Item",
  "CREATE INDEX ON :Item(id)",
  "CREATE CONSTRAINT ON (i:Item) ASSERT i.id IS UNIQUE",
  "CREATE INDEX ON :Open",
  "CREATE EDGE INDEX ON :NEAR",
  "CREATE EDGE INDEX ON :HAS(v)",
  "CREATE POINT INDEX ON :Item(v)",
];
const NAMED = [
  "CREATE ENUM Mood VALUES { Glad, Sad }",
  "CREATE INDEX ON :Item(m.k)",
  "CREATE GLOBAL EDGE INDEX ON :(w)",
  "CREATE CONSTRAINT ON (s:Seat) ASSERT EXISTS (s.place)",
  "CREATE CONSTRAINT ON (s:Seat) ASSERT s.place IS TYPED STRING",
  'SET DESCRIPTION ON LABEL :Item "Things; it\'s all \\"here\\""',
  "CREATE TRIGGER log ON () CREATE AFTER COMMIT EXECUTE UNWIND createdVertices AS v // it's for each\nCREATE (:Log {at: 'a;b'})",
];

test("a dump loads as the graph that was dumped, and each other statement is made or named", async () => {
  const [source, target] = [await startMemgraph(), await startMemgraph()];
  await seedGraph(source.uri);
  await runAll(source.uri, ...MADE);
  const made = await schemaOf(source.uri);
  await runAll(source.uri, ...NAMED);
  const { path, stagingDir } = project({ "g.cypherl": await dumpOf(source.uri) });
  const { notices } = await load(path("g.cypherl"), { to: target.uri, stagingDir, verify: "values" });
  expect(await readGraph(target.uri)).toEqual(await readGraph(source.uri));
  const loaded = await schemaOf(target.uri);
  expect(loaded).toEqual(expect.arrayContaining(made));
  expect(loaded.join()).not.toMatch(/`k`|`m`/);
  const named = notices.filter((notice) => notice.startsWith("This is not made"));
  expect(named.map((notice) => /: (\w+ \w+)/.exec(notice)[1]).sort()).toEqual(
    NAMED.map((statement) => /\w+ \w+/.exec(statement)[0]).sort(),
  );
});

test("a value that the dump cannot keep is what a replay would make of it, or a reject", async () => {
  const { uri } = await startMemgraph();
  await runAll(
    uri,
    "CREATE ENUM Mood VALUES { Glad }",
    'CREATE VECTOR INDEX near ON :V(v) WITH CONFIG {"dimension": 2, "capacity": 10}',
    "CREATE (:Whole {x: 1.0}), (:V {v: [1.0, 0.5]}), (:V {v: [1.0, 0.0]})",
    "UNWIND [[1, 2.5], [1, null], [[1]], Mood::Glad, {crs: 'cartesian', x: 1, y: 2}] AS v CREATE (:Bad {v: v})",
  );
  const { nodes, rejects, summary } = await folding({ "g.cypherl": await dumpOf(uri) }, ({ path }) =>
    path("g.cypherl"),
  );
  expect(nodes).toEqual(["V{v:[1,0.5]}", "V{v:[1,0]}", "Whole{x:1n}"]);
  expect(rejects).toMatchObject(Array(5).fill({ reason: "bad_value" }));
  expect(summary.notices).toContainEqual(expect.stringContaining("the float 1.0 as 1"));
});
