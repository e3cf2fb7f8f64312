import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { ROOT } from "../support/project.js";

test("threads that are ended while they load their code do not abort the process", () => {
  const script = `
    import { setTimeout as sleep } from "node:timers/promises";
    import { Pool } from "./dist/src/util/pool.js";
    for (let wait = 60; wait < 260; wait += 3) {
      const pool = new Pool("write", 2, undefined, { minThreads: 2 });
      await sleep(wait);
      await pool.close();
    }`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { cwd: ROOT });
  expect([status, `${stderr}`]).toEqual([0, ""]);
});
