import type { Duck } from "../duckdb/duck.js";
import { allOf, unionAll } from "../duckdb/sql.js";
import type { Column, DuplicatePolicy, RowSet } from "../plan/plan.js";
import { FILLED, isPacked, MOST_INLINE_BYTES, PACKED, slotsOf } from "../staging/packedrows.js";
import type { RowsFile } from "../staging/rowsfile.js";
import { mergePacked } from "../staging/unpacking.js";
import { range } from "../util/lists.js";
import { itemType, sqlType } from "../values/types.js";

/** `arg_max` passes over missing values, so an empty cell erases nothing. The `_null` forms take the row as it is. */
export const PICKS = {
  merge: "arg_max",
  overwrite: "arg_max_null",
  ignore: "arg_min_null",
  fail: "arg_min_null",
} as const;

const MOST_MERGED_ROWS = 16;

/** The staged rows as one query, which has the right columns even when there are none. */
export function stagedRows(queries: string[], columns: Record<string, Column[]>): string {
  const empty = Object.entries(columns).flatMap(([prefix, list]) =>
    list.map(({ type }, index) => `NULL::${sqlType(type)} AS ${prefix}${index}`),
  );
  if (columns.p?.some(isPacked)) empty.push(`NULL::BLOB AS ${PACKED}`, `NULL::BIGINT AS ${FILLED}`);
  return unionAll(queries.length > 0 ? queries : [`SELECT ${["0::BIGINT AS pos", ...empty]} WHERE false`]);
}

/** The properties that DuckDB holds, each with its column's name. To it, those that are packed are one. */
function heldProperties(set: RowSet<Column>): (Column & { sql: string })[] {
  const all = set.properties.map((column, index) => ({ ...column, sql: `p${set.key.length + index}` }));
  const packed = all.filter(isPacked).slice(0, 1);
  return [...all.filter((column) => !isPacked(column)), ...packed.map((column) => ({ ...column, sql: PACKED }))];
}

/** DuckDB cannot spill the text and lists that it is aggregating, so large ones are folded one hash partition at a time. */
async function countPasses(duck: Duck, rows: string, set: RowSet<Column>): Promise<number> {
  const sizes = heldProperties(set).flatMap(({ type, sql: column }) => {
    if (column === PACKED) return `coalesce(sum(octet_length(${PACKED})) FILTER (octet_length(${PACKED}) > 12), 0)`;
    const texts = sqlType(type) === "VARCHAR[]" ? `strlen(${column}::VARCHAR)` : 0;
    if (itemType(type)) return `coalesce(sum(${texts} + 24 * len(${column}) + 64), 0)`;
    return sqlType(type) === "VARCHAR" ? `coalesce(sum(strlen(${column})) FILTER (strlen(${column}) > 12), 0)` : [];
  });
  const bytes = sizes.length > 0 ? await duck.number(`SELECT ${sizes.join(" + ")} FROM (${rows})`) : 0;
  return Math.max(1, Math.ceil(bytes / (duck.settings.memoryBytes / 8)));
}

/** Replaces a list by the distinct items of all its duplicates, in the order first seen. */
function withUnion(folded: string, rows: string, identity: string[], column: string): string {
  const items = `SELECT ${identity}, pos, unnest(${column}) AS item, unnest(range(len(${column}))) AS position FROM ${rows}`;
  // As text, -0.0 and 0.0 are two items.
  const distinct = `SELECT ${identity}, first(item) AS item, min(pos::HUGEINT * ${2 ** 32} + position) AS seen
    FROM (${items}) AS each GROUP BY ${identity}, each.item::VARCHAR`;
  return `SELECT folded.* REPLACE (coalesce(items, ${column}) AS ${column}) FROM (${folded}) AS folded
    LEFT JOIN (SELECT ${identity}, list(item ORDER BY seen) AS items FROM (${distinct}) GROUP BY ALL) AS gathered
    ON ${allOf(identity.map((part) => `folded.${part} IS NOT DISTINCT FROM gathered.${part}`))}`;
}

interface Collapsing {
  set: RowSet<Column>;
  identity: string[];
  policy: DuplicatePolicy;
  rowsFile: RowsFile;
  kind: keyof typeof MOST_INLINE_BYTES;
}

/**
 * Of packed rows that fill the same slots, the last has all that counts. So only an identity that `is_mixed`, whose rows
 * differ in which slots they fill, needs a new row, which a thread puts together.
 */
