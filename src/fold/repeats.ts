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

/** SQL for a tagged value's times as instants, or its durations as lengths. NULL, for a value with neither. */
function measured(value: string): string {
  const instant = `CASE WHEN regexp_matches(item, 'T.*[+-]') THEN epoch_us(try_cast(split_part(item, '[', 1) AS TIMESTAMPTZ))::VARCHAR END`;
  const part = (group: number): string => `try_cast(regexp_extract(item, 'M(.*)DT(.*)S', ${group}) AS DECIMAL(30, 9))`;
  const each = (measure: string): string =>
    `split_part(${value}, '"', 2) || list_transform(regexp_extract_all(${value}, '"([^"]*)"', 1)[2:], lambda item: coalesce(${measure}, item))::VARCHAR`;
  return `CASE WHEN prefix(${value}, '["DATETIME') THEN ${each(instant)}
    WHEN prefix(${value}, '["DURATION') THEN ${each(`split_part(item, 'M', 1) || (86400 * ${part(1)} + ${part(2)})`)} END`;
}

const mayHoldTimes = ({ type }: Column): boolean => /^(DATETIME|DURATION|ANY)/.test(type);

/** SQL for `measured` of a property. */
function propertyMeasure(columns: Column[], property: string): string {
  const places = columns.flatMap((column, place) => {
    const [{ name, type }, sql] = [column, `p${place}`];
    if (type === "MAP" || name !== property || !mayHoldTimes(column)) return [];
    return measured(type === "ANY" ? sql : tagged(sql, type));
  });
  return `coalesce(${[...places, "NULL::VARCHAR"]})`;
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

/**
 * A query for what each row with this label or type has for these properties, as JSON `text`. `byMeasure` keeps only the
 * rows with times or durations, and adds their `measures`.
 */
async function valuesUnder(reader: FoldReader, rule: UniqueRule, byMeasure = false): Promise<string | undefined> {
  const { nodeGroups, edgeGroups } = (await reader.unpack(({ name }) => rule.properties.includes(name))).folded;
  const isNodes = rule.on === "label";
  const all = isNodes ? nodeGroups : edgeGroups.map(({ set, type }) => ({ set, labels: [type] }));
  const groups = [...all.entries()].filter(([, { labels }]) => labels.includes(rule.name));
  const queries = [...new Set(groups.map(([, { set }]) => set))].flatMap((set) => {
    const { from, columns } = isNodes ? reader.vertices(set) : reader.allEdges(set);
    const values = rule.properties.map((property) => propertyJson(columns, property));
    if (values.includes(undefined)) return [];
    const joined = (parts: unknown[]): string => parts.join(" || ', ' || ");
    const rows = `FROM ${from} WHERE grp IN (${groups.map(([group]) => group)})`;
    if (!byMeasure) return `SELECT ${joined(values)} AS text ${rows}`;
    const measures = rule.properties.map((property) => propertyMeasure(columns, property));
    const all = joined(measures.map((measure, index) => `coalesce(${measure}, ${values[index]})`));
    return `SELECT ${joined(values)} AS text, ${all} AS measures ${rows} AND coalesce(${measures}) IS NOT NULL`;
  });
  return queries.length > 0 ? `FROM (${unionAll(queries)}) WHERE text IS NOT NULL` : undefined;
}

/** The start of such a text that more than one row has. */
export async function findRepeat(reader: FoldReader, rule: UniqueRule): Promise<string | undefined> {
  const values = await valuesUnder(reader, rule);
  if (values === undefined) return undefined;
  const whole = reader.overflow?.restoreJsonIn(reader.duck)("text") ?? "text";
  const repeats = `SELECT min(left(whole, 200)) AS text FROM (SELECT ${whole} AS whole FROM (${values}))
    GROUP BY md5_number(whole) HAVING count(*) > 1 LIMIT 1`;
  return (await reader.duck.rows<{ text: string }>(repeats))[0]?.text;
}

/** Two such texts that differ only in the offsets of their times, or in how their durations are split into days. */
export async function findEqualTimes(reader: FoldReader, rule: UniqueRule): Promise<string[] | undefined> {
  const columns = tablesOf(reader.folded).flatMap((table) => table.columns);
  const hasTimes = columns.some((column) => mayHoldTimes(column) && rule.properties.includes(column.name));
  const values = hasTimes ? await valuesUnder(reader, rule, true) : undefined;
  if (values === undefined) return undefined;
  const pairs = `SELECT [min(text), max(text)] AS pair FROM (${values}) GROUP BY measures HAVING min(text) < max(text) LIMIT 1`;
  return (await reader.duck.rows<{ pair: string[] }>(pairs))[0]?.pair;
}
