/** On any target, a sync leaves no stale row unmentioned, and a merge writes only what differs. */
import { expect, test } from "vitest";
import { fold, verify } from "../../src/index.js";
import { nightly } from "./doubts.js";
import { FIRST, nights } from "./nights.js";
import { countsOf, failureOf, link, manifestOf, vertex } from "./project.js";

const shop = ({ columns = ["name", "age:INT"], relation = "KNOWS", hasTags = true } = {}) => ({
  vertices: [vertex("P", "id", "id:INT", ...columns), ...(hasTags ? [vertex("Tag", "tag", "tag")] : [])],
  edges: [{ source: "P", target: "P", relation }],
  resources: { people: [{ vertex: "P" }], knows: link("P"), ...(hasTags && { tags: [{ vertex: "Tag" }] }) },
});
const FILES = {
  "people.csv": "id,name,age\n1,Ann,30\n2,Bo,40\n",
  "knows.csv": "from,to\n1,2\n",
  "tags.csv": "tag\nx\n",
};

export function testStale(to) {
  test.each([
    ["a fold", ({ manifest, stagingDir }) => fold(manifest, { stagingDir })],
    ["a merge", (night) => night.load({}, { merge: true })],
    ["a dry run", (night) => night.sync({}, { dryRun: true })],
  ])("a nested path that has gone is removed, though %s came in between", async (_, between) => {
    const spec = { vertices: [vertex("P", "id", "id", "flags")], resources: { people: [{ vertex: "P" }] } };
    const night = nightly(to, { "people.jsonl": '{"id":1,"flags":{"active":true,"banned":true}}\n' }, spec);
    await night.load();
    night.write("people.jsonl", '{"id":1,"flags":{"active":true}}\n');
    await between(night);
    expect((await failureOf(verify(night.manifest, { ...night.options, sync: true }))).exitCode).toBe(4);
    await night.sync({}, { restart: true });
    expect(await night.ask("MATCH (p:P) RETURN p.`flags.active`, p.`flags.banned`")).toEqual(["[true,null]"]);
  });

  test("a dropped column, a dropped table and a renamed relation are named every night, until --prune", async () => {
    const night = nightly(to, FILES, shop());
    const stored = async () => [
      await night.ask("MATCH (p:P) RETURN p.id, p.age"),
      await night.ask("MATCH (t:Tag) RETURN t.tag"),
      await night.ask("MATCH (a)-[:KNOWS]->(b) RETURN a.id, b.id"),
      await night.ask("MATCH (a)-[:MET]->(b) RETURN a.id, b.id"),
    ];
    await night.load();
    night.write("manifest.yaml", manifestOf(shop({ columns: ["name"], relation: "MET", hasTags: false })));
    for (const { undeclared, notices } of [await night.sync(), await night.sync()]) {
      expect(undeclared).toEqual({ labels: ["Tag"], types: ["KNOWS"], properties: ["P.age"], flag: "--prune" });
      expect(notices.join()).toContain("--prune");
    }
    expect((await failureOf(night.sync({}, { prune: true, maxDeletes: 1 }))).exitCode).toBe(3);
    const dry = await night.sync({}, { prune: true, dryRun: true });
    expect(await stored()).toEqual([["[1,30]", "[2,40]"], ['["x"]'], ["[1,2]"], ["[1,2]"]]);
    for (const summary of [dry, await night.sync({}, { prune: true, verify: "values" })])
      expect([summary.othersDeleted, countsOf(summary, "changed").P]).toEqual([{ nodes: 1, edges: 1 }, 2]);
    expect(await stored()).toEqual([["[1,null]", "[2,null]"], [], [], ["[1,2]"]]);
    expect((await night.sync()).undeclared).toBeUndefined();
  });

  test("a dropped pair is named with its ends, where another pair still has its type", async () => {
    const spec = (...targets) => ({
      vertices: [vertex("P", "id", "id"), vertex("Q", "id", "id")],
      edges: targets.map((target) => ({ source: "P", target, relation: "R" })),
      resources: {
        people: [{ vertex: "P" }],
        things: [{ vertex: "Q" }],
        ...Object.fromEntries(targets.map((target) => [`to${target}`, link("P").with(1, link(target)[1])])),
      },
    });
    const edge = "from,to\n1,1\n";
    const files = { "people.csv": "id\n1\n", "things.csv": "id\n1\n", "toP.csv": edge, "toQ.csv": edge };
    const night = nightly(to, files, spec("P", "Q"));
    await night.load();
    night.write("manifest.yaml", manifestOf(spec("Q")));
    expect((await night.sync()).undeclared.types).toEqual(["(P)-[R]->(P)"]);
    await night.sync({}, { prune: true });
    expect(await night.ask("MATCH ()-[r:R]->() RETURN count(r)")).toEqual(["[1]"]);
  });

  test.each([
    ["[1]", "[]"],
    ["[]", "[1]"],
    ['["a"]', "[]"],
  ])("an empty list is a list of any type: %s, and then %s", async (first, second) => {
    const spec = {
      vertices: [vertex("P", "id", "id", "all")],
      edges: [{ source: "P", target: "P", relation: "R", properties: ["all"] }],
      resources: { people: [{ vertex: "P" }], links: link("P") },
    };
    const files = (ids, all) => ({
      "people.jsonl": ids.map((id) => `{"id":${id},"all":${all}}\n`).join(""),
      "links.jsonl": ids.map((id) => `{"from":${id},"to":${id},"all":${all}}\n`).join(""),
    });
    const night = nightly(to, files([1, 2], first), spec);
    await night.load();
    await night.load(files([2, 3], second), { merge: true });
    expect(await night.ask("MATCH (p:P) RETURN p.id, p.`all`")).toEqual([
      `[1,${first}]`,
      `[2,${second}]`,
      `[3,${second}]`,
    ]);
    expect(await night.ask("MATCH (p:P {id: 3})-[r:R]->() RETURN r.`all`")).toEqual([`[${second}]`]);
    expect(await night.ask("MATCH (p:P {id: 1})-[r:R]->() RETURN r.`all`")).toEqual([`[${first}]`]);
  });

  test.each([
    ["a new row in a merge", "id,mail,age\n99,m2,\n", { merge: true }, 'keeps {mail: "m2"}'],
    ["a changed row in a merge", "id,mail,age\n0,m2,\n", { merge: true }, 'keeps {mail: "m2"}'],
    ["a sync that also deletes", "id,mail,age\n0,m2,\n2,,old\n", { sync: true, maxRejects: 1 }, 'keeps {mail: "m2"}'],
    ["a sync that repeats it", "id,mail,age\n0,x,\n1,x,\n", { sync: true }, "more than once"],
  ])("a unique value that is taken stops %s, before any write and in a dry run", async (_, rows, flags, cause) => {
    const profile = { vertex_indexes: { P: [{ fields: ["mail"], unique: true }] } };
    const vertices = [vertex("P", "id", "id:INT", "mail", "age:INT")];
    const first = `id,mail,age\n${Array.from({ length: 30 }, (_, id) => `${id},m${id},\n`).join("")}`;
    const night = nightly(to, { "people.csv": first }, { vertices, resources: { people: [{ vertex: "P" }] }, profile });
    await night.load();
    const options = { ...flags, maxDeletes: "unlimited" };
    expect((await night.load({ "people.csv": rows }, { ...options, dryRun: true })).notices.join()).toContain(cause);
    expect(await failureOf(night.load({}, options))).toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(cause),
    });
    expect(await night.ask("MATCH (p:P) RETURN count(p.mail)")).toEqual(["[30]"]);
    await night.load({ "people.csv": "id,mail,age\n2,x,\n99,m2,\n" }, { merge: true });
    expect(await night.ask("MATCH (p:P {mail: 'm2'}) RETURN p.id")).toEqual(["[99]"]);
  });

  test("times in UTC and long durations change", async () => {
    const vertices = [vertex("P", "id", "id:INT", "at:DATETIME", "all:DATETIME[]", "took:DURATION")];
    const csv = (hour) => `id,at,all,took\n1,2020-01-01T${hour}:00:00Z,2020-01-01T${hour}:00:00Z,P45DT${3 * hour}H\n`;
    const night = nightly(to, { "people.csv": csv(12) }, { vertices, resources: { people: [{ vertex: "P" }] } });
    await night.load();
    expect(countsOf(await night.sync({ "people.csv": csv(13) }, { verify: "values" }), "changed")).toEqual({ P: 1 });
    expect((await night.ask("MATCH (p:P) RETURN p.at, p.`all`")).join()).toMatch(/13:00:00.*13:00:00/);
  });

  test("a new node gets its edges on a night when a stored edge changes", async () => {
    const night = nights(to);
    await night.load(FIRST);
    await night.sync({ people: [...FIRST.people, "4,Di,"], knows: ["1,2,1,0.75", "4,3,1,"] });
    expect((await night.graph())[2]).toEqual(["[1,2,1,0.75]", "[4,3,1,null]"]);
  });

  test("a merge adds and changes rows, finds stored ends, and deletes nothing", async () => {
    const night = nights(to);
    await night.load(FIRST);
    const before = await night.graph();
    const delta = { people: ["2,,41", "4,Di,"], knows: ["1,2,1,0.75", "4,3,1,"], paid: ["1,2,5", "3,4,6"] };
    const dry = await night.load(delta, { merge: true, dryRun: true });
    for (const summary of [dry, await night.load({}, { merge: true, verify: "values" })])
      expect([countsOf(summary, "created"), countsOf(summary, "changed")]).toEqual([
        { P: 1, Seat: 0, KNOWS: 1, PAID: 1, SITS: 0 },
        { P: 1, Seat: 0, KNOWS: 1, PAID: 0, SITS: 0 },
      ]);
    expect(await night.graph()).toEqual([
      ['[1,"Ann",30]', '[2,"Bo",41]', '[3,"Cy",50]', '[4,"Di",null]'],
      before[1],
      ["[1,2,1,0.75]", "[2,3,1,0.5]", "[4,3,1,null]"],
      [...before[3], "[3,4,6]"],
      before[4],
    ]);
    expect(Object.values(countsOf(await night.load({}, { merge: true }), "written"))).toEqual([0, 0, 0, 0, 0]);
  });
}

