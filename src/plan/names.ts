export const LONGEST_NAME = 16_383;

/** Why a label, type or property cannot have this name, if it cannot. */
export function nameProblem(name: string): string | undefined {
  if (name === "") return "it is empty";
  if (name.length > LONGEST_NAME) return `it is longer than ${LONGEST_NAME} characters`;
  if (/\\u/i.test(name)) return "Neo4j reads \\u in a name as an escape";
  if (name.includes("\0")) return "it holds a NUL character";
  if (name === "__proto__") return "the Bolt driver cannot carry it";
  return undefined;
}
