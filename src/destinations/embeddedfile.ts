/** Where the embedded database is, and how a command opens it. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { CommandContext } from "../run/context.js";
import type { Settings } from "../run/options.js";
import { isUrl } from "../sources/found.js";
import { patternOf, withPlainNames } from "../targets/ladybug/catalog.js";
import { Ladybug } from "../targets/ladybug/ladybug.js";
import type { Target } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { realPath } from "../util/paths.js";
import { mapAtOnce } from "../util/schedule.js";

/** Those that may hold a password, which the server's refusal does not echo. */
const ADDRESS = /^[^@]*@.*:|^[^:]*:.*@|^(bolt|neo4j)\S*:|password=/i;
const HOST = /^(localhost|neo4j|memgraph|[\w-]+(\.[\w-]+)+\.?|\[[\da-f:]+\]|[\w.-]+(?=:\d))(:\d+)?(\/|$)/i;
const DATABASE_FILE = /\.(lbug|lbdb|ladybug|kuzu|kz|db)$/i;

/** The embedded database's file, unless a server is named. */
export function embeddedPath({ to }: Settings): string | undefined {
  const place = to || process.env.NEO4J_URI || join(".graphfold", "graph.lbug");
  if (isUrl(place) || ADDRESS.test(place)) return undefined;
  const [host] = DATABASE_FILE.test(place) ? [] : (HOST.exec(place) ?? []);
  if (host === undefined) return realPath(place);
  const name = host.replace(/\/$/, "");
  return refuse(
    `${name} looks like a server's address without its scheme. Write bolt://${name} or neo4j://${name}. ` +
      "For an embedded database, start the path with ./ or end it in .lbug.",
  );
}

export function withEmbedded<T>(
  { settings }: CommandContext,
  path: string,
  work: (database: Ladybug) => Promise<T>,
): Promise<T> {
  return existsSync(path)
    ? Ladybug.use(path, settings, work)
    : refuse(`There is no embedded database at ${path}. Load one first, or name a server with --to.`);
}

/** The file, for those who ask a server only what it holds. */
export function embeddedState(run: CommandContext, path: string): Pick<Target, "uri" | "identity" | "count"> {
  const count: Target["count"] = async (queries) => {
    if (!existsSync(path)) return queries.map(() => 0);
    const ask = (database: Ladybug): Promise<number[]> =>
      mapAtOnce(queries, 1, (query) => database.count(patternOf(query)));
    return withEmbedded(run, path, (database) => withPlainNames(database, () => ask(database)));
  };
  return { uri: path, identity: async () => [path], count };
}
