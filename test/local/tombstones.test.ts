import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { linesOf } from "../../src/feeds/topics/lines.js";
import { Tombstones } from "../../src/feeds/topics/tombstones.js";
import { OriginLog } from "../../src/sources/origins.js";
import { project } from "../support/project.js";

test("the table gives each key's last place, however it has grown", () => {
  const path = project().path("tombstones");
  const [table, model] = [new Tombstones(path), new Map()];
  for (let index = 0; index < 9000; index++) {
    const key = "k".repeat(index % 2) + ((index * 7) % 5000 || "");
    model.set(key, { partition: index % 3, offset: 2n ** 60n + BigInt(index), timestamp: index - 1 });
    table.set(Buffer.from(key), model.get(key));
  }
  const keys = [...model.keys(), "other"];
  expect(keys.map((key) => table.get(Buffer.from(key)))).toEqual(keys.map((key) => model.get(key)));
  expect(table.get(null)).toBeUndefined();
  table.close();
  expect(existsSync(path)).toBe(false);
});

test("a key's last tombstone takes its earlier messages away, in any partition", async () => {
  async function* partitionOf(messages, partition) {
    yield messages.map(([timestamp, key, value], offset) => ({
      partition,
      offset: BigInt(offset),
      timestamp,
      key: Buffer.from(key),
      value: value ? Buffer.from(value) : null,
    }));
  }
  const first = [
    [1, "a", "1"],
    [2, "b", "2"],
    [3, "a"],
    [6, "a", "3"],
  ];
  const second = [
    [4, "a", "4"],
    [5, "a"],
  ];
  const tombstones = new Tombstones(project().path("tombstones"));
  const lines = [];
  for await (const line of linesOf({
    read: () => [first, second].map(partitionOf),
    format: { encoding: "utf-8" },
    isWanted: () => true,
    deletes: () => true,
    sample: async () => [],
    origins: new OriginLog(),
    tombstones,
  }))
    lines.push(JSON.parse(line));
  tombstones.close();
  expect(lines).toEqual([2, expect.objectContaining({ __tombstone: "a" }), 3]);
});
