import { unionAll } from "../duckdb/sql.js";
import { columnsOf } from "../plan/plan.js";
import { at } from "../util/lists.js";
import { tagged } from "../values/encoding.js";
import { itemType, SCALARS, type Scalar } from "../values/types.js";
import type { FoldContext } from "./context.js";
import { checkIdCollisions } from "./duplicates.js";

/**
 * Gremlin's set cardinality: a vertex whose rows give a property several values has the list of them. Only such a
 * column is changed, to one of any type, in which each of those rows has the whole list.
 */
export async function gatherValues(context: FoldContext, index: number): Promise<void> {
  const { duck, staged, policy } = context;
  const [set, source] = [at(staged.layout.vertexSets, index), at(staged.vertices, index)];
  const gathering = [...columnsOf(set).entries()].filter(
    ([, { gathers, type }]) => gathers && type in SCALARS && !itemType(type),
  );
  if (policy !== "merge" || gathering.length === 0 || source.rows.length === 0) return;
  const rows = unionAll(source.rows);
  await duck.run(`CREATE OR REPLACE TEMP TABLE repeated AS SELECT p0 FROM (${rows}) GROUP BY p0 HAVING count(*) > 1`);
  if ((await duck.number("SELECT count(*) FROM repeated")) === 0) return;
  await checkIdCollisions(context, index);
  for (const [position, column] of gathering) {
    const [table, value, type] = [`gathered${index}_${position}`, `p${position}`, column.type as Scalar];
    await duck.run(
      `CREATE TABLE ${table} AS SELECT p0, list(item ORDER BY seen) AS items FROM (
         SELECT p0, ${value} AS item, min(pos) AS seen FROM (${rows}) SEMI JOIN repeated USING (p0)
         WHERE item IS NOT NULL GROUP BY ALL) GROUP BY p0 HAVING count(*) > 1`,
    );
    if ((await duck.number(`SELECT count(*) FROM ${table}`)) === 0) continue;
    const either = `coalesce(${tagged("items", `${type}[]`)}, ${tagged(value, type)})`;
    source.rows = source.rows.map(
      (query) => `SELECT own.* REPLACE (${either} AS ${value}) FROM (${query}) AS own LEFT JOIN ${table} USING (p0)`,
    );
    column.type = "ANY";
  }
}
