import { dirname, resolve } from "node:path";
import { byPath, type FoundFile, fileNameOf, isSparkPart, isTopic, shownUrl } from "../../sources/found.js";
import type { Store } from "../../sources/store.js";
import { GraphfoldError, messageOf } from "../../util/errors.js";
import { listed, quoted } from "../../util/wording.js";
import { any, field } from "../expr.js";
import type { InputFile, ReadOptions } from "../plan.js";
import { toReadOptions } from "../textoptions.js";
import { type Feeds, locationOf, type Snapshot, type TopicReader } from "./feeds.js";
import type { Connector } from "./grammar/connector.js";
import type { Resource } from "./grammar/ingestion.js";
import type { Manifest } from "./grammar/root.js";
import type { Expressions } from "./sql.js";
import { passingTombstones } from "./tombstones.js";
import type { YamlPath } from "./yaml.js";

export interface BoundConnector extends Connector {
  path: YamlPath;
  resources: string[];
}

async function matchFiles(manifest: string, connector: BoundConnector, store: Store): Promise<FoundFile[]> {
  const { path, regex = "", sub_path, recursive } = connector;
  let pattern: RegExp;
  try {
    pattern = new RegExp(regex);
  } catch (error) {
    return path.at("regex").fail(`${messageOf(error)}. It is a regular expression, such as \\.csv$.`);
  }
  const isRead = (name: string): boolean => pattern.test(name);
  const present = await store.list(sub_path, dirname(manifest), recursive, isRead).catch((error: unknown) => {
    if (error instanceof GraphfoldError && error.status === "refused") path.at("sub_path").fail(error.message);
    throw error;
  });
  const matches = present.filter((file) => file.path !== resolve(manifest) && isRead(fileNameOf(file)));
  if (matches.length > 0) return matches;
  const contents = listed(present.map(fileNameOf)) || "no files";
  return path.fail(
    `no file in ${quoted(shownUrl(sub_path))} matches ${regex || "this connector"}. It holds ${contents}.`,
  );
}

function toOptions(connector: BoundConnector, resource: Resource, expressions: Expressions): ReadOptions {
  if (!connector.has_header && !connector.columns)
    connector.path.fail("a connector with has_header: false needs columns, the names by position.");
  const delimiter = connector.delimiter ?? (connector.file_type === "tsv" ? "\t" : undefined);
  return {
    ...toReadOptions({ ...connector, delimiter, encoding: connector.encoding ?? resource.encoding }),
    format: connector.file_type,
    hasHeader: connector.has_header,
    columns: connector.columns,
    where: expressions.condition(connector.where, connector.path, field),
  };
}

/** Each connector, with the resources that it feeds. */
export function bindConnectors({ bindings, ingestion_model }: Manifest, root: YamlPath): BoundConnector[] {
  const known = ingestion_model.resources.map(({ name }) => name);
  const names = bindings.connectors.flatMap(({ name }) => name ?? []);
  for (const [index, { connector }] of bindings.resource_connector.entries())
    root
      .at("bindings", "resource_connector", index)
      .find(connector, names, `no connector is named ${quoted(connector)}.`);
  return bindings.connectors.map((connector, index) => {
    const path = root.at("bindings", "connectors", index);
    const bound = bindings.resource_connector.filter((each) => each.connector === connector.name);
    const resources = [connector.resource_name ?? [], bound.map(({ resource }) => resource)].flat();
    if (resources.length === 0) path.fail("this connector feeds no resource. Give it a resource_name.");
    for (const name of resources) path.find(name, known, `no resource is named ${quoted(name)}.`);
    return { ...connector, path, resources };
  });
}

/** What a resource's connectors need to find their records. */
export interface Reach {
  /** The manifest's file, or any in the working directory. */
  manifest: string;
  store: Store;
  feeds: Feeds;
  expressions: Expressions;
  snapshots: Map<string, Snapshot>;
  reader: TopicReader;
}

async function filesOf(
  connector: BoundConnector,
  options: ReadOptions,
  { manifest, store, feeds, snapshots, reader }: Reach,
): Promise<InputFile[]> {
  const location = locationOf(connector);
  const table = snapshots.get(location)?.fileFor(connector);
  const { where, listDelimiter, dateFormat, nullValues: nullTimes } = options;
  if (table) return [{ ...table, options: { ...table.options, where, listDelimiter, dateFormat, nullTimes } }];
  if (isTopic(location))
    return feeds.spoolTopic(store, location, { ...options, where: passingTombstones(where) }, reader);
  return (await matchFiles(manifest, { ...connector, sub_path: location }, store)).map((file) => ({
    ...file,
    options,
    mayBeEmpty: isSparkPart(file) || undefined,
  }));
}

/** A resource's files, each once, in path order. */
export async function filesFor(connectors: BoundConnector[], resource: Resource, reach: Reach): Promise<InputFile[]> {
  const files = new Map<string, InputFile>();
  for (const connector of connectors) {
    for (const file of await filesOf(connector, toOptions(connector, resource, reach.expressions), reach)) {
      const earlier = files.get(file.name)?.options;
      // A record is loaded if any of its file's connectors keeps it.
      const where = earlier?.where && file.options.where && any([earlier.where, file.options.where]);
      files.set(file.name, earlier ? { ...file, options: { ...earlier, where } } : file);
    }
  }
  return [...files.values()].sort(byPath);
}
