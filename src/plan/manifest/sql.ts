import { quoted } from "../../util/wording.js";
import type { Expr, Test } from "../expr.js";
import { type Compiled, compileExpressions } from "../expressions.js";
import type { YamlPath } from "./yaml.js";

type Read = (name: string, required: boolean) => Expr;

function textsIn(node: unknown): string[] {
  if (typeof node !== "object" || node === null) return [];
  return Object.entries(node).flatMap(([key, value]) =>
    typeof value === "string" ? (["sql", "where", "delete_when"].includes(key) ? value : []) : textsIn(value),
  );
}

/** A manifest's SQL expressions, which are all compiled before its steps are. */
export class Expressions {
  private constructor(private readonly compiled: Map<string, Compiled | string>) {}

  static async of(manifest: object): Promise<Expressions> {
    return new Expressions(await compileExpressions(textsIn(manifest)));
  }

  value(text: string, path: YamlPath, read: Read, isCondition = false): Expr {
    const found = this.compiled.get(text) as Compiled | string;
    if (typeof found === "string")
      path.fail(`${quoted(text)} cannot be used: ${found}${found.includes("Did you") ? "?" : "."}`);
    const values = found.fields.map((name) => read(name, true));
    return { op: "sql", text, sql: found.sql, values, place: path.place(), isCondition };
  }

  /** For this key of what is at the path. */
  condition(text: string | undefined, path: YamlPath, read: Read, key = "where"): Test | undefined {
    return text === undefined ? undefined : { op: "holds", value: this.value(text, path.at(key), read, true) };
  }
}