/** What only a server can hold. */
export function testStaleOnServer(to) {
  test("a label that has gone is removed, though a merge came in between", async () => {
    const vertices = [{ ...vertex("P", "id", "id:INT"), label_field: "kind" }];
    const night = nightly(
      to,
      { "people.csv": "id,kind\n1,Boss\n" },
      { vertices, resources: { people: [{ vertex: "P" }] } },
    );
    await night.load();
    await night.load({ "people.csv": "id,kind\n1,Clerk\n" }, { merge: true });
    await night.sync();
    expect(await night.ask("MATCH (p:P) RETURN p:Boss, p:Clerk")).toEqual(["[false,true]"]);
  });

  test.each([
    [2, { sync: true }],
    [600, { sync: true, chunkSize: 100 }],
    [600, { merge: true, chunkSize: 100 }],
  ])("unique values move round %d rows, under %j", async (rows, options) => {
    const csv = (shift) =>
      `id,mail\n${Array.from({ length: rows }, (_, id) => `${id},m${(id + shift) % rows}\n`).join("")}`;
    const profile = { vertex_indexes: { P: [{ fields: ["mail"], unique: true }] } };
    const spec = { vertices: [vertex("P", "id", "id:INT", "mail")], resources: { people: [{ vertex: "P" }] }, profile };
    const night = nightly(to, { "people.csv": csv(0) }, spec);
    await night.load();
    expect(countsOf(await night.load({ "people.csv": csv(1) }, options), "changed")).toEqual({ P: rows });
    const moved = `MATCH (p:P) WHERE p.mail = 'm' + toString((p.id + 1) % ${rows}) RETURN count(p)`;
    expect(await night.ask(moved)).toEqual([`[${rows}]`]);
  });

  test.each([
    ["a row that the delta lacks", "0,m1,\n1,m2,\n", { merge: true }],
    ["a rejected record's row", "0,m1,\n1,m2,\n2,m0,old\n", { sync: true, maxRejects: 1, maxDeletes: "unlimited" }],
  ])("a moving value that %s keeps is refused, and no value is lost", async (_, rows, options) => {
    const profile = { vertex_indexes: { P: [{ fields: ["mail"], unique: true }] } };
    const vertices = [vertex("P", "id", "id:INT", "mail", "age:INT")];
    const first = `id,mail,age\n${Array.from({ length: 30 }, (_, id) => `${id},m${id},\n`).join("")}`;
    const night = nightly(to, { "people.csv": first }, { vertices, resources: { people: [{ vertex: "P" }] }, profile });
    await night.load();
    const cause = '(:P {id: 2}) keeps {mail: "m2"}';
    const dry = await night.load({ "people.csv": `id,mail,age\n${rows}` }, { ...options, dryRun: true });
    expect(dry.notices.join()).toContain(cause);
    expect(await failureOf(night.load({}, options))).toMatchObject({
      exitCode: 2,
      message: expect.stringContaining(cause),
    });
    expect(await night.ask("MATCH (p:P) WHERE p.mail = 'm' + toString(p.id) RETURN count(p)")).toEqual(["[30]"]);
  });
}
