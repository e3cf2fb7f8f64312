/** Neo4j plans by its counts, so a statement that seeks in one graph may scan in another, once for each of its rows. */
import { expect, test } from "vitest";
import { message, TAGS, unpack } from "../../scripts/bolt/packstream.js";
import { tagOf } from "../../scripts/bolt/proxy.js";
import { verify } from "../../src/index.js";
import { cypher } from "../support/graph.js";
import { proxyTo, startEachTestEmpty, to } from "../support/neo4j.js";
import { FIRST, nights, specOf } from "../support/nights.js";

startEachTestEmpty();

/** The right side of an Apply or a product runs once for each row of its left. */
const scansOf = ({ operatorType, children = [] }, repeats = false) => [
  ...(operatorType.includes("Scan") ? [repeats ? "for each row" : "once"] : []),
  ...children.flatMap((child, side) => scansOf(child, repeats || (side > 0 && /Apply|Cartesian/.test(operatorType)))),
];

/** By its text, the scans of each statement that takes rows. */
function explainAll(proxy) {
  const plans = new Map();
  proxy.handler = async (sent, link) => {
    const { statement } = link;
    if (tagOf(sent) === TAGS.RUN && /^UNWIND|\$ids/.test(statement)) {
      const rest = sent.subarray(sent.indexOf(statement) + Buffer.byteLength(statement));
      const run = message("RUN", `EXPLAIN ${statement}`);
      await link.forward(Buffer.concat([sent.subarray(0, 2), run.subarray(2), rest]));
      const { plan } = unpack((await link.forward(message("PULL", { n: -1n }))).at(-1)).fields[0];
      plans.set(statement, [...(plans.get(statement) ?? []), ...scansOf(plan)]);
    }
    return link.forward(sent);
  };
  return plans;
}

const GROW =
  "UNWIND range(1, 20000) AS i CREATE (a:Other)-[:KNOWS]->(b:Other)-[:PAID]->(a), (a)-[:SITS]->(b), (a)-[:ON]->(b)";

test.each([
  ["a nearly empty graph", "more than once", "RETURN 1", ["once"]],
  ["a large graph", "at all", GROW, []],
])("in %s, no statement of a merge or a sync scans %s", async (_, __, growth, allowed) => {
  const proxy = await proxyTo();
  const [plans, night] = [explainAll(proxy), nights(proxy.uri)];
  await night.load(FIRST);
  await verify(night.manifest, night.options);
  await cypher(to, growth);
  await cypher(to, "CALL db.clearQueryCaches()");
  await night.load({ people: ["1,Ann,31", "5,Ed,"], knows: ["1,2,1,0.75", "5,1,1,"] }, { merge: true });
  await night.sync({ people: ["1,Ann,", "2,Bo,40", "4,Di,60"], knows: ["1,2,1,0.25", "4,2,1,"], paid: ["1,2,5"] });
  const delta = nights(proxy.uri, specOf({ delete_when: "op = 'D'" }));
  delta.write("people.csv", "op,id,name,age\nD,4,,\n");
  delta.write("knows.csv", "op,from,to,k,w\nD,1,2,1,\n");
  await delta.load({}, { merge: true, only: ["people", "knows"] });
  const statements = [...plans.keys()].join("\n");
  for (const kind of [/properties\(x\)/, /CREATE \(n/, /CREATE \(a/, /SET n/, /SET r/, /DELETE r/, /DETACH DELETE/])
    expect(statements).toMatch(kind);
  expect([...plans].filter(([, scans]) => scans.some((each) => !allowed.includes(each)))).toEqual([]);
});
