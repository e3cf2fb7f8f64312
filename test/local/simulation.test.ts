import { expect, test } from "vitest";
import { simulate } from "../../scripts/simulation/simulation.js";

test("600 simulated faults of every kind break none of the statements that exit code 0 proves", async () => {
  const faults = [];
  for (let seed = 1; faults.length < 600; seed++) {
    const verdict = await simulate(seed);
    expect(verdict.violation, `npm run simulate -- --seed ${seed}`).toBeUndefined();
    faults.push(...verdict.faults);
  }
  expect(new Set(faults).size).toBe(20);
});

test.each([
  ["a killed run whose statement still writes", 641],
  ["a restore of older values", 137],
  ["a node that another client deletes while a sync compares", 925],
])("%s is ridden out", async (_, seed) => {
  expect(await simulate(seed)).not.toHaveProperty("violation");
});

test("a seed replays the same", async () => {
  const [first, second] = [await simulate(137), await simulate(137)];
  expect([first.faults.length > 0, second.trace]).toEqual([true, first.trace]);
});
