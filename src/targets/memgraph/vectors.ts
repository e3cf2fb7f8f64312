/** Finds the values, in the fold and in the database, that a vector index could not take. */
import { columnsOf } from "../../plan/plan.js";
import type { Folded } from "../../staging/folded.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { name } from "../bolt/cypher.js";
import { ask, type BoltContext } from "../bolt/server.js";
import { ServerError } from "../errors.js";
import type { Index } from "../schema.js";
import { covers } from "../simplified.js";
import { objectionTo, type VectorIndex } from "../vectors.js";
import type { Definition } from "./definitions.js";
import { rowsIn } from "./rows.js";
import { dropStatement, isSameDefinition } from "./search.js";

/** A float of 32 bits holds every integer up to here. */
const LARGEST_SAFE = 2 ** 24;

/** The vector indexes that the database will have, each once. */
export function vectorsAfter(asked: Index[], stored: Definition[] = []): VectorIndex[] {
  const own = asked.filter(({ kind }) => kind === "vector");
  const others = stored.filter((index) => !own.some((each) => isSameDefinition(each, index)));
  return [
    ...own.map((index) => {
      const isStored = stored.some((each) => isSameDefinition(each, index));
      const drop = isStored ? ` and run: ${dropStatement(index)};` : ".";
      return { ...index, isStored, advice: `To load without it, add --no-schema${drop}` };
    }),
    ...others.map(({ scalarKind = "f32", ...index }) => ({
      ...index,
      isStored: true,
      narrowsTo: /^f(32|64)$/.test(scalarKind) ? undefined : scalarKind,
      advice: `To load without it, run: ${dropStatement(index)};`,
    })),
  ];
}

function mayHold(folded: Folded, index: Index, set: number): boolean {
  const columns = columnsOf(index.on === "label" ? at(folded.vertexSets, set) : at(folded.edgeSets, set));
  return columns.some(({ name, type }) => type === "MAP" || index.properties.includes(name));
}

/** Refuses values that a vector index would turn down, or change by more than rounding floats to 32 bits. */
export async function refuseUnfitVectors(reader: FoldReader, indexes: VectorIndex[]): Promise<void> {
  for (const index of indexes) {
    const isWanted = (names: string[], set: number): boolean =>
      covers(index, names) && mayHold(reader.folded, index, set);
    for await (const { properties, subject } of rowsIn(reader, index.on, isWanted)) {
      const objection = objectionTo(properties.get(at(index.properties, 0)), index);
      if (objection) refuse(`${objection(`${subject()} has`)} Nothing was changed. ${index.advice}`);
    }
  }
}

/** The stored rows under this index whose values are not plainly fit for it. */
async function suspectVectors(context: BoltContext, index: Index): Promise<{ id: bigint; value: unknown }[]> {
  const [pattern, names] = index.on === "label" ? ["(x)", "labels(x)"] : ["()-[x]->()", "[type(x)]"];
  const text = `MATCH ${pattern} WHERE $owner IS NULL OR $owner IN ${names}
    WITH *, x.${name(at(index.properties, 0))} AS value WHERE CASE valueType(value)
    WHEN "NULL" THEN false
    WHEN "LIST" THEN NOT size(value) IN [0, $size] OR any(item IN value WHERE
      CASE WHEN valueType(item) IN ["INTEGER", "FLOAT"] THEN abs(toFloat(item)) > ${LARGEST_SAFE} ELSE true END)
    ELSE true END
    RETURN ${names} AS names, id(x) AS id, value`;
  const parameters = { size: BigInt(index.dimensions ?? 0), owner: index.memgraphStatement ? null : index.name };
  const rows = await ask<{ id: bigint; names: string[]; value: unknown }>(context, { text, parameters });
  return rows.filter((row) => covers(index, row.names));
}

/**
 * If Memgraph fails to make the index at a list of another length, it can no longer read that list. The comparison has
 * looked for those before the first write, but another client may have stored one since.
 */
export async function checkStoredVectors(context: BoltContext, index: Index): Promise<void> {
  for (const { id, value } of await suspectVectors(context, index)) {
    const holder = `the stored ${index.on === "label" ? "node" : "relationship"} with the id ${id} has`;
    const objection = objectionTo(value, index)?.(holder);
    if (objection)
      throw new ServerError("fatal", `${objection} The rows are loaded, without the index. Correct that value`);
  }
}
