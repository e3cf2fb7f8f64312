import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { cypher } from "./graph.js";
import { server, to } from "./neo4j.js";

export const admin = (command, ...args) =>
  promisify(execFile)(join(server.home, "bin/neo4j-admin"), ["database", command, "neo4j", ...args], {
    cwd: server.home,
  });

/** As the command that `export` prints does. */
export const loadDump = (folder) => admin("load", `--from-path=${folder}`, "--overwrite-destination");

export async function expectConsistent() {
  const { stdout } = await admin("check", "--check-property-owners=true", "--max-off-heap-memory=200m");
  expect(stdout).not.toMatch(/Inconsistenc/);
}

export async function indexStates() {
  await cypher(to, "CALL db.awaitIndexes(120)");
  const rows = await cypher(to, "SHOW INDEXES YIELD type, state, owningConstraint RETURN *");
  return rows.map(({ type, state, owningConstraint }) => `${owningConstraint ? "UNIQUE" : type} ${state}`).sort();
}
