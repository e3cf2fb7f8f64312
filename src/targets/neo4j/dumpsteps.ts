/** How each kind of Neo4j takes a dump. */
import { join } from "node:path";
import { shellWord } from "../../util/wording.js";

export interface NextStep {
  server: "installed" | "docker" | "desktop" | "aura" | "cluster";
  /** When and where to do it. */
  advice: string;
  command?: string;
}

export const dumpName = (database: string): string => `${database}.dump`;

/** `out` is where the dump is, and `seen` where a server will find that folder. */
export function nextSteps(database: string, out: string, seen: string): NextStep[] {
  const words = (...all: string[]): string => all.map(shellWord).join(" ");
  const admin = (action: string, folder: string): string[] => [
    "neo4j-admin",
    "database",
    action,
    database,
    `--from-path=${folder}`,
  ];
  const serving =
    database === "neo4j" ? "" : `Community serves ${database} only if initial.dbms.default_database names it. `;
  const overwriting = "If the database exists, add --overwrite-destination, which deletes it first";
  return [
    {
      server: "installed",
      advice: `A Neo4j that is installed, and stopped. ${serving}${overwriting}`,
      command: words(...admin("load", seen)),
    },
    {
      server: "docker",
      advice: "The same in Docker, with the server's own VOLUME and IMAGE",
      command: words(
        "docker",
        "run",
        "--rm",
        "-v",
        "VOLUME:/data",
        "-v",
        `${seen}:/dumps`,
        "IMAGE",
        ...admin("load", "/dumps"),
      ),
    },
    {
      server: "desktop",
      advice: `Neo4j Desktop: stop the instance, and load ${join(out, dumpName(database))} from its menu`,
    },
    {
      server: "aura",
      advice: "Aura, which overwrites the instance: under 4 GB, restore the file in the console. Otherwise",
      command: words(
        ...admin("upload", seen),
        "--to-uri=neo4j+s://INSTANCE.databases.neo4j.io",
        "--overwrite-destination",
      ),
    },
    {
      server: "cluster",
      advice:
        "Enterprise or a cluster, while it runs: copy the file to a bucket, and send this to the database system, with a name that is not in use",
      command: `CYPHER 5 CREATE DATABASE \`${database}\` OPTIONS {existingData: 'use', seedURI: 's3://BUCKET/${dumpName(database)}'}`,
    },
  ];
}
