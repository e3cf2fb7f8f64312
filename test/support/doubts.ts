/** On any target, a sync deletes and erases nothing on doubtful evidence, and changes no type unasked. */
import { expect, test } from "vitest";
import { load, query, verify } from "../../src/index.js";
import { failureOf, project, typed, vertex } from "./project.js";

export function nightly(to, files, spec) {
  const made = project(files, spec);
  const options = { to: to ?? made.path("g.lbug"), stagingDir: made.stagingDir };
  const run = (changed = {}, more = {}) => {
    for (const [name, text] of Object.entries(changed)) made.write(name, text);
    return load(made.manifest, { ...options, ...more });
  };
  const sync = (changed, more) => run(changed, { sync: true, maxDeletes: "unlimited", ...more });
  return {
    ...made,
    options,
    load: run,
    sync,
    refusal: async (changed, more) => {
      const { exitCode, message } = await failureOf(sync(changed, more));
      expect(exitCode, message).toBe(2);
      return message;
    },
    ask: async (text) =>
      (await query(text, { to: options.to })).rows.map((row) => JSON.stringify(Object.values(row))).sort(),
  };
}

const P = vertex("P", "id", "id:INT", "name", "age:INT");
const PEOPLE = "MATCH (p:P) RETURN p.id, p.name, p.age";
const BOTH = ['[1,"Ann",30]', '[2,"Bo",40]'];
const CSV = "id,name,age\n1,Ann,30\n2,Bo,40\n";
const people = { vertices: [P], resources: { people: [{ vertex: "P" }] } };
const ends = (more) => [
  { vertex: "P", role: "a", from: { id: "from" }, ...more },
  { vertex: "P", role: "b", from: { id: "to" }, ...more },
  { edge: { source_role: "a", target_role: "b" } },
];

