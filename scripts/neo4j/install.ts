import { execFileSync, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
} from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

const RELEASES: Record<string, string> = { lts: "5.26.30", current: "2026.08.1" };
const APOC_VERSION = "5.26.19";

/** Found through the package's own name, so it is the same from `scripts/` and from `dist/`. */
export const PROJECT_ROOT: string = dirname(createRequire(import.meta.url).resolve("graphfold/package.json"));
export const CACHE: string = join(PROJECT_ROOT, ".cache");

export interface Installation {
  version: string;
  java: string;
  /** The folder of Neo4j's jars. */
  jars: string;
  /** Neo4j's jars and the launcher's. */
  classPath: string;
  /** Where the JVM's class-data archive for this class path is kept, once it is made. */
  classArchive: string;
}

const LAUNCHER = join(PROJECT_ROOT, "scripts/neo4j/Launcher.java");

function bannerOf(java: string): string {
  return spawnSync(java, ["-version"], { encoding: "utf8" }).stderr ?? "";
}

function javaMajor(java: string): number {
  return Number(/version "(\d+)/.exec(bannerOf(java))?.[1] ?? 0);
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

/** The folder of the jars that a file in this folder lists. Maven fetches them once. */
function fetchJars(name: "Neo4j" | "APOC", version: string, pomName: string): string {
  mkdirSync(CACHE, { recursive: true });
  const jars = join(realpathSync(CACHE), `${name.toLowerCase()}-${version}`);
  if (existsSync(jars)) return jars;
  process.stderr.write(`Fetching ${name} ${version} with Maven (once)...\n`);
  const partial = `${jars}.${process.pid}`;
  const pom = join(PROJECT_ROOT, "scripts/neo4j", pomName);
  const settings = [`-D${name.toLowerCase()}.version=${version}`, `-DoutputDirectory=${partial}`];
  const maven = spawnSync("mvn", ["-q", "-B", "-f", pom, ...settings, "dependency:copy-dependencies"], {
    encoding: "utf8",
  });
  if (maven.error) throw new Error("Maven is missing. Install it (apt-get install maven, or brew install maven).");
  if (maven.status !== 0) throw new Error(`Maven could not fetch ${name} ${version}:\n${maven.stdout}${maven.stderr}`);
  renameSync(partial, jars);
  return jars;
}

/** The folder of APOC's jars, which work with the "lts" release. */
export const installApoc = (): string => fetchJars("APOC", APOC_VERSION, "apoc.xml");

/** Into a jar, since class-data sharing takes no folders. */
function compileLauncher(java: string, classPath: string, jar: string): void {
  const folder = mkdtempSync(`${jar}.`);
  const [classes, made] = [join(folder, "classes"), join(folder, "launcher.jar")];
  const compiler = "jdk.compiler/com.sun.tools.javac.Main";
  execFileSync(java, ["-m", compiler, "-proc:none", "-cp", classPath, "-d", classes, LAUNCHER]);
  execFileSync(java, ["-m", "jdk.jartool/sun.tools.jar.Main", "cf", made, "-C", classes, "."]);
  // Another process may have been quicker, and its archive holds only for the very jar that it made.
  if (!existsSync(jar)) renameSync(made, jar);
  rmSync(folder, { recursive: true });
}

/** `release` is "lts", "current" or a Maven version of org.neo4j:neo4j. */
export function installNeo4j(release: string = process.env.NEO4J_RELEASE || "lts"): Installation {
  const version = RELEASES[release] ?? release;
  const java = findJava(version.startsWith("5.") ? 17 : 21);
  const jars = fetchJars("Neo4j", version, "pom.xml");
  // The compiler does not expand a wildcard.
  const neo4jPath = readdirSync(jars)
    .map((jar) => join(jars, jar))
    .join(delimiter);
  const digest = createHash("sha256").update(readFileSync(LAUNCHER)).update(bannerOf(java)).update(jars).digest("hex");
  const launcher = `${jars}-launcher-${digest.slice(0, 8)}`;
  if (!existsSync(`${launcher}.jar`)) compileLauncher(java, neo4jPath, `${launcher}.jar`);
  return { version, java, jars, classPath: `${neo4jPath}${delimiter}${launcher}.jar`, classArchive: `${launcher}.jsa` };
}
