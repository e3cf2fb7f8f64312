/** How a file spells what is not plain text: missing values, decimals, dates and lists. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import type { ReadOptions } from "../plan/plan.js";
import { convert } from "../read/mapping/convert.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";
import { PLAIN_FORMAT, type TextFormat } from "../values/text.js";
import type { ValueType } from "../values/types.js";
import type { ColumnProfile, Dataset } from "./dataset.js";
import { type ColumnDecision, columnOf, type Decision } from "./decisions.js";
import { KEY_WORD, SUPERIOR, singular, wordsOf } from "./words.js";

const SURE_MARKERS = ["NULL", "\\N", "#N/A"];
/** Each is also a name, a country or a word. */
const UNSURE_MARKERS = ["null", "NA", "N/A", "n/a", "None", "-"];
/** SQL for a list of both. */
export const MARKERS: string = `[${[...SURE_MARKERS, ...UNSURE_MARKERS].map(literal)}]`;
/** A pattern that numbers and dates fit. */
const FIGURES = String.raw`[-+]?\d[-\d.,:/ T]*`;
/** A double holds an integer of so many digits exactly. */
const FLOAT_DIGITS = 15;
const UTC_MOMENT = String.raw`\d{4}-\d\d-\d\dT[\d:.]+Z`;
const DATE_ORDERS = [["%d/%m/%Y", "%m/%d/%Y"], ["%d.%m.%Y"], ["%d-%m-%Y", "%m-%d-%Y"]];

/** An unsure marker counts if it stands among numbers or dates, and never among texts. Earlier nights' values count too. */
export async function findNullMarkers(duck: Duck, { table, columns }: Dataset, before?: Decision): Promise<string[]> {
  const found = new Map<string, boolean>();
  for (const { name, sql, markers } of columns.filter((column) => column.markers.length > 0)) {
    const rows = await duck.rows<{ texts: number; others: number }>(
      `SELECT count(*) FILTER (NOT regexp_full_match(${sql}, ${literal(FIGURES)})) AS texts, count(*) AS others
       FROM ${table} WHERE ${sql} NOT IN ${MARKERS}`,
    );
    const [{ texts, others }, earlier] = [at(rows, 0), columnOf(before, name)];
    for (const marker of markers) {
      if (SURE_MARKERS.includes(marker)) found.set(marker, true);
      else if (others > 0 || earlier?.type)
        found.set(marker, texts === 0 && !earlier?.hasWords && found.get(marker) !== false);
    }
  }
  for (const marker of before?.nullValues ?? []) found.set(marker, true);
  return [...found].flatMap(([marker, isMarker]) => (isMarker ? marker : []));
}

