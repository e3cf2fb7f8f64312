import fc from "fast-check";
import { expect, test } from "vitest";
import { IdSet } from "../../src/changes/idset.js";

test("a set of ids agrees with Set, for runs and for ids that are far apart", () => {
  const run = fc
    .tuple(fc.oneof(fc.bigInt(0n, 99n), fc.bigInt(0n, 2n ** 53n - 100n)), fc.nat(70))
    .map(([first, length]) => Array.from({ length }, (_, offset) => first + BigInt(offset)));
  const property = fc.property(fc.array(run, { maxLength: 80, size: "max" }), (runs) => {
    const [ids, naive] = [new IdSet(), new Set(runs.flat())];
    for (const id of runs.flat()) ids.add(Number(id));
    const view = new IdSet(ids.table);
    const near = runs.flat().flatMap((id) => [id, id + 1n, id ^ (1n << 31n), id ^ (1n << 32n), id ^ (1n << 52n)]);
    expect([ids.size, near.filter((id) => view.has(Number(id)) !== naive.has(id))]).toEqual([naive.size, []]);
    expect(ids.inParts(50).flatMap((part) => [...part])).toEqual([...naive].map(Number).sort((a, b) => a - b));
  });
  fc.assert(property, { seed: 26, numRuns: 40 });
});
