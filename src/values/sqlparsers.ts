/** The parsers as SQL, for values that pass through DuckDB. They run on the main thread, so a shortcut comes first. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { adviceFor, type Parser, parserFor, VALUE } from "./parse/parser.js";
import { splitItems } from "./parse/split.js";
import { TextSink } from "./parse/textsink.js";
import { isPlainList, SHORTCUTS } from "./shortcuts.js";
import { listDelimiterOf, type TextFormat } from "./text.js";
import { type Restriction, SCALARS, type Scalar } from "./types.js";

/** strptime would read each of these as 1900-01-01. */
const STRPTIME_WORD = String.raw`(?i)\W*(inf(inity)?|epoch)\W*`;

const call = (name: string, settings: unknown, text: string): string =>
  `${name}(${literal(JSON.stringify(settings))}, ${text})`;

/** SQL for the ISO text of a time that is written in the date_format, or NULL. */
function asIso(text: string, dateFormat: string): string {
  const precision = dateFormat.includes("%n") ? "TIMESTAMP_NS" : "TIMESTAMP";
  const time = `try_strptime(stripped(${text}), ${literal(dateFormat)})::${precision}`;
  const decimals = `rtrim(rtrim(strftime(moment, '%Y-%m-%dT%H:%M:%S.%n'), '0'), '.')`;
  const iso = `CASE WHEN year(moment) BETWEEN 1000 AND 9999 THEN ${decimals} || '${/%z/i.test(dateFormat) ? "Z" : ""}' END`;
  return `CASE WHEN NOT regexp_full_match(${text}, '${STRPTIME_WORD}') THEN list_transform([${time}], lambda moment: ${iso})[1] END`;
}

/** SQL for the value of a text, or NULL if it cannot be read exactly. The caller sees to the format's null values. */
export function parseSql(text: string, type: Scalar, format: TextFormat, only?: Restriction): string {
  if (type === "STRING" && !only) return text;
  if (format.dateFormat && !parserFor({ type, only }, format)) {
    const value = parseSql("dated", type, { ...format, dateFormat: undefined }, only);
    return `list_transform([coalesce(${asIso(text, format.dateFormat)}, ${text})], lambda dated: ${value})[1]`;
  }
  const parsed = `${call(
    "parse_text",
    [
      { type, only },
      { ...format, nullValues: [] },
    ],
    text,
  )}::${SCALARS[type].sqlType}`;
  const shortcut = SHORTCUTS[only ?? type]?.(text, format);
  // DuckDB may compute a repeated expression ahead for every row, but never one that is inside a CASE.
  const isWorthParsing = only === "ONLY_TRUE" ? `${text} IS NOT NULL` : `${text} <> ''`;
  return `CASE WHEN ${isWorthParsing} THEN ${shortcut ? `coalesce(${shortcut}, ${parsed})` : parsed} END`;
}

/** SQL for the items of a text. A NULL item makes the list a reject. */
export function splitList(text: string, format: TextFormat, isOfMaps = false): string {
  if (format.listDelimiter === "") return `CASE WHEN ${text} IS NOT NULL THEN [${text}] END`;
  return `CASE WHEN ${isPlainList(text, format)} THEN string_split(${text}, ${literal(listDelimiterOf(format))})
    WHEN ${text} = '' THEN []
    WHEN ${text} IS NOT NULL THEN from_json(${call("split_text", [format, isOfMaps], text)}, '["VARCHAR"]') END`;
}

/** SQL for what a reject's message adds for this text, or NULL. */
export function adviceSql(text: string, type: Scalar): string | undefined {
  return SCALARS[type].isTemporal ? call("advise_on_text", type, text) : undefined;
}

export function defineParsers(duck: Duck): void {
  duck.definePureFunction("parse_text", (settings) => {
    const [parse, sink] = [
      parserFor(...(JSON.parse(settings) as Parameters<typeof parserFor>)) as Parser,
      new TextSink(),
    ];
    return (bytes, start, end) => (parse(bytes, start, end, sink) === VALUE ? sink.texts.pop() : undefined);
  });
  duck.definePureFunction("split_text", (settings) => {
    const [format, isOfMaps] = JSON.parse(settings) as [TextFormat, boolean];
    return (bytes, start, end) => JSON.stringify(splitItems(bytes.toString("utf8", start, end), format, isOfMaps));
  });
  duck.definePureFunction("advise_on_text", (settings) => {
    const type = JSON.parse(settings) as Scalar;
    return (bytes, start, end) => adviceFor(type, bytes.toString("utf8", start, end));
  });
}
