import type { Duck } from "../../duckdb/duck.js";
import { partsOf } from "../../plan/expr.js";
import { INPUT } from "../../plan/expressions.js";
import { nodesOf, type Source } from "../../plan/plan.js";
import { messageOf, refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import type { Table } from "../formats/format.js";
import { Evaluator } from "./evaluate.js";

/** Finds the type that each of the source's SQL expressions has over this table. `known` is shared between tables. */
export async function bindExpressions(
  duck: Duck,
  source: Source,
  table: Table,
  known: Map<string, string>,
): Promise<void> {
  const evaluator = new Evaluator(table);
  table.resultTypes = new Map();
  for (const expr of [...nodesOf(source), table.where].flatMap(partsOf)) {
    if (expr.op !== "sql") continue;
    const inputs = expr.values.map((value, index) => `NULL::${evaluator.input(value).type} AS ${INPUT}${index}`);
    const query = `DESCRIBE SELECT ${expr.sql} FROM (SELECT ${["1", ...inputs]})`;
    const fail = (problem: string): never => refuse(`${expr.place}: ${quoted(expr.text)} ${problem}`);
    if (!known.has(query)) {
      const rows = await duck.rows<{ column_type: string }>(query).catch((error: unknown) => {
        const [cause = ""] = messageOf(error)
          .replace(/^\w+ Error: /, "")
          .split("\n", 1);
        return fail(
          `cannot be computed: ${cause.replace(/\. You might.*| - an explicit.*|\.$/, "")}. A column of a text file is text until it is cast, as in year::INT.`,
        );
      });
      known.set(query, at(rows, 0).column_type);
    }
    if (expr.isCondition && known.get(query) !== "BOOLEAN")
      fail(`gives ${known.get(query)}, and a condition must be true or false.`);
    table.resultTypes.set(expr, known.get(query) as string);
  }
}