async function withMergedRows(
  duck: Duck,
  rows: string,
  { set, identity, rowsFile: file, kind }: Collapsing,
): Promise<string> {
  const picked = "SELECT * EXCLUDE (is_mixed) FROM collapsed";
  if ((await duck.number("SELECT count(*) FROM collapsed WHERE is_mixed")) === 0) return picked;
  const isSame = allOf(identity.map((part) => `own.${part} IS NOT DISTINCT FROM collapsed.${part}`));
  const parts = `SELECT first_pos, pos, own.${PACKED}, ${FILLED} FROM (${rows}) AS own JOIN collapsed ON ${isSame}
    WHERE is_mixed AND own.${PACKED} IS NOT NULL`;
  // A thread gets all rows of an identity at once, so one that has many keeps only those that can count.
  const many = `(SELECT first_pos FROM collapsed WHERE is_mixed AND staged > ${MOST_MERGED_ROWS})`;
  const latest = `SELECT max(pos) FROM (${parts}) WHERE first_pos IN ${many} GROUP BY first_pos, ${FILLED}`;
  const needed =
    (await duck.number(`SELECT count(*) FROM ${many}`)) > 0
      ? `WHERE first_pos NOT IN ${many} OR pos IN (${latest})`
      : "";
  const sorted = `SELECT first_pos, ${PACKED} FROM (${parts}) ${needed} ORDER BY first_pos, pos`;
  const packing = { file, path: file.path, slots: slotsOf(set.properties), mostInline: MOST_INLINE_BYTES[kind] };
  return `SELECT picked.* REPLACE (coalesce(merged.${PACKED}, picked.${PACKED}) AS ${PACKED}) FROM (${picked}) AS picked
    LEFT JOIN ${await mergePacked(duck, sorted, packing)} AS merged USING (first_pos)`;
}

/**
 * A query with one row for each value of `identity`: those columns, `first_pos`, `staged` and the set's properties.
 * It may leave a table named `collapsed`, which the next call replaces.
 */
export async function collapse(duck: Duck, rows: string, collapsing: Collapsing): Promise<string> {
  const { set, identity, policy } = collapsing;
  const properties = heldProperties(set);
  const unions = properties.filter(({ union, role }) => union && !role && policy === "merge").map(({ sql }) => sql);
  const picks = properties.map(({ sql, role, type }) => {
    if (role === "labels" && policy === "merge") return `flatten(list(${sql})) AS ${sql}`;
    // DuckDB keeps the list that it picks as a sort key, in which -0.0 becomes 0.0. Its text keeps every bit.
    if (type === "FLOAT[]" && sql !== PACKED) return `${PICKS[policy]}(${sql}::VARCHAR, pos)::DOUBLE[] AS ${sql}`;
    return `${PICKS[policy]}(${sql}, pos) AS ${sql}`;
  });
  const merges = policy === "merge" && slotsOf(set.properties) > 1;
  const filled = (aggregate: string): string => `${aggregate}(${FILLED}) FILTER (${PACKED} IS NOT NULL)`;
  if (merges) picks.push(`${filled("min")} <> ${filled("max")} AS is_mixed`);
  const foldWhere = (filter: string): string =>
    unions.reduce(
      (folded, column) => withUnion(folded, `(FROM (${rows}) WHERE ${filter})`, identity, column),
      `SELECT ${[...identity, "min(pos) AS first_pos", "count(*) AS staged", ...picks]}
       FROM (${rows}) WHERE ${filter} GROUP BY ${identity}`,
    );
  const passes = await countPasses(duck, rows, set);
  if (passes === 1 && !merges) return foldWhere("true");
  for (const pass of range(passes)) {
    const query = foldWhere(passes === 1 ? "true" : `hash(${identity}) % ${passes} = ${pass}`);
    await duck.run(`${pass === 0 ? "CREATE OR REPLACE TEMP TABLE collapsed AS" : "INSERT INTO collapsed"} ${query}`);
  }
  return merges ? withMergedRows(duck, rows, collapsing) : "SELECT * FROM collapsed";
}

/** As `collapse`, but only rows whose identity repeats take their values through the aggregate. */
export async function collapseRepeats(
  duck: Duck,
  rows: string,
  collapsing: Collapsing,
): Promise<{ query: string; hasRepeats: boolean }> {
  const { set, identity, policy } = collapsing;
  // A union also drops the items that repeat within one row.
  if (policy === "merge" && set.properties.some(({ union, role }) => union && !role))
    return { query: await collapse(duck, rows, collapsing), hasRepeats: true };
  await duck.run(
    `CREATE OR REPLACE TEMP TABLE repeated AS SELECT ${identity} FROM (${rows}) GROUP BY ALL HAVING count(*) > 1`,
  );
  const properties = heldProperties(set).map(({ sql }) => sql);
  const single = `SELECT ${[...identity, "pos AS first_pos", "1::BIGINT AS staged", ...properties]} FROM (${rows}) AS own`;
  if ((await duck.number("SELECT count(*) FROM repeated")) === 0) return { query: single, hasRepeats: false };
  const repeats = `JOIN repeated ON ${allOf(identity.map((part) => `own.${part} IS NOT DISTINCT FROM repeated.${part}`))}`;
  const merged = await collapse(duck, `SELECT own.* FROM (${rows}) AS own SEMI ${repeats}`, collapsing);
  return { query: `(${single} ANTI ${repeats}) UNION ALL BY NAME (${merged})`, hasRepeats: true };
}
