import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { mapAhead } from "../../src/util/schedule.js";

/** Each item is the milliseconds that its work takes. A negative one fails, and a null fails to be taken. */
async function outcomeOf(items, most) {
  const seen = { results: [], running: 0, mostRunning: 0 };
  async function* taken() {
    for (const item of items) yield item ?? Promise.reject(new Error("not taken"));
  }
  const work = async (item) => {
    seen.mostRunning = Math.max(seen.mostRunning, ++seen.running);
    await sleep(Math.abs(item));
    seen.running--;
    return item < 0 ? Promise.reject(new Error(`${item}`)) : item;
  };
  try {
    for await (const result of mapAhead(taken(), most, work)) seen.results.push(result);
  } catch ({ message }) {
    seen.failure = message;
  }
  return seen;
}

test.each([
  ["results keep their order", [30, 1, 20, 2, 3], { results: [30, 1, 20, 2, 3] }],
  [
    "the earliest item's failure counts, once the others have ended",
    [1, -20, -1, 40],
    { results: [1], failure: "-20" },
  ],
  [
    "a failure to take an item follows the earlier results",
    [20, 1, 2, null],
    { results: [20, 1, 2], failure: "not taken" },
  ],
])("work that runs ahead: %s", async (_, items, expected) => {
  expect(await outcomeOf(items, 3)).toEqual({ ...expected, running: 0, mostRunning: 3 });
});
