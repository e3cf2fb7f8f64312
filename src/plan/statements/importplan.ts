import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { listed, quoted, suggestion } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import { type Expr, field, NOTHING } from "../expr.js";
import { HASH_KEY, hashedIdentity, hashedNames } from "../manifest/identity.js";
import type { Sets } from "../manifest/sets.js";
import type { EdgeSet, InputFile, LoadPlan, Property, RowSet, Source, VertexSet, VertexStep } from "../plan.js";
import { columnsOf } from "../plan.js";
import { toReadOptions } from "../textoptions.js";
import { declaredEdge, declaredVertex } from "./declared.js";
import type { Binding, Endpoint, Import } from "./statement.js";

type Mapping = Pick<LoadPlan, "vertexSets" | "edgeSets"> & Pick<Source, "vertices" | "edges">;

const toProperty = ({ name, type = "STRING" }: Binding): Property => ({ name, type });
const valuesOf = (bindings: Binding[]): Map<string, Expr> =>
  new Map(bindings.map(({ name, position }) => [name, field(`$${position}`)]));

/** The declared columns that the statement fills, and all of the key. */
function narrowed<Set extends RowSet>(set: Set, title: string, bindings: Binding[]): Set {
  const names = columnsOf(set).map(({ name }) => name);
  for (const { name, type } of bindings) {
    const declared =
      columnsOf(set)[names.indexOf(name)] ??
      refuse(`${quoted(title)} has no property ${quoted(name)} in the manifest.${suggestion(name, names)}`);
    if (type && declared.type && type !== declared.type)
      refuse(`${quoted(name)} is ${declared.type} in the manifest, not ${type}. Leave the type out.`);
  }
  const typed = (property: Property): Property => ({
    ...property,
    type: property.type ?? bindings.find(({ name }) => name === property.name)?.type ?? "STRING",
  });
  return {
    ...set,
    key: set.key.map(typed),
    properties: set.properties.filter((property) => bindings.some(({ name }) => name === property.name)).map(typed),
  };
}

function ownVertex(name: string, key: Binding[], others: Binding[]): VertexSet {
  if (key.some(({ type }) => type && itemType(type))) refuse(`The key of ${quoted(name)} cannot be a list.`);
  return { name, label: name, key: key.map(toProperty), properties: others.map(toProperty), indexes: [] };
}

function vertexMapping({ name, columns }: Import, schema?: Sets): Mapping {
  const set = schema
    ? narrowed(declaredVertex(schema, name), name, columns)
    : ownVertex(name, columns.slice(0, 1), columns.slice(1));
  const values = valuesOf(columns);
  const declared = schema?.declared.find((vertex) => vertex.name === name);
  const read = (part: string): Expr => values.get(part) ?? NOTHING;
  if (declared && hashedNames(declared).some((part) => values.has(part)))
    values.set(HASH_KEY, hashedIdentity(declared, read));
  const lacking = set.key.flatMap((part) => (values.has(part.name) ? [] : part.name));
  if (lacking.length > 0) refuse(`COLUMNS must fill ${listed(lacking)}, the identity of ${quoted(name)}.`);
  return { vertexSets: [set], edgeSets: [], vertices: [{ set: 0, level: 0, values, lookupOnly: false }], edges: [] };
}

function edgeMapping({ name, columns }: Import, ends: Endpoint[], schema?: Sets): Mapping {
  const declared = schema && narrowed(declaredEdge(schema, name, ends), name, columns);
  const endSets = ends.map(({ label = "", key }, index) =>
    schema && declared
      ? narrowed(at(schema.vertexSets, index === 0 ? declared.source : declared.target), label, key)
      : ownVertex(label, key, []),
  );
  const vertexSets = JSON.stringify(endSets[0]) === JSON.stringify(endSets[1]) ? endSets.slice(0, 1) : endSets;
  const target = vertexSets.length - 1;
  const own = { relation: name, type: name, key: [], properties: columns.map(toProperty), indexes: [] };
  const set: EdgeSet = { ...(declared ?? own), source: 0, target, parallel: true };
  const lookUp = (set: number, { key }: Endpoint): VertexStep => ({
    set,
    level: 0,
    values: valuesOf(key),
    lookupOnly: true,
  });
  const edges = [{ set: 0, level: 0, values: valuesOf(columns), from: 0, to: 1 }];
  return { vertexSets, edgeSets: [set], vertices: [lookUp(0, at(ends, 0)), lookUp(target, at(ends, 1))], edges };
}

/** Without a schema, an edge's ends must have their labels by now. */
export function planFromImport(what: Import, found: Omit<InputFile, "options">[], schema?: Sets): LoadPlan {
  const { vertices, edges, ...sets } = what.ends ? edgeMapping(what, what.ends, schema) : vertexMapping(what, schema);
  const { nullValue, hasHeader, ...csv } = what.csv;
  const options = {
    ...toReadOptions({ ...csv, null_value: nullValue || [] }),
    hasHeader,
    format: "csv",
    byPosition: true,
  };
  const files = found.map((file) => ({ ...file, options }));
  return {
    request: { what, declared: schema?.declared.map(({ keyless: _, ...vertex }) => vertex) },
    onDuplicate: what.ends ? "ignore" : what.onDuplicate,
    appends: true,
    leniency: {
      badRecords: what.onBadRecord === "ignore",
      unknownEndpoints: what.onUnknownEndpoint === "ignore",
      logsLines: what.logsLines,
    },
    ...sets,
    sources: [{ name: what.name, files, vertices, edges, levels: [], checks: [] }],
    notices: [],
  };
}
