import { execFileSync } from "node:child_process";
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { CACHE, PROJECT_ROOT } from "../neo4j/install.js";

/** The folder with what `scripts/NAME/pom.xml` depends on, which is fetched once. */
export function jarsOf(name: string): string {
  const [jars, pom] = [join(CACHE, name), join(PROJECT_ROOT, "scripts", name, "pom.xml")];
  if (existsSync(jars)) return jars;
  execFileSync("mvn", [
    "-q",
    "-B",
    "-f",
    pom,
    `-DoutputDirectory=${jars}.${process.pid}`,
    "dependency:copy-dependencies",
  ]);
  renameSync(`${jars}.${process.pid}`, jars);
  return jars;
}
