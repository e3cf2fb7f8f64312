import { itemType, type Property, type Scalar } from "../plan/plan.js";
import { literal } from "../staging/sql.js";
import type { Cell, Spelling } from "./table.js";

export interface Conversion {
  /** NULL where the cell is missing or unreadable. */
  value: string;
  /** True where the cell holds something, so that a NULL value is a reject. Absent if the conversion cannot fail. */
  isGiven?: string;
  expected?: string;
}

const DECIMAL_READERS = { ".": "", ",": "with_decimal_comma", either: "with_either_decimal" };

function readMoment(text: string, { dateFormat }: Spelling): string {
  if (!dateFormat) return `read_moment(${text})`;
  const parsed = `try_strptime(stripped(${text}), ${literal(dateFormat)})::TIMESTAMP`;
  return `coalesce(parsed_moment(${parsed}, '${/%z/i.test(dateFormat) ? "+00:00" : ""}'), read_moment(${text}))`;
}

function readScalar(text: string, type: Scalar, only: Property["only"], spelling: Spelling): string {
  const number = `${DECIMAL_READERS[spelling.decimalSeparator]}(${text})`;
  if (only === "UUID") return `read_uuid(${text})`;
  if (only === "UINT") return `CASE WHEN read_int(${number}) >= 0 THEN read_int(${number}) END`;
  const day = `day_of(${readMoment(text, spelling)})`;
  return {
    STRING: text,
    INT: `read_int(${number})`,
    FLOAT: `read_float(${number})`,
    BOOL: `read_bool(${text})`,
    DATE: spelling.dateFormat ? day : `coalesce(plain_day(${text}), ${day})`,
    DATETIME: readMoment(text, spelling),
  }[type];
}

function describe(type: Scalar, only: Property["only"], { dateFormat, decimalSeparator }: Spelling): string {
  const separator =
    decimalSeparator === "either"
      ? "; set decimal_separator if that is ambiguous"
      : " (see decimal_separator, null_value)";
  const format = dateFormat
    ? `in the date_format ${dateFormat}`
    : "written year first; set date_format for another order";
  if (only) return only === "UUID" ? "a UUID" : `a UINT, a whole number from 0 within 64 bits${separator}`;
  return {
    STRING: "text",
    INT: `an INT, a whole number within 64 bits${separator}`,
    FLOAT: `a FLOAT${separator}`,
    BOOL: "a BOOL: true, false, yes, no, 1 or 0",
    DATE: `a DATE without a time, ${format}`,
    DATETIME: `a DATETIME ${format}`,
  }[type];
}

export function convert({ sql, spelling }: Cell, { type = "STRING", only }: Property): Conversion {
  if (type === "STRING" && !only) return { value: sql };
  // Quotes cannot make a marker such as NA a number, so here it is missing even when quoted.
  const isMissing = `(is_blank(${sql}) OR ${sql} IN (${["", ...spelling.nullValues].map(literal)}))`;
  const item = itemType(type);
  if (!item) {
    const value = readScalar(sql, type as Scalar, only, spelling);
    return {
      value: spelling.nullValues.length > 0 ? `CASE WHEN NOT ${isMissing} THEN ${value} END` : value,
      isGiven: `NOT ${isMissing}`,
      expected: describe(type as Scalar, only, spelling),
    };
  }
  const texts = `CASE WHEN ${sql} = '' THEN [] ELSE string_split(${sql}, ${literal(spelling.listDelimiter)}) END`;
  const items = `list_transform(${texts}, lambda item: ${readScalar("item", item, only, spelling)})`;
  return {
    value: `list_transform([${items}], lambda items: CASE WHEN list_count(items) = len(items) THEN items END)[1]`,
    isGiven: `${sql} IS NOT NULL`,
    expected: `a list split by ${spelling.listDelimiter} (see list_delimiter), each item ${describe(item, only, spelling)}`,
  };
}
