/**
 * JSON has no header, so a mistyped field looks like an optional field that no record happens to have. The keys that
 * the records do have tell the two apart.
 */
import { distance } from "fastest-levenshtein";
import type { Duck } from "../../duckdb/duck.js";
import { anyOf } from "../../duckdb/sql.js";
import { type Expr, type Field, fieldsIn, partsOf, present, type Test } from "../../plan/expr.js";
import { type InputFile, nodesOf, type Source } from "../../plan/plan.js";
import { refuse } from "../../util/errors.js";
import { at, groupBy } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import { type Cell, loosely, type Table } from "../formats/format.js";
import { Evaluator } from "./evaluate.js";
import { Nesting } from "./nesting.js";
import { elementRows, type StagedTable } from "./stagedtable.js";

/** A key of the records, as a dot path. For each field, whether reading this key instead would make a condition true. */
interface FoundKey {
  name: string;
  decides: boolean[];
}

const isSame = (a: Field, b: Field): boolean => a.name === b.name && a.level === b.level;

/** Reads the key that `json_tree` is at in place of one field. */
class Substitute extends Evaluator {
  constructor(
    table: Table,
    private readonly field: Field,
  ) {
    super(table);
  }

  override cells(expr: Expr): Cell[] {
    const cells = super.cells(expr);
    const isReplaced = expr.op === "field" && isSame(expr, this.field);
    return isReplaced ? cells.map((cell) => ({ ...cell, sql: "json_given(tree.value)" })) : cells;
  }
}

/** SQL for whether a `where` or a `delete_when` that is not true would be, if the key were the field. */
function decidesSql(source: Source, table: Table, field: Field): string {
  const inScope = [0, ...new Nesting("", source.levels).around([field.level])];
  const conditions = [...nodesOf(source), table.where]
    .flatMap(partsOf)
    .filter((part): part is Test => part.op === "holds")
    .filter((test) => fieldsIn([test]).some((each) => isSame(each, field)))
    .filter((test) => partsOf(test).every((part) => !("level" in part) || inScope.includes(part.level)));
  const [asWritten, substitute] = [new Evaluator(table), new Substitute(table, field)];
  return anyOf(conditions.map((test) => `(${substitute.test(test)} AND NOT ${asWritten.test(test)})`));
}

/** Reads the files again. The fields are of one level. */
async function findKeys(duck: Duck, source: Source, tables: Table[], fields: Field[]): Promise<FoundKey[]> {
  const { level } = at(fields, 0);
  await duck.run("CREATE OR REPLACE TEMP TABLE found_keys (name VARCHAR, decides BOOLEAN[])");
  for (const table of tables) {
    // This reads only names, so a value that would be wrong does no harm.
    const evaluator = new Evaluator({ ...table, faultOfWhole: undefined });
    const decides = fields.map((field) => `bool_or(${decidesSql(source, table, field)})`);
    await (table.unpacked?.() ?? table).insert(duck, (records) => {
      const readable = `(FROM (${records}) WHERE NOT blank AND problem IS NULL)`;
      const elements = elementRows(new Nesting("", source.levels), level, evaluator, readable);
      return `INSERT INTO found_keys SELECT replace(tree.fullkey[3:], '"', ''), [${decides}]
        FROM ${elements}, json_tree(${evaluator.json({ op: "element", level })}) AS tree
        WHERE tree.fullkey <> '$' AND NOT regexp_matches(tree.fullkey, '\\[\\d+]') GROUP BY ALL`;
    });
  }
  return duck.rows<FoundKey>("SELECT DISTINCT name, decides FROM found_keys ORDER BY ALL");
}

/** Names that differ only in their digits, such as `line1` and `line2`, are two fields. */
function isMistyped(name: string, key: string): boolean {
  const [a = "", b = ""] = [name, key].map((each) => loosely(each).replace(/[\s_-]/g, ""));
  if (a === b) return true;
  const length = Math.max(...[a, b].map((each) => each.length - each.lastIndexOf(".") - 1));
  if (length < 3 || a.replace(/\d/g, "") === b.replace(/\d/g, "")) return false;
  const hasSameLetters = [...a].sort().join() === [...b].sort().join();
  return distance(a, b) <= (hasSameLetters || length > 7 ? 2 : 1);
}

/** A field that a step or a condition names, and SQL over the staged table for whether a record has a value in it. */
export interface NamedField {
  field: Field;
  hasValue: string;
}

/** The fields of JSON that a step or a condition names. */
export function namedFields(source: Source, inputs: Table[]): Field[] {
  const named = [
    ...fieldsIn([...nodesOf(source), ...inputs.map(({ where }) => where)]).filter(({ required }) => required),
    ...fieldsIn(source.vertices.map(({ filter }) => filter)),
  ];
  return named
    .filter((field, index) => named.findIndex((other) => isSame(field, other)) === index)
    .filter((field) => inputs.some((input) => new Evaluator(input).cells(field).some(({ form }) => form === "json")));
}

/** Adds a column for each such field, so that a load whose fields all have values reads its files only once. */
export function watchNamedFields(source: Source, table: StagedTable): NamedField[] {
  return namedFields(source, table.inputs).map((field) => ({ field, hasValue: table.addTest(present(field)) }));
}

/** Each of the fields that no record has as a key, even with a null, and the key that may have been meant. */
export async function absentFields(
  duck: Duck,
  source: Source,
  tables: Table[],
  fields: Field[],
): Promise<{ field: Field; meant?: string }[]> {
  const absent: { field: Field; meant?: string }[] = [];
  const nesting = tables.filter(({ whole }) => whole);
  for (const [level, own] of groupBy(fields, (field) => field.level)) {
    const keys = await findKeys(duck, source, nesting, own);
    const read = fieldsIn([...nodesOf(source), ...tables.map(({ where }) => where)])
      .filter((field) => field.level === level)
      .map(({ name }) => `${loosely(name)}.`);
    const isRead = (key: string): boolean =>
      read.some((name) => name.startsWith(`${loosely(key)}.`) || `${loosely(key)}.`.startsWith(name));
    for (const [index, field] of own.entries()) {
      if (keys.length === 0 || keys.some(({ name }) => loosely(name) === loosely(field.name))) continue;
      const meant =
        keys.find(({ name }) => isMistyped(field.name, name)) ??
        keys.find(({ name, decides }) => decides[index] && !isRead(name));
      absent.push({ field, meant: meant?.name });
    }
  }
  return absent;
}

/** Refuses a field that no record has, where the records have a key that may have been meant. */
export async function checkNamedFields(
  duck: Duck,
  { source, table, named }: { source: Source; table: StagedTable; named: NamedField[] },
  inputs: { file: InputFile; table?: Table }[],
  progress: Progress,
): Promise<void> {
  const optional = inputs.flatMap(({ file }) => file.options.columns ?? []);
  const empty: Field[] = [];
  for (const { field, hasValue } of named.filter(({ field }) => !optional.includes(field.name))) {
    const rows = await duck.rows(`SELECT 1 FROM ${table.rowsOf([field.level])} WHERE ${hasValue} LIMIT 1`);
    if (rows.length === 0) empty.push(field);
  }
  const tables = inputs.flatMap((input) => input.table ?? []);
  for (const { field, meant } of await absentFields(duck, source, tables, empty)) {
    const problem = `No record of ${quoted(source.name)} has the field ${quoted(field.name)}.`;
    if (meant === undefined) progress.notice(`${problem} It is taken to be missing in each.`);
    else
      refuse(
        `${problem} Did you mean ${quoted(meant)}? If the name is right, list it in the connector's columns, ` +
          "or give one record the field with a null.",
      );
  }
}
