import { existsSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { load, query, verify } from "../../src/index.js";
import { cli, failureOf, project } from "../support/project.js";

const FIRST = {
  customers: "id,name\n1,Ann\n2,Bo\n3,Cy\n",
  orders: "id,customer_id,shop_id\n10,1,7\n11,2,7\n12,3,8\n",
  customer_knows_customer: "to,from\n2,1\n3,2\n",
};

function folder() {
  const made = project();
  const options = { to: made.path("g.db"), stagingDir: made.stagingDir };
  const run = (tables, more) => {
    for (const [name, text] of Object.entries(tables)) made.write(`in/${name}.csv`, text);
    return load(made.path("in"), { ...options, ...more });
  };
  const ask = async (text) => (await query(text, { to: options.to })).rows.map((row) => `${Object.values(row)}`).sort();
  return {
    ...made,
    options,
    run,
    ask,
    sync: (tables, more) => run(tables, { sync: true, maxDeletes: "unlimited", ...more }),
    edges: (type) => ask(`MATCH (a)-[:${type}]->(b) RETURN a.id AS a, b.id AS b`),
  };
}

test("a foreign key and a join table outlast a night whose values would not show them", async () => {
  const { run, sync, edges, path, options } = folder();
  await run(FIRST);
  await sync({
    orders: "id,customer_id,shop_id\n10,2,7\n11,98,7\n12,99,8\n",
    customer_knows_customer: "to,from\n1,3\n,2\n",
  });
  expect([await edges("HAS_CUSTOMER"), await edges("KNOWS")]).toEqual([["10,2", "11,98", "12,99"], ["3,1"]]);
  await verify(path("in"), { ...options, sync: true });
  await sync({ orders: "id,customer_id,shop_id\n10,,7\n11,,7\n12,,8\n" }, { restart: true, allowEmpty: true });
  expect(await edges("HAS_CUSTOMER")).toEqual([]);
  await sync(FIRST);
  expect(await edges("HAS_CUSTOMER")).toEqual(["10,1", "11,2", "12,3"]);
});

test("a key keeps its column and its type, until --replace", async () => {
  const { run, sync, ask, edges, staged } = folder();
  await sync(FIRST);
  await sync({ customers: "id,name\n1,Ann\n2,Bo\n3,Cy\n3,Cyd\n" });
  expect(await ask("MATCH (c:Customer) RETURN c.id, c.name")).toEqual(["1,Ann", "2,Bo", "3,Cyd"]);
  expect(await edges("HAS_CUSTOMER")).toHaveLength(3);
  const before = staged("draft.json");
  expect((await failureOf(sync({ customers: `${FIRST.customers}x,Di\n` }))).message).toContain("customers.csv:5");
  expect(staged("draft.json")).toBe(before);
  await run({}, { replace: true });
  expect(await ask("MATCH (c:Customer {id: 'x'}) RETURN c.name")).toEqual(["Di"]);
});

test("new columns and files are loaded, and the decisions about those that are gone are dropped", async () => {
  const { sync, ask, edges, path, staged } = folder();
  await sync(FIRST);
  await sync({ shops: "id,town\n7,Ely\n8,Rye\n", customers: "id,name,age\n1,Ann,30\n2,Bo,40\n3,Cy,50\n" });
  expect(await edges("HAS_SHOP")).toEqual(["10,7", "11,7", "12,8"]);
  expect(await ask("MATCH (c:Customer) RETURN c.age")).toEqual(["30", "40", "50"]);
  rmSync(path("in/shops.csv"));
  await sync({ orders: "id,shop_id\n10,7\n11,7\n12,8\n" });
  expect(staged("draft.json")).not.toMatch(/shops|customer_id/);
});

test("a dry run saves no decision", async () => {
  const { sync, path, staged } = folder();
  await sync(FIRST, { dryRun: true });
  expect(existsSync(path(".staging/draft.json"))).toBe(false);
  await sync({});
  const before = staged("draft.json");
  await sync({ shops: "id,town\n7,Ely\n8,Rye\n" }, { dryRun: true });
  expect(staged("draft.json")).toBe(before);
});

test("folders whose names differ in a date share their decisions", async () => {
  const { write, folder: cwd, edges } = folder();
  const nights = { "2024-05-30": FIRST, "2024-05-31": { ...FIRST, orders: "id,customer_id,shop_id\n10,99,7\n" } };
  for (const [night, tables] of Object.entries(nights)) {
    for (const [name, text] of Object.entries(tables)) write(`${night}/${name}.csv`, text);
    const { code, stderr } = await cli(["load", night, "--to", "g.db", "--sync", "--max-deletes", "100"], { cwd });
    expect(code, stderr).toBe(0);
  }
  expect(await edges("HAS_CUSTOMER")).toEqual(["10,99"]);
});

test.each(["merge", "overwrite"])(
  "a delta that lacks a file still refers to its vertices, under %s",
  async (onDuplicate) => {
    const { run, sync, ask, edges, path } = folder();
    await run(FIRST);
    rmSync(path("in"), { recursive: true });
    await run({ orders: "id,customer_id,shop_id\n13,2,7\n" }, { merge: true, onDuplicate });
    expect(await edges("HAS_CUSTOMER")).toEqual(["10,1", "11,2", "12,3", "13,2"]);
    expect(await ask("MATCH (c:Customer) RETURN c.name")).toEqual(["Ann", "Bo", "Cy"]);
    await run({ orders: "id,shop_id\n13,8\n" }, { merge: true });
    await sync({ ...FIRST, orders: "id,customer_id,shop_id\n10,98,7\n11,99,7\n" });
    expect(await edges("HAS_CUSTOMER")).toEqual(["10,98", "11,99"]);
  },
);

test.each([
  ["a float with no fraction", "1.5", "2.5", "2", "2"],
  ["a code with no leading zero", "01234", "56789", "12345", "12345"],
  ["a date that fits both orders", "25/03/2020", "26/03/2020", "01/02/2020", "2020-02-01"],
  ["a list of one item", "a|b", "b|a", "c", "c"],
  ["a country that looks like no value", "US", "NA", "NA", "NA"],
  ["no value, and nothing else", "5", "NA", "NA", ""],
])("a delta is read as the first night was: %s", async (_, one, two, later, stored) => {
  const { run, ask } = folder();
  await run({ items: `id,tags\n1,${one}\n2,${two}\n` });
  await run({ items: `id,tags\n3,${later}\n` }, { merge: true });
  expect(await ask("MATCH (i:Item {id: 3}) RETURN i.tags")).toEqual([stored]);
});

test.each([
  ["NA among numbers, where another column has it as text", "1,NA,1\n2,US,2\n", "1,NA,1\n2,NA,NA\n"],
  ["dates in the other order", "1,a,25/03/2020\n2,b,01/02/2020\n", "1,a,03/25/2020\n2,b,01/02/2020\n"],
  ["a leading zero in a column of integers", "1,a,5\n2,b,6\n", "1,a,05\n2,b,6\n"],
])("a night that would change what stored values mean is refused: %s", async (_, first, second) => {
  const { run, sync } = folder();
  await run({ items: `id,cc,n\n${first}` });
  expect((await failureOf(sync({ items: `id,cc,n\n${second}` }))).message).toMatch(/"n" of "Item" is stored as/);
});

async function afterFirst(first = FIRST) {
  const made = folder();
  await made.run(first);
  rmSync(made.path("in"), { recursive: true });
  return made;
}

test("a delta whose names are in another case updates the same rows", async () => {
  const { run, ask, edges } = await afterFirst();
  await run({ Orders: "ID,Customer_ID, Shop_Id\n10,1,9\n13,2,7\n" }, { merge: true });
  expect(await ask("MATCH (o:`Order`) RETURN o.id, o.shop_id")).toEqual(["10,9", "11,7", "12,8", "13,7"]);
  expect(await edges("HAS_CUSTOMER")).toContain("13,2");
});

test("a delta that lacks its key is refused", async () => {
  const { run } = await afterFirst();
  const { message } = await failureOf(run({ orders: "number,shop_id\n10,9\n" }, { merge: true }));
  expect(message).toContain('orders.csv has no column "id"');
});

test("a file that first comes in a delta gets its foreign keys, at the latest from the next sync", async () => {
  const tags = "code,title\nxxa,A\nxxb,B\nxxc,C\n";
  const { run, sync, ask, edges } = await afterFirst({ ...FIRST, tags });
  await run({ reviews: "id,order_id,about\n1,10,xxa\n2,12,xxb\n3,12,xxc\n" }, { merge: true });
  expect(await edges("HAS_ORDER")).toEqual(["1,10", "2,12", "3,12"]);
  await sync({ ...FIRST, tags });
  expect(await ask("MATCH (:Review)-[:ABOUT]->(t) RETURN t.code")).toEqual(["xxa", "xxb", "xxc"]);
});

test("NA stays no value in a delta's text, and names no vertex unless one has that key", async () => {
  const { run, ask } = await afterFirst({
    products: "id,title,weight\np1,Pen,NA\np2,Ink,5\n",
    countries: "code,name\nNA,Namibia\nNO,Norway\n",
    orders: "id,product_id,country\n1,p1,NO\n2,NA,NO\n",
  });
  await run({ products: "id,title\np2,NA\n", orders: "id,product_id,country\n3,NA,NA\n" }, { merge: true });
  expect(await ask("MATCH (p:Product) RETURN p.id, p.title")).toEqual(["p1,Pen", "p2,Ink"]);
  expect(await ask("MATCH (o:`Order`)-[]->(c:Country) RETURN o.id, c.code")).toEqual(["1,NO", "2,NO", "3,NA"]);
});

test("a delta in JSON keeps the order of day and month", async () => {
  const { run, write, ask } = await afterFirst({ items: "id,day\n1,25/03/2020\n" });
  write("in/items.jsonl", '{"id":2,"day":"06/07/2024"}\n');
  await run({}, { merge: true });
  expect(await ask("MATCH (i:Item) RETURN i.day")).toEqual(["2020-03-25", "2024-07-06"]);
});
