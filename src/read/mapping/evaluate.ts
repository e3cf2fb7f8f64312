import type { ParquetColumn } from "../../duckdb/parquet.js";
import { allOf, anyOf, literal } from "../../duckdb/sql.js";
import { type Builtin, type Expr, type Field, partsOf, type Target, type Test } from "../../plan/expr.js";
import { INPUT } from "../../plan/expressions.js";
import { REASONS } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { fieldOf } from "../../values/macros.js";
import { parseSql, splitList } from "../../values/sqlparsers.js";
import { PLAIN_FORMAT, type TextFormat } from "../../values/text.js";
import { type FixedType, itemType, type Scalar, sqlType } from "../../values/types.js";
import { cellOf } from "../formats/columns.js";
import type { Cell, Table } from "../formats/format.js";
import { asJson, asText, convert, convertTo, ownType, writtenJson } from "./convert.js";

/** Where `when` is true, the record is rejected. `problem` gives "reason: detail". */
export interface RowError {
  when: string;
  problem: string;
}

export interface Computed {
  value: string;
  /** Takes SQL for the value, which may be the name of a column that holds it. */
  errors?(value: string): RowError[];
}

/** The lambda parameter for an element of a level: `v` is its JSON, and `k` the key that it sits under. */
export const elementOf = (level: number): string => `e${level}`;

export const nameIn = (expr: Expr): string | undefined => partsOf(expr).find((part) => part.op === "field")?.name;

/** A cell for a value that is already of its type. Only text is still in the file's format. */
function typedCell(exact: string, type: FixedType = "STRING", fileFormat = PLAIN_FORMAT): Cell {
  const [item, format] = [itemType(type), type === "STRING" ? fileFormat : PLAIN_FORMAT];
  return item
    ? { form: "list", sql: `(${exact})::VARCHAR[]`, type: item, exact, format }
    : { form: "text", sql: `(${exact})::VARCHAR`, type: type as Scalar, exact, format };
}

const namesIn = ({ delimiter }: { delimiter?: string }): Target => ({
  name: "",
  type: "STRING[]",
  format: delimiter === undefined ? undefined : { listDelimiter: delimiter },
});

/** SQL for a list of texts, each as the cell's form writes one value. */
function membersOf(cell: Cell, { eachItem }: Field): string {
  const { form, sql } = cell;
  const single = `CASE WHEN ${sql} IS NOT NULL THEN [${sql}::VARCHAR] END`;
  if (form === "list") return sql;
  if (form === "text")
    return eachItem?.declared ? splitList(sql, { ...cell.format, ...eachItem.declared.format }) : single;
  const items = `list_transform(json_extract(${sql}, '$[*]'), lambda member: json_given(member)::VARCHAR)`;
  return `CASE WHEN json_kind(${sql}) = 'LIST' THEN ${items} ELSE ${single} END`;
}

/** By the first cell that is not missing. */
function byFirst(cells: Cell[], each: (cell: Cell) => string): string {
  if (cells.length <= 1) return cells[0] ? each(cells[0]) : "NULL";
  return `CASE ${cells.map((cell) => `WHEN ${cell.sql} IS NOT NULL THEN ${each(cell)}`).join(" ")} END`;
}

/** The value as a message shows it. */
function shown(cell: Cell): string {
  return cell.form === "text" ? `to_json(left(${cell.sql}, 80))::VARCHAR` : `left((${writtenJson(cell)})::VARCHAR, 80)`;
}

function call({ sql, takes, gives }: Builtin, text: string, format: TextFormat): Cell {
  // To Python's `int`, 12e3 is text.
  const parsed = takes && parseSql("given", takes, { ...format, plainIntegers: true });
  // The lambda names the input once, so that a chain of calls does not multiply it.
  const result = `list_transform([${text}], lambda given: ${parsed ? sql.replace("parsed", () => parsed) : sql})[1]`;
  return gives === "json" ? { form: "json", sql: result, type: "STRING", format } : typedCell(result, gives, format);
}

function compare(cell: Cell, operator: string, operand: string | number | boolean): string {
  const as = (type: Scalar): string => convert(cell, type).value;
  if (typeof operand === "string") return `${asText(cell)} ${operator} ${literal(operand)}`;
  if (typeof operand === "boolean") return `${as("BOOL")} ${operator} ${operand}`;
  const asFloats = `${as("FLOAT")} ${operator} '${operand}'::DOUBLE`;
  return Number.isSafeInteger(operand) ? `coalesce(${as("INT")} ${operator} ${operand}, ${asFloats})` : asFloats;
}

/** Turns the plan's expressions into SQL over one table's records. */
export class Evaluator {
  constructor(private readonly table: Table) {}

