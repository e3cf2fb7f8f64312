import * as z from "zod";
import type { Connection } from "../bolt/connection.js";
import { name } from "../bolt/cypher.js";
import type { Index } from "../schema.js";
import type { StoredIndex } from "../target.js";

/** With no properties, it is on the label or the type alone. */
export type MemgraphIndex = Pick<Index, "on" | "name" | "properties">;

/** As `SHOW CONSTRAINT INFO` spells them, in the order of their numbers in a snapshot. */
export const CONSTRAINT_TYPES = [
  "STRING",
  "BOOL",
  "INTEGER",
  "FLOAT",
  "LIST",
  "MAP",
  "DURATION",
  "DATE",
  "LOCAL TIME",
  "LOCAL DATE TIME",
  "ZONED DATE TIME",
  "ENUM",
  "POINT",
] as const;

export const constraintSchema = z.object({
  rule: z.enum(["unique", "exists", ...CONSTRAINT_TYPES]),
  label: z.string(),
  properties: z.array(z.string()).min(1),
});
export type Constraint = z.infer<typeof constraintSchema>;

export interface MemgraphSchema {
  indexes: MemgraphIndex[];
  constraints: Constraint[];
}

export function indexStatement(verb: "CREATE" | "DROP", { on, name: owner, properties }: MemgraphIndex): string {
  const list = properties.length > 0 ? `(${properties.map(name).join(", ")})` : "";
  return `${verb} ${on === "type" ? "EDGE " : ""}INDEX ON :${name(owner)}${list}`;
}

export function constraintStatement(verb: "CREATE" | "DROP", { rule, label, properties }: Constraint): string {
  const list = properties.map((property) => `n.${name(property)}`).join(", ");
  const type = rule === "BOOL" ? "BOOLEAN" : rule.replaceAll(" ", "");
  const assertion =
    rule === "exists" ? `EXISTS (${list})` : `${list} IS ${rule === "unique" ? "UNIQUE" : `TYPED ${type}`}`;
  return `${verb} CONSTRAINT ON (n:${name(label)}) ASSERT ${assertion}`;
}

export function constraintKey({ rule, label, properties }: Constraint): string {
  return JSON.stringify([rule, label, properties.toSorted()]);
}

/** Each index and each constraint once. */
export function joinSchemas(...schemas: MemgraphSchema[]): MemgraphSchema {
  const distinct = <T>(items: T[], keyOf: (item: T) => string): T[] => [
    ...new Map(items.map((item) => [keyOf(item), item])).values(),
  ];
  const [indexes, constraints] = [schemas.flatMap((each) => each.indexes), schemas.flatMap((each) => each.constraints)];
  return {
    indexes: distinct(indexes, (index) => indexStatement("CREATE", index)),
    constraints: distinct(constraints, constraintKey),
  };
}

/**
 * What Memgraph needs for these. Its label-property index does not serve a scan of the label, its constraint brings no
 * index, and only nodes have composite indexes or constraints.
 */
export function schemaFor(asked: Index[], hasComposites = true): MemgraphSchema {
  const indexes = asked.flatMap(({ on, name, properties, kind, memgraphStatement }) => {
    if (memgraphStatement || (kind && kind !== "text")) return [];
    const isWhole = properties.length === 0 || (hasComposites && on === "label");
    const lists = isWhole ? [properties] : properties.map((property) => [property]);
    return [...(on === "label" ? [[]] : []), ...lists].map((list) => ({ on, name, properties: list }));
  });
  const constraints = asked
    .filter(({ unique, on }) => unique && on === "label")
    .map(({ name: label, properties }): Constraint => ({ rule: "unique", label, properties }));
  return joinSchemas({ indexes, constraints });
}

/** Nothing, for an account that may not ask. */
export async function listConstraints(connection: Connection): Promise<Constraint[] | undefined> {
  type Row = { "constraint type": string; label: string; properties: string | string[]; data_type?: string };
  return (await connection.queryIfAllowed<Row>("SHOW CONSTRAINT INFO"))?.map((row) => ({
    rule: (row.data_type || row["constraint type"]) as Constraint["rule"],
    label: row.label,
    properties: [row.properties].flat(),
  }));
}

export interface ListedIndex extends MemgraphIndex {
  /** Such as "label+property" or "point". */
  kind: string;
}

export async function listIndexes(connection: Connection): Promise<ListedIndex[] | undefined> {
  type Row = { "index type": string; label: string | null; property: string | string[] | null };
  return (await connection.queryIfAllowed<Row>("SHOW INDEX INFO"))?.map((row) => ({
    kind: row["index type"],
    on: row["index type"].startsWith("edge") ? "type" : "label",
    name: row.label ?? "",
    properties: [row.property ?? []].flat(),
  }));
}

/** Those on labels. Neither an index nor a constraint has a name that would tell who made it. */
export function storedIndexes(indexes: ListedIndex[], constraints: Constraint[]): StoredIndex[] {
  const seekable = indexes
    .filter(({ kind }) => kind === "label+property")
    .map(({ kind: _, ...index }) => ({ ...index, unique: false, dropStatement: indexStatement("DROP", index) }));
  const unique = constraints
    .filter(({ rule }) => rule === "unique")
    .map((each) => ({
      on: "label" as const,
      name: each.label,
      properties: each.properties,
      unique: true,
      dropStatement: constraintStatement("DROP", each),
    }));
  return [...seekable, ...unique].map((index) => ({ ...index, isSeekable: !index.unique, isOwn: false }));
}
