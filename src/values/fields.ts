/** The entries of `{x: 1, 'crs': "cartesian"}`, as Cypher or JSON writes it, by names in lower case. */
export function fieldsOf(text: string): Map<string, string> | undefined {
  const inside = /^\{(.*)\}$/s.exec(text)?.[1];
  const entries = inside?.split(",").map((entry) => /^\s*(["']?)([\w-]+)\1\s*:\s*(["']?)(.*?)\3\s*$/s.exec(entry));
  if (!entries || entries.includes(null)) return undefined;
  const fields = new Map(entries.map((entry) => [`${entry?.[2]}`.toLowerCase(), `${entry?.[4]}`]));
  return fields.size === entries.length ? fields : undefined;
}
