/** Memgraph keeps a vector inside its index, so the index decides what the property may hold. */
import { columnsOf } from "../../plan/plan.js";
import type { Folded } from "../../staging/folded.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { counted, quoted, shortened } from "../../util/wording.js";
import { name } from "../bolt/cypher.js";
import { ask, type BoltContext } from "../bolt/server.js";
import { ServerError } from "../errors.js";
import { describeIndex, type Index, searchTitle } from "../schema.js";
import { covers } from "../simplified.js";
import { spell } from "../values.js";
import type { Definition } from "./definitions.js";
import { rowsIn } from "./rows.js";
import { dropStatement, isSameDefinition } from "./search.js";

function fits(value: unknown, { dimensions }: Index): boolean {
  const isNumber = (item: unknown): boolean =>
    typeof item === "bigint" ||
    (typeof item === "number" && Number.isFinite(Math.fround(item)) === Number.isFinite(item));
  return Array.isArray(value) && (value.length === 0 || value.length === dimensions) && value.every(isNumber);
}

function needs(index: Index): string {
  return `The vector index ${quoted(searchTitle(index))} on ${describeIndex(index)} takes lists of ${counted(index.dimensions ?? 0, "number")}`;
}

function mayHold(folded: Folded, index: Index, set: number): boolean {
  const columns = columnsOf(index.on === "label" ? at(folded.vertexSets, set) : at(folded.edgeSets, set));
  return columns.some(({ name, type }) => type === "MAP" || index.properties.includes(name));
}

/** Refuses values that a vector index would turn down, or change by more than rounding them to 32 bits. */
export async function refuseUnfitVectors(reader: FoldReader, asked: Index[], stored: Definition[]): Promise<void> {
  const others = stored.filter((index) => !asked.some((each) => each.kind && isSameDefinition(each, index)));
  for (const index of [...asked, ...others].filter(({ kind }) => kind === "vector") as Definition[]) {
    const isOthers = others.includes(index);
    const isLossy = isOthers && !/^f(32|64)$/.test(index.scalarKind ?? "f32");
    const advice = isOthers
      ? `To load without it, run: ${dropStatement(index)}`
      : "To load without it, add --no-schema.";
    const isWanted = (names: string[], set: number): boolean =>
      covers(index, names) && (isLossy || mayHold(reader.folded, index, set));
    for await (const { properties, subject } of rowsIn(reader, index.on, isWanted)) {
      const value = properties.get(at(index.properties, 0));
      if (value === undefined) continue;
      if (isLossy)
        refuse(
          `${needs(index)} as ${index.scalarKind}, which would change the input's. Nothing was changed. ${advice}`,
        );
      if (!fits(value, index))
        refuse(`${needs(index)}, and ${subject()} has ${shortened(spell(value))}. Nothing was changed. ${advice}`);
    }
  }
}

/** If Memgraph fails to make the index at a list of another length, it can no longer read that list. */
export async function checkStoredVectors(context: BoltContext, index: Index): Promise<void> {
  const [pattern, names] = index.on === "label" ? ["(x)", "labels(x)"] : ["()-[x]->()", "[type(x)]"];
  const text = `MATCH ${pattern} WITH x, x.${name(at(index.properties, 0))} AS value WHERE CASE valueType(value)
    WHEN "NULL" THEN false
    WHEN "LIST" THEN NOT size(value) IN [0, $size] OR any(item IN value WHERE NOT valueType(item) IN ["INTEGER", "FLOAT"])
    ELSE true END RETURN ${names} AS names, min(id(x)) AS id`;
  const parameters = { size: BigInt(index.dimensions ?? 0) };
  const rows = await ask<{ names: string[]; id: bigint }>(context, { text, parameters });
  const unfit = rows.find((row) => covers(index, row.names));
  if (!unfit) return;
  throw new ServerError(
    "fatal",
    `${needs(index)}, and the stored ${index.on === "label" ? "node" : "relationship"} with the id ${unfit.id} has ` +
      "another value. The rows are loaded, without the index. Correct that value",
  );
}
