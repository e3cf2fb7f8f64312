import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Connection } from "../../src/targets/bolt/connection.js";
import { freePort } from "../neo4j/server.js";

/** A program that takes Memgraph's flags, and is the server: its binary, or a script that ends in `exec`. */
export const MEMGRAPH: string | undefined = process.env.GRAPHFOLD_TEST_MEMGRAPH || undefined;

/** The bare binary's defaults differ from those that Memgraph's packages configure, which users have. */
const AS_PACKAGED = {
  "storage-properties-on-edges": true,
  "storage-wal-enabled": true,
  "data-recovery-on-startup": true,
  "storage-snapshot-interval-sec": 300,
};

export type MemgraphFlags = Record<string, string | number | boolean>;

/** A throwaway Memgraph on loopback. */
export class MemgraphServer {
  readonly uri: string;
  private child?: ChildProcess;

  private constructor(
    readonly folder: string,
    private readonly flags: MemgraphFlags,
  ) {
    this.uri = `bolt://127.0.0.1:${flags["bolt-port"]}`;
  }

  static async start(flags: MemgraphFlags = {}): Promise<MemgraphServer> {
    const folder = mkdtempSync(join(tmpdir(), "graphfold-memgraph-"));
    const own: MemgraphFlags = { "data-directory": join(folder, "data"), "log-file": "", "also-log-to-stderr": true };
    for (const service of ["bolt", "monitoring", "metrics"])
      Object.assign(own, { [`${service}-address`]: "127.0.0.1", [`${service}-port`]: await freePort() });
    const server = new MemgraphServer(folder, { ...AS_PACKAGED, ...flags, ...own, "telemetry-enabled": false });
    await server.launch();
    return server;
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** As `kill -9`, and then a start on the same folder and ports. */
  async crash(): Promise<void> {
    await this.kill();
    await this.launch();
  }

  async stop(): Promise<void> {
    await this.kill();
    rmSync(this.folder, { recursive: true, force: true });
  }

  async kill(): Promise<void> {
    const { child } = this;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async launch(): Promise<void> {
    if (!MEMGRAPH) throw new Error("Set GRAPHFOLD_TEST_MEMGRAPH to Memgraph's executable.");
    const logPath = join(this.folder, "console.log");
    const log = openSync(logPath, "a");
    const args = Object.entries(this.flags).map(([name, value]) => `--${name}=${value}`);
    const child = spawn(MEMGRAPH, args, { stdio: ["ignore", log, log], cwd: this.folder });
    closeSync(log);
    this.child = child;
    await once(child, "spawn");
    const connection = new Connection({ uri: this.uri });
    while (!(await connection.agent().catch(() => ""))) {
      if (child.exitCode !== null || child.signalCode)
        throw new Error(`Memgraph did not start:\n${readFileSync(logPath)}`);
      await sleep(20);
    }
    await connection.close();
  }
}
