/** The stored indexes, each with all that it takes to make it again. `SHOW INDEX INFO` alone does not tell that. */
import { at, groupBy } from "../../util/lists.js";
import { labelled, name } from "../bolt/cypher.js";
import { ask, askIfAllowed, type BoltContext } from "../bolt/server.js";
import type { Index } from "../schema.js";
import type { ListedIndex } from "./schema.js";
import { createStatement, METRICS, vectorConfig } from "./search.js";

export interface Definition extends Index {
  /** How a vector index keeps each number, such as "f32". */
  scalarKind?: string;
}

interface VectorRow {
  index_name: string;
  index_type: string;
  /** `:A`, `:A|B`, `:A&B` or `*`, with no quotes. */
  label: string;
  property: string;
  dimension: bigint;
  metric: string;
  scalar_kind?: string;
}

/** Each dot doubles the readings of a listed property. */
const MOST_DOTS = 8;

/** Nothing, for another kind of index. */
export function textOrPointIndex({ kind, ...listed }: ListedIndex): Index | undefined {
  if (kind === "point") return { ...listed, unique: false, kind };
  const [, title] = /^(?:label|edge-type)_text \(name: (.*)\)$/s.exec(kind) ?? [];
  if (title === undefined) return undefined;
  const index: Index = { ...listed, unique: false, kind: "fulltext", title };
  // With no properties, it is on all of them.
  return index.properties.length > 0 ? index : { ...index, memgraphStatement: createStatement(index) };
}

/** As Cypher: each dot is part of a name, or a step into a map. */
function readingsOf(property: string): string[] {
  const [first = "", ...rest] = property.split(".").map(name);
  return rest.reduce(
    (readings, part) => readings.flatMap((start) => [`${start.slice(0, -1)}.${part.slice(1)}`, `${start}.${part}`]),
    [first],
  );
}

/** The listing shows the property `m.k` and the path `m`.`k` alike. The planner uses the index only for the right one. */
async function findPaths(context: BoltContext, { name: label, properties }: ListedIndex): Promise<string[][]> {
  const dots = properties.join("").split(".").length - 1;
  const readings = (dots > 0 && dots <= MOST_DOTS ? properties : []).reduce<string[][]>(
    (lists, property) => lists.flatMap((list) => readingsOf(property).map((reading) => [...list, reading])),
    [[]],
  );
  const found: string[][] = [];
  for (const paths of readings.filter(({ length }) => length > 0)) {
    const match = `MATCH (n${labelled([label])}) WHERE ${paths.map((path) => `n.${path} = 1`).join(" AND ")}`;
    const text = `EXPLAIN USING INDEX ${labelled([label])}(${paths.join(", ")}) ${match} RETURN n`;
    const plan = (await askIfAllowed<object>(context, text)) ?? [];
    const steps = plan.flatMap(Object.values);
    if (steps.some((step) => step.includes("ScanAllByLabelProperties") && step.includes(`{${properties.join(", ")}}`)))
      found.push(paths);
  }
  return found.length > 0 ? found : [properties.map(name)];
}

async function plainIndexes(context: BoltContext, listed: ListedIndex): Promise<Index[]> {
  const { kind, ...rest } = listed;
  const index = { ...rest, unique: false };
  if (kind === "edge-property")
    return [{ ...index, memgraphStatement: `CREATE GLOBAL EDGE INDEX ON :(${index.properties.map(name)})` }];
  if (!kind.startsWith("label+property")) return [index];
  const order = kind.endsWith("(DESC)") ? ' WITH CONFIG {"order": "DESC"}' : "";
  return (await findPaths(context, listed)).map((paths) =>
    order || `${paths}` !== `${index.properties.map(name)}`
      ? { ...index, memgraphStatement: `CREATE INDEX ON ${labelled([index.name])}(${paths.join(", ")})${order}` }
      : index,
  );
}

/** `:R&D` is one label if a node has it, and otherwise two. */
async function isOneName(context: BoltContext, on: Index["on"], text: string): Promise<boolean> {
  if (!/[|&]/.test(text)) return true;
  const pattern = on === "label" ? `(${labelled([text])})` : `()-[${labelled([text])}]->()`;
  return (await ask(context, `MATCH ${pattern} RETURN 1 AS found LIMIT 1`)).length > 0;
}

async function vectorIndex(context: BoltContext, row: VectorRow): Promise<Definition> {
  const { index_name: title, label, property, metric, scalar_kind: scalarKind = "f32" } = row;
  const [on, dimensions] = [row.index_type.startsWith("edge") ? "type" : "label", Number(row.dimension)] as const;
  const owner = label.replace(/^:/, "");
  const index: Definition = {
    on,
    name: owner,
    properties: [property],
    unique: false,
    kind: "vector",
    title,
    dimensions,
  };
  const similarity = (["cosine", "euclidean"] as const).find((each) => METRICS[each] === metric);
  const isOnOne = label !== "*" && (await isOneName(context, on, owner));
  if (isOnOne && similarity && scalarKind === "f32") return { ...index, similarity };
  const filter = label === "*" ? "" : `:${isOnOne ? name(owner) : owner.replace(/[^|&]+/g, name)}`;
  const head = `CREATE VECTOR ${on === "type" ? "EDGE " : ""}INDEX ${name(title)} ON ${filter}(${name(property)})`;
  return { ...index, scalarKind, memgraphStatement: head + vectorConfig(dimensions, metric, scalarKind) };
}

export const isVectorIndex = ({ kind }: ListedIndex): boolean => kind.endsWith("_vector");

export async function vectorIndexes(context: BoltContext, listed: ListedIndex[]): Promise<Definition[]> {
  const indexes: Definition[] = [];
  for (const row of listed.some(isVectorIndex) ? await ask<VectorRow>(context, "SHOW VECTOR INDEX INFO") : [])
    indexes.push(await vectorIndex(context, row));
  return indexes;
}

export async function definitionsOf(context: BoltContext, listed: ListedIndex[]): Promise<Definition[]> {
  const indexes = await vectorIndexes(context, listed);
  for (const alike of groupBy(listed, (each) => JSON.stringify(each)).values()) {
    const each = at(alike, 0);
    const index = textOrPointIndex(each);
    if (!isVectorIndex(each)) indexes.push(...(index ? [index] : await plainIndexes(context, each)));
  }
  return indexes;
}
