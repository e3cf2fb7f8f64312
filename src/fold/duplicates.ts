import { anyOf, literal, unionAll } from "../duckdb/sql.js";
import { type Column, columnsOf, type RowSet } from "../plan/plan.js";
import { ROWS_PER_RECORD } from "../staging/staged.js";
import { unpack } from "../staging/unpacking.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import { counted, quoted } from "../util/wording.js";
import { itemType, SCALARS } from "../values/types.js";
import { type FoldContext, keysTable } from "./context.js";
import { describeKey } from "./describe.js";

/** A set's staged rows, of which some share their `identity`. `name` is SQL for that as a message shows it. */
interface Duplicates {
  set: RowSet<Column>;
  rows: string;
  identity: string[];
  name: string;
}

/** A staged row, and what a message says of it. */
interface ShownRow {
  pos: number | bigint;
  value: string;
}

/** Stops the fold at the first pair of rows that `pairs`, a query for `name`, `earlier` and `later`, gives. */
async function stopAtFirst(
  { duck, locator }: FoldContext,
  pairs: string,
  message: (name: string, earlier: string, later: string) => string,
): Promise<void> {
  const [pair] = await duck.rows<{ name: string; earlier: ShownRow; later: ShownRow }>(
    `FROM (${pairs}) ORDER BY later.pos, earlier.pos LIMIT 1`,
  );
  if (!pair) return;
  const located = async ({ pos, value }: ShownRow): Promise<string> => {
    const { file, line } = await locator.find(Number(BigInt(pos) / BigInt(ROWS_PER_RECORD)));
    return `${value} at ${file}:${line}`.trimStart();
  };
  throw new GraphfoldError("rejected", message(pair.name, await located(pair.earlier), await located(pair.later)));
}

/** Each row whose `trait` differs from that of the duplicate before it. Rows without the trait are passed over. */
function changesIn({ rows, identity, name }: Duplicates, trait: string, value = "''"): string {
  return `SELECT ${name} AS name, earlier, later FROM (
    SELECT ${identity}, {pos: pos, trait: ${trait}, value: ${value}} AS later,
      lag(later) OVER (PARTITION BY ${identity} ORDER BY pos) AS earlier FROM (${rows}) WHERE ${trait} IS NOT NULL)
    WHERE earlier.trait <> later.trait`;
}

/** Stops where the policy forbids duplicates, or where merging them would make a list that no server stores. */
export async function checkDuplicates(context: FoldContext, duplicates: Duplicates): Promise<void> {
  if (context.policy === "fail") {
    await stopAtFirst(
      context,
      changesIn(duplicates, "pos"),
      (name, earlier, later) =>
        `${name} appears ${earlier} and again ${later}. Remove one, or choose another policy for duplicates.`,
    );
  }
  for (const [index, column] of columnsOf(duplicates.set).entries()) {
    if (column.isIdPart) {
      await stopAtFirst(
        context,
        changesIn(duplicates, `p${index}`, `to_json(string_split(p${index}, chr(31)))::VARCHAR`),
        (_, earlier, later) => `The IDs ${earlier} and ${later} join to the same text. Give each a separator.`,
      );
    }
    const { variant } = SCALARS[itemType(column.type) ?? "STRING"];
    if (context.policy !== "merge" || !column.union || !variant) continue;
    // The items of one row's list are already alike.
    await stopAtFirst(
      context,
      changesIn(duplicates, variant.of(`p${index}[1]`), `p${index}[1]`),
      (name, earlier, later) =>
        `${name} has ${earlier} and ${later} in ${quoted(column.name)}, whose lists merge: union joins. ` +
        `A stored list cannot mix those: its items must be ${variant.rule}.`,
    );
  }
}

/**
 * Typed headers put every file into one ID space unless told otherwise, so Person 1 and Company 1 would merge. Two
 * rows with one ID are different nodes if their files name the ID differently. So they are if each has a label that
 * the other lacks, and a property differs or, in neo4j-admin's separate inputs, none agrees.
 */