  /** The value is the first of these that is not missing. */
  cells(expr: Expr): Cell[] {
    switch (expr.op) {
      case "field":
        if (expr.level === 0) return [this.table.cells.get(expr.name) ?? []].flat();
        return this.cells({ op: "element", level: expr.level }).map(({ sql, ...element }) => {
          const self = expr.orSelf ? `, CASE WHEN json_kind(${sql}) <> 'OBJECT' THEN ${sql} END` : "";
          return { ...element, sql: `coalesce(${this.nestedField(sql, expr)}${self})` };
        });
      case "text":
        return [typedCell(literal(expr.text))];
      case "element": {
        const { whole, faultOfWhole } = this.table;
        if (faultOfWhole && expr.level === 0) refuse(faultOfWhole);
        return whole ? [expr.level === 0 ? whole : { ...whole, sql: `${elementOf(expr.level)}.v` }] : [];
      }
      case "nestingKey":
        return [typedCell(`${elementOf(expr.level)}.k`)];
      case "first":
        return expr.values.flatMap((value) => this.cells(value));
      case "when": {
        const only = (sql: string): string => `CASE WHEN ${this.test(expr.test)} THEN ${sql} END`;
        return this.cells(expr.value).map((cell) => ({
          ...cell,
          sql: only(cell.sql),
          exact: cell.exact && only(cell.exact),
          items: cell.items && only(cell.items),
          native: cell.native && { ...cell.native, sql: only(cell.native.sql) },
        }));
      }
      case "cast": {
        const [cell] = this.cells(expr.value);
        return cell ? [typedCell(this.compute(expr.value, expr.to).value, expr.to.type as FixedType, cell.format)] : [];
      }
      case "call": {
        const cells = this.cells(expr.value);
        return cells.slice(0, 1).map(({ format }) => call(expr.builtin, byFirst(cells, asText), format));
      }
      case "hash": {
        const asPython = (cell: Cell): string =>
          cell.form === "text" && cell.type === "STRING" ? `python_text(${cell.sql})` : `python_json(${asJson(cell)})`;
        const entries = expr.entries.map(
          ([name, value]) =>
            `python_text(${literal(name)}) || ': ' || coalesce(${byFirst(this.cells(value), asPython)}, 'null')`,
        );
        return [typedCell(`sha256('{' || ${entries.join(" || ', ' || ")} || '}')`)];
      }
      case "names": {
        const listOf = (value: Expr): string =>
          value.op === "text" ? `[${literal(value.text)}]` : this.compute(value, namesIn(expr)).value;
        const lists = expr.values.map((value) => `coalesce(${listOf(value)}, [])`);
        const names = `list_transform(flatten([${lists}]::VARCHAR[][]), lambda name: trim(name))`;
        return [typedCell(`list_filter(${names}, lambda name: name <> '')`, "STRING[]")];
      }
      case "item":
        return this.cells(expr.value)
          .slice(0, 1)
          .map(({ form, type, format }) => ({
            form: "text",
            sql: `${elementOf(expr.level)}.v`,
            type: form === "list" ? type : "STRING",
            format,
          }));
      case "members":
        return this.cells(expr.value).map((cell) => typedCell(membersOf(cell, expr.value), "STRING[]"));
      case "member":
        return this.cells(expr.value).map(({ form, type, format }) => {
          const sql = `${elementOf(expr.level)}.v`;
          return form === "json" ? { form, sql: `${sql}::JSON`, type, format } : { form: "text", sql, type, format };
        });
      case "join":
        return [
          typedCell(
            expr.values
              .map((value) => `(${byFirst(this.cells(value), asText)})`)
              .join(` || ${literal(expr.separator)} || `),
          ),
        ];
      case "sql": {
        const [{ format } = { format: PLAIN_FORMAT }] = expr.values.flatMap((value) => this.cells(value));
        const cell = cellOf(`try(${this.sqlOf(expr)})`, this.table.resultTypes?.get(expr) ?? "VARCHAR", format);
        // Arithmetic on decimals widens their type, though not their values.
        return [cell.caveat ? { ...cell, type: "FLOAT", caveat: undefined } : cell];
      }
    }
  }

  /** A value as a user's expression gets it. JSON gives text, as CSV does. */
  input(expr: Expr): { sql: string; type: string } {
    const cells = this.cells(expr);
    const inputOf = (cell: Cell): { sql: string; type: string } =>
      cell.native ??
      (cell.form === "json"
        ? { sql: convert(cell, "STRING").value, type: "VARCHAR" }
        : { sql: convert(cell, ownType(cell)).value, type: sqlType(ownType(cell)) });
    const { type } = cells[0] ? inputOf(cells[0]) : { type: "VARCHAR" };
    return { sql: `(${byFirst(cells, (cell) => `(${inputOf(cell).sql})::${type}`)})::${type}`, type };
  }

