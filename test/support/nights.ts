/** Two nights of one input, and what a sync must do on any target. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { load, query, verify } from "../../src/index.js";
import { cli, countsOf, failureOf, project, typed, vertex } from "./project.js";

const ends = (relation, more = {}) => [
  { vertex: "P", role: "a", from: { id: "from" }, lookup_only: true },
  { vertex: "P", role: "b", from: { id: "to" }, lookup_only: true },
  { edge: { source_role: "a", target_role: "b", relation, ...more } },
];

export const specOf = (deleting = {}) => ({
  vertices: [
    vertex("P", "id", "id:INT", "name", "age:INT"),
    vertex("Seat", ["row", "place"], "row:INT", "place", "tags:STRING[]"),
  ],
  edges: [
    { source: "P", target: "P", relation: "KNOWS", properties: typed("k:INT", "w:FLOAT"), identities: [["k"]] },
    { source: "P", target: "P", relation: "PAID", properties: typed("sum:INT"), keyless: true },
    { source: "P", target: "Seat", relation: "SITS" },
  ],
  resources: {
    people: [{ vertex: "P", ...deleting }],
    knows: { pipeline: ends("KNOWS", deleting), infer_edges: false },
    paid: { pipeline: ends("PAID"), infer_edges: false },
    seats: [{ vertex: "Seat" }, { vertex: "P", lookup_only: true }],
  },
});

const HEADERS = { people: "id,name,age", knows: "from,to,k,w", paid: "from,to,sum", seats: "row,place,tags,id" };
export const FIRST = {
  people: ["1,Ann,30", "2,Bo,40", "3,Cy,50"],
  knows: ["1,2,1,0.5", "2,3,1,0.5"],
  paid: ["1,2,5", "1,2,5"],
  seats: ["1,a,x;y,1"],
};

export function nights(to, spec = specOf()) {
  const made = project({}, spec);
  const options = { to: to ?? made.path("g.lbug"), stagingDir: made.stagingDir };
  const put = (tables) => {
    for (const [name, rows] of Object.entries(tables))
      made.write(`${name}.csv`, [HEADERS[name], ...rows, ""].join("\n"));
  };
  const ask = async (text) =>
    (await query(text, { to: options.to })).rows.map((row) => JSON.stringify(Object.values(row))).sort();
  const run = (tables, more) => {
    put(tables);
    return load(made.manifest, { ...options, ...more });
  };
  return {
    ...made,
    options,
    put,
    ask,
    load: run,
    sync: (tables, more) => run(tables, { sync: true, maxDeletes: "unlimited", ...more }),
    people: () => ask("MATCH (p:P) RETURN p.id, p.name, p.age"),
    graph: async () => [
      await ask("MATCH (p:P) RETURN p.id, p.name, p.age"),
      await ask("MATCH (s:Seat) RETURN s.row, s.place, s.tags"),
      await ask("MATCH (a:P)-[r:KNOWS]->(b:P) RETURN a.id, b.id, r.k, r.w"),
      await ask("MATCH (a:P)-[r:PAID]->(b:P) RETURN a.id, b.id, r.sum"),
      await ask("MATCH (a:P)-[:SITS]->(s:Seat) RETURN a.id, s.row, s.place"),
    ],
  };
}

const cell = (...values) => fc.constantFrom("", ...values);
const id = fc.nat(5);
const rowsOf = (...cells) => fc.array(fc.tuple(...cells), { minLength: 1, maxLength: 9, size: "max" });
const input = fc.record({
  people: rowsOf(id, cell("a", "b"), cell(1, 2)).map((rows) => [[0, "", ""], ...rows]),
  knows: rowsOf(id, id, cell(1, 2), cell(0, 1.5)),
  paid: rowsOf(fc.nat(1), fc.nat(1), cell(1, 2)),
  seats: rowsOf(fc.nat(2), fc.constantFrom("a", "b"), cell("x", "x;y"), id),
});

/** The graph that loading these rows gives, worked out row by row. */
function naive({ people, knows, paid, seats }) {
  const known = (...ids) => ids.every((each) => people.some(([id]) => id === each));
  const text = (rows) => rows.map((row) => JSON.stringify(row.map((value) => (value === "" ? null : value)))).sort();
  const folded = (rows, width) => {
    const byKey = new Map();
    for (const row of rows) {
      const key = `${row.slice(0, width)}`;
      byKey.set(
        key,
        row.map((value, index) => (value === "" ? (byKey.get(key)?.[index] ?? "") : value)),
      );
    }
    return text([...byKey.values()]);
  };
  return [
    folded(people, 1),
    folded(
      seats.map(([row, place, tags]) => [row, place, tags ? tags.split(";") : ""]),
      2,
    ),
    folded(
      knows.filter(([a, b]) => known(a, b)),
      3,
    ),
    text(paid.filter(([a, b]) => known(a, b))),
    folded(
      seats.filter((row) => known(row[3])).map(([row, place, , id]) => [id, row, place]),
      3,
    ),
  ];
}