export async function checkIdCollisions(context: FoldContext, index: number): Promise<void> {
  const set = at(context.staged.layout.vertexSets, index);
  const columns = columnsOf(set).map((column, position) => ({ ...column, sql: `p${position}` }));
  const [labels, idName] = ["labels", "keyName"].map((role) => columns.find((column) => column.role === role)?.sql);
  if (!set.convention || set.key.length > 1 || context.policy !== "merge" || !(labels || idName)) return;
  const values = columns.slice(1).filter(({ role }) => !role);
  const kind = `list_sort(list_distinct(${labels ?? "[]::VARCHAR[]"})) AS labels, ${idName ?? "''"} AS id_name`;
  const rows = unionAll(
    at(context.staged.vertices, index).rows.map(
      (query, input) => `SELECT *, ${input} AS input, ${kind} FROM (${query})`,
    ),
  );
  const compared = (operator: string): string =>
    `${anyOf(values.map(({ sql, name }) => `(a.${sql} ${operator} b.${sql} AND a.id_name <> ${literal(name)})`))} IS TRUE`;
  const unrelated = set.convention === "neo4j-admin" ? `a.input <> b.input AND NOT (${compared("=")})` : "false";
  const side = (row: string): string =>
    `{pos: ${row}.first, value: concat_ws(' ', 'a node', nullif(array_to_string([''] || ${row}.labels, ':'), ''), 'keyed by ' || nullif(${row}.id_name, ''))}`;
  const mixed = `(FROM (${rows}) SEMI JOIN (
    SELECT p0 FROM (${rows}) GROUP BY p0 HAVING min(hash(labels, id_name)) <> max(hash(labels, id_name))) USING (p0))`;
  const withValues = await unpack(context.duck, mixed, columnsOf(set), { path: context.rowsFile.path });
  await stopAtFirst(
    context,
    `WITH kinds AS (
       SELECT ${["p0, input, labels, id_name, min(pos) AS first", ...values.map(({ sql }) => `arg_max(${sql}, pos) AS ${sql}`)]}
       FROM ${withValues} GROUP BY ALL)
     SELECT left(to_json(a.p0)::VARCHAR, 200) AS name, ${side("a")} AS earlier, ${side("b")} AS later
     FROM kinds AS a JOIN kinds AS b ON a.p0 = b.p0 AND a.first < b.first
     WHERE a.id_name <> b.id_name OR (NOT list_has_all(a.labels, b.labels) AND NOT list_has_all(b.labels, a.labels)
       AND (${compared("<>")} OR ${unrelated}))`,
    (id, earlier, later) =>
      `The ID ${id} belongs to ${earlier} and to ${later}, in one ID space. Give each kind of node its own, as in ` +
      ":ID(Person) and :START_ID(Person). If they are one node, give both rows the same labels and ID column.",
  );
}

/** For a set that `hasIds`, with its rows and their ends' ordinals. Rows that share an ID are one edge, or an error. */
export async function checkEdgeIds(context: FoldContext, set: RowSet<Column>, rows: string): Promise<void> {
  const [id, type] = [`p${set.key.length - 1}`, set.key.length > 1 ? "p0" : "''"];
  const repeated = `FROM (${rows}) SEMI JOIN (SELECT ${id} FROM (${rows}) GROUP BY ALL HAVING count(*) > 1) USING (${id})`;
  await stopAtFirst(
    context,
    changesIn(
      { set, rows: repeated, identity: [id], name: `left(to_json(${id})::VARCHAR, 200)` },
      `row(s, t, ${type})::VARCHAR`,
    ),
    (name, earlier, later) =>
      `The relationship ID ${name} is used ${earlier} and ${later}, with other ends or another type. Give each its own.`,
  );
}

/** A space at either end is mostly a slip, which makes a second node. */
export async function noteSpacedKeys({ duck, staged, notice }: FoldContext, index: number): Promise<void> {
  const { name, key } = at(staged.layout.vertexSets, index);
  const texts = key.flatMap(({ type }, position) => (type === "STRING" ? `p${position}` : []));
  if (texts.length === 0 || at(staged.vertices, index).isFolded) return;
  const trimmed = key.map(
    ({ type }, position) => `${type === "STRING" ? `trim(p${position})` : `p${position}`} AS t${position}`,
  );
  const isSpaced = anyOf(texts.map((column) => `prefix(${column}, ' ') OR suffix(${column}, ' ')`));
  if ((await duck.number(`SELECT count(*) FROM ${keysTable(index)} WHERE ${isSpaced}`)) === 0) return;
  const [found] = await duck.rows<{ count: number; pair: string[] }>(
    `SELECT count(*) OVER () AS count, [min(shown), max(shown)] AS pair
     FROM (SELECT ${trimmed}, ${describeKey(name, key, "p")} AS shown FROM ${keysTable(index)})
     GROUP BY ${key.map((_, position) => `t${position}`)} HAVING count(*) > 1 ORDER BY pair LIMIT 1`,
  );
  if (!found) return;
  const others = found.count > 1 ? ` So do ${counted(found.count - 1, "more pair")}.` : "";
  notice(`${found.pair.join(" and ")} differ only by space, and are two nodes.${others}`);
}
