import { literal, unionAll } from "../duckdb/sql.js";
import type { Column } from "../plan/plan.js";
import type { FoldReader } from "../staging/foldreader.js";
import { jsonOf } from "../values/encoding.js";

export interface UniqueRule {
  on: "label" | "type";
  name: string;
  properties: string[];
}

/** SQL for a property's value as JSON text. Nothing, if these columns cannot hold it. */
function propertyJson(columns: Column[], property: string): string | undefined {
  const places = columns.flatMap(({ name, type, hidden }, place) => {
    const sql = `p${place}`;
    if (type === "MAP") {
      const items = `json_extract_string(${sql}, '$[*]')`;
      return `json_extract(${items}[list_position(${items}, ${literal(property)}) + 1], '$[1]')::VARCHAR`;
    }
    if (name !== property || hidden) return [];
    return type === "ANY" ? `regexp_extract(${sql}, '(?s)^[^,]*,(.*).$', 1)` : jsonOf(sql, type);
  });
  return places.length > 0 ? `coalesce(${places})` : undefined;
}

/** A query for the `text`, as JSON, of what each row with this label or type has for these properties. */
export function valuesUnder(reader: FoldReader, rule: UniqueRule): string | undefined {
  const { nodeGroups, edgeGroups } = reader.folded;
  const isNodes = rule.on === "label";
  const all = isNodes ? nodeGroups : edgeGroups.map(({ set, type }) => ({ set, labels: [type] }));
  const groups = [...all.entries()].filter(([, { labels }]) => labels.includes(rule.name));
  const queries = [...new Set(groups.map(([, { set }]) => set))].flatMap((set) => {
    const { from, columns } = isNodes ? reader.vertices(set) : reader.allEdges(set);
    const values = rule.properties.map((property) => propertyJson(columns, property));
    if (values.includes(undefined)) return [];
    return `SELECT ${values.join(" || ', ' || ")} AS text FROM ${from} WHERE grp IN (${groups.map(([group]) => group)})`;
  });
  return queries.length > 0 ? `SELECT text FROM (${unionAll(queries)}) WHERE text IS NOT NULL` : undefined;
}

/** The start of such a text that more than one row has. */
export async function findRepeat(reader: FoldReader, rule: UniqueRule): Promise<string | undefined> {
  const values = valuesUnder(reader, rule);
  if (values === undefined) return undefined;
  const whole = reader.overflow?.restoreJsonIn(reader.duck)("text") ?? "text";
  const repeats = `SELECT min(left(whole, 200)) AS text FROM (SELECT ${whole} AS whole FROM (${values}))
    GROUP BY md5_number(whole) HAVING count(*) > 1 LIMIT 1`;
  return (await reader.duck.rows<{ text: string }>(repeats))[0]?.text;
}
