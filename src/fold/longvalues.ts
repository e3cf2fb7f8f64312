import { parquet, unionAll } from "../duckdb/sql.js";
import type { Column } from "../plan/plan.js";
import { keyOf, type LongValue, type Shape, tablesOf } from "../staging/folded.js";
import type { Overflow } from "../staging/overflow.js";
import { ROWS_PER_RECORD } from "../staging/staged.js";
import { unpack } from "../staging/unpacking.js";
import { at, sum } from "../util/lists.js";
import { untagged } from "../values/encoding.js";
import { itemType, type Scalar, type ValueType } from "../values/types.js";
import type { FoldContext } from "./context.js";

/** How much an entry of a target's index holds, and what values take there. */
export interface IndexLimit {
  entryBytes: number;
  fixedBytes: Record<Exclude<Scalar, "STRING">, number>;
  /** Besides its own bytes, for each text in a list. */
  textItemOverhead: number;
  /** Besides its own bytes, for each value. */
  overheadOf(type: ValueType): number;
}

/** SQL for a value's bytes. It is NULL for a missing value, as is a sum of them: an index leaves such a row out. */
function bytesOf(sql: string, type: ValueType, overflow: Overflow, limit: IndexLimit): string {
  if (type === "STRING" || type === "FLOAT[]") return overflow.bytesOf(sql, type);
  if (type === "STRING[]") return `(${limit.textItemOverhead} * len(${sql}) + strlen(array_to_string(${sql}, '')))`;
  const itemBytes = limit.fixedBytes[(itemType(type) ?? type) as keyof IndexLimit["fixedBytes"]];
  if (type !== "ANY") return itemType(type) ? `${itemBytes} * len(${sql})` : `if(${sql} IS NULL, NULL, ${itemBytes})`;
  const scalars = ["STRING", ...Object.keys(limit.fixedBytes)] as Scalar[];
  const cases = scalars
    .flatMap((scalar) => [scalar, `${scalar}[]` as const])
    .map((each) => `WHEN prefix(${sql}, '["${each}",') THEN ${bytesOf(untagged(sql, each), each, overflow, limit)}`);
  return `CASE ${cases.join(" ")} END`;
}

function sizesOf(properties: string[], columns: Column[], overflow: Overflow, limit: IndexLimit): string[] {
  return properties.map((property) => {
    const index = columns.findIndex(({ name }) => name === property);
    return bytesOf(`p${index}`, at(columns, index).type, overflow, limit);
  });
}

/** Packing has seen how long a column's values are. In an index, a small integer takes 8 times its packed byte. */
function mayBeLong(columns: Column[], limit: IndexLimit): boolean {
  const most = ({ type, holds }: Column): number =>
    limit.fixedBytes[type as keyof IndexLimit["fixedBytes"]] ??
    (holds ? holds.longest * (/^(STRING|FLOAT..)$/.test(type) ? 1 : 8) : Infinity);
  return sum(columns.map((column) => most(column) + limit.overheadOf(column.type))) > limit.entryBytes;
}

/**
 * Finds what an index could not hold: in the properties that the input asks to index, and in every other single
 * property, since the database may have indexes of its own.
 */
export async function findLongValues(
  context: FoldContext,
  shape: Shape,
  overflow: Overflow,
  limit: IndexLimit,
): Promise<LongValue[]> {
  const { duck, staged, files, locator } = context;
  const keys = shape.nodeGroups.map((_, group) => keyOf(shape, group).map(({ name }) => name));
  const indexes = [...shape.vertexSets, ...shape.edgeSets].flatMap((set) =>
    set.indexes.flatMap((each) => (each.kind ? [] : [each.properties])),
  );
  const indexed = new Set([...keys, ...indexes].map((properties) => JSON.stringify(properties)));
  const stagedTables = tablesOf(staged.layout);
  const found: LongValue[] = [];
  const toLocate: { value: LongValue; record: number }[] = [];
  for (const [table, { kind, set, columns }] of tablesOf(shape).entries()) {
    const types = new Map(columns.filter(({ type }) => type !== "MAP").map(({ name, type }) => [name, type]));
    const byName = new Map(columns.map((column) => [column.name, column]));
    const candidates = [...new Set([...indexed, ...[...types.keys()].map((name) => JSON.stringify([name]))])]
      .map((json): string[] => JSON.parse(json))
      .filter((names) => names.every((name) => types.has(name)))
      .filter((names) =>
        mayBeLong(
          names.flatMap((name) => byName.get(name) ?? []),
          limit,
        ),
      );
    if (candidates.length === 0) continue;
    const withValues = (from: string, all: Column[]): Promise<string> =>
      unpack(duck, from, all, overflow, ({ name }) => candidates.some((names) => names.includes(name)));
    const longest = candidates.map((names) => `max(${sizesOf(names, columns, overflow, limit).join(" + ")})::DOUBLE`);
    const query = `SELECT grp, [${longest}] AS sizes FROM ${await withValues(parquet(files[kind](set)), columns)} GROUP BY grp`;
    for (const { grp, sizes } of await duck.rows<{ grp: number; sizes: (number | null)[] }>(query)) {
      for (const [candidate, properties] of candidates.entries()) {
        const bytes = sizes[candidate] ?? 0;
        if (bytes + sum(properties.map((name) => limit.overheadOf(types.get(name) ?? "ANY"))) <= limit.entryBytes)
          continue;
        const names = kind === "edges" ? [at(shape.edgeGroups, grp).type] : at(shape.nodeGroups, grp).labels;
        const value: LongValue = { on: kind === "edges" ? "type" : "label", names, properties, bytes };
        found.push(value);
        // Finding a line means reading its file again, which a load that has no such index must not pay for.
        const source = at(staged[kind], set);
        if (!indexed.has(JSON.stringify(properties)) || "isFolded" in source) continue;
        // A folded row may have its values from several records. Then this is the one that gave the most.
        const own = sizesOf(properties, at(stagedTables, table).columns, overflow, limit).map(
          (sql) => `coalesce(${sql}, 0)`,
        );
        const nearest = `FROM ${await withValues(`(${unionAll(source.rows)})`, at(stagedTables, table).columns)} ORDER BY abs(${own.join(" + ")} - ${bytes}), pos LIMIT 1`;
        toLocate.push({ value, record: await duck.number(`SELECT pos // ${ROWS_PER_RECORD} ${nearest}`) });
      }
    }
  }
  for (const { value, record } of toLocate.sort((a, b) => a.record - b.record)) {
    const { file, line } = await locator.find(record);
    value.place = `${file}:${line}`;
  }
  return found;
}
