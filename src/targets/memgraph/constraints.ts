/** Finds rows that a constraint would turn down, while the database is still as it was. */
import neo4j from "neo4j-driver";
import { findEqualTimes } from "../../fold/repeats.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted, shortened } from "../../util/wording.js";
import { describeIndex, type Index } from "../schema.js";
import { formatValue } from "../values.js";
import { rowsIn } from "./rows.js";
import { type Constraint, constraintStatement } from "./schema.js";

const PLAIN_TYPES: Record<string, Constraint["rule"]> = {
  string: "STRING",
  boolean: "BOOL",
  bigint: "INTEGER",
  number: "FLOAT",
};

function typeOf(value: unknown): Constraint["rule"] {
  if (typeof value !== "object") return PLAIN_TYPES[typeof value] as Constraint["rule"];
  if (Array.isArray(value)) return "LIST";
  if (neo4j.isPoint(value)) return "POINT";
  if (neo4j.isDuration(value)) return "DURATION";
  if (neo4j.isLocalTime(value)) return "LOCAL TIME";
  return neo4j.isDate(value) ? "DATE" : neo4j.isDateTime(value) ? "ZONED DATE TIME" : "LOCAL DATE TIME";
}

function breach({ rule }: Constraint, value: unknown): string | undefined {
  if (value === undefined) return rule === "exists" ? "has none" : undefined;
  return rule === "exists" || rule === typeOf(value) ? undefined : `has ${shortened(formatValue(value))}`;
}

/** For constraints of existence and of type. */
export async function refuseBreaches(reader: FoldReader, constraints: Constraint[]): Promise<void> {
  const constraintsOn = (labels: string[]): Constraint[] => constraints.filter(({ label }) => labels.includes(label));
  const isWanted = (labels: string[]): boolean => constraintsOn(labels).length > 0;
  for await (const { names: labels, properties, subject } of rowsIn(reader, "label", isWanted)) {
    for (const constraint of constraintsOn(labels)) {
      const { rule, label, properties: names } = constraint;
      const problem = breach(constraint, properties.get(at(names, 0)));
      if (!problem) continue;
      refuse(
        `A constraint in the database wants ${quoted(at(names, 0))} of ${quoted(label)} to ` +
          `${rule === "exists" ? "exist" : `be of type ${rule}`}, and ${subject()} ${problem}. Nothing was changed. ` +
          `If the constraint is out of date, run: ${constraintStatement("DROP", constraint)}`,
      );
    }
  }
}

/** To a unique constraint of Memgraph's, one instant is one value whatever its offset, and P1D is PT24H. */
export async function refuseEqualTimes(reader: FoldReader, indexes: Index[]): Promise<void> {
  for (const index of indexes.filter(({ unique, on }) => unique && on === "label")) {
    const pair = await findEqualTimes(reader, index);
    if (!pair) continue;
    refuse(
      `${describeIndex(index)} must be unique, and Memgraph takes ${pair.join(" and ")} for one value, since they are ` +
        "the same instant or length. Nothing was written. Write them in one zone or unit, or load them as STRING.",
    );
  }
}
