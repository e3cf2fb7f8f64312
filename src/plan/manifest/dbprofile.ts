import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { columnsOf, DEFAULT_RELATION, type EdgeSet, type Property, storedName, type VertexSet } from "../plan.js";
import type { DeclaredIndex, Profile } from "./grammar/graph.js";
import { findVertexSet, refuseRepeats, type Sets } from "./sets.js";
import type { YamlPath } from "./yaml.js";

function findProperty(path: YamlPath, set: VertexSet | EdgeSet, name: string, purpose = ""): Property {
  const names = columnsOf(set).map((column) => column.name);
  return at(columnsOf(set), path.find(name, names, `there is no property ${quoted(name)}${purpose}.`));
}

function storeAs(path: YamlPath, set: VertexSet | EdgeSet, names: Record<string, string>): void {
  for (const [name, stored] of Object.entries(names)) findProperty(path.at(name), set, name).storedAs = stored;
  refuseRepeats(path, columnsOf(set).map(storedName));
}

function addIndexes(path: YamlPath, set: VertexSet | EdgeSet, indexes: DeclaredIndex[]): void {
  for (const [index, { fields, unique, type, name: title, dimensions, similarity }] of indexes.entries()) {
    const own: YamlPath = path.at(index);
    const columns = fields.map((name) => findProperty(own, set, name, " to index"));
    const [properties, first] = [columns.map(storedName), at(columns, 0)];
    const kind = type === "vector" || type === "fulltext" ? type : undefined;
    if (kind && unique) own.fail(`a ${kind} index cannot be unique.`);
    if (kind !== "vector" && (dimensions || similarity)) own.fail("dimensions and similarity are for type: vector.");
    if (kind === "vector") {
      if (!dimensions || columns.length > 1) own.fail("a vector index needs one field, and its dimensions.");
      if (!/^(FLOAT|INT)\[/.test(first.type ?? "FLOAT[]"))
        own.fail(`a vector index needs ${quoted(first.name)} to be a LIST of FLOAT.`);
      // A server would leave a vector of another length out of the index.
      Object.assign(first, { type: first.type ?? "FLOAT[]", dimensions });
    }
    const untextual = kind === "fulltext" && columns.find((column) => !(column.type ?? "STRING").startsWith("STRING"));
    if (untextual) own.fail(`a fulltext index needs ${quoted(untextual.name)} to be text.`);
    const vector = kind === "vector" && { dimensions, similarity: similarity ?? "cosine" };
    set.indexes.push({ properties, unique, ...(kind && { kind, title }), ...vector });
  }
}

/** Storage names and indexes. Edge steps may add properties, so this comes after them. */
export function applyProfile(root: YamlPath, { vertexSets, edgeSets }: Sets, profile: Profile | undefined): void {
  if (!profile) return;
  const own = root.at("schema", "db_profile");
  const each = <T>(
    key: string,
    entries: Record<string, T>,
    apply: (path: YamlPath, set: VertexSet, value: T) => void,
  ): void => {
    for (const [name, value] of Object.entries(entries))
      apply(own.at(key, name), at(vertexSets, findVertexSet(own.at(key, name), vertexSets, name)), value);
  };
  each("vertex_storage_names", profile.vertex_storage_names, (_, set, label) => Object.assign(set, { label }));
  const labels = vertexSets.map(({ label = "" }) => label);
  refuseRepeats(own.at("vertex_storage_names"), labels);
  each("vertex_property_names", profile.vertex_property_names, storeAs);
  each("vertex_indexes", profile.vertex_indexes, addIndexes);
  for (const [index, { relation = DEFAULT_RELATION, ...spec }] of profile.edge_specs.entries()) {
    const path = own.at("edge_specs", index);
    const [source, target] = [spec.source, spec.target].map((name) => findVertexSet(path, vertexSets, name));
    const set =
      edgeSets.find((edge) => edge.source === source && edge.target === target && edge.relation === relation) ??
      path.fail("no such edge is declared in edge_config. Check its source, target and relation.");
    set.type = spec.relation_name ?? set.type;
    storeAs(path.at("property_names"), set, spec.property_names);
    addIndexes(path.at("indexes"), set, spec.indexes);
  }
  const nameOf = (set: number): string => at(vertexSets, set).name;
  const stored = edgeSets.map(({ source, type, target }) => `${nameOf(source)} -${type}-> ${nameOf(target)}`);
  refuseRepeats(own.at("edge_specs"), stored);
}
