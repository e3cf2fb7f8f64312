/** Folders that are laid out as published graphs are. The data is made up. */
import { expect, test } from "vitest";
import { fold, init, load, query } from "../../src/index.js";
import { range } from "../../src/util/lists.js";
import { fileOf } from "../support/duckdb.js";
import { folding, refusal } from "../support/folded.js";
import { project } from "../support/project.js";

const whole = ({ folder }) => folder;
const rows = (header, count, row) => [header ?? [], range(count).map((index) => row(index + 1)), ""].flat().join("\n");
const shapeOf = ({ runs }) =>
  runs
    .filter(({ folded }) => folded > 0)
    .map(({ type: { name, edge_id }, folded }) => `${name ?? `${edge_id[0]}-${edge_id[2]}-${edge_id[1]}`} ${folded}`)
    .sort();

async function loaded(files) {
  const { summary, rejects, ...graph } = await folding(files, whole);
  expect(rejects).toEqual([]);
  return { ...graph, shape: shapeOf(summary), notices: summary.notices.join("\n") };
}

test("numbers that fall among dense keys are no foreign key, and those that follow sparse keys are one", async () => {
  const { shape, nodes } = await loaded({
    // Dense up to 400, and then one in ten.
    "carriers.dat": rows(undefined, 700, (id) => `${id <= 400 ? id : 400 + 10 * (id - 400)},Carrier ${id}`),
    "fields.dat": rows(undefined, 200, (id) => `${id},Field ${id},${2 + ((id * 7) % 390)}`),
    "hangars.dat": rows(undefined, 100, (id) => `${id},Hangar ${id},${400 + 30 * id}`),
  });
  expect(shape).toEqual(["Carrier 700", "Field 200", "Hangar 100", "Hangar-HAS_CARRIER-Carrier 100"]);
  expect(nodes).toContain('Field{column1:1n,column2:"Field 1",column3:9n}');
});

test("a second key makes no loop, and a key that two tables have belongs to the one with all its values", async () => {
  const { shape } = await loaded({
    "stops.txt": "stop_id,stop_code,stop_name,parent_station\nS1,S1,Quay,\nS2,S2,Quay east,S1\nS3,S3,Hill,\n",
    "calendar.txt": "service_id,monday\nWEEK,1\nEND,0\n",
    "calendar_dates.txt": "service_id,date,exception_type\nWEEK,20240101,2\n",
    "trips.txt": "service_id,trip_id\nWEEK,T1\nWEEK,T2\n",
  });
  expect(shape.filter((each) => each.includes("-"))).toEqual([
    "CalendarDate-HAS_CALENDAR-Calendar 1",
    "Stop-PARENT_STATION-Stop 1",
    "Trip-SERVICE-Calendar 2",
  ]);
});

const KGX = {
  "kg_nodes.tsv":
    "id\tname\tcategory\nG:1\tone\tkb:Gene\nD:2\ttwo\tkb:Disease\nG:1\tone\tkb:Gene\nG:3\tthree\tkb:Gene\n",
  "kg_edges.tsv":
    "id\tsubject\tpredicate\tobject\trelation\ne1\tG:1\tkb:causes\tD:2\tRO:1\ne2\tG:1\tkb:binds\tG:3\tRO:2\n",
};

test("triples beside a node table that repeats a row are edges, typed by their predicate", async () => {
  const { shape, edges } = await loaded(KGX);
  expect(shape).toEqual(["KgNode 3", "KgNode-kb:binds-KgNode 1", "KgNode-kb:causes-KgNode 1"]);
  expect(edges[0]).toMatch(/id:"G:1".*-kb:binds\{id:"e2",relation:"RO:2"\}->.*id:"G:3"/);
});