export function testDoubts(to) {
  test.each([
    ["csv", CSV, "id,name,years\n1,Ann,30\n2,Bo,40\n", "id,name,age\n1,Ann,\n2,Bo,\n"],
    [
      "jsonl",
      '{"id":1,"name":"Ann","age":30}\n{"id":2,"name":"Bo","age":40}\n',
      '{"id":1,"name":"Ann","years":30}\n{"id":2,"name":"Bo","years":40,"note":"\\"age\\": 1"}\n',
      '{"id":1,"name":"Ann"}\n{"id":2,"name":"Bo","Age" :null}\n',
    ],
  ])("in %s, a renamed column stops a sync, and an empty one clears", async (ending, first, renamed, empty) => {
    const name = `people.${ending}`;
    const night = nightly(to, { [name]: first }, people);
    await night.load();
    const cause = /people\.\w+ has no .* "age", and --sync would erase "age" from \(:P.*--allow-empty/;
    expect((await night.sync({ [name]: renamed }, { dryRun: true })).notices.join()).toMatch(cause);
    expect(await night.refusal({}, { maxDeletes: 0 })).toMatch(cause);
    expect(await night.refusal({}, { stagingDir: night.path("other") })).toMatch(cause);
    expect(await night.ask(PEOPLE)).toEqual(BOTH);
    await night.sync({ [name]: empty });
    expect(await night.ask(PEOPLE)).toEqual(['[1,"Ann",null]', '[2,"Bo",null]']);
    // With nothing left to erase, the missing column does no harm.
    await night.sync({ [name]: renamed });
  });

  test("a column that one of several files loses stops a sync, until --allow-empty", async () => {
    const files = { "people-1.csv": "id,name,age\n1,Ann,30\n", "people-2.csv": "id,name,age\n2,Bo,40\n" };
    const night = nightly(to, files, people);
    await night.load();
    for (const _ of ["tonight", "tomorrow"])
      expect(await night.refusal({ "people-2.csv": "id,name\n2,Bo\n" })).toContain('people-2.csv has no column "age"');
    await night.sync({}, { allowEmpty: true });
    await night.sync({ "people-1.csv": "id,name,age\n1,Ann,\n" });
    expect(await night.ask(PEOPLE)).toEqual(['[1,"Ann",null]', '[2,"Bo",null]']);
  });

  test.each([false, true])("an edge's renamed column stops a sync (keyless: %s)", async (keyless) => {
    const night = nightly(
      to,
      { "people.csv": CSV, "paid.csv": "from,to,sum\n1,2,5\n" },
      {
        vertices: [P],
        edges: [{ source: "P", target: "P", relation: "PAID", properties: typed("sum:INT"), keyless }],
        resources: { ...people.resources, paid: ends({ lookup_only: true }) },
      },
    );
    await night.load();
    expect(await night.refusal({ "paid.csv": "from,to,total\n1,2,5\n" })).toContain('paid.csv has no column "sum"');
    expect(await night.ask("MATCH ()-[r:PAID]->() RETURN r.sum")).toEqual(["[5]"]);
  });

  test("a blank key beside another vertex stops a sync from deleting, and a blank foreign key does not", async () => {
    const spec = (where) => ({
      vertices: [P, vertex("City", "city", "city")],
      edges: [{ source: "P", target: "City", relation: "IN" }],
      resources: { people: [{ vertex: "P", where }, { vertex: "City" }] },
    });
    const rows = (second) => ({ "people.csv": `id,name,age,city\n1,Ann,30,Oslo\n${second}\n` });
    const night = nightly(to, rows("2,Bo,40,Rome"), spec());
    await night.load();
    expect(await night.refusal(rows(",Bo,40,Rome"))).toMatch(/people\.csv:3 has no key for its "P".*would delete \(:P/);
    await night.sync(rows("2,Bo,40,"));
    expect([await night.ask(PEOPLE), await night.ask("MATCH (c:City) RETURN c.city")]).toEqual([BOTH, ['["Oslo"]']]);
    const meant = nightly(night.options.to, rows(",Bo,40,Rome"), spec("id IS NOT NULL"));
    await meant.sync();
    expect(await night.ask(PEOPLE)).toEqual(BOTH.slice(0, 1));
  });

  test("a file that ends inside its last record deletes and erases nothing", async () => {
    const night = nightly(to, { "people.csv": `${CSV}31,Cy,50\n` }, people);
    await night.load();
    const { exitCode, message } = await failureOf(night.sync({ "people.csv": `${CSV}3` }));
    expect([exitCode, message]).toEqual([3, expect.stringContaining("people.csv:4: the file ends inside this record")]);
    await night.sync({}, { maxRejects: 1 });
    expect(await night.ask(PEOPLE)).toEqual([...BOTH, '[31,"Cy",50]']);
  });

  test("a nested path that no record has any more is removed, unless its whole object has gone missing", async () => {
    const spec = { ...people, vertices: [vertex("P", "id", "id", "flags")] };
    const night = nightly(to, { "people.jsonl": '{"id":1,"flags":{"active":true,"banned":true}}\n' }, spec);
    await night.load();
    expect(await night.refusal({ "people.jsonl": '{"id":1,"marks":{"active":true}}\n' })).toContain('key "flags"');
    await night.sync({ "people.jsonl": '{"id":1,"flags":{"active":true}}\n' });
    expect(await night.ask("MATCH (p:P) RETURN p.`flags.active`, p.`flags.banned`")).toEqual(["[true,null]"]);
  });

  test("a column that was empty at first takes the type of its first values", async () => {
    const spec = { ...people, vertices: [vertex("P", "id", "id", "age")] };
    const night = nightly(to, { "people.jsonl": '{"id":1,"age":null}\n' }, spec);
    await night.load();
    await night.sync({ "people.jsonl": '{"id":1,"age":5}\n' });
    expect(await night.ask("MATCH (p:P) RETURN p.age")).toEqual(["[5]"]);
  });

  test("a rejected record's row stays as it is, also where other records give its key", async () => {
    const files = { "people.csv": CSV, "knows.csv": "from,to,w\n1,2,5\n", "knows-too.csv": "from,to,w\n1,2,\n" };
    const night = nightly(to, files, {
      vertices: [P],
      edges: [{ source: "P", target: "P", relation: "KNOWS", properties: typed("w:INT") }],
      resources: { ...people.resources, knows: ends() },
    });
    await night.load();
    const bad = { "people.csv": "id,name,age\n1,Anne,\n2,Bo,old\n", "knows.csv": "from,to,w\n1,2,heavy\n" };
    await night.sync(bad, { maxRejects: 2 });
    const expected = [['[1,"Anne",null]', BOTH[1]], ["[5]"]];
    const graph = async () => [await night.ask(PEOPLE), await night.ask("MATCH ()-[r:KNOWS]->() RETURN r.w")];
    expect(await graph()).toEqual(expected);
    await verify(night.manifest, { ...night.options, sync: true });
    await night.sync({ "people.csv": "id,name,age\n1,Anne,\ntwo,Bo,40\n" }, { maxRejects: 2 });
    expect(await graph()).toEqual(expected);
  });
}
