/** A tombstone is only a key. The topic's other messages show what such a key names. */

/**
 * The fields of a tombstone's row. The first marks it and has its key as written. The second has a bare key that no
 * message explains. The third lists the fields, one to a line, that alone tell two keys apart.
 */
export const [TOMBSTONE, MESSAGE_KEY, KEYS_DIFFER_IN] = ["__tombstone", "__key", "__keys_differ_in"];

/** A message, with its value as a line of JSON. */
export interface Witness {
  key: string;
  line: string;
}

type Leaves = Map<string, unknown>;

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** By dot path. */
function leavesOf(value: unknown, path = "", leaves: Leaves = new Map()): Leaves {
  if (isObject(value)) for (const [name, inner] of Object.entries(value)) leavesOf(inner, `${path}.${name}`, leaves);
  else if (path && value !== null) leaves.set(path.slice(1), value);
  return leaves;
}

const fieldsOf = (key: string): string | undefined => /^\{(.*)\}$/s.exec(key.trim())?.[1]?.trim() || undefined;

/** A producer that writes its keys as JSON puts quotes around a text. */
function bareText(key: string): string {
  const value = parsed(key);
  return typeof value === "string" ? value : key;
}

/** The fields that equal the bare key in each message that has them, and whether they are numbers there. */
function fieldsHoldingKey(witnesses: Witness[]): [path: string, isNumber: boolean][] {
  const [holding, differing] = [new Map<string, boolean>(), new Set<string>()];
  for (const { key, line } of witnesses) {
    const text = bareText(key);
    for (const [path, value] of leavesOf(parsed(line))) {
      if (value === text || value === Number(text)) holding.set(path, typeof value === "number");
      else differing.add(path);
    }
  }
  return [...holding].filter(([path]) => !differing.has(path));
}

function fieldsTellingApart(keys: string[]): string[] {
  const [seen, telling] = [new Map<string, string>(), new Set<string>()];
  for (const key of new Set(keys)) {
    const leaves = [...leavesOf(parsed(key))].sort(([a], [b]) => (a < b ? -1 : 1));
    for (const [path, value] of leaves) {
      const [rest, own] = [
        JSON.stringify(leaves.map((leaf) => (leaf[0] === path ? path : leaf))),
        JSON.stringify(value),
      ];
      if ((seen.get(rest) ?? own) !== own) telling.add(path);
      seen.set(rest, own);
    }
  }
  return [...telling];
}

/** Returns what turns a tombstone's key into its row, as JSON. `deleted` has some of the tombstones' keys. */
export function tombstoneRows(witnesses: Witness[], deleted: string[]): (key: string) => string {
  const bare = witnesses.filter(({ key }) => fieldsOf(key) === undefined);
  const holding = fieldsHoldingKey(bare);
  const telling = fieldsTellingApart([...witnesses.map(({ key }) => key), ...deleted]).join("\n");
  const entry = (name: string, text: string, isNumber = false): string =>
    `${JSON.stringify(name)}:${isNumber && typeof parsed(text) === "number" ? text : JSON.stringify(text)}`;
  const entriesOf = (key: string): string[] => {
    const fields = fieldsOf(key);
    if (fields) return [entry(KEYS_DIFFER_IN, telling), fields];
    if (bare.length === 0) return [entry(MESSAGE_KEY, bareText(key))];
    return holding.map(([path, isNumber]) => entry(path, bareText(key), isNumber));
  };
  return (key) => `{${[entry(TOMBSTONE, key), ...entriesOf(key)]}}`;
}