const retrieval = async () => ({
  "entities.parquet": await fileOf(
    "SELECT 'e-' || n AS id, n AS human_readable_id, 'NAME ' || n AS title, ['u-0'] AS text_unit_ids FROM range(4) t(n)",
  ),
  "relationships.parquet": await fileOf(
    "SELECT 'r-' || n AS id, n AS human_readable_id, 'NAME ' || n AS source, 'NAME 3' AS target, ['u-0'] AS text_unit_ids FROM range(3) t(n)",
  ),
  "text_units.parquet": await fileOf(
    "SELECT 'u-' || n AS id, n AS human_readable_id, ['e-1', 'e-2'] AS entity_ids, ['r-0'] AS relationship_ids FROM range(2) t(n)",
  ),
});

test("edges find their ends by a title, and lists by ids", async () => {
  const { shape, notices } = await loaded(await retrieval());
  expect(shape).toEqual([
    "Entity 4",
    "Entity-HAS_TEXT_UNIT-TextUnit 4",
    "Entity-RELATIONSHIPS-Entity 3",
    "TextUnit 2",
    "TextUnit-HAS_ENTITY-Entity 4",
  ]);
  expect(notices).toContain('"relationship_ids" stays a property');
});

const FILMS = {
  "movies.csv": "movieId,title,,,,\n1,Ash,,,,\n2,Elm,,,,\n3,Oak,,,,\n",
  "ratings.csv": "userId,movieId,rating\n1,1,4.5\n1,3,2.0\n2,1,3.0\n",
  "tags.csv": "userId,movieId,tag\n9,2,slow\n",
  "links.csv": "movieId,imdbId,tmdbId\n1,0114,8\n2,0113,9\n",
};

test("an id with no table is a vertex, and a padded header is a header", async () => {
  const { shape, nodes } = await loaded(FILMS);
  expect(shape).toEqual([
    "Link 2",
    "Link-HAS_MOVIE-Movie 2",
    "Movie 3",
    "User 3",
    "User-RATED-Movie 3",
    "User-TAGGED-Movie 1",
  ]);
  expect(nodes).toContain('Movie{movieId:1n,title:"Ash"}');
});

test("the numbers of an order's lines are no vertices", async () => {
  const { shape } = await loaded({ "orders.csv": "id\n7\n8\n", "lines.csv": "order_id,item_id\n7,1\n7,2\n8,1\n" });
  expect(shape).toEqual(["Line 3", "Line-HAS_ORDER-Order 3", "Order 2"]);
});

test("tables that share a key are linked, also by lists with commas, and their stray quotes are text", async () => {
  const { shape, nodes } = await loaded({
    "title.basics.tsv": 'tconst\tprimaryTitle\tstartYear\ntt001\t"Ash\t1990\ntt002\tElm\t\\N\ntt003\tOak\t2001\n',
    "title.ratings.tsv": "tconst\taverageRating\ntt001\t5.5\ntt003\t7.1\n",
    "title.crew.tsv": "tconst\tdirectors\ntt001\tnm001,nm002\ntt002\tnm003\ntt003\t\\N\n",
    "name.basics.tsv": "nconst\tprimaryName\nnm001\tAnn\nnm002\tBo\nnm003\tCy\n",
  });
  expect(shape.filter((each) => each.includes("-"))).toEqual([
    "TitleCrew-DIRECTORS-Name 3",
    "TitleCrew-HAS_TITLE_BASIC-TitleBasic 3",
    "TitleRating-HAS_TITLE_BASIC-TitleBasic 2",
  ]);
  expect(nodes.join()).toContain('primaryTitle:"\\"Ash"');
});

const SPLIT = {
  "nodes/person.csv": "id,name\n1,Ann\n2,Bo\n3,Cy\n",
  "nodes/firm.csv": "id,name\n1,Acme\n2,Bolt\n",
};

