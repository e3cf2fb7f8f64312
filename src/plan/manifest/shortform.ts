/** `file` and `by` on vertices and edges, which stand for a resource and its connectors. */
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { type Connector, connector } from "./grammar/connector.js";
import type { DeclaredVertex, Graph } from "./grammar/graph.js";
import { type Resource, resource } from "./grammar/ingestion.js";
import { hashedNames } from "./identity.js";
import { matchedFields } from "./secondary.js";
import { findVertexSet, type Sets } from "./sets.js";
import type { YamlPath } from "./yaml.js";

type DeclaredEdge = NonNullable<Graph["edge_config"]>["edges"][number];

const ONLY_WITH_BY = ["where", "creates_ends", "relation_field", "source_match", "target_match"] as const;

export interface Implied {
  resource: Resource;
  connectors: Connector[];
  path: YamlPath;
}

function implied(name: string, files: DeclaredVertex["file"], pipeline: object[], path: YamlPath): Implied {
  const connectors = [files ?? []]
    .flat()
    .map((file) => (typeof file === "string" ? connector.parse({ sub_path: file }) : file));
  return { resource: resource.parse({ name, pipeline, infer_edges: false }), connectors, path };
}

/** Without a file of its own, an edge starts at each row of its source. */
function stepsOf({ vertexSets, declared }: Sets, edge: DeclaredEdge, role: string, path: YamlPath): object[] {
  const columns = [edge.by ?? path.fail("an edge with a file needs by, the columns with the keys of its ends.")].flat();
  const sides = edge.file ? (["source", "target"] as const) : (["target"] as const);
  const { relation, relation_field, where, source_match, target_match } = edge;
  if (relation && relation_field) path.at("relation_field").fail("an edge has relation or relation_field, not both.");
  if (source_match && !edge.file) path.at("source_match").fail("source_match is for an edge with a file of its own.");
  const sets = sides.map((side) => findVertexSet(path.at(side), vertexSets, edge[side]));
  const matches = sides.map((side, index) =>
    matchedFields(path.at(`${side}_match`), at(declared, at(sets, index)), edge[`${side}_match`]),
  );
  if (edge.creates_ends && matches.every(Boolean))
    path.at("creates_ends").fail("a secondary identity finds a vertex, and cannot create one.");
  const keys = sets.map((set, index) => {
    const vertex = at(declared, set);
    if (vertex.keyless || (hashedNames(vertex).length > 0 && !matches[index]))
      path.at("by").fail(`${quoted(vertex.name)} has no identity that a column could hold.`);
    return matches[index] ?? at(vertexSets, set).key.map(({ name }) => name);
  });
  if (keys.flat().length !== columns.length)
    path
      .at("by")
      .fail(
        `by needs a column for each of ${keys.flat().map(quoted).join(", ")}, the identity of ${sides.map((side) => edge[side]).join(" and then ")}.`,
      );
  const ends = sides.map((side, index) => ({
    vertex: edge[side],
    role: role + side,
    from: Object.fromEntries(at(keys, index).map((name) => [name, columns.shift()])),
    lookup_only: !edge.creates_ends || matches[index] !== undefined,
    extraction_scope: "mapped_only",
    where,
  }));
  const roles = { source_role: edge.file ? `${role}source` : "row", target_role: `${role}target` };
  return [...ends, { edge: { ...roles, relation, relation_field, where, source_match, target_match } }];
}

export function impliedResources(sets: Sets): Implied[] {
  const { declared, verticesPath, declaredEdges, edgesPath } = sets;
  for (const [index, edge] of declaredEdges.entries()) {
    const { by, file, source } = edge;
    if (by !== undefined && !file && !declared.some((vertex) => vertex.name === source && vertex.file))
      edgesPath.at(index, "by").fail(`by needs a file, on this edge or on the vertex ${quoted(source)}.`);
    for (const key of by === undefined ? ONLY_WITH_BY : [])
      if (edge[key]) edgesPath.at(index, key).fail(`${key} is for an edge with by.`);
  }
  const ofVertices = declared.flatMap(({ name, file }, index) => {
    if (!file) return [];
    const references = declaredEdges.flatMap((edge, place) =>
      edge.source === name && edge.by !== undefined && !edge.file
        ? stepsOf(sets, edge, `${place}`, edgesPath.at(place))
        : [],
    );
    return implied(name, file, [{ vertex: name, role: "row" }, ...references], verticesPath.at(index));
  });
  const ofEdges = declaredEdges.flatMap((edge, index) => {
    if (!edge.file) return [];
    const { relation } = at(sets.edgeSets, index);
    const isShared =
      sets.edgeSets.some((other, place) => place !== index && other.relation === relation) ||
      declared.some(({ name }) => name === relation);
    const [file] = [edge.file].flat();
    const given = typeof file === "object" ? file.name : undefined;
    const name = given ?? (isShared ? `${edge.source}_${relation}_${edge.target}` : relation);
    return implied(name, edge.file, stepsOf(sets, edge, "", edgesPath.at(index)), edgesPath.at(index));
  });
  return [...ofVertices, ...ofEdges];
}
