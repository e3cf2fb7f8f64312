/** Finds the nodes that a dump's edges and MERGE clauses name. */
import type { Duck } from "../../duckdb/duck.js";
import { unionAll } from "../../duckdb/sql.js";
import type { Column, VertexSet } from "../../plan/plan.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { counted, shortened } from "../../util/wording.js";
import { ONLY_CREATES } from "./cypher.js";
import { BY_ID } from "./rows.js";
import { among, type DumpTables, POSITION, pointer } from "./tables.js";

/** The file and the line of a record. */
type PlaceOf = (record: number) => string;

const valuesOf = (names: string[]): string =>
  `'[' || ${names.map((name) => `json_extract(own, ${pointer(name)})::VARCHAR`).join(" || ',' || ")} || ']'`;
/** To MATCH, 1.0 is 1. */
const comparable = (key: string): string => `replace(json(${key})::VARCHAR, '["FLOAT",', '["INT",')`;

/** Each export numbers its nodes anew, so the edges of one would also end at the nodes of another. */
export async function refuseRepeatedIds(duck: Duck, placeOf: PlaceOf): Promise<void> {
  const [repeat] = await duck.rows<{ id: string; first: number; last: number }>(
    `SELECT id, min(record)::DOUBLE AS first, max(record)::DOUBLE AS last
     FROM (SELECT id, record FROM nodes UNION ALL SELECT id, record FROM problems WHERE id IS NOT NULL)
     GROUP BY id HAVING count(*) > 1 ORDER BY last, id LIMIT 1`,
  );
  if (!repeat) return;
  refuse(
    `${placeOf(repeat.last)}: this node has the id ${shortened(repeat.id)}, as the one at ${placeOf(repeat.first)} has. ` +
      "Each export numbers its own nodes, so load one export at a time, and the later ones with --merge.",
  );
}

/** A MERGE was read as a CREATE, which is right only if it would have found nothing. */
async function refuseMergesThatFind(duck: Duck, placeOf: PlaceOf): Promise<void> {
  const [found] = await duck.rows<{ record: number; what: string }>(
    `SELECT record::DOUBLE AS record, what FROM (
       SELECT record, 'node' AS what FROM merges JOIN (SELECT way, key, min(node) AS node FROM ends GROUP BY ALL) AS earliest
         ON earliest.way = merges.way AND earliest.key = ${comparable("merges.key")} AND earliest.node < ${POSITION}
       UNION ALL
       SELECT record, 'relationship' FROM joined WHERE lacking IS NULL QUALIFY merged IS NOT NULL AND pos > if(merged = '""',
         min(pos) OVER (PARTITION BY s_node, t_node, kind), min(pos) OVER (PARTITION BY s_node, t_node, kind, merged))
     ) ORDER BY 1 LIMIT 1`,
  );
  if (!found) return;
  refuse(
    `${placeOf(found.record)}: expected a MERGE that creates, and found one that would find an earlier ${found.what}. ` +
      `${ONLY_CREATES} In APOC, export with cypherFormat: 'create', or add multipleRelationshipsWithType: true.`,
  );
}

/** A server runs the rest of a statement once for each node that its MATCH finds, and it was read as if that were once. */
async function refuseOtherThanOne(duck: Duck, placeOf: PlaceOf): Promise<void> {
  const [found] = await duck.rows<{ record: number; nodes: number }>(
    `SELECT record::DOUBLE AS record, count(node) AS nodes FROM (SELECT DISTINCT * FROM singles) AS singles
     LEFT JOIN ends ON ends.way = singles.way AND ends.key = ${comparable("singles.key")} AND since < ${POSITION}
     GROUP BY record, place, singles.way, singles.key HAVING nodes <> 1 ORDER BY record LIMIT 1`,
  );
  if (!found) return;
  const outcome = found.nodes === 0 ? "nothing of it" : "its new nodes once for each";
  refuse(
    `${placeOf(found.record)}: a MATCH of this statement finds ${counted(found.nodes, "node")}, so a server would make ${outcome}. ` +
      "Correct the pattern, or run the script on a server and load from that.",
  );
}

/** Makes `joined`: the edges with the position and the set of each end. As in Cypher, an end may be several nodes. */
export async function joinEnds(
  duck: Duck,
  tables: DumpTables,
  sets: VertexSet<Column>[],
  placeOf: PlaceOf,
): Promise<void> {
  const kinds = [...tables.kinds.nodes.values()];
  // The fold makes one node of the rows that share a key, so together they are one end.
  const identities = sets.map(({ key, isKeyless }, set) =>
    isKeyless ? "" : `WHEN rule = ${set} THEN ${valuesOf(key.map(({ name }) => name))}`,
  );
  const identity = `CASE WHEN false THEN '' ${identities.join(" ")} ELSE pos::VARCHAR END`;
  const byValues = [...tables.ways.values()].map(({ number, labels, names }) => {
    const owners = among(kinds.filter((kind) => labels.every((label) => kind.names.includes(label))));
    return `SELECT ${number}, key, min(pos), rule FROM (SELECT ${valuesOf(names)} AS key, pos, rule, ${identity} AS identity FROM members WHERE ${owners})
      GROUP BY key, rule, identity`;
  });
  // A pattern's values are tagged with their types.
  const shown = (key: string): string =>
    `if(prefix(${key}, '[['), array_to_string(json_extract(${key}, '$[*][1]'), ', '), ${key})`;
  const join = (end: string): string =>
    `LEFT JOIN ends AS ${end} ON ${end}.way = ${end}_way AND ${end}.key = ${comparable(`${end}_key`)} AND ${end}.since < ${POSITION}`;
  await duck.run(
    `CREATE TABLE ends AS SELECT way, ${comparable("key")} AS key, node, rule, if(way = ${BY_ID}, -1, node) AS since
       FROM (${unionAll([`SELECT ${BY_ID} AS way, id AS key, pos AS node, rule FROM members`, ...byValues])});
     CREATE TABLE joined AS SELECT record, ${POSITION} AS pos, kind, own, merged, s.node AS s_node, s.rule AS s_set, t.node AS t_node, t.rule AS t_set,
       CASE WHEN s.node IS NULL THEN s_key WHEN t.node IS NULL THEN t_key END AS lacking FROM edges ${join("s")} ${join("t")}
       WHERE NOT is_loop OR s.node IS NOT DISTINCT FROM t.node;
     INSERT INTO problems SELECT record, NULL, to_json('${REASONS.noEndpoint}: there is no node for ' || left(${shown("min(lacking)")}, 200))
       FROM joined WHERE lacking IS NOT NULL GROUP BY record, pos`,
  );
  await refuseOtherThanOne(duck, placeOf);
  if (tables.hasMerges) await refuseMergesThatFind(duck, placeOf);
  await duck.run("DROP TABLE ends; DROP TABLE edges; DROP TABLE members");
}
