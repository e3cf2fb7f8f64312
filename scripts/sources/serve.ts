/** Throwaway source servers on loopback, for the tests and the benchmark. */
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

export interface SourceServer {
  port: number;
  /** Starts it, also after a `kill`. */
  start(): Promise<void>;
  kill(): Promise<void>;
  stop(): Promise<void>;
}

export const SOURCE_LOGIN = { user: "reader", password: "s3cret/of:the@test-7731" };

export async function serve(
  port: number,
  [program = "", ...args]: string[],
  options: { cwd: string },
  isReady: RegExp,
): Promise<SourceServer> {
  let child: ChildProcess | undefined;
  const server: SourceServer = {
    port,
    async start() {
      let log = "";
      const note = (text: Buffer): void => {
        log = log.slice(-1e5) + text;
      };
      child = spawn(program, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
      for (const stream of [child.stdout, child.stderr]) stream?.on("data", note);
      while (!isReady.test(log)) {
        if (child.exitCode !== null) throw new Error(`${program} did not start:\n${log}`);
        await sleep(20);
      }
    },
    async kill() {
      if (!child?.pid || child.exitCode !== null || child.signalCode) return;
      // To PostgreSQL, this is a crash that takes its other processes along.
      child.kill(program.endsWith("postgres") ? "SIGQUIT" : "SIGKILL");
      await once(child, "exit");
    },
    stop: () => server.kill().then(() => rmSync(options.cwd, { recursive: true, force: true })),
  };
  await server.start();
  return server;
}
