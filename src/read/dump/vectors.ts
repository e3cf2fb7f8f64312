/** Lists with integers in them, whose type depends on the vector indexes. A dump tells those only at its end. */
import type { Duck } from "../../duckdb/duck.js";
import { literal } from "../../duckdb/sql.js";
import { MEMGRAPH_HELPER } from "./graph.js";
import { among, type DumpTables, POSITION } from "./tables.js";

/** Under a vector index, `[1, 2.5]` stays a list of floats. Elsewhere, its row becomes a problem. */
export async function settleVectors(duck: Duck, tables: DumpTables): Promise<void> {
  const isMemgraphs = [...tables.kinds.nodes.values()].some(({ names }) => names.includes(MEMGRAPH_HELPER.label));
  for (const { on, name, properties } of tables.indexes.filter(({ kind }) => kind === "vector")) {
    const [table, property] = [on === "label" ? "nodes" : "edges", `${properties[0]}`] as const;
    const kinds = [...tables.kinds[table].values()].filter(({ names }) => names.includes(name));
    const key = JSON.stringify(property);
    await duck.run(
      `DELETE FROM vectors WHERE (id IS NOT NULL) = ${on === "label"} AND ${among(kinds)} AND name = ${literal(key)}`,
    );
    if (!isMemgraphs) continue;
    // Memgraph holds an indexed vector as floats, and dumps [1.0, 0.0] as [1, 0].
    const retag = (own: string, before: string): string =>
      `replace(${own}, ${["INT", "FLOAT"].map((type) => literal(`${before}${key}:["${type}[]"`))})`;
    await duck.run(`UPDATE ${table} SET own = ${retag(retag("own", "{"), ",")} WHERE ${among(kinds)}`);
    for (const types of kinds.map((kind) => kind.properties.get(property)))
      if (types?.delete("INT[]")) types.add("FLOAT[]");
  }
  await duck.run(
    `INSERT INTO problems SELECT record, id, min(problem) FROM vectors GROUP BY record, place, kind, id;
     DELETE FROM nodes WHERE ${POSITION} IN (SELECT ${POSITION} FROM vectors);
     DELETE FROM edges WHERE ${POSITION} IN (SELECT ${POSITION} FROM vectors)`,
  );
}
