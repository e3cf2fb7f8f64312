import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { tagged } from "./encoding.js";
import { defineFrameValues } from "./frames.js";
import { SHORTCUT_MACROS } from "./shortcuts.js";
import { defineParsers, parseSql } from "./sqlparsers.js";
import { PLAIN_FORMAT, TEXT_MACROS } from "./text.js";
import type { FixedType, Scalar } from "./types.js";

/** The types that JSON has of its own. */
const READERS: Partial<Record<Scalar, (json: string) => string>> = {
  STRING: (json) => `(${json} ->> '$')`,
  INT: (json) => `try_cast(${json}::VARCHAR AS BIGINT)`,
  FLOAT: (json) =>
    `CASE WHEN json_kind(${json}) = 'FLOAT' OR is_small(${json}) THEN ${parseSql(`${json}::VARCHAR`, "FLOAT", PLAIN_FORMAT)} END`,
  BOOL: (json) => `(${json}::VARCHAR = 'true')`,
};
const cases = (each: (type: Scalar, read: (json: string) => string) => string): string =>
  Object.entries(READERS)
    .map(([type, read]) => `WHEN '${type}' THEN ${each(type as Scalar, read)}`)
    .join(" ");

/**
 * `json_tagged` gives NULL for what no property can hold exactly: mixed lists, lists with a null or a list, and integers
 * past 64 bits. A list with objects in it becomes JSON text. An object is tagged OBJECT, until it is spread over several properties.
 */
const JSON_MACROS = String.raw`
CREATE MACRO json_given(j) AS CASE WHEN j::VARCHAR <> 'null' THEN j END;
CREATE MACRO json_text(j) AS CASE WHEN left(j::VARCHAR, 1) NOT IN ('[', '{') THEN j ->> '$' END;
CREATE MACRO json_kind(j) AS CASE left(j::VARCHAR, 1) WHEN '"' THEN 'STRING' WHEN 't' THEN 'BOOL' WHEN 'f' THEN 'BOOL'
  WHEN '[' THEN 'LIST' WHEN '{' THEN 'OBJECT' WHEN 'n' THEN 'NULL'
  ELSE CASE WHEN regexp_full_match(j::VARCHAR, '-?\d+') THEN 'INT' WHEN j IS NOT NULL THEN 'FLOAT' END END;
CREATE MACRO is_small(j) AS abs(try_cast(j::VARCHAR AS DOUBLE)) < ${2 ** 53};
CREATE MACRO json_elements(j) AS list_filter(
  CASE WHEN json_kind(j) = 'LIST' THEN json_extract(j, '$[*]') ELSE [j] END, lambda element: json_given(element) IS NOT NULL);
CREATE MACRO common_kind(kinds) AS CASE WHEN len(kinds) = 0 THEN 'STRING' WHEN len(kinds) = 1 THEN kinds[1]
  WHEN list_has_all(['INT', 'FLOAT'], kinds) THEN 'FLOAT' END;
CREATE MACRO tagged_list(members) AS CASE common_kind(list_distinct(list_transform(members, lambda m: json_kind(m))))
  ${cases((type, read) => `list_transform([whole_list(list_transform(members, lambda m: ${read("m")}))], lambda list: ${tagged("list", `${type}[]` as FixedType)})[1]`)} END;
CREATE MACRO json_tagged(j) AS CASE json_kind(j) ${cases((type, read) => tagged(read("j"), type))}
  WHEN 'OBJECT' THEN '["OBJECT",' || json(j)::VARCHAR || ']'
  WHEN 'LIST' THEN list_transform([json_extract(j, '$[*]')], lambda members: coalesce(tagged_list(members),
    CASE WHEN list_contains(json_type(j, '$[*]'), 'OBJECT') THEN ${tagged("json(j)::VARCHAR", "STRING")} END))[1] END;
`;

/** Python's `json.dumps`, which writes all but printable ASCII as escapes. GraFlo hashes identities in this form. */
const PYTHON_MACROS = String.raw`
CREATE MACRO python_escape(c) AS CASE
  WHEN unicode(c) BETWEEN 32 AND 126 OR unicode(c) IN (8, 9, 10, 12, 13) THEN (to_json(c)::VARCHAR)[2:-2]
  WHEN unicode(c) < 65536 THEN printf('\u%04x', unicode(c))
  ELSE printf('\u%04x\u%04x', 55296 + ((unicode(c) - 65536) >> 10), 56320 + (unicode(c) & 1023)) END;
CREATE MACRO python_text(x) AS CASE WHEN regexp_full_match(x, '[ -~]*') THEN to_json(x)::VARCHAR
  ELSE '"' || array_to_string(list_transform(regexp_extract_all(x, '(?s).'), lambda c: python_escape(c)), '') || '"' END;
CREATE MACRO python_scalar(j) AS CASE json_kind(j) WHEN 'STRING' THEN python_text(j ->> '$')
  WHEN 'FLOAT' THEN (j::VARCHAR::DOUBLE)::VARCHAR ELSE j::VARCHAR END;
CREATE MACRO python_json(j) AS CASE WHEN json_kind(j) = 'LIST'
  THEN concat('[', array_to_string(list_transform(json_extract(j, '$[*]'), lambda m: python_scalar(m)), ', '), ']')
  ELSE python_scalar(j) END;
`;

/** Every SQL function that reading needs. */
export async function defineReaders(duck: Duck): Promise<void> {
  defineParsers(duck);
  defineFrameValues(duck);
  await duck.run(`${TEXT_MACROS}${SHORTCUT_MACROS}${JSON_MACROS}${PYTHON_MACROS} SET GLOBAL TimeZone = 'UTC'`);
}

/** JSON pointers for a field: its name as one key, and then as a path with dots. */
export function pointersTo(name: string): string[] {
  const key = name.replaceAll("~", "~0").replaceAll("/", "~1");
  return [...new Set([key, key.replaceAll(".", "/")])].map((path) => literal(`/${path}`));
}

export function fieldOf(json: string, name: string): string {
  return `coalesce(${pointersTo(name).map((pointer) => `json_given(json_extract(${json}, ${pointer}))`)})`;
}
