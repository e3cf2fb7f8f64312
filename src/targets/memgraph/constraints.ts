/** Finds rows that a constraint would turn down, while the database is still as it was. */
import neo4j from "neo4j-driver";
import { findEqualInstants } from "../../fold/repeats.js";
import { keyOf } from "../../staging/folded.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted, shortened } from "../../util/wording.js";
import { describeIndex, type Index } from "../schema.js";
import { propertiesOf, spell, spellNode } from "../values.js";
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
  return rule === "exists" || rule === typeOf(value) ? undefined : `has ${shortened(spell(value))}`;
}

/** For constraints of existence and of type. */
export async function refuseBreaches(reader: FoldReader, constraints: Constraint[]): Promise<void> {
  const { nodeGroups } = reader.folded;
  const byGroup = nodeGroups.map(({ labels }) => constraints.filter(({ label }) => labels.includes(label)));
  for (const set of new Set(nodeGroups.filter((_, group) => byGroup[group]?.length).map((group) => group.set))) {
    const table = reader.vertices(set);
    for await (const { rows, numbers, cells } of reader.batches(table, ["grp"])) {
      for (let row = 0; row < rows; row++) {
        const [group, values] = [at(numbers, 0)[row] as number, cells.map((column) => column.json(row))];
        const properties = propertiesOf(table.columns, values);
        for (const constraint of at(byGroup, group)) {
          const { rule, label, properties: names } = constraint;
          const problem = breach(constraint, properties.get(at(names, 0)));
          if (!problem) continue;
          const node = spellNode(at(nodeGroups, group).labels, propertiesOf(keyOf(reader.folded, group), values));
          refuse(
            `A constraint in the database wants ${quoted(at(names, 0))} of ${quoted(label)} to ` +
              `${rule === "exists" ? "exist" : `be of type ${rule}`}, and ${node} ${problem}. Nothing was changed. ` +
              `If the constraint is out of date, run: ${constraintStatement("DROP", constraint)}`,
          );
        }
      }
    }
  }
}

/** To a unique constraint of Memgraph's, one instant is one value, whatever its offset. */
export async function refuseEqualInstants(reader: FoldReader, indexes: Index[]): Promise<void> {
  for (const index of indexes.filter(({ unique, on }) => unique && on === "label")) {
    const pair = await findEqualInstants(reader, index);
    if (!pair) continue;
    refuse(
      `${describeIndex(index)} must be unique, and Memgraph takes ${pair.join(" and ")} for one value, since they are ` +
        "the same instant. Nothing was written. Write the times in one zone, or load them as STRING.",
    );
  }
}
