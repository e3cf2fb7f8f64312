/** A native library that blocks cannot be interrupted, and ending its thread can crash Node. So it gets a process. */
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { type Reply, type Request, resultOf, serveTasks } from "./pool.js";
import { workerPath } from "./threads.js";

/** A process that runs one file of `workers/`, one call at a time. */
export class Child {
  private readonly process: ChildProcess;
  private readonly exit: Promise<[Reply]>;

  /** `title` names it if it crashes. */
  constructor(
    worker: string,
    title: string,
    private readonly signal: AbortSignal,
  ) {
    this.process = fork(workerPath(worker), { serialization: "advanced", stdio: "ignore", execArgv: [] });
    this.exit = new Promise((resolve) =>
      this.process.on("exit", (code, cause) =>
        resolve([{ message: `${title} crashed with ${cause ?? code}`, fields: {} }]),
      ),
    );
  }

  async call<Result>(name: string, task?: unknown): Promise<Result> {
    const { signal } = this;
    signal.throwIfAborted();
    // It can be sent to only while it lives, and `exit` says why it does not.
    this.process.send({ name, task } satisfies Request, () => {});
    const [reply] = await Promise.race([once(this.process, "message", { signal }), this.exit]);
    return resultOf(reply);
  }

  async kill(): Promise<void> {
    if (this.process.kill("SIGKILL")) await this.exit;
  }
}

/** Answers the parent process's calls, and dies with it. `process.exit` would wait for a running statement. */
export function serveParent(tasks: Parameters<typeof serveTasks>[0]): void {
  const answer = serveTasks(tasks);
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  process.on("message", async (request: Request) => process.send?.(await answer(request)));
}
