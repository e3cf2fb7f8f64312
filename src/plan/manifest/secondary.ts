/** Keys besides its identity, by which an edge may find a vertex. */
import { at } from "../../util/lists.js";
import { listed, quoted } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import { columnsOf, type RowSet, storedName, type VertexSet } from "../plan.js";
import type { DeclaredVertex } from "./grammar/graph.js";
import type { YamlPath } from "./yaml.js";

function secondaryIdentitiesOf({ secondary_identities }: DeclaredVertex): { name?: string; fields: string[] }[] {
  return secondary_identities.map((each) => (Array.isArray(each) ? { fields: each } : each));
}

/** As for an identity, a field that is not declared becomes a property. */
export function markSecondaryKeys(path: YamlPath, vertex: DeclaredVertex, set: RowSet): void {
  for (const name of secondaryIdentitiesOf(vertex).flatMap(({ fields }) => fields)) {
    const column = columnsOf(set).find((each) => each.name === name);
    if (column?.type && itemType(column.type))
      path.at("secondary_identities").fail(`the list ${quoted(name)} cannot be part of an identity.`);
    if (column) column.isSecondaryKey = true;
    else set.properties.push({ name, isSecondaryKey: true });
  }
}

/** For when the properties have their stored names. */
export function indexSecondaryKeys(declared: DeclaredVertex[], vertexSets: VertexSet[]): void {
  for (const [index, set] of vertexSets.entries()) {
    for (const { fields } of secondaryIdentitiesOf(at(declared, index))) {
      const columns = fields.flatMap((field) => columnsOf(set).filter(({ name }) => name === field));
      set.indexes.push({ properties: columns.map(storedName), unique: false });
    }
  }
}

/** The fields that a `source_match` or a `target_match` stands for. Nothing, for the vertex's own identity. */
export function matchedFields(path: YamlPath, vertex: DeclaredVertex, match?: string | string[]): string[] | undefined {
  if (match === undefined) return undefined;
  const all = secondaryIdentitiesOf(vertex);
  const found =
    all.find(({ name }) => name === match) ??
    all.find(({ fields }) => `${fields}` === `${match}` || (match === "secondary" && all.length === 1));
  if (found || match === "identity") return found?.fields;
  const known = all.map(({ name, fields }) => name ?? `${fields}`);
  const advice = known.length > 0 ? `It has ${listed(known)}.` : "Declare it in the vertex's secondary_identities.";
  return path.fail(`${quoted(vertex.name)} has no secondary identity ${quoted(`${match}`)}. ${advice}`);
}
