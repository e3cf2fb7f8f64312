import { expect, test } from "vitest";
import { SAFEGUARDS, type Safeguard } from "../../scripts/simulation/safeguards.js";
import type { Edge, Scenario } from "../../scripts/simulation/scenario.js";
import { type Script, type Strike, simulate } from "../../scripts/simulation/simulation.js";

test("600 simulated faults of every kind break none of the statements that exit code 0 proves", async () => {
  const faults = [];
  for (let seed = 1; faults.length < 600; seed++) {
    const verdict = await simulate(seed);
    expect(verdict.violation, `npm run simulate -- --seed ${seed}`).toBeUndefined();
    faults.push(...verdict.faults);
  }
  expect(new Set(faults).size).toBe(20);
});

const ids = [0, 1, 2, 3, 4, 5, 6, 7];
const nodes = ids.map((id) => ({ id, name: "same" }));
/** Every node has edges, so it does not matter which one another client picks. */
const ring = (type: Edge["type"], w = "new"): Edge[] =>
  ids.map((from) => ({ from, to: (from + 1) % ids.length, type, k: 0, w }));
const graph = { nodes, edges: ring("PARALLEL") };

const fill: Scenario = {
  engine: "transactional",
  mode: "fill",
  onDuplicate: "merge",
  noSchema: false,
  workers: 2,
  chunkSize: 2,
  verify: "counts",
  stored: { nodes: [], edges: [] },
  input: graph,
};

/**
 * Between the nodes and the edges, a node is deleted. Once the lease is cut, another client's new one takes its id, which
 * leaves a node too many and so exit code 4.
 */
const takenId: Strike[] = [{ before: "change indexes", faults: ["delete", "lease cut"] }];

const refused = /^Exit 2 has no cause: The database holds nodes that this unfinished load did not write/;
const doubled = /^Exit 4 has no cause: .*all relationships: (9|1\d) stored, 8 expected/s;
const misplaced = /^2: an edge of node \d is attached to node \d{4}/;

/**
 * `exit` is the load's code with the safeguard, and `caught` the violation without it. With `isRace`, the order in which
 * the writers get on may spare a load that lacks the safeguard.
 */
