import { expect, test } from "vitest";
import { verify } from "../../src/index.js";
import { proxyTo, startEachTestEmpty } from "../support/neo4j.js";
import { FIRST, nights } from "../support/nights.js";
import { countsOf, failureOf } from "../support/project.js";
import { widenRelationshipIds } from "../support/proxy.js";

startEachTestEmpty();

test.each([1, 2 ** 33 + 1])("relationship ids past 2^53, %d apart, are told apart", async (gap) => {
  const proxy = await proxyTo();
  widenRelationshipIds(proxy, gap);
  const night = nights(proxy.uri);
  const knows = (count, weight) => Array.from({ length: count }, (_, k) => `1,${2 + (k % 2)},${k},${weight}`);
  const weights = () => night.ask("MATCH ()-[r:KNOWS]->() RETURN r.w, count(*)");
  await night.load({ ...FIRST, knows: knows(120, 0.5) }, { verify: "values" });
  expect(await night.ask("MATCH ()-[r]->() RETURN DISTINCT id(r) > 2^59")).toEqual(["[true]"]);

  await night.load({ knows: knows(2, 1.5) }, { merge: true });
  expect(await weights()).toEqual(["[0.5,118]", "[1.5,2]"]);

  night.put({ knows: knows(100, 0.5), paid: ["1,2,5"] });
  expect((await failureOf(verify(night.manifest, { ...night.options, sync: true }))).exitCode).toBe(4);
  expect(countsOf(await night.sync({}), "deleted")).toMatchObject({ KNOWS: 20, PAID: 1 });
  expect(await weights()).toEqual(["[0.5,100]"]);
  await verify(night.manifest, night.options);
});
