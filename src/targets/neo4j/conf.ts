import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";

/** The settings that graphfold reads, each with the names from Neo4j 4 that the server still takes for it. */
const OLDER_NAMES = {
  "db.format": [],
  "db.relationship_grouping_threshold": ["dbms.relationship_grouping_threshold"],
  "initial.dbms.default_database": ["dbms.default_database"],
  "internal.server.directories.databases.root": ["unsupported.dbms.directories.databases.root"],
  "server.directories.data": ["dbms.directories.data"],
  "server.directories.transaction.logs.root": ["dbms.directories.transaction.logs.root"],
} as const;
export type SettingName = keyof typeof OLDER_NAMES;

/** A command to run, or characters that the server does not take as they are written. */
const UNCLEAR = /^\$\(|["\\]|[^ -~]/;

/** A file of Java properties, or a folder with a file for each setting. Spaces at the end are part of a value. */
function readSettings(path: string): [name: string, value: string][] {
  if (!existsSync(path)) return [];
  if (statSync(path).isDirectory())
    return readdirSync(path)
      .filter((name) => statSync(join(path, name)).isFile())
      .map((name) => [name, readFileSync(join(path, name), "utf8")]);
  // A backslash at the end of a line continues it, unless the line is a comment.
  const text = readFileSync(path, "utf8").replace(/^[ \t]*[#!].*|\\\r?\n[ \t]*/gm, "");
  return [...text.matchAll(/^[ \t]*([\w.]+)[ \t]*[=: \t](.*)/gm)].map(([, name = "", value = ""]) => [
    name,
    value.trimStart(),
  ]);
}

/** Neo4j's settings, as the server reads them from `neo4j.conf`. */
export class Conf {
  private readonly values: Map<string, string>;

  constructor(private readonly path?: string) {
    this.values = new Map(path ? readSettings(path) : []);
  }

  get(setting: SettingName): string | undefined {
    const name = [setting, ...OLDER_NAMES[setting]].find((each) => this.values.has(each));
    const value = name && this.values.get(name);
    if (value && UNCLEAR.test(value))
      refuse(
        `${this.path} sets ${name} to ${quoted(value)}, and graphfold cannot tell how Neo4j reads that. ` +
          "Write the value itself, in ASCII and with no quotes or backslashes.",
      );
    return value;
  }
}