test("folders of nodes and edges give the graph, where the names or the keys say which the ends are", async () => {
  const byName = await loaded({ ...SPLIT, "edges/person_works_at_firm.csv": "to,from\n1,2\n" });
  expect(byName.edges).toEqual(['Person{id:2n,name:"Bo"}-WORKS_AT{}->Firm{id:1n,name:"Acme"}']);
  const byKeys = await loaded({ ...SPLIT, "nodes/firm.csv": "id\nf1\n", "edges/owns.csv": "from,to\n3,f1\n" });
  expect(byKeys.shape).toContain("Person-OWNS-Firm 1");
});

test("ends that fit several tables stop a load, and are a choice in a draft", async () => {
  const files = { ...SPLIT, "edges/owns.csv": "from,to\n3,1\n" };
  expect(await refusal(files, whole)).toMatchObject({
    exitCode: 2,
    message: expect.stringMatching(/"from" fits "person", and "to" fits "firm", "person"\. Which.*graphfold init/s),
  });
  const { folder, path, write, stagingDir } = project(files);
  const { manifest, runs } = await init([folder], { out: path("m.yaml") });
  expect(shapeOf({ runs })).toEqual(["Firm 2", "Own 1", "Person 3"]);
  write("m.yaml", manifest.replace("# - {source: Person, target: Firm", "- {source: Person, target: Firm"));
  expect(shapeOf(await fold(path("m.yaml"), { stagingDir }))).toContain("Person-OWNS-Firm 1");
});

test.each([
  [
    "ends in two tables",
    { "genes.csv": "id\ng1\ng2\n", "drugs.csv": "id\nd1\n", "edges.csv": "source,target\ng1,g2\nd1,g1\n" },
    "in part",
  ],
  ["ends in no table", { "nodes.csv": "id\na\nb\n", "edges.csv": "source,target\n1,2\n" }, "fits no table's key"],
  [
    "a key that rows with other values share",
    { "nodes.csv": `${rows("id,name", 20, (id) => `n${id},N${id}`)}n7,Other\n`, "edges.csv": "source,target\nn1,n7\n" },
    'share one, such as "n7"',
  ],
])("%s stop a load", async (_, files, message) => {
  expect((await refusal(files, whole)).message).toContain(message);
});

test.each([
  [
    "Gephi's columns",
    { "ties.csv": "Source,Target,Type,Weight\nAnn,Bo,Undirected,2\nAnn,Cy,Undirected,1\n" },
    ["Node 3", "Node-TIES-Node 2"],
  ],
  ["twins", { "ppi.tsv": "gene1\tgene2\nAB1\tCD2\nAB1\tEF3\nCD2\tEF3\n" }, ["Node 3", "Node-PPI-Node 3"]],
  ["two lines of an address", { "letters.csv": "line1,line2\nQuay 1,Ely\nQuay 1,Rye\n" }, ["Letter 2"]],
  ["no header", { "edges.txt": "0 1\n0 2\n1 2\n" }, ["Node 3", "Node-EDGES-Node 3"]],
  [
    "triples with no header",
    { "train.txt": rows(undefined, 8, (id) => `/m/${id % 4}\t${id % 2 ? "likes" : "knows"}\t/m/${id % 5}`) },
    ["Node 5", "Node-knows-Node 4", "Node-likes-Node 4"],
  ],
  ["a range of years", { "reigns.csv": "from,to,name\n1500,1520,A\n1500,1530,A\n" }, ["Reign 2"]],
])("a table with %s and no other", async (_, files, shape) => {
  expect((await loaded(files)).shape).toEqual(shape);
});

test("a first row of codes is data, and a header above codes is not", async () => {
  const lands = rows(undefined, 8, (id) => `Land ${"abcdefgh"[id - 1]},A${"ABCDEFGH"[id - 1]}`);
  expect((await loaded({ "lands.dat": lands, "places.csv": `Place,ID\n${lands}` })).shape).toEqual(
    expect.arrayContaining(["Land 8", "Place 8"]),
  );
});

