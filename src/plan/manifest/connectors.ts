import { readdir, stat } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { messageOf } from "../../errors.js";
import { listed, quoted, suggestion } from "../../wording.js";
import type { InputFile, TextOptions } from "../plan.js";
import type { Path, YamlFile } from "./document.js";
import type { Connector, Manifest, Resource } from "./schema.js";

async function filesAt(location: string, recursive: boolean): Promise<string[]> {
  if (!(await stat(location)).isDirectory()) return [location];
  const names = (await readdir(location, { recursive })).filter((name) => !/(^|[/\\])\./.test(name));
  const paths = names.map((name) => join(location, name));
  const kinds = await Promise.all(paths.map((path) => stat(path).catch(() => undefined)));
  return paths.filter((_, index) => !kinds[index]?.isDirectory());
}

async function matchFiles(
  yaml: YamlFile,
  path: Path,
  { regex = "", sub_path, recursive }: Connector,
): Promise<string[]> {
  let pattern: RegExp;
  try {
    pattern = new RegExp(regex);
  } catch (error) {
    return yaml.fail([...path, "regex"], `${messageOf(error)}. It is a regular expression, such as \\.csv$.`);
  }
  const location = resolve(dirname(yaml.file), sub_path);
  const present = await filesAt(location, recursive).catch((error: unknown) =>
    yaml.fail([...path, "sub_path"], `${messageOf(error)}. sub_path is relative to the manifest's folder.`),
  );
  const matches = present.filter((file) => file !== resolve(yaml.file) && pattern.test(basename(file)));
  if (matches.length > 0) return matches;
  const contents = listed(present.map((file) => basename(file))) || "no files";
  return yaml.fail(path, `no file in ${location} matches ${regex || "this connector"}. It holds ${contents}.`);
}

function toOptions(yaml: YamlFile, path: Path, connector: Connector, resource: Resource): TextOptions {
  if (!connector.has_header && !connector.columns) {
    yaml.fail(path, "a connector with has_header: false needs columns, the names by position.");
  }
  return {
    delimiter: connector.delimiter,
    hasHeader: connector.has_header,
    columns: connector.columns,
    nullValues: [connector.null_value].flat(),
    encoding: connector.encoding ?? resource.encoding ?? "utf-8",
    listDelimiter: connector.list_delimiter,
    decimalSeparator: connector.decimal_separator,
    dateFormat: connector.date_format,
  };
}

function resourcesOf({ bindings }: Manifest, { name, resource_name }: Connector): string[] {
  const bound = bindings.resource_connector.filter(({ connector }) => connector === name);
  return [...(resource_name === undefined ? [] : [resource_name]), ...bound.map(({ resource }) => resource)];
}

export function checkBindings(yaml: YamlFile, manifest: Manifest): void {
  const { connectors, resource_connector } = manifest.bindings;
  const resources = manifest.ingestion_model.resources.map(({ name }) => name);
  const connectorNames = connectors.flatMap(({ name }) => name ?? []);
  for (const [index, { connector }] of resource_connector.entries()) {
    if (connectorNames.includes(connector)) continue;
    const problem = `no connector is named ${quoted(connector)}.${suggestion(connector, connectorNames)}`;
    yaml.fail(["bindings", "resource_connector", index], problem);
  }
  for (const [index, connector] of connectors.entries()) {
    const path = ["bindings", "connectors", index];
    const fed = resourcesOf(manifest, connector);
    if (fed.length === 0) yaml.fail(path, "this connector feeds no resource. Give it a resource_name.");
    for (const name of fed.filter((name) => !resources.includes(name))) {
      yaml.fail(path, `no resource is named ${quoted(name)}.${suggestion(name, resources)}`);
    }
  }
}

/** A resource's files, each once, in path order. */
export async function filesOf(yaml: YamlFile, manifest: Manifest, resource: Resource): Promise<InputFile[]> {
  const files = new Map<string, InputFile>();
  for (const [index, connector] of manifest.bindings.connectors.entries()) {
    if (!resourcesOf(manifest, connector).includes(resource.name)) continue;
    const place = ["bindings", "connectors", index];
    const options = toOptions(yaml, place, connector, resource);
    for (const path of await matchFiles(yaml, place, connector)) {
      if (!files.has(path)) files.set(path, { path, name: relative(dirname(yaml.file), path), options });
    }
  }
  return [...files.values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}