/** Gives columns of text the type that all their values have, and takes away those that some target cannot hold. */
export async function refineTypes(duck: Duck, dataset: Dataset, before?: Decision): Promise<void> {
  const { table, columns, remarks, isText } = dataset;
  const options = (): ReadOptions => at(dataset.files, 0).options;
  const assume = (more: Partial<ReadOptions>): void => {
    dataset.files = dataset.files.map((file) => ({ ...file, options: { ...file.options, ...more } }));
  };
  const holds = async ({ sql }: ColumnProfile, test: string): Promise<boolean> =>
    (await duck.number(
      `SELECT count(*) FROM (SELECT 1 FROM (SELECT ${sql} FROM ${table} WHERE ${sql} IS NOT NULL) WHERE (${test}) IS NOT TRUE LIMIT 1)`,
    )) === 0;
  // One value mostly tells, and a statement costs far more than that.
  const looksLike = async (column: ColumnProfile, pattern: string): Promise<boolean> =>
    (!column.example || new RegExp(`^(?:${pattern})$`, "su").test(column.example)) &&
    holds(column, `regexp_full_match(${column.sql}, ${literal(pattern)})`);
  const converts = (column: ColumnProfile, type: ValueType, format: Partial<TextFormat> = {}): Promise<boolean> => {
    const own = {
      ...PLAIN_FORMAT,
      dateFormat: options().dateFormat,
      decimalSeparator: options().decimalSeparator ?? ".",
      ...format,
    };
    return holds(
      column,
      `(${convert({ form: "text", sql: column.sql, type: "STRING", format: own }, type).value}) IS NOT NULL`,
    );
  };
  const isTemporal = ({ type }: ColumnProfile): boolean => type === "DATE" || type === "DATETIME";

  const asDecimal = async (column: ColumnProfile): Promise<ValueType | undefined> => {
    const words = wordsOf(column.name);
    if (words.some((word) => /^(version|release|section|chapter)$/.test(word)) || KEY_WORD.test(words.at(-1) ?? ""))
      return undefined;
    const mayChoose = !options().decimalSeparator && !columns.some(({ type }) => type === "FLOAT");
    for (const separator of mayChoose ? ([".", ","] as const) : [options().decimalSeparator ?? "."]) {
      // 1,234 may as well be a thousand.
      const fraction = separator === "," ? ",(\\d{1,2}|\\d{4,})" : "\\.\\d+([eE][-+]?\\d\\d?)?";
      if (
        !(await looksLike(column, `-?(0|[1-9]\\d{0,14})${fraction}|0|-?[1-9]\\d{0,14}`)) ||
        (await looksLike(column, "-?\\d+"))
      )
        continue;
      const number = `replace(${column.sql}, ',', '.')::DOUBLE`;
      const isKept = `length(trim(regexp_replace(${column.sql}, '\\D', '', 'g'), '0')) <= 15 OR ${number}::VARCHAR = ${column.sql}`;
      if (!(await holds(column, isKept))) continue;
      if (separator === ",") assume({ decimalSeparator: separator });
      return "FLOAT";
    }
    return undefined;
  };

  const asTime = async (column: ColumnProfile): Promise<ValueType | undefined> => {
    if (
      !(await looksLike(column, "[\\w ,./:+-]{8,35}")) ||
      !(await looksLike(column, ".*\\d{4}.*")) ||
      !(await looksLike(column, ".*\\w\\W+\\w+\\W+\\w.*"))
    )
      return undefined;
    const hasClock = !(await looksLike(column, "[^:]*"));
    if (await converts(column, hasClock ? "DATETIME" : "DATE")) return hasClock ? "DATETIME" : "DATE";
    for (const orders of options().dateFormat || columns.some(isTemporal) ? [] : DATE_ORDERS) {
      const fitting: string[] = [];
      for (const dateFormat of orders) if (await converts(column, "DATE", { dateFormat })) fitting.push(dateFormat);
      if (fitting.length > 1)
        remarks.push(
          `${quoted(column.name)} stays text, since its day or its month may come first. Give a date_format, and the type DATE.`,
        );
      if (fitting.length !== 1) continue;
      assume({ dateFormat: fitting[0] });
      return "DATE";
    }
    return undefined;
  };

  const asList = async (column: ColumnProfile): Promise<ValueType | undefined> => {
    const last = wordsOf(column.name).at(-1) ?? "";
    if ((await looksLike(column, "\\[.*\\]")) && (await converts(column, "STRING[]"))) {
      if (await looksLike(column, "\\[(-?(0|[1-9]\\d{0,8})(, ?)?)*\\]")) return "INT[]";
      return (await looksLike(column, "[-+\\d.eE, \\[\\]]*")) && (await converts(column, "FLOAT[]"))
        ? "FLOAT[]"
        : "STRING[]";
    }
    for (const delimiter of ["|", ";"]) {
      const item = `[^${delimiter} ][^${delimiter}]{0,59}`;
      if (!(await looksLike(column, `${item}([${delimiter}]${item})*`)) || (await looksLike(column, item))) continue;
      const items = `(SELECT unnest(string_split(${column.sql}, '${delimiter}')) AS item FROM (SELECT DISTINCT ${column.sql} FROM ${table}))`;
      const repeats = await duck.number(`SELECT (count(item) >= 1.5 * count(DISTINCT item))::INT FROM ${items}`);
      if (!(repeats || singular(last) !== last) || !(await converts(column, "STRING[]", { listDelimiter: delimiter })))
        continue;
      column.listDelimiter = delimiter;
      return "STRING[]";
    }
    return undefined;
  };

  /** A few rows often fit a narrower type than the whole column has. */
  const keepsType = async (column: ColumnProfile, { type, listDelimiter }: ColumnDecision): Promise<boolean> => {
    if (type === "FLOAT") return column.type === "INT" && column.longest <= FLOAT_DIGITS;
    // JSON has dates only as text.
    if (!isText && (type === "DATE" || type === "DATETIME"))
      return column.hasOnlyTexts === true && converts(column, type);
    if (!isText || !type) return false;
    return (
      type === "STRING" ||
      (type.endsWith("[]") && (await converts(column, type, listDelimiter ? { listDelimiter } : {})))
    );
  };

  for (const option of ["dateFormat", "decimalSeparator"] as const)
    if (before?.[option]) assume({ [option]: before[option] });
  for (const column of columns) {
    const earlier = columnOf(before, column.name);
    column.hasWords = earlier?.hasWords || (isText && column.type === "STRING" && !(await looksLike(column, FIGURES)));
    if (earlier && column.type && (await keepsType(column, earlier))) {
      Object.assign(column, { type: earlier.type, listDelimiter: earlier.listDelimiter });
      continue;
    }
    // pandas writes integers as floats once one of them is missing.
    const isKeyLike = KEY_WORD.test(wordsOf(column.name).at(-1) ?? "") || SUPERIOR.test(wordsOf(column.name).join(""));
    if (column.type === "FLOAT" && isKeyLike && (await looksLike(column, "[1-9]\\d{0,14}\\.0|0\\.0"))) {
      await duck.run(`UPDATE ${table} SET ${column.sql} = ${column.sql}[:-3]`);
      Object.assign(column, { type: "INT", example: undefined });
    }
    if (isText && column.type === "STRING")
      column.type = (await asDecimal(column)) ?? (await asTime(column)) ?? (await asList(column)) ?? "STRING";
    if (
      options().format === "ejson" &&
      column.hasOnlyTexts &&
      column.type === "STRING" &&
      (await looksLike(column, UTC_MOMENT))
    )
      column.type = (await converts(column, "DATETIME")) ? "DATETIME" : "STRING";
    if (column.type === "FLOAT" && isText && options().decimalSeparator === "," && !(await looksLike(column, "[^.]*")))
      column.type = "STRING";
    if (column.type !== "DATETIME" && column.type !== "TIME" && column.type !== "DURATION") continue;
    const clock = ".*:\\d\\d(\\.\\d{1,6})?";
    const isPlain =
      column.type === "DATETIME" &&
      ((await looksLike(column, `${clock}(Z|\\+00(:?00)?)`)) ||
        ((await looksLike(column, `${clock}( ?[aApP][mM])?`)) && (await looksLike(column, "[^:]*:[^+-]*"))));
    if (isPlain) continue;
    remarks.push(
      `${quoted(column.name)} stays text, which the embedded database can hold. For a server, give it the type ${column.type}.`,
    );
    column.type = "STRING";
  }
  // Where semicolons are used, 1.234 may be a thousand, so the choice is written down.
  if (
    options().delimiter === ";" &&
    !options().decimalSeparator &&
    columns.some(({ type }) => type?.startsWith("FLOAT"))
  ) {
    assume({ decimalSeparator: "." });
    remarks.push("A point is taken to start the decimals, and not to group thousands.");
  }
}
