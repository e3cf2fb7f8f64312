import { quoted } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import { DEFAULT_RELATION, type EdgeSet, type Property, ROW_NUMBER, type RowSet, type VertexSet } from "../plan.js";
import { type DeclaredProperty, type DeclaredVertex, type Graph, MANIFEST_TYPES } from "./grammar/graph.js";
import { HASH_KEY, hashedNames } from "./identity.js";
import { markSecondaryKeys } from "./secondary.js";
import type { YamlPath } from "./yaml.js";

export interface Sets {
  vertexSets: VertexSet[];
  edgeSets: EdgeSet[];
  /** The vertices as the manifest has them, and where. */
  declared: DeclaredVertex[];
  verticesPath: YamlPath;
  declaredEdges: NonNullable<Graph["edge_config"]>["edges"];
  edgesPath: YamlPath;
}

export function toProperty(path: YamlPath, declared: DeclaredProperty): Property {
  if (typeof declared === "string") return { name: declared };
  const { name, type, item_type, merge, list_delimiter, crs } = declared;
  if (list_delimiter && type !== "LIST") path.fail(`list_delimiter needs ${quoted(name)} to be a LIST.`);
  if (crs && (item_type ?? type) !== "POINT") path.fail(`crs needs ${quoted(name)} to be a POINT.`);
  if (merge && type !== "LIST") path.fail(`merge: union needs ${quoted(name)} to be a LIST.`);
  if ((type === "LIST") !== (item_type !== undefined))
    path.fail(`${quoted(name)} needs both type: LIST and an item_type, or neither.`);
  const item = item_type ?? type;
  const scalar = MANIFEST_TYPES.get(item ?? "");
  if (!scalar) return { name };
  const only = item === "UINT" || item === "UUID" ? item : undefined;
  const format = list_delimiter || crs ? { ...(list_delimiter && { listDelimiter: list_delimiter }), crs } : undefined;
  return { name, type: type === "LIST" ? `${scalar}[]` : scalar, only, format, union: merge && true };
}

function propertiesOf({ properties, types }: Pick<DeclaredVertex, "properties" | "types">): DeclaredProperty[] {
  return [...properties, ...Object.entries(types).map(([name, type]) => ({ name, type, item_type: undefined }))];
}

export function refuseRepeats(path: YamlPath, names: string[]): void {
  const index = names.findIndex((name, position) => names.indexOf(name) < position);
  if (index >= 0) path.at(index).fail(`${quoted(`${names[index]}`)} is declared twice. Remove one.`);
}

export function findVertexSet(path: YamlPath, vertexSets: VertexSet[], name: string): number {
  const names = vertexSets.map((set) => set.name);
  return path.find(name, names, `no vertex ${quoted(name)} is declared.`);
}

/** Without `keyNames`, every property is part of the key. */
function toRowSet(path: YamlPath, declared: DeclaredProperty[], keyNames?: string[]): RowSet {
  const all = declared.map((property, index) => toProperty(path.at("properties", index), property));
  const names = all.map(({ name }) => name);
  refuseRepeats(path.at("properties"), names);
  const key = [...new Set(keyNames ?? names)].map((name): Property => all[names.indexOf(name)] ?? { name });
  const list = key.find(({ type }) => type && itemType(type));
  if (list) path.fail(`the list ${quoted(list.name)} cannot be part of an identity.`);
  return { key, properties: all.filter((property) => !key.includes(property)) };
}

function toVertexColumns(path: YamlPath, vertex: DeclaredVertex, mayKeyByAll: boolean): RowSet {
  const { name, identity = [], identity_funnel, hash_identity_properties } = vertex;
  if (vertex.keyless) {
    if (identity.length + hashedNames(vertex).length > 0) path.fail("a keyless vertex has no identity.");
    return { ...toRowSet(path, propertiesOf(vertex), []), key: [ROW_NUMBER] };
  }
  if (hashedNames(vertex).length === 0) {
    if (identity.length === 0 && (!mayKeyByAll || propertiesOf(vertex).length === 0))
      path.fail(`the vertex ${quoted(name)} needs an identity: the properties that tell two apart.`);
    return toRowSet(path, propertiesOf(vertex), identity.length > 0 ? identity : undefined);
  }
  if (identity.some((part) => part !== HASH_KEY) || (identity_funnel && hash_identity_properties.length > 0))
    path.fail("give only one of identity, hash_identity_properties and identity_funnel.");
  const { properties } = toRowSet(path, propertiesOf(vertex), []);
  const undeclared = hashedNames(vertex).filter((name) => !properties.some((property) => property.name === name));
  const all = [...properties, ...undeclared.map((name) => ({ name }))];
  return { key: [{ name: HASH_KEY, type: "STRING" }], properties: all.filter(({ name }) => name !== HASH_KEY) };
}

/** The vertex and edge types that the manifest's `schema` declares. */
export function toSets(root: YamlPath, schema: { graph?: Graph; core_schema?: Graph }): Sets {
  const path = root.at("schema", schema.graph ? "graph" : "core_schema");
  const graph = schema.graph ?? schema.core_schema ?? path.fail("graph is missing.");
  if (schema.graph && schema.core_schema) path.fail("graph and core_schema are one thing. Keep one.");
  const [verticesPath, edgesPath] = [path.at("vertex_config", "vertices"), path.at("edge_config", "edges")];
  const { vertices: declared, identity_from_all_properties: mayKeyByAll } = graph.vertex_config;
  const names = declared.map(({ name }) => name);
  refuseRepeats(verticesPath, names);
  const vertexSets = declared.map((vertex, index): VertexSet => {
    const columns = toVertexColumns(verticesPath.at(index), vertex, mayKeyByAll);
    markSecondaryKeys(verticesPath.at(index), vertex, columns);
    return { name: vertex.name, label: vertex.name, indexes: [], ...columns, isKeyless: vertex.keyless || undefined };
  });
  const edges = graph.edge_config?.edges ?? [];
  const ids = edges.map(({ source, target, relation }) => `${source} -${relation ?? DEFAULT_RELATION}-> ${target}`);
  refuseRepeats(edgesPath, ids);
  const edgeSets = edges.map(({ relation = DEFAULT_RELATION, ...edge }, index): EdgeSet => {
    const end = (side: "source" | "target"): number => findVertexSet(edgesPath.at(index, side), vertexSets, edge[side]);
    const keyNames = (edge.identities[0] ?? []).filter((token) => token !== "source" && token !== "target");
    const columns = toRowSet(edgesPath.at(index), propertiesOf(edge), keyNames);
    return {
      source: end("source"),
      target: end("target"),
      relation,
      type: relation,
      parallel: edge.keyless,
      indexes: [],
      ...columns,
    };
  });
  return { vertexSets, edgeSets, declared, verticesPath, declaredEdges: edges, edgesPath };
}
