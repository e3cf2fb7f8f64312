import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { GraphfoldError } from "../../util/errors.js";
import { inTemporaryFolder } from "../../util/temporary.js";
import type { Installation } from "./installation.js";

/**
 * Runs its arguments, and kills their process group when its input closes. The system closes that even if graphfold
 * is killed, and the group has the second JVM that neo4j-admin starts.
 */
const WATCHDOG = 'exec 3<&0; (read -r _ <&3; kill -s KILL -- -$$) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-';

const STORES_ROOT = "internal.server.directories.databases.root";

interface Outcome {
  output: string;
  failed: boolean;
}

export function importArguments(argumentsFile: string, database: string): string[] {
  // The database comes first, since --nodes would take it for one more file.
  return ["database", "import", "full", database, `@${argumentsFile}`];
}

/** The `neo4j-admin` of an installation. */
export class Neo4jAdmin {
  constructor(
    private readonly installation: Installation,
    private readonly signal: AbortSignal,
  ) {}

  /** `into` has the new database's folders, each in one named `databases`. Returns the importer's own totals. */
  async import(
    argumentsFile: string,
    into: { store: string; logs: string },
  ): Promise<{ nodes: number; relationships: number }> {
    const { database } = this.installation;
    const { output, failed } = await this.run(importArguments(argumentsFile, database), {
      "server.directories.data": dirname(dirname(into.store)),
      "server.directories.transaction.logs.root": dirname(into.logs),
      ...(this.installation.setting(STORES_ROOT) !== undefined && { [STORES_ROOT]: dirname(into.store) }),
    });
    const [, nodes, relationships] = /Imported:\s+(\d+) nodes\s+(\d+) relationships/.exec(output) ?? [];
    if (!failed && nodes) return { nodes: Number(nodes), relationships: Number(relationships) };
    const lines = output.split("\n").filter((line) => /\w/.test(line) && !/^(\s+(at|\.\.\.)|WARNING:) /.test(line));
    const said = lines.slice(-4).join(" ").trim();
    throw new GraphfoldError("stopped", `neo4j-admin failed, and the database is as it was: ${said}`);
  }

  private run(args: string[], overrides: Record<string, string> = {}): Promise<Outcome> {
    return inTemporaryFolder(async (folder) => {
      // The tool would otherwise create the server's log files, and the server could not write to those of root.
      const settings = Object.entries({ "server.directories.logs": folder, ...overrides });
      const file = join(folder, "overrides.conf");
      await writeFile(
        file,
        settings.map(([name, value]) => `${name}=${value}\n`),
      );
      return this.spawn([...args, `--additional-config=${file}`]);
    });
  }

  private async spawn(args: string[]): Promise<Outcome> {
    const { signal, installation } = this;
    const env = {
      ...process.env,
      NEO4J_HOME: installation.home,
      NEO4J_CONF: installation.conf,
      NEO4J_PASSWORD: undefined,
    };
    signal.throwIfAborted();
    const child = spawn("/bin/sh", ["-c", WATCHDOG, "sh", installation.adminTool, ...args], { env, detached: true });
    const stop = (): void => void child.stdin.destroy();
    signal.addEventListener("abort", stop);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    signal.removeEventListener("abort", stop);
    signal.throwIfAborted();
    return { output: stdout + stderr, failed: code !== 0 };
  }
}
