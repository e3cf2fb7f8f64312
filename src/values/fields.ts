/** Without the quotes around it, if it has a pair. */
const unquoted = (text: string): string => /^(["'])(.*)\1$/s.exec(text)?.[2] ?? text;

/** The entries of `{x: 1, 'crs': "cartesian"}`, as Cypher or JSON writes it, by names in lower case. */
export function fieldsOf(text: string): Map<string, string> | undefined {
  const inside = /^\{(.*)\}$/s.exec(text)?.[1];
  const entries = inside?.split(",").map((entry) => /^(["']?)([\w-]+)\1\s*:(.*)$/s.exec(entry.trim()));
  if (!entries || entries.includes(null)) return undefined;
  const fields = new Map(entries.map((entry) => [`${entry?.[2]}`.toLowerCase(), unquoted(`${entry?.[3]}`.trim())]));
  return fields.size === entries.length ? fields : undefined;
}
