import { literal } from "../duckdb/sql.js";
import type { Column } from "../plan/plan.js";

/** SQL for a row's key as a message shows it: `person {id: 9}`. Its columns are `prefix` and a number. */
export function describeKey(name: string, key: Column[], prefix: string): string {
  if (key.length === 0) return literal(name);
  const parts = key.map(({ name, role, type }, index) => {
    const json = type === "ANY" ? `json_extract(${prefix}${index}, '$[1]')` : `to_json(${prefix}${index})`;
    return `${literal(`${role ?? name.replace("\0key", "ID")}: `)} || coalesce(left(${json}::VARCHAR, 200), 'null')`;
  });
  return `${literal(`${name} {`)} || ${parts.join(" || ', ' || ")} || '}'`;
}
