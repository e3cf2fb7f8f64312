import { itemType, type Scalar, type ValueType } from "../plan/plan.js";

/** A DATETIME is ISO text, since DuckDB's timestamps keep neither an offset nor the lack of one. */
const SQL_TYPES: Record<Scalar, string> = {
  STRING: "VARCHAR",
  INT: "BIGINT",
  FLOAT: "DOUBLE",
  BOOL: "BOOLEAN",
  DATE: "DATE",
  DATETIME: "VARCHAR",
};

export function sqlType(type: ValueType): string {
  const item = itemType(type);
  return item ? `${SQL_TYPES[item]}[]` : SQL_TYPES[type as Scalar];
}

/** A row's `pos` is its record's number times this, plus its place among that record's rows. */
export const ROWS_PER_RECORD = 2 ** 28;
