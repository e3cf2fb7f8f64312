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

test("a thread for one task has ended on return, after a result, a failure or an interrupt", async () => {
  const [{ path }, threads] = [project({ file: "text" }), watchThreads()];
  const ids = () => threads.splice(0).map(({ threadId }) => threadId);
  expect([await Pool.once("digest", path("file")), ids()]).toEqual([digest("text"), [ENDED]]);
  const failure = await Pool.once("digest", path("absent")).catch((error) => error);
  expect([failure.code, failure instanceof ThreadLost, ids()]).toEqual(["ENOENT", false, [ENDED]]);
  const stop = new AbortController();
  process.once("worker", () => stop.abort("stop"));
  expect([await Pool.once("digest", path("file"), stop.signal).catch(String), ids()]).toEqual(["stop", [ENDED]]);
});

test("a task whose thread dies is told apart from one that fails", async () => {
  process.once("worker", (thread) => thread.terminate());
  await expect(Pool.once("digest", project({ file: "text" }).path("file"))).rejects.toBeInstanceOf(ThreadLost);
});
