/** MongoDB's Extended JSON, which wraps a value that JSON has no type for, as in `{"$oid": "…"}`. */
import { literal } from "../../duckdb/sql.js";

/** SQL for a pattern. Inside a text, the quotes would be escaped. */
export const WRAPPER = String.raw`'\{\s*"\$(oid|date|uuid|number(Int|Long|Double|Decimal))"\s*:'`;

/** In this order, since a date may hold a long. */
const WRAPPED = [
  String.raw`\{"\$number(?:Int|Long|Double)":"(-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|NaN|-?Infinity)"\}`,
  String.raw`\{"\$(?:oid|date|uuid|numberDecimal)":("[^"]*")\}`,
];

/** SQL for JSON with the plain values. `json` must have no spaces between its parts, as when DuckDB has written it. */
export function unwrapped(json: string): string {
  const plain = WRAPPED.reduce(
    (text, pattern) => String.raw`regexp_replace(${text}, ${literal(pattern)}, '\1', 'g')`,
    "own",
  );
  // The canonical form has every date as milliseconds, and the relaxed one those before 1970.
  const moment = String.raw`try(epoch_ms(regexp_extract(plain, '^\{"\$date":(-?\d+)\}$', 1)::BIGINT))`;
  const dated = `coalesce(to_json(strftime(${moment}, '%Y-%m-%dT%H:%M:%S.%gZ'))::VARCHAR, plain)`;
  return `list_transform(list_transform([${json}::VARCHAR], lambda own: ${plain}), lambda plain: ${dated})[1]::JSON`;
}
