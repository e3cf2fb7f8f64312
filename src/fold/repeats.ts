import { literal, unionAll } from "../duckdb/sql.js";
import type { Column } from "../plan/plan.js";
import { tablesOf } from "../staging/folded.js";
import type { FoldReader } from "../staging/foldreader.js";
import { equalInteger, jsonOf, tagged } from "../values/encoding.js";

export interface UniqueRule {
  on: "label" | "type";
  name: string;
  properties: string[];
}

/** SQL for the JSON text of a tagged value. To a constraint 1.0 is 1, in a list too, but -0.0 is not 0. */
function comparable(value: string): string {
  const integer = jsonOf(`(${equalInteger("nullif(float, '-0.0')")})`, "INT");
  const floats = `list_transform(string_split(trim(cell.json, '[]'), ','), lambda float: coalesce(${integer}, float))`;
  return `list_transform([{type: split_part(${value}, '"', 2), json: regexp_extract(${value}, '(?s)^[^,]*,(.*).$', 1)}], lambda cell:
    CASE cell.type WHEN 'FLOAT' THEN ${floats}[1] WHEN 'FLOAT[]' THEN '[' || array_to_string(${floats}, ',') || ']' ELSE cell.json END)[1]`;
}

/** SQL for a property's value as JSON text. Nothing, if these columns cannot hold it. */
function propertyJson(columns: Column[], property: string): string | undefined {
  const places = columns.flatMap(({ name, type, hidden }, place) => {
    const sql = `p${place}`;
    if (type === "MAP") {
      const items = `json_extract_string(${sql}, '$[*]')`;
      return comparable(`${items}[list_position(${items}, ${literal(property)}) + 1]`);
    }
    if (name !== property || hidden) return [];
    if (type === "ANY") return comparable(sql);
    return type === "FLOAT" ? comparable(tagged(sql, type)) : jsonOf(sql, type);
  });
  return places.length > 0 ? `coalesce(${places})` : undefined;
}

/** A query for what each row with this label or type has for these properties: as JSON `text`, and by `instants`. */
function valuesUnder(reader: FoldReader, rule: UniqueRule): string | undefined {
  const { nodeGroups, edgeGroups } = reader.folded;
  const isNodes = rule.on === "label";
  const all = isNodes ? nodeGroups : edgeGroups.map(({ set, type }) => ({ set, labels: [type] }));
  const groups = [...all.entries()].filter(([, { labels }]) => labels.includes(rule.name));
  const queries = [...new Set(groups.map(([, { set }]) => set))].flatMap((set) => {
    const { from, columns } = isNodes ? reader.vertices(set) : reader.allEdges(set);
    const values = rule.properties.map((property) => propertyJson(columns, property));
    if (values.includes(undefined)) return [];
    const instants = rule.properties.map((property, index) => {
      const place = columns.findIndex(({ name, type }) => name === property && type === "DATETIME");
      const instant = `CASE WHEN regexp_matches(p${place}, 'T.*[+-]') THEN epoch_us(try_cast(split_part(p${place}, '[', 1) AS TIMESTAMPTZ))::VARCHAR END`;
      return place < 0 ? values[index] : `coalesce(${instant}, ${values[index]})`;
    });
    const [text, byInstant] = [values, instants].map((parts) => parts.join(" || ', ' || "));
    return `SELECT ${text} AS text, ${byInstant} AS instants FROM ${from} WHERE grp IN (${groups.map(([group]) => group)})`;
  });
  return queries.length > 0 ? `FROM (${unionAll(queries)}) WHERE text IS NOT NULL` : undefined;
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

/** Two such texts that differ only in the offsets of their times. */
export async function findEqualInstants(reader: FoldReader, rule: UniqueRule): Promise<string[] | undefined> {
  const columns = tablesOf(reader.folded).flatMap((table) => table.columns);
  const hasTimes = columns.some(({ name, type }) => type === "DATETIME" && rule.properties.includes(name));
  const values = hasTimes ? valuesUnder(reader, rule) : undefined;
  if (values === undefined) return undefined;
  const pairs = `SELECT [min(text), max(text)] AS pair FROM (${values}) GROUP BY instants HAVING min(text) < max(text) LIMIT 1`;
  return (await reader.duck.rows<{ pair: string[] }>(pairs))[0]?.pair;
}
