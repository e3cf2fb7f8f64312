/** Hive's layout, in which Spark writes a column as folders such as `year=2024` and leaves it out of the files. */

import { unescape as unescaped } from "node:querystring";
import { literal } from "../../duckdb/sql.js";
import type { InputFile } from "../../plan/plan.js";
import { remember } from "../../util/lists.js";
import { PLAIN_FORMAT } from "../../values/text.js";
import type { Scalar } from "../../values/types.js";
import type { Cell } from "./format.js";

const MISSING = "__HIVE_DEFAULT_PARTITION__";
const TYPES: [Scalar, RegExp][] = [
  ["INT", /^(0|-?[1-9]\d{0,17})$/],
  ["FLOAT", /^-?(0|[1-9]\d{0,7})(\.(0|\d{0,6}[1-9]))?$/],
  ["BOOL", /^(true|false)$/],
  ["DATE", /^\d{4}-\d\d-\d\d$/],
];
const typesByFiles = new WeakMap<InputFile[], Map<string, Scalar>>();

export function partitionsOf({ name }: InputFile): Map<string, string> {
  return new Map(
    [...name.matchAll(/(?<=^|\/)([^/=]+)=([^/]*)(?=\/)/g)].map(([, key = "", value = ""]) => [
      unescaped(key),
      unescaped(value),
    ]),
  );
}

/** A folder's name has lost the column's type, so it is the one that fits all the folders. */
function typeOf(name: string, files: InputFile[]): Scalar {
  const types = typesByFiles.get(files) ?? new Map<string, Scalar>();
  typesByFiles.set(files, types);
  return remember(types, name, () => {
    const values = files.map((file) => partitionsOf(file).get(name) ?? MISSING).filter((value) => value !== MISSING);
    return TYPES.find(([, form]) => values.every((value) => form.test(value)))?.[0] ?? "STRING";
  });
}

/** Without `siblings`, the files that it is read with, the value is text. */
export function partitionCell(name: string, value: string, siblings?: InputFile[]): Cell {
  const sql = value === MISSING ? "NULL::VARCHAR" : literal(value);
  return { form: "text", sql, type: siblings ? typeOf(name, siblings) : "STRING", format: PLAIN_FORMAT };
}
