/** A data folder with no Neo4j beside it, such as the volume that Docker mounts at `/data`. Its files must tell what the settings would. */
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../../util/errors.js";
import { listed } from "../../util/wording.js";
import type { Owner } from "./owner.js";
import { isLeftOpen } from "./store/countstore.js";
import { isOlderLog } from "./store/metadata.js";

/** The user that runs the server in Neo4j's Docker image. */
export const IMAGE_USER: Owner = { uid: 7474, gid: 7474 };

/** A new volume may have `lost+found`, and Git keeps an empty folder by a hidden file. */
function entriesOf(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder).filter((name) => !/^(\.|lost\+found$)/.test(name)) : [];
}

/** An empty folder counts, since that is a volume before the server's first start. */
export function isDataFolder(folder: string): boolean {
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return false;
  const entries = entriesOf(folder);
  return (
    entries.length === 0 || ["databases", "transactions", "dbms", "server_id"].some((name) => entries.includes(name))
  );
}

/** The database that the server is taken to serve. If the folder has others and not that one, the user must choose. */
export function defaultDatabaseIn(folder: string, given: string): string {
  const names = entriesOf(join(folder, "databases")).filter((name) => !["system", "store_lock"].includes(name));
  if (given) return names.includes(given) ? given : "neo4j";
  if (names.length === 0 || names.includes("neo4j")) return "neo4j";
  return refuse(`${folder} has no database neo4j, but it has ${listed(names)}. Name the one to fill with --database.`);
}

/** Refuses a folder whose server is running, or would not open a store that graphfold puts there. */
export function checkDataFolder(folder: string, store: string): void {
  const [system, systemLogs] = [join(folder, "databases", "system"), join(folder, "transactions", "system")];
  const instead = "Write a dump instead, with graphfold export --format neo4j-dump.";
  if (existsSync(join(folder, "cluster-state"))) refuse(`${folder} belongs to a member of a cluster. ${instead}`);
  // A lock does not show through the virtual machine that Docker Desktop runs its containers in.
  if (isLeftOpen(system) || isLeftOpen(store))
    refuse(
      `The Neo4j that uses ${folder} is running, or it was killed. Stop it cleanly, as docker stop --time 120 does. ` +
        "If it was killed, start it first.",
    );
  if (!existsSync(join(system, "neostore"))) return;
  const checkpoints = entriesOf(systemLogs).filter((name) => /^checkpoint\.\d+$/.test(name));
  if (!existsSync(systemLogs)) refuse(`The Neo4j that uses ${folder} keeps its transaction logs elsewhere. ${instead}`);
  if (checkpoints.every((name) => isOlderLog(readFileSync(join(systemLogs, name)))))
    refuse(
      `${folder} was last used by a Neo4j older than 5.26. Start a later one on it first, or load without --offline.`,
    );
}
