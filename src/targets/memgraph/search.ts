/** The indexes that are made once the rows are there: vector, full-text and point ones, and Memgraph's own kinds. */
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { name } from "../bolt/cypher.js";
import { isAtLeast } from "../bolt/server.js";
import { describeIndex, type Index, refuseIndexInTheWay, searchTitle } from "../schema.js";

/** By kind: its word in statements, and the first release that has it as it is asked for here. */
const KINDS = {
  vector: { word: "VECTOR", since: [3, 4] },
  fulltext: { word: "TEXT", since: [3, 6] },
  point: { word: "POINT", since: [2, 21] },
} as const;
export const METRICS = { cosine: "cos", euclidean: "l2sq" };
/** It grows by itself. */
const CAPACITY = 65_536;
const LONGEST_FOLDER_NAME = 255;
const ADVICE = "Nothing was changed. Leave it out, or add --no-schema.";

const kindOf = ({ kind }: Index): (typeof KINDS)[keyof typeof KINDS] | undefined => KINDS[kind as keyof typeof KINDS];

export function lateIndexes(indexes: Index[]): Index[] {
  return indexes.filter((index) => index.memgraphStatement || kindOf(index));
}

export function vectorConfig(dimension: number | undefined, metric: string, scalarKind = "f32"): string {
  const scalar = scalarKind === "f32" ? {} : { scalar_kind: scalarKind };
  return ` WITH CONFIG ${JSON.stringify({ dimension, capacity: CAPACITY, metric, ...scalar })}`;
}

function ownerOf({ name: owner, properties }: Index): string {
  return `ON :${name(owner)}${properties.length > 0 ? `(${properties.map(name).join(", ")})` : ""}`;
}

/** For one of `lateIndexes`. */
export function createStatement(index: Index): string {
  const { kind, on, dimensions, similarity = "cosine", memgraphStatement } = index;
  if (memgraphStatement) return memgraphStatement;
  const title = kind === "point" ? "" : `${name(searchTitle(index))} `;
  const config = kind === "vector" ? vectorConfig(dimensions, METRICS[similarity]) : "";
  return `CREATE ${kindOf(index)?.word} ${on === "type" ? "EDGE " : ""}INDEX ${title}${ownerOf(index)}${config}`;
}

/** For a vector, full-text or point index. */
export function dropStatement(index: Index): string {
  return `DROP ${kindOf(index)?.word} INDEX ${index.kind === "point" ? ownerOf(index) : name(searchTitle(index))}`;
}

/** For two of `lateIndexes`. The server lists the labels of a vector index without their quotes. */
export function isSameDefinition(a: Index, b: Index): boolean {
  const textOf = (index: Index): string =>
    index.kind === "vector" ? createStatement(index).replaceAll("`", "") : createStatement(index);
  return textOf(a) === textOf(b);
}

/** Memgraph would pass over the new index in silence, and leave queries the other one. */
export function refuseOtherDefinitions(asked: Index[], stored: Index[]): void {
  const placeOf = ({ on, name: owner, properties }: Index): string => JSON.stringify([on, owner, properties]);
  for (const index of asked.filter(({ kind }) => kind === "vector" || kind === "fulltext")) {
    const other = stored.find(
      (each) =>
        each.kind === index.kind &&
        (each.title === searchTitle(index) || (each.kind === "vector" && placeOf(each) === placeOf(index))),
    );
    if (other && !isSameDefinition(other, index)) refuseIndexInTheWay(other, dropStatement(other), index);
  }
}

export function refuseUnheldIndexes(indexes: Index[], version: string): void {
  const isFolderName = (part: string): boolean =>
    !/^\.{0,2}$/.test(part) && Buffer.byteLength(part) <= LONGEST_FOLDER_NAME;
  for (const index of indexes) {
    const [major, minor] = kindOf(index)?.since ?? [];
    if (major === undefined || minor === undefined) continue;
    const subject = `The ${index.kind} index on ${describeIndex(index)}`;
    if (index.kind === "point" && index.on === "type")
      refuse(`${subject} is on relationships, where Memgraph has none. ${ADVICE}`);
    if (/^\d/.test(version) && !isAtLeast(version, major, minor))
      refuse(`${subject} needs Memgraph ${major}.${minor} or later. ${ADVICE}`);
    if (
      index.kind === "fulltext" &&
      !searchTitle(index)
        .replaceAll(/(?<=.)\/+/g, "/")
        .split("/")
        .every(isFolderName)
    )
      refuse(`${subject} has a name that cannot be a folder's, as Memgraph needs. ${ADVICE}`);
  }
}

/** For a database that stays in analytical mode, where a text index can be neither made, dropped nor kept up to date. */
export function refuseTextIndexes(indexes: Index[]): void {
  const index = indexes.find(({ kind }) => kind === "fulltext");
  if (!index) return;
  refuse(
    `The full-text index ${quoted(searchTitle(index))} on ${describeIndex(index)} would find nothing, since this ` +
      "Memgraph is in analytical mode. Nothing was changed. Do without the index, or first run: " +
      "STORAGE MODE IN_MEMORY_TRANSACTIONAL",
  );
}
