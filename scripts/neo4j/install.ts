import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

const RELEASES: Record<string, string> = { lts: "5.26.30", current: "2026.08.1" };

/** Found through the package's own name, so it is the same from `scripts/` and from `dist/`. */
export const PROJECT_ROOT: string = dirname(createRequire(import.meta.url).resolve("graphfold/package.json"));
export const CACHE: string = join(PROJECT_ROOT, ".cache");

export interface Installation {
  version: string;
  java: string;
  classPath: string;
}

function javaMajor(java: string): number {
  const banner = spawnSync(java, ["-version"], { encoding: "utf8" }).stderr ?? "";
  return Number(/version "(\d+)/.exec(banner)?.[1] ?? 0);
}

function findJava(neededMajor: number): string {
  const systemJvms = "/usr/lib/jvm";
  const homes = existsSync(systemJvms) ? readdirSync(systemJvms).map((name) => join(systemJvms, name)) : [];
  const inHome = (home: string): string => join(home, "bin", "java");
  const candidates = [...(process.env.JAVA_HOME ? [inHome(process.env.JAVA_HOME)] : []), "java", ...homes.map(inHome)];
  const java = candidates.find((candidate) => javaMajor(candidate) >= neededMajor);
  if (java) return java;
  throw new Error(
    `This Neo4j needs a JDK ${neededMajor} or later. Install one (apt-get install openjdk-${neededMajor}-jdk-headless, ` +
      `or brew install openjdk@${neededMajor}), or point JAVA_HOME at one.`,
  );
}

function download(version: string, jars: string): void {
  process.stderr.write(`Fetching Neo4j ${version} with Maven (once)...\n`);
  const partial = `${jars}.${process.pid}`;
  const pom = join(PROJECT_ROOT, "scripts/neo4j/pom.xml");
  const maven = spawnSync(
    "mvn",
    [
      "-q",
      "-B",
      "-f",
      pom,
      `-Dneo4j.version=${version}`,
      `-DoutputDirectory=${partial}`,
      "dependency:copy-dependencies",
    ],
    { encoding: "utf8" },
  );
  if (maven.error) throw new Error("Maven is missing. Install it (apt-get install maven, or brew install maven).");
  if (maven.status !== 0) throw new Error(`Maven could not fetch Neo4j ${version}:\n${maven.stdout}${maven.stderr}`);
  renameSync(partial, jars);
}

/** `release` is "lts", "current" or a Maven version of org.neo4j:neo4j. */
export function installNeo4j(release: string = process.env.NEO4J_RELEASE || "lts"): Installation {
  const version = RELEASES[release] ?? release;
  const java = findJava(version.startsWith("5.") ? 17 : 21);
  const jars = join(CACHE, `neo4j-${version}`);
  mkdirSync(CACHE, { recursive: true });
  if (!existsSync(jars)) download(version, jars);
  // The launcher is compiled from source at start, and the compiler does not expand a wildcard.
  const classPath = readdirSync(jars).map((jar) => join(jars, jar));
  return { version, java, classPath: classPath.join(delimiter) };
}