const SCRIPTS: Record<Safeguard, Script & { exit: number; caught: RegExp; isRace?: boolean }> = {
  // The commit arrives after the kill, so the next run finds nodes whose commit is not in the ledger.
  "noting a chunk's start": {
    scenario: fill,
    strikes: [{ before: "commit create nodes", faults: ["late statement"] }],
    exit: 0,
    caught: refused,
  },
  "waiting for another load": {
    scenario: { ...fill, mode: "merge", stored: { nodes, edges: [] } },
    strikes: [{ before: "other", faults: ["rival load"] }],
    exit: 0,
    caught: /^5: two loads write at once|^1: exit 0 lacks \[\] and has too many of \[\(/,
    isRace: true,
  },
  "ending a killed run's transactions": {
    scenario: fill,
    strikes: [{ before: "commit create edges", faults: ["late statement"], landsBefore: "finish" }],
    exit: 0,
    caught: doubled,
  },
  "waiting for terminated statements": {
    scenario: { ...fill, engine: "analytical" },
    strikes: [{ before: "create edges", faults: ["late statement"], landsBefore: "finish" }],
    exit: 0,
    caught: doubled,
  },
  "checking the lease before a commit": {
    scenario: fill,
    strikes: takenId,
    exit: 4,
    caught: misplaced,
  },
  "noticing a new lease": {
    scenario: fill,
    strikes: takenId,
    exit: 4,
    caught: misplaced,
  },
  // Only the values of edges tell the two graphs apart, and this engine has no bookmarks to tell of the restore.
  "noticing a restart": {
    scenario: {
      ...fill,
      engine: "analytical",
      mode: "replace",
      stored: { nodes, edges: ring("KEYED", "old") },
      input: { nodes, edges: ring("KEYED") },
    },
    strikes: [{ before: "finish", faults: ["restore"] }],
    exit: 4,
    caught: /^1: exit 0 .* too many of .*KEYED 0 old/,
  },
  // A repair would notice an old value, but it takes an old property for another client's and leaves it.
  "noticing a restore from before the wipe": {
    scenario: {
      ...fill,
      mode: "replace",
      stored: { ...graph, nodes: nodes.map((node) => ({ ...node, retired: "old" })) },
    },
    strikes: [{ before: "finish", faults: ["restore"] }],
    exit: 0,
    caught: /^1: exit 0 .* too many of .*same old/,
  },
  "deleting a torn node": {
    scenario: { ...fill, engine: "analytical" },
    strikes: [{ before: "create nodes", faults: ["out of memory"] }],
    exit: 0,
    caught: refused,
  },
  // The nodes with no key are equal, and each has its own two owners.
  "saving the ids of nodes with no key": {
    scenario: {
      ...fill,
      input: { nodes, edges: [], things: ids.map((id) => ({ name: "same", owners: [id, (id + 1) % ids.length] })) },
    },
    strikes: [{ before: "commit create edges", skip: 4, faults: ["kill"] }],
    exit: 0,
    caught: /^1: exit 0 lacks \[\(K same|^Exit 4 has no cause: .*OWNS/s,
    isRace: true,
  },
  // Each edge has an equal one in the database already, which a repair could take for it.
  "saving an IMPORT's baseline": {
    scenario: { ...fill, mode: "append", onDuplicate: "ignore", stored: graph, input: { ...graph, nodes: [] } },
    strikes: [{ before: "commit create edges", faults: ["lost request"] }],
    exit: 0,
    caught: /^1: exit 0 lacks \[\(\d\)-\[PARALLEL/,
  },
  "counting what was written": {
    scenario: fill,
    strikes: [{ before: "finish", faults: ["delete"] }],
    exit: 0,
    caught: /^1: exit 0 lacks \[\(/,
  },
  // The fault is in the input, which has lost one row more than the limit allows.
  "the delete limit": {
    scenario: {
      ...fill,
      mode: "sync",
      isLimited: true,
      refusal: "limit",
      stored: graph,
      input: { nodes, edges: graph.edges.slice(3) },
    },
    strikes: [],
    exit: 3,
    caught: /^4: a load that cannot finish exits 0/,
  },
};

const SEEDS = [1, 2, 3, 4, 5];

test.each(SAFEGUARDS)("a scripted fault does harm only without %s", async (without) => {
  const { exit, caught, isRace, ...script } = SCRIPTS[without];
  const violations = [];
  for (const seed of SEEDS) {
    const { violation, outcome, trace } = await simulate(seed, script);
    const expected = [undefined, `${script.scenario.mode}: exit ${exit}`];
    expect([violation, outcome], `Seed ${seed}:\n${trace.join("\n")}`).toEqual(expected);
    violations.push((await simulate(seed, { ...script, without })).violation);
  }
  const found = violations.filter((violation) => violation !== undefined);
  expect(found.length).toBeGreaterThanOrEqual(isRace ? 1 : SEEDS.length);
  for (const violation of found) expect(violation).toMatch(caught);
});

test("an IMPORT is rejected if a node that it has edges to is deleted before it looks", async () => {
  const scenario: Scenario = { ...fill, mode: "append", stored: { nodes, edges: [] }, input: { ...graph, nodes: [] } };
  const verdict = await simulate(1, { scenario, strikes: [{ before: "read nodes", faults: ["delete"] }] });
  expect([verdict.violation, verdict.outcome]).toEqual([undefined, "append: exit 3"]);
});

test.each<[Strike, string]>([
  [{ before: "delete edges", faults: ["kill"] }, "The script has waited in vain for delete edges."],
  [{ before: "finish", faults: ["conflict"] }, "The script's conflict cannot strike before finish."],
  [{ before: "create nodes", faults: ["delete"] }, "The script's delete cannot strike before create nodes."],
])("a script does not pass if its fault never strikes: %j", async (strike, violation) => {
  expect(await simulate(1, { scenario: fill, strikes: [strike] })).toMatchObject({ violation });
});

test("on Memgraph, a copy from before the wipe that has only more properties does not pass for the new graph", async () => {
  const stored = { ...graph, nodes: nodes.map((node) => ({ ...node, retired: "old" })) };
  const scenario = { ...fill, engine: "analytical", mode: "replace", stored };
  const { outcome } = await simulate(1, { scenario, strikes: [{ before: "finish", faults: ["restore"] }] });
  expect(outcome).toBe("replace: exit 4");
});

test("a sync counts a deletion once, though a restore has undone it", async () => {
  const scenario = { ...fill, mode: "sync", stored: graph, input: { nodes, edges: graph.edges.slice(2) } };
  const { outcome, trace } = await simulate(1, { scenario, strikes: [{ before: "finish", faults: ["restore"] }] });
  const { deleted } = JSON.parse(trace.at(-1).replace(/^[^{]*/, "")).changes;
  expect([outcome, deleted.edges]).toEqual(["sync: exit 0", [0, 2]]);
});

test("a seed replays the same", async () => {
  for (let [seed, faults] = [1, 0]; faults < 30; seed++) {
    const first = await simulate(seed);
    expect(await simulate(seed)).toEqual(first);
    faults += first.faults.length;
  }
});