test("mongoexport's wrappers are keys, dates and numbers, and _id keeps its name", async () => {
  const oid = (number) => `{"$oid": "65a0000000000000000000${number}"}`;
  const { nodes, shape } = await loaded({
    "users.json": `{"_id":${oid(11)},"born":{"$date":{"$numberLong":"-1000"}},"n":{"$numberLong":"9007199254740993"}}\n{"_id":${oid(12)},"born":{"$date":"2001-02-03T04:05:06Z"},"bio":"{\\"$oid\\":\\"x\\"}"}\n`,
    "posts.json": `{"_id":${oid(21)},"author":${oid(11)},"liked_by":[${oid(11)},${oid(12)}]}\n`,
  });
  expect(shape).toEqual(["Post 1", "Post-AUTHOR-User 1", "Post-LIKED_BY-User 2", "User 2"]);
  expect(nodes.slice(1)).toEqual([
    'User{_id:"65a000000000000000000011",born:<1969-12-31T23:59:59Z>,n:9007199254740993n}',
    'User{_id:"65a000000000000000000012",bio:"{\\"$oid\\":\\"x\\"}",born:<2001-02-03T04:05:06Z>}',
  ]);
});

test("a draft names the files that it leaves out", async () => {
  const { manifest } = await init([
    project({ "a.csv": "id\n1\n", "b.csv": "", "plot.png": "x", "old/a.csv": "id\n2\n" }).folder,
  ]);
  expect(manifest).toMatch(
    /^# These folders are left out: "old".*^# These files are left out: .*plot.png.*^# .*b.csv has no columns/ms,
  );
});

test.each([
  ["types from a column", async () => KGX, { "kg_edges.tsv": "subject\tpredicate\tobject\nG:3\tkb:cures\tD:2\n" }, 3],
  ["vertices with no table", async () => FILMS, { "ratings.csv": "userId,movieId,rating\n5,2,1\n" }, 7],
])("%s outlast a sync and a merge", async (_, first, delta, count) => {
  const [night, next] = [project(await first()), project(delta)];
  const options = { to: project().path("g.db"), stagingDir: night.stagingDir };
  await load(night.folder, options);
  await load(next.folder, { ...options, merge: true });
  const edges = async () => (await query("MATCH ()-[r]->() RETURN count(r) AS n", { to: options.to })).rows[0].n;
  expect(Number(await edges())).toBe(count);
  await load(night.folder, { ...options, sync: true, prune: true, maxDeletes: "unlimited" });
  expect(Number(await edges())).toBe(count - 1);
});

test("a sync of ends that are found by a title changes nothing", async () => {
  const { folder, stagingDir } = project(await retrieval());
  const options = { to: project().path("g.db"), stagingDir };
  const { runs } = await load(folder, options);
  const again = await load(folder, { ...options, sync: true, maxDeletes: 0 });
  expect([shapeOf(again), again.undeclared]).toEqual([shapeOf({ runs }), undefined]);
});

test("a column that numbers each table's rows joins nothing", async () => {
  const { shape } = await loaded({
    "squads.csv": rows("key_id,team", 9, (id) => `${id},T${id % 2}`),
    "goals.csv": rows("key_id,minute", 5, (id) => `${id},${id + 2}`),
  });
  expect(shape).toEqual(["Goal 5", "Squad 9"]);
});

test("the last word of a table's name is enough, and a table of connections has edges", async () => {
  const { shape } = await loaded({
    "city.stations.csv": "id,name\n1,Quay\n2,Hill\n",
    "city.lines.csv": "line,name\n1,Red\n2,Blue\n",
    "city.connections.csv": "station1,station2,line\n1,2,1\n1,2,2\n",
  });
  expect(shape).toContain("CityStation-CITY_CONNECTIONS-CityStation 2");
});

test("several files of triples share their types", async () => {
  const triples = (offset) =>
    rows(undefined, 8, (id) => `thing${id % 4}\t${id % 2 ? "likes" : "knows"}\tthing${(id + offset) % 5}`);
  const { shape } = await loaded({ "train.txt": triples(0), "test.txt": triples(1) });
  expect(shape).toEqual(["Node 5", "Node-knows-Node 8", "Node-likes-Node 8"]);
});