  compute(expr: Expr, target: Target): Required<Computed> {
    const subject = literal(
      `${REASONS.badValue}: ${quoted(expr.op === "sql" ? expr.text : (nameIn(expr) ?? target.name))} is `,
    );
    const ownErrors = (value: string): RowError[] =>
      this.cells(expr).flatMap((cell) => {
        const { isGiven, expected, advice = "NULL" } = convertTo(cell, target);
        const problem = `concat(${subject}, ${shown(cell)}, ${literal(`, not ${expected}`)}, '. ' || ${advice})`;
        return isGiven ? { when: `${value} IS NULL AND ${isGiven}`, problem } : [];
      });
    return {
      value: `(${byFirst(this.cells(expr), (cell) => convertTo(cell, target).value)})::${sqlType(target.type ?? "STRING")}`,
      errors: (value) => [...this.errorsIn(expr), ...ownErrors(value)],
    };
  }

  /** One of the columns that come with a packed row. */
  scanned({ name, type }: ParquetColumn): string {
    return this.table.pack ? name : `NULL::${type}`;
  }

  json(expr: Expr): string {
    return `(${byFirst(this.cells(expr), asJson)})::JSON`;
  }

  show(expr: Expr): string {
    return `coalesce(${byFirst(this.cells(expr), shown)}, 'nothing')`;
  }

  test(test: Test): string {
    switch (test.op) {
      case "all":
      case "any":
        return (test.op === "all" ? allOf : anyOf)(test.tests.map((each) => this.test(each)));
      case "not":
        return `(NOT ${this.test(test.test)})`;
      case "holds":
        return `coalesce(${this.cells(test.value)[0]?.exact}, false)`;
      case "kept":
        return this.table.where ? this.test(this.table.where) : "true";
      case "sequel":
        return `${this.table.isSequel === true}`;
      case "loaded":
        return `${this.table.loadedTypes?.includes(test.type) === true}`;
      case "present":
        return anyOf(
          this.cells(test.value).flatMap(({ sql, integer }) =>
            [sql, integer ?? []].flat().map((each) => `${each} IS NOT NULL`),
          ),
        );
      case "given":
        return anyOf(this.cells(test.value).map((cell) => `coalesce(${asText(cell)} <> '', ${cell.sql} IS NOT NULL)`));
      case "in":
        return `list_contains([${test.texts.map(literal)}]::VARCHAR[], (${byFirst(this.cells(test.value), asText)})::VARCHAR)`;
      case "compare":
        return `(${byFirst(this.cells(test.value), (cell) => compare(cell, test.operator, test.operand))})::BOOLEAN`;
    }
  }

  /** Of the conversions and the users' expressions inside it. */
  errorsIn(node: Expr | Test | undefined): RowError[] {
    const errorsOf = (expr: Expr, target: Target): RowError[] => {
      const { value, errors } = this.compute(expr, target);
      return errors(value);
    };
    const all = partsOf(node).flatMap((part): RowError[] => {
      if (part.op === "kept") return this.errorsIn(this.table.where);
      if (part.op === "cast") return errorsOf(part.value, part.to);
      if (part.op === "names")
        return part.values.flatMap((value) => (value.op === "text" ? [] : errorsOf(value, namesIn(part))));
      if (part.op === "members") {
        const problem = `${literal(`${REASONS.badValue}: ${quoted(part.value.name)} is `)} || ${this.show(part.value)} || ', not a list of keys without nulls or inner lists'`;
        return this.cells(part).map(({ exact }) => ({ when: `list_count(${exact}) < len(${exact})`, problem }));
      }
      if (part.op !== "sql") return [];
      const inputs = part.values.map((value) => ` || ${literal(`, ${nameIn(value)} is `)} || ${this.show(value)}`);
      const problem = `${literal(`${REASONS.badValue}: ${quoted(part.text)} fails`)}${inputs.join("").replace("', ", "' where ")}`;
      // An input that does not convert would reach the expression as NULL.
      const unreadable = part.values.flatMap((value) => {
        const [cell] = this.cells(value);
        if (!cell || cell.native || cell.form === "json") return [];
        return errorsOf(value, { name: part.text, type: ownType(cell) });
      });
      // A struct is NULL only where its value could not be computed.
      return [...unreadable, { when: `try({v: ${this.sqlOf(part)}}) IS NULL`, problem }];
    });
    return [...new Map(all.map((error) => [error.when, error])).values()];
  }

  /** SQL for a field of a level's element, whose JSON is `json`. */
  protected nestedField(json: string, { name }: Field): string {
    return fieldOf(json, name);
  }

  private sqlOf({ sql, values }: Extract<Expr, { op: "sql" }>): string {
    return `(${sql.replace(new RegExp(`${INPUT}(\\d+)`, "g"), (_, index) => `(${this.input(values[index] as Expr).sql})`)})`;
  }
}
