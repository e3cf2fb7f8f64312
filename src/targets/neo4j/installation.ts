import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";

/** The option, else the environment, else Neo4j's default. */
export function databaseName(given: string | undefined): string {
  const database = given || process.env.NEO4J_DATABASE || "neo4j";
  return /^[a-z\d][a-z\d.-]*$/i.test(database)
    ? database.toLowerCase()
    : refuse(`${quoted(database)} is not the name of a Neo4j database.`);
}

/** An archive keeps all under one folder. The Debian and RPM packages keep programs, data and settings apart. */
function locate(given: string): { home: string; programs: string; conf: string } {
  const [, root] = /^(.*)\/(?:var\/lib|usr\/share)\/neo4j$/.exec(given) ?? [];
  return root === undefined || existsSync(join(given, "conf", "neo4j.conf"))
    ? { home: given, programs: given, conf: join(given, "conf") }
    : { home: `${root}/var/lib/neo4j`, programs: `${root}/usr/share/neo4j`, conf: `${root}/etc/neo4j` };
}

/** Neo4j's programs and settings on this machine, and one of its databases. */
export class Installation {
  readonly home: string;
  readonly conf: string;
  readonly adminTool: string;
  /** The database's two folders. */
  readonly store: string;
  readonly logs: string;
  /** From the names of its jars, which spares starting a JVM. */
  readonly version?: string;
  readonly isEnterprise: boolean;
  private readonly jars: string[];
  private readonly settings: Map<string, string>;

  constructor(
    folder: string,
    readonly database: string,
  ) {
    const { home, programs, conf } = locate(resolve(folder));
    [this.home, this.conf] = [home, resolve(process.env.NEO4J_CONF || conf)];
    this.adminTool = join(programs, "bin", "neo4j-admin");
    if (!existsSync(this.adminTool))
      refuse(
        `There is no ${this.adminTool}. Give --offline the folder that Neo4j is installed in, such as /var/lib/neo4j.`,
      );
    const [file, lib] = [join(this.conf, "neo4j.conf"), join(programs, "lib")];
    const lines = (existsSync(file) ? readFileSync(file, "utf8") : "").matchAll(/^[ \t]*([\w.]+)[ \t]*=[ \t]*(.*\S)/gm);
    this.settings = new Map([...lines].map(([, name = "", value = ""]) => [name, value]));
    const data = resolve(home, this.setting("server.directories.data") ?? "data");
    if (process.getuid?.() === 0 && statSync(data, { throwIfNoEntry: false })?.uid)
      refuse(
        `Neo4j could not open files that root makes in ${data}. Run graphfold as that folder's owner, with sudo -u.`,
      );
    this.store = join(data, "databases", database);
    this.logs = resolve(data, this.setting("server.directories.transaction.logs.root") ?? "transactions", database);
    const jars = existsSync(lib) ? readdirSync(lib) : [];
    this.jars = jars.map((jar) => join(lib, jar));
    this.version = jars.map((jar) => /^neo4j-kernel-(\d[\d.]*)\.jar$/.exec(jar)?.[1]).find(Boolean);
    this.isEnterprise = jars.some((jar) => jar.includes("enterprise"));
  }

  jar(artifact: string): string | undefined {
    return this.jars.find((jar) => basename(jar).replace(/-[\d.]+\.jar$/, "") === artifact);
  }

  setting(name: string): string | undefined {
    return this.settings.get(name);
  }
}