test("pairs of numbers with no header are edges where they share sparse ids, and a choice where those are small", async () => {
  expect((await loaded({ "papers.cites": "35\t1033\n35\t9001\n1033\t9001\n" })).shape).toEqual([
    "Node 3",
    "Node-PAPERS-Node 3",
  ]);
  expect((await refusal({ "pairs.txt": "1\t2\n1\t3\n2\t3\n" }, whole)).message).toContain("give it to --edges");
});

test("an object beside mongoexport's wrappers is its JSON", async () => {
  const { nodes } = await loaded({
    "a.json": '{"_id":{"$oid":"65a0"},"home":{"floor":{"$numberInt":"2"}},"of":[{}]}\n',
  });
  expect(nodes).toEqual(['A{_id:"65a0",home:"{\\"floor\\":2}",of:"[{}]"}']);
});

const USERS = { "users.csv": "id\n1\n2\n3\n" };

test.each([
  "follower_id,followed_id\n1,2",
  "following_id,follower_id\n2,1",
  "sender_id,receiver_id\n1,2",
  "blocked_id,blocker_id\n2,1",
  "to_user_id,from_user_id\n2,1",
  "cited_user,citing_user\n2,1",
  "target_idx,source_idx\n2,1",
])("%j is an edge from the first user to the second", async (text) => {
  expect((await loaded({ ...USERS, "ties.csv": `${text}\n` })).edges).toEqual(["User{id:1n}-TIES{}->User{id:2n}"]);
});

test.each([
  [
    "an id that falls among another table's keys",
    { ...USERS, "likes.csv": "user_id,peer_id\n1,3\n1,2\n2,3\n" },
    "Are they those",
  ],
  [
    "ends that another column fits better than the key",
    {
      "nodes.csv": rows("index,id", 30, (id) => `${id - 1},${id}`),
      "edges.csv": rows("source,target", 29, (id) => `${id - 1},${id}`),
    },
    '"nodes", "nodes.index"',
  ],
  [
    "two files of numbers with no table",
    { "a_b.csv": "source,target\n1,1\n1,2\n", "a_c.csv": "source,target\n1,1\n1,2\n" },
    "all of one kind",
  ],
])("%s is a choice", async (_, files, message) => {
  expect((await refusal(files, whole)).message).toContain(message);
});

test.each([
  ["a channel and an amount", { "plans.csv": "month,source,target\n1,web,80\n1,shop,90\n2,web,80\n" }, ["Plan 3"]],
  ["Namibia", { "edges.csv": "from,to\nNA,ZA\nZA,NA\n" }, ["Node 2", "Node-EDGES-Node 2"]],
  [
    "ends that say what they are",
    { "branches.csv": "id\n1\n2\n", "pays.csv": "from_account_id,to_account_id\n1,2\n1,1\n" },
    ["Account 2", "Account-PAYS-Account 2", "Branch 2"],
  ],
  [
    "a first row whose predicate comes again",
    { "kg.tsv": `Paris\tcapital_of\tFrance\n${rows(undefined, 6, (id) => `C${id}\tcapital_of\tL${id}`)}` },
    ["Kg 7"],
  ],
  [
    "a list of its own ids",
    { "users.jsonl": rows(undefined, 4, (id) => `{"id":"user-0${id}","pals":["user-0${1 + (id % 4)}"]}`) },
    ["User 4", "User-PALS-User 4"],
  ],
  [
    "a table of papers beside their citations",
    { "set.cites": "35\t1033\n35\t9001\n", "set.content": "35\t0\ta\n1033\t1\tb\n9001\t1\tc\n" },
    ["SetContent 3", "SetContent-SET_CITES-SetContent 2"],
  ],
])("%s", async (_, files, shape) => {
  expect((await loaded(files)).shape).toEqual(shape);
});

