/** Connectors whose records come from elsewhere than files. */
import { isDatabase } from "../../sources/databases/connect.js";
import { isTopic, isUrl } from "../../sources/found.js";
import { linesOf, type Rows, type RowTypes } from "../../sources/rows.js";
import type { Store } from "../../sources/store.js";
import { groupBy } from "../../util/lists.js";
import type { Field } from "../expr.js";
import { type EdgeSet, type InputFile, PLAIN_TEXT, type ReadOptions } from "../plan.js";
import type { Mapping } from "../relational/mapping.js";
import type { Connector } from "./grammar/connector.js";
import type { YamlPath } from "./yaml.js";

/** What a connector reads of a database. */
export interface Selection {
  table?: string;
  query?: string;
  /** The fields that are read of the table. Without them, all are. */
  fields?: Pick<Field, "name" | "required">[];
  /** For a message. */
  place?: string;
}

export interface Snapshot {
  mapping?: Mapping;
  fileFor(selection: Selection): InputFile;
}

/** A resource that reads a topic. */
export interface TopicReader {
  resource: string;
  /** The names of all the manifest's resources. */
  resources: string[];
  /** The parts of the manifest that turn its messages into rows. */
  mapping: unknown;
  /** Of its steps. */
  edgeSets: EdgeSet[];
}

/** What copies a database or a topic to files, for a plan to name. */
export interface Feeds {
  takeSnapshot(store: Store, location: string, base: string, selections: Selection[]): Promise<Snapshot>;
  spoolTopic(store: Store, location: string, options: ReadOptions, reader: TopicReader): Promise<InputFile[]>;
}

type Placed = Connector & { path: YamlPath };

/** In a URL, a name in `${…}` comes from the environment. In a password's place it may hold any character. */
export function locationOf({ sub_path, path }: Placed): string {
  if (!isUrl(sub_path) && !/^\$\{\w+\}/.test(sub_path)) return sub_path;
  return sub_path.replace(/\$\{(\w+)\}/g, (_, name: string, offset: number) => {
    const value = process.env[name] ?? path.at("sub_path").fail(`the environment has no ${name}.`);
    return offset > 0 && /^[^/]*@/.test(sub_path.slice(offset)) ? encodeURIComponent(value) : value;
  });
}

/** Each database's connectors share one snapshot. */
export async function snapshotsFor(
  connectors: (Placed & Pick<Selection, "fields">)[],
  base: string,
  store: Store,
  feeds: Feeds,
): Promise<Map<string, Snapshot>> {
  const snapshots = new Map<string, Snapshot>();
  for (const [location, own] of groupBy(connectors, locationOf)) {
    const hasTables = isDatabase(location, base);
    for (const { table, query, path, file_type, columns } of own) {
      const given = [table, query].filter((each) => each !== undefined).length;
      if (hasTables && given !== 1) path.fail("a connector to a database has either table or query.");
      if (!hasTables && given > 0)
        path.fail("table and query need sub_path to be a database's URL, or a SQLite file that exists.");
      if (isTopic(location) && /^[ct]sv$/.test(`${file_type}`) && !columns)
        path.fail("CSV messages need columns, the names by position.");
    }
    if (!hasTables) continue;
    const selections = own.map(({ table, query, fields, path }) => ({
      table,
      query,
      fields,
      place: path.at(table === undefined ? "query" : "table").place(),
    }));
    snapshots.set(location, await feeds.takeSnapshot(store, location, base, selections));
  }
  return snapshots;
}

export async function spoolRows(store: Store, resource: string, rows: Rows): Promise<InputFile> {
  const name = `the rows of ${resource}`;
  const found: RowTypes = new Map();
  const spool = await store.spool(name, name, (add) => add(linesOf(resource, rows, found)), {
    canRepeat: false,
  });
  const types = [...found].flatMap(([path, own]) => [...own].map((type) => ({ name: path, type })));
  return {
    ...store.spooled(spool, spool.about, name),
    options: { ...PLAIN_TEXT, format: "jsonl", isByLine: true, types },
  };
}
