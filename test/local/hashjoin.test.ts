import fc from "fast-check";
import { expect, test } from "vitest";
import { addRuns, HEADER_BYTES, noRuns, partitionsOf, RunWriter, readPartition } from "../../src/changes/hashjoin.js";
import { newRowsFile } from "../../src/staging/rowsfile.js";
import { project } from "../support/project.js";

/** Each record's body is its number, and then padding. */
function spill(file, identities, padding) {
  const [out, runs] = [new RunWriter(file), noRuns()];
  for (const [number, identity] of identities.entries()) {
    const place = out.beginRecord(4 + padding);
    out.view.setInt32(place, number, true);
    out.beginIdentity();
    out.append(Buffer.from(identity), 0, identity.length);
    out.endRecord();
    if (number % 37 === 0) addRuns(runs, out.finish());
  }
  addRuns(runs, out.finish());
  return runs;
}

test("the join brings together exactly the records whose identities have the same bytes", () => {
  const { path } = project();
  const identities = fc.array(fc.array(fc.constantFrom(0, 1, 255), { maxLength: 5 }), { maxLength: 200, size: "max" });
  const check = (left, right, padding, threads) => {
    const [file, found, naive] = [newRowsFile(path("join")), [], new Map()];
    for (const partition of partitionsOf([spill(file, left, padding), spill(file, right, padding)], threads)) {
      const records = readPartition(file.path, partition);
      const numbers = (side) => side.map((record) => records.view.getInt32(record + HEADER_BYTES, true));
      records.join((first, second) => found.push(JSON.stringify([numbers(first), numbers(second)])));
    }
    for (const [side, all] of [left, right].entries()) {
      for (const [number, identity] of all.entries()) {
        if (!naive.has(`${identity}`)) naive.set(`${identity}`, [[], []]);
        naive.get(`${identity}`)[side].push(number);
      }
    }
    expect(found.sort()).toEqual([...naive.values()].map((sides) => JSON.stringify(sides)).sort());
  };
  fc.assert(fc.property(identities, identities, fc.constantFrom(0, 3, 30_001), fc.integer({ min: 1, max: 8 }), check), {
    seed: 28,
    numRuns: 60,
  });
});