test("a numbered id names its table, and a role finds a table whose name has a prefix", async () => {
  const { shape } = await loaded({
    "raw_customers.csv": rows("id,name", 6, (id) => `${id},Customer ${id}`),
    "raw_orders.csv": rows("id,user_id,total", 5, (id) => `${id},${1 + (id % 3)},${id}.5`),
    "Person.csv": rows("id,name", 4, (id) => `${id},Person ${id}`),
    "Person_knows_Person.csv": "since,until,isClose,Person1.id,Person2.id\n2001,2005,true,1,2\n2001,2005,false,1,3\n",
  });
  expect(shape.filter((each) => each.includes("-"))).toEqual(["Person-KNOWS-Person 2", "RawOrder-USER-RawCustomer 5"]);
});

test("a reply of a post is an edge, and a number of posts is none", async () => {
  const { shape } = await loaded({
    "posts.csv": rows("id,title", 5, (id) => `${id},Post ${id}`),
    "notes.csv": "id,reply_of_post,number_of_posts\n11,1,2\n12,1,3\n13,4,2\n",
    "places.csv": "id,name,isPartOf\n21,Land,\n22,Town,21\n23,Port,21\n",
  });
  expect(shape.filter((each) => each.includes("-"))).toEqual(["Note-REPLY_OF_POST-Post 3", "Place-IS_PART_OF-Place 2"]);
});

test.for([
  ["%", " "],
  ["#", " "],
  ["%", "\t"],
])("comments that start with %j are no part of an edge list that %j splits", async ([mark, gap]) => {
  const list = `${mark} directed, with weights\n${mark} 3 3 3\n${["1 2 5", "1 3 1", "2 3 1"].join("\n").replaceAll(" ", gap)}\n`;
  const { shape, notices } = await loaded({ "edges.txt": list, "README.net": "About, the, data\nand more\n" });
  expect(shape).toEqual(["Node 3", "Node-EDGES-Node 3"]);
  expect(notices).toMatch(/left out: .*README\.net/);
  expect((await refusal({ "out.net1": list }, whole)).message).toMatch(/may be an edge list/);
});

test("an adjacency matrix stops the load, and a table of measures does not", async () => {
  const square = { "ties.csv": ",ann,bob,cy\nann,0,1,0\nbob,1,0,1\ncy,0,1,0\n" };
  const twoKinds = { "reads.csv": ",u1,u2,u3\ns1,0,1,0\ns2,1,0,1\n", "users.csv": "id,age\nu1,30\nu2,31\nu3,32\n" };
  for (const files of [square, twoKinds]) expect((await refusal(files, whole)).message).toContain("adjacency matrix");
  expect((await loaded({ "boxes.csv": "name,x,y,z\na,1,2,3\nx,4,5,6\n" })).shape).toEqual(["Box 2"]);
});

test("a table keeps its own name where its folder and another table would make the same", async () => {
  const { folder, stagingDir } = project({
    "film/film.csv": "id,title\n1,One\n2,Two\n",
    "film/genres.csv": "id,name\n7,Noir\n",
    "film/film_genres.csv": "film_id,genre_id\n1,7\n2,7\n",
  });
  expect(shapeOf(await fold(`${folder}/film`, { stagingDir }))).toContain("Film-HAS_GENRE-Genre 2");
});

test("part files join the table with their columns only from a folder that names no table", async () => {
  const options = { to: project().path("g.db"), stagingDir: project().stagingDir };
  for (const [index, name] of ["customers", "delta", "suppliers"].entries()) {
    const { folder } = project({ [`${name}/part-0.csv`]: `id,name\n${index},${name}\n` });
    await load(folder, { ...options, merge: index > 0 });
  }
  const { rows } = await query("MATCH (n) RETURN label(n) AS label ORDER BY n.id", { to: options.to });
  expect(rows.map(({ label }) => label)).toEqual(["Customer", "Customer", "Supplier"]);
});
