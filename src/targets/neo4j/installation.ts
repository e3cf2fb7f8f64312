import { existsSync, readdirSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { Conf, type SettingName } from "./conf.js";
import { defaultDatabaseIn, IMAGE_USER, isDataFolder } from "./datafolder.js";
import { findOwner, type Owner } from "./owner.js";

function checkName(database: string): string {
  return /^[a-z\d][a-z\d.-]*$/i.test(database)
    ? database.toLowerCase()
    : refuse(`${quoted(database)} is not the name of a Neo4j database.`);
}

/** The option, else the environment, else the server's default. */
export function databaseName(given: string | undefined, byDefault = "neo4j"): string {
  const name = checkName(given || process.env.NEO4J_DATABASE || byDefault);
  return name === "system" ? refuse("The database system holds Neo4j's users, and no graph. Name another.") : name;
}

/** An archive keeps all under one folder. The Debian and RPM packages keep programs, data and settings apart. */
function locate(given: string): { home: string; programs: string; conf: string } {
  const [, root] = /^(.*)\/(?:var\/lib|usr\/share)\/neo4j$/.exec(given) ?? [];
  return root === undefined || existsSync(join(given, "conf", "neo4j.conf"))
    ? { home: given, programs: given, conf: join(given, "conf") }
    : { home: `${root}/var/lib/neo4j`, programs: `${root}/usr/share/neo4j`, conf: `${root}/etc/neo4j` };
}

/** Neo4j's programs and settings on this machine, or just its data folder, and one of its databases. */
export class Installation {
  readonly home: string;
  /** `home` is a data folder, and there are no programs or settings. */
  readonly isBare: boolean;
  readonly conf: string;
  readonly adminTool: string;
  readonly database: string;
  readonly defaultDatabase: string;
  /** Set when root runs graphfold, and another user runs Neo4j. */
  readonly owner?: Owner;
  /** The database's two folders. */
  readonly store: string;
  readonly logs: string;
  /** From the names of its jars, which spares starting a JVM. */
  readonly version?: string;
  readonly isEnterprise: boolean;
  private readonly settings: Conf;

  constructor(folder: string, database?: string) {
    const { home, programs, conf } = locate(resolve(folder));
    [this.home, this.conf] = [home, resolve(process.env.NEO4J_CONF || conf)];
    this.adminTool = join(programs, "bin", "neo4j-admin");
    this.isBare = !existsSync(this.adminTool);
    if (this.isBare && !isDataFolder(home))
      refuse(
        `${resolve(folder)} is no data folder, and there is no ${this.adminTool}. Give --offline the folder that Neo4j is ` +
          "installed in, such as /var/lib/neo4j, or its data folder. For a new server, make an empty folder.",
      );
    this.settings = new Conf(this.isBare ? undefined : join(this.conf, "neo4j.conf"));
    this.defaultDatabase = this.isBare
      ? defaultDatabaseIn(home, database || process.env.NEO4J_DATABASE ? databaseName(database) : "")
      : checkName(this.setting("initial.dbms.default_database") ?? "neo4j");
    this.database = databaseName(database, this.defaultDatabase);
    const data = this.isBare ? home : resolve(home, this.setting("server.directories.data") ?? "data");
    const stores = resolve(data, this.setting("internal.server.directories.databases.root") ?? "databases");
    const logs = resolve(data, this.setting("server.directories.transaction.logs.root") ?? "transactions");
    [this.store, this.logs] = [join(stores, this.database), join(logs, this.database)];
    const madeByServer = [join(stores, "system"), this.store];
    this.owner = this.isBare
      ? findOwner([...madeByServer, stores, logs, data], [], IMAGE_USER)
      : findOwner(madeByServer, [stores, logs, data, home, dirname(data)]);
    const lib = join(programs, "lib");
    const jars = existsSync(lib) ? readdirSync(lib) : [];
    this.version = jars.map((jar) => /^neo4j-kernel-(\d[\d.]*)\.jar$/.exec(jar)?.[1]).find(Boolean);
    this.isEnterprise = jars.some((jar) => jar.includes("enterprise"));
  }

  setting(name: SettingName): string | undefined {
    return this.settings.get(name);
  }
}
