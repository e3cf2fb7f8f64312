import { chmodSync, readdirSync, readFileSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { countFold } from "../../src/commands/accepting.js";
import { toFailure } from "../../src/commands/failure.js";
import { ensureFold, findFold } from "../../src/commands/folding.js";
import { requestFor } from "../../src/commands/input.js";
import { runWithInput } from "../../src/commands/run.js";
import { fold } from "../../src/index.js";
import { lock } from "../../src/staging/lock.js";
import { fileOf } from "../support/duckdb.js";
import { storedCase } from "../support/fixtures.js";
import { foldedGraph, single } from "../support/folded.js";
import { cli, countsOf, EXECUTABLE, failureOf, project } from "../support/project.js";

describe("a file that changes", () => {
  const CHANGED = { exitCode: 1, message: expect.stringMatching(/^\S*rows2\.csv changed while it was read/) };
  const WHOLE = "id\n2\n3\nx\n";
  const two = () => project({ "rows1.csv": "id\n1\n", "rows2.csv": WHOLE }, single(["id:INT"]));

  test.each([
    ["is cut short, and restored after the fold", "id\n2\n", false],
    ["is cut short, and restored with its old times before the fold ends", "id\n2\n", true],
    ["keeps its size", "id\n4\n5\nx\n", false],
  ])("and %s stops the fold, and none is kept", async (_, changed, restoresEarly) => {
    const { manifest, stagingDir, path, write } = two();
    utimesSync(path("rows2.csv"), 1000, 1000);
    const restore = () => [write("rows2.csv", WHOLE), utimesSync(path("rows2.csv"), 1000, 1000)];
    // One event starts the phase, and one follows each file.
    const steps = [() => {}, () => write("rows2.csv", changed), () => restoresEarly && restore()];
    const onProgress = ({ phase }) => phase === "fold" && steps.shift()?.();
    expect(await failureOf(fold(manifest, { stagingDir, maxRejects: 1, onProgress }))).toMatchObject(CHANGED);
    restore();
    expect(countsOf(await fold(manifest, { stagingDir, maxRejects: 1 }))).toEqual({ P: 3 });
  });

  test("between planning and the fingerprint stops the run", async () => {
    const { path, stagingDir, write } = project({ "rows2.csv": "id:ID,a,b\n1,x,y\n" });
    const run = runWithInput(requestFor({ nodes: [path("rows2.csv")] }), { stagingDir }, (context) => {
      write("rows2.csv", "id:ID,b,a\n1,y,x\n2,y,x\n");
      return findFold(context);
    });
    expect(await failureOf(run)).toMatchObject(CHANGED);
  });

  test("after the fold stops only a run that must read it again for its rejects", async () => {
    const run = (name) => {
      const { manifest, stagingDir, write } = project({ "rows2.csv": WHOLE }, single([name]));
      return runWithInput(requestFor(manifest), { stagingDir }, async (context) => {
        const folded = await ensureFold(context, await findFold(context));
        write("rows2.csv", "id\n7\n8\n9\n10\n");
        return countFold(context, folded);
      });
    };
    expect(await failureOf(run("id:INT"))).toMatchObject(CHANGED);
    expect((await run("id")).charged).toBe(0);
  });
});

describe("a damaged fold", () => {
  const edit = (name, change) => (made) => made.write(`.staging/fold/${name}`, change(made.staged(`fold/${name}`)));
  const remove = (name) => (made) => rmSync(made.path(".staging/fold", name));
  const cut = (name) => (made) => truncateSync(made.path(".staging/fold", name), 100);
  const VISIBLE = [cut("edges-0.parquet"), remove("vertices-0.parquet"), remove("long-texts.txt")];
  const DESCRIPTION = [edit("fold.json", () => "{}"), cut("fold.json"), edit("fold.json", () => "null")];

  test("is made again, whichever file it is", async () => {
    const made = storedCase("edges");
    const run = (more) => fold(made.manifest, { stagingDir: made.stagingDir, maxRejects: 1, ...more });
    await run({ restart: true });
    const graph = await foldedGraph(made.stagingDir);
    const subtle = [
      edit("long-texts.txt", (text) => text.replace("long", "LONG")),
      edit("fold.json", (text) => text.replace('"paid"', '"owed"')),
      edit("fold.json", (text) => text.replace('"checksum"', '"checksun"')),
    ];
    for (const damage of [...VISIBLE, ...DESCRIPTION, ...subtle]) {
      damage(made);
      expect((await run()).seconds.fold).toBeGreaterThan(0);
    }
    expect([(await run()).seconds.fold, await foldedGraph(made.stagingDir)]).toEqual([0, graph]);
  });

  test("of format 2 is found without checksums, and under a half-done load it is refused each time", async () => {
    for (const damage of [...VISIBLE, DESCRIPTION[0]]) {
      const made = storedCase("edges");
      const run = () => fold(made.manifest, { stagingDir: made.stagingDir, maxRejects: 1 });
      damage(made);
      for (const _ of [1, 2]) expect((await failureOf(run())).message).toMatch(/partly written.*missing or damaged/);
      rmSync(made.path(".staging/ledger.jsonl"));
      expect(countsOf(await run())).toEqual({ person: 12, paid: 30 });
    }
  });
});

describe("the lock's file", () => {
  test.each(["", "torn"])("is repaired in place when it holds %j", async (contents) => {
    const { path } = project({ lock: contents });
    const { ino } = statSync(path("lock"));
    (await lock(path("lock")))();
    expect([statSync(path("lock")).ino, readdirSync(path())]).toEqual([ino, ["lock"]]);
  });

  test("still keeps others out when it is damaged while held", async () => {
    const { manifest, stagingDir, path } = project({ "rows.csv": "id\n1\n" }, single(["id"]));
    await fold(manifest, { stagingDir });
    const unlock = await lock(path(".staging/graphfold.lock"));
    // By path, since closing a descriptor of the file would end this process's lock.
    await cli([path(".staging/graphfold.lock")], { command: ["truncate", "-s", "10"] });
    const second = await cli(["fold", manifest, "--staging-dir", stagingDir]).finally(unlock);
    expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining(`process ${process.pid}`) });
  });
});

