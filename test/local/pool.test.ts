import { expect, onTestFinished, test } from "vitest";
import { digest } from "../../src/util/digest.js";
import { Pool, ThreadLost } from "../../src/util/pool.js";
import { project } from "../support/project.js";

/** The threads that start from here on. */
function watchThreads() {
  const threads = [];
  const note = (thread) => threads.push(thread);
  process.on("worker", note);
  onTestFinished(() => void process.off("worker", note));
  return threads;
}

const ENDED = -1;

function digestOnce(path, signal) {
  const pool = new Pool("digest", 1, signal);
  return pool.call("digest", path).finally(pool.close);
}

test("a pool's thread has ended once it is closed, after a result, a failure or an interrupt", async () => {
  const [{ path }, threads] = [project({ file: "text" }), watchThreads()];
  const ids = () => threads.splice(0).map(({ threadId }) => threadId);
  expect([await digestOnce(path("file")), ids()]).toEqual([digest("text"), [ENDED]]);
  const failure = await digestOnce(path("absent")).catch((error) => error);
  expect([failure.code, failure instanceof ThreadLost, ids()]).toEqual(["ENOENT", false, [ENDED]]);
  const stop = new AbortController();
  process.once("worker", () => stop.abort("stop"));
  expect([await digestOnce(path("file"), stop.signal).catch(String), ids()]).toEqual(["stop", [ENDED]]);
});

test("a task whose thread dies is told apart from one that fails", async () => {
  process.once("worker", (thread) => thread.terminate());
  await expect(digestOnce(project({ file: "text" }).path("file"))).rejects.toBeInstanceOf(ThreadLost);
});