/** `prepare` are the statements that a target needs before others can add their data. */
export function testSync(to, prepare = []) {
  test("loading A and syncing B gives what loading B gives, and others' data stays", { timeout: 900_000 }, async () => {
    const [night, lenient] = [nights(to), { maxRejects: "unlimited", allowEmpty: true }];
    await night.load(FIRST);
    await night.sync({ people: ["0,,", ...FIRST.people] });
    for (const statement of prepare) await night.ask(statement);
    await night.ask("MATCH (p:P) WHERE p.id = 0 SET p.score = 7 CREATE (p)-[:NOTED]->(:Note {id: 1})");
    const others = () => night.ask("MATCH (p:P)-[:NOTED]->(n:Note) RETURN p.score, n.id");
    for (const rows of fc.sample(input, { seed: 21, numRuns: 6 })) {
      await night.sync(rows, lenient);
      expect([await night.graph(), await others()], JSON.stringify(rows)).toEqual([naive(rows), ["[7,1]"]]);
    }
    const again = await night.sync({}, { ...lenient, verify: "values" });
    expect(again.runs.map(({ written, deleted }) => written + deleted)).toEqual([0, 0, 0, 0, 0]);
  });

  test("a dry run counts what the sync then does, and changes nothing", async () => {
    const night = nights(to);
    await night.load(FIRST);
    const before = await night.graph();
    night.put({ people: ["1,Ann,", "2,Bo,40", "4,Di,60"], knows: ["1,2,1,0.25"], paid: ["1,2,5"] });
    const changes = (summary) => ["created", "changed", "deleted"].map((how) => Object.values(countsOf(summary, how)));
    const expected = [
      [1, 0, 0, 0, 0],
      [1, 0, 1, 0, 0],
      [1, 0, 1, 1, 0],
    ];
    const dry = await night.load({}, { sync: true, dryRun: true });
    expect([changes(dry), changes(await night.load({}, { replace: true, dryRun: true })), await night.graph()]).toEqual(
      [expected, expected, before],
    );
    expect(dry.notices.join()).toContain("it would stop");
    const { stdout } = await cli([
      "load",
      night.manifest,
      "--sync",
      "--dry-run",
      "--to",
      night.options.to,
      "--staging-dir",
      night.stagingDir,
    ]);
    expect(stdout).toMatch(/created: .*"Di".*changed: .*has \{age: 30\} where the input has \{\}.*deleted: .*"Cy"/s);
    expect((await failureOf(verify(night.manifest, { ...night.options, sync: true }))).exitCode).toBe(4);
    expect(changes(await night.sync({}))).toEqual(expected);
    expect(night.staged("report.html")).toContain("<h2>Changes</h2>");
  });

  test("a truncated or empty export stops before the first write", async () => {
    const night = nights(to);
    await night.load(FIRST);
    const before = await night.graph();
    expect(
      await failureOf(night.load({ paid: ["1,2,5"], people: ["1,New,30", ...FIRST.people.slice(1)] }, { sync: true })),
    ).toMatchObject({
      exitCode: 3,
      message: expect.stringContaining("0 nodes and 1 relationship, and --max-deletes is 10% of 9"),
    });
    expect((await failureOf(night.sync({ paid: [] }))).message).toContain("--allow-empty");
    expect(await night.graph()).toEqual(before);
  });

  test("a row that is rejected today is not taken for a deleted one", async () => {
    const night = nights(to);
    await night.load(FIRST);
    const before = await night.graph();
    const bad = { people: ["1,Ann,30", "2,Bo,old"], knows: ["1,2,1,heavy", "1,1,1,"] };
    expect((await failureOf(night.sync(bad, { maxRejects: "28%" }))).message).toContain("28% of 7");
    await night.sync(bad, { maxRejects: "29%" });
    expect(await night.graph()).toEqual([
      before[0].slice(0, 2),
      before[1],
      ["[1,1,1,null]", before[2][0]],
      ...before.slice(3),
    ]);
    const { notices } = await night.sync({ people: ["1,Ann,30", "two,Bo,40"] }, { maxRejects: 2 });
    expect([await night.people(), notices.join()]).toEqual([
      before[0].slice(0, 2),
      expect.stringContaining('No row of "P"'),
    ]);
  });

  test("--only refreshes one resource, and deletes nothing that another supplies", async () => {
    const spec = specOf();
    const night = nights(to, { ...spec, resources: { ...spec.resources, staff: [{ vertex: "P" }] } });
    night.write("staff.csv", "id,name\n9,Boss\n");
    await night.load(FIRST);
    const before = await night.graph();
    night.write("today/k.csv", "from,to,k,w\n9,1,1,2.5\n");
    await night.sync({}, { only: [`knows=${night.path("today/k.csv")}`] });
    await night.sync({ people: ["1,Anne,"] }, { only: ["people"] });
    expect(await night.graph()).toEqual([
      ['[1,"Anne",30]', ...before[0].slice(1)],
      before[1],
      ["[9,1,1,2.5]"],
      ...before.slice(3),
    ]);
    expect((await failureOf(night.sync({}, { only: ["peple"] }))).message).toContain('Did you mean "people"');
  });
}
