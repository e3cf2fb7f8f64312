import { quoted, suggestion } from "../../wording.js";
import { DEFAULT_RELATION, type EdgeSet, itemType, type Property, type RowSet, type VertexSet } from "../plan.js";
import type { Path, YamlFile } from "./document.js";
import type { DeclaredProperty, Graph, Manifest } from "./schema.js";

export interface Sets {
  vertexSets: VertexSet[];
  edgeSets: EdgeSet[];
}

const STORED_AS = { UINT: "INT", DOUBLE: "FLOAT", UUID: "STRING" } as const;

function toProperty(yaml: YamlFile, path: Path, declared: DeclaredProperty): Property {
  if (typeof declared === "string") return { name: declared };
  const { name, type, item_type } = declared;
  if ((type === "LIST") !== (item_type !== undefined)) {
    yaml.fail(path, `${quoted(name)} needs both type: LIST and an item_type, or neither.`);
  }
  const item = type === "LIST" ? item_type : type;
  if (!item) return { name };
  const scalar = item === "UINT" || item === "DOUBLE" || item === "UUID" ? STORED_AS[item] : item;
  const only = item === "UINT" || item === "UUID" ? item : undefined;
  return { name, type: type === "LIST" ? `${scalar}[]` : scalar, only };
}

function refuseRepeats(yaml: YamlFile, path: Path, names: string[]): void {
  const seen = new Set<string>();
  for (const [index, name] of names.entries()) {
    if (seen.has(name)) yaml.fail([...path, index], `${quoted(name)} is declared twice. Remove one.`);
    seen.add(name);
  }
}

/** Without `keyNames`, every property is part of the key. */
function toRowSet(yaml: YamlFile, path: Path, declared: DeclaredProperty[], keyNames?: string[]): RowSet {
  const all = declared.map((property, index) => toProperty(yaml, [...path, "properties", index], property));
  const names = all.map(({ name }) => name);
  refuseRepeats(yaml, [...path, "properties"], names);
  const key = [...new Set(keyNames ?? names)].map((name): Property => all[names.indexOf(name)] ?? { name });
  const list = key.find(({ type }) => type && itemType(type));
  if (list) yaml.fail(path, `the list ${quoted(list.name)} cannot be part of an identity.`);
  return { key, properties: all.filter((property) => !key.includes(property)) };
}

export function findVertexSet(yaml: YamlFile, path: Path, vertexSets: VertexSet[], name: string): number {
  const names = vertexSets.map((set) => set.name);
  if (!names.includes(name)) yaml.fail(path, `no vertex ${quoted(name)} is declared.${suggestion(name, names)}`);
  return names.indexOf(name);
}

function toVertexSets(yaml: YamlFile, root: Path, config: Graph["vertex_config"]): VertexSet[] {
  const list = [...root, "vertex_config", "vertices"];
  const names = config.vertices.map(({ name }) => name);
  refuseRepeats(yaml, list, names);
  return config.vertices.map(({ name, properties, identity }, index) => {
    const path = [...list, index];
    const keyNames = identity?.length ? identity : undefined;
    if (!keyNames && (!config.identity_from_all_properties || properties.length === 0)) {
      yaml.fail(path, `the vertex ${quoted(name)} needs an identity: the properties that tell two apart.`);
    }
    return { name, label: name, indexes: [], ...toRowSet(yaml, path, properties, keyNames) };
  });
}

function toEdgeSets(yaml: YamlFile, root: Path, graph: Graph, vertexSets: VertexSet[]): EdgeSet[] {
  const list = [...root, "edge_config", "edges"];
  const edges = graph.edge_config?.edges ?? [];
  const ids = edges.map(({ source, target, relation }) => `${source} -${relation ?? DEFAULT_RELATION}-> ${target}`);
  refuseRepeats(yaml, list, ids);
  return edges.map(({ source, target, relation = DEFAULT_RELATION, properties, identities }, index) => {
    const path = [...list, index];
    const keyNames = (identities[0] ?? []).filter((token) => token !== "source" && token !== "target");
    return {
      source: findVertexSet(yaml, [...path, "source"], vertexSets, source),
      target: findVertexSet(yaml, [...path, "target"], vertexSets, target),
      relation,
      type: relation,
      parallel: false,
      indexes: [],
      ...toRowSet(yaml, path, properties, keyNames),
    };
  });
}

/** The vertex and edge types that the manifest's `schema` declares. */
export function toSets(yaml: YamlFile, { schema }: Manifest): Sets {
  const root = ["schema", schema.graph ? "graph" : "core_schema"];
  const graph = schema.graph ?? schema.core_schema ?? yaml.fail(["schema"], "graph is missing.");
  if (schema.graph && schema.core_schema) yaml.fail(root, "graph and core_schema are one thing. Keep one.");
  const vertexSets = toVertexSets(yaml, root, graph.vertex_config);
  return { vertexSets, edgeSets: toEdgeSets(yaml, root, graph, vertexSets) };
}
