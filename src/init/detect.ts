import { parseSql } from "../values/sqlparsers.js";
import { PLAIN_FORMAT } from "../values/text.js";
import type { Scalar } from "../values/types.js";

const DAY = String.raw`\d{4}-\d\d-\d\d`;
const PADDING = String.raw`[ \t\xA0]*`;
const ISO_DATETIME = String.raw`${DAY}[T ]\d\d:\d\d:\d\d([.,]\d+)? ?(?i:Z|UTC|[+-]\d\d(:?\d\d)?)?`;

/** SQL for the name of the type that a text is written as. It must read back as written, so `007` and `1.10` stay text. */
export function detectedType(text: string): string {
  const ifRead = (type: Scalar): string =>
    `CASE WHEN ${parseSql(text, type, PLAIN_FORMAT)} IS NULL THEN 'STRING' ELSE '${type}' END`;
  return String.raw`CASE WHEN try_cast(${text} AS BIGINT)::VARCHAR = ${text} THEN 'INT'
    WHEN regexp_matches(${text}, '\d\.\d') AND try_cast(${text} AS DOUBLE)::VARCHAR = ${text} THEN 'FLOAT'
    WHEN lower(${text}) IN ('true', 'false') THEN 'BOOL'
    WHEN regexp_full_match(${text}, '${DAY}') AND NOT prefix(${text}, '0') THEN ${ifRead("DATE")}
    WHEN regexp_full_match(${text}, '${PADDING}${ISO_DATETIME}${PADDING}') AND NOT prefix(stripped(${text}), '0000') THEN ${ifRead("DATETIME")}
    WHEN ${text} IS NOT NULL THEN 'STRING' END`;
}