describe("a failure names its cause", () => {
  test("for a staging directory that is read-only", async () => {
    const { manifest, stagingDir, path } = project({ "rows.csv": "id\n1\n" }, single(["id"]));
    await fold(manifest, { stagingDir });
    const before = readFileSync(path(".staging/counts.json"));
    // Root may write anywhere, unless it gives that right up.
    const asUser = process.getuid() === 0 ? ["setpriv", "--bounding-set=-dac_override"] : [];
    chmodSync(stagingDir, 0o555);
    const { code, stderr } = await cli(["fold", manifest, "--staging-dir", stagingDir], {
      command: [...asUser, process.execPath, EXECUTABLE],
    }).finally(() => chmodSync(stagingDir, 0o755));
    expect([code, stderr]).toEqual([
      2,
      expect.stringMatching(/Cannot write to the staging directory.*permission denied/),
    ]);
    expect([stderr.includes("again"), readFileSync(path(".staging/counts.json"))]).toEqual([false, before]);
  });

  const limited = { command: ["bash", "-c", 'ulimit -f 40; exec "$@"', "-", process.execPath, EXECUTABLE] };

  test("for packed rows that cannot grow", async () => {
    const rows = Array.from({ length: 300 }, (_, id) => `${id},${"x".repeat(1000)}\n`);
    const { manifest, stagingDir } = project({ "rows.csv": `id,t\n${rows.join("")}` }, single(["id", "t"]));
    const { code, stderr } = await cli(["fold", manifest, "--staging-dir", stagingDir], limited);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`The disk is full at ${stagingDir}`)]);
  });

  test.each(["neo4j-admin", "load-csv"])("for an export that cannot grow: %s", async (format) => {
    // The fold of a Parquet file keeps a repeated text once, so only the output meets the limit.
    const rows = await fileOf("SELECT range::VARCHAR AS id, repeat('x', 1000) AS t FROM range(300)");
    const { manifest, stagingDir, path } = project({ "rows.parquet": rows }, single(["id", "t"]));
    const args = ["export", manifest, "--staging-dir", stagingDir, "--format", format, "--out", path("output")];
    const { code, stderr } = await cli(args, limited);
    expect([code, stderr]).toEqual([1, expect.stringContaining(`The disk is full at ${path("output")}`)]);
  });

  test.each([
    ["The server said: java.io.IOException: No space left on device", /^The server's disk is full/],
    [
      "IO exception: Cannot write to file. path: /a b/g.lbug fileDescriptor: 21 numBytesWritten: -1. Error: No space left on device.",
      /^The disk is full at \/a b\/g\.lbug \(/,
    ],
  ])("for a database whose own disk is full: %s", (message, expected) => {
    expect(toFailure(new Error(message), new AbortController().signal).message).toMatch(expected);
  });
});

test("a fingerprint that is taken beside the fold is the one that is taken before it", async () => {
  const { manifest, stagingDir, staged, write } = project({ "rows.csv": "id\n1\n" }, single(["id"]));
  const fingerprint = async (options) => {
    await fold(manifest, { stagingDir, ...options });
    return JSON.parse(staged("fold/fold.json")).fingerprint;
  };
  const before = await fingerprint();
  // Only a file that has been still for two seconds is digested beside the fold.
  await sleep(2100);
  expect(await fingerprint({ restart: true })).toEqual(before);
  write("rows.csv", "id\n2\n");
  expect(await fingerprint()).not.toEqual(before);
});
