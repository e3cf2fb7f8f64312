/** A tombstone is only a key. The topic's other messages show what such a key names. */

import { KEYS_DIFFER_IN, LETTER_CASE, NOTATION, TOMBSTONE, VALUES_DIFFER_IN } from "../../plan/manifest/tombstones.js";
import { tryParseJson } from "../../util/json.js";
import { remember } from "../../util/lists.js";

/** A message, with its value as a line of JSON. */
export interface Witness {
  key: string;
  line: string;
}

type Leaves = Map<string, unknown>;

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** By dot path. */
function leavesOf(value: unknown, path = "", leaves: Leaves = new Map()): Leaves {
  if (isObject(value)) for (const [name, inner] of Object.entries(value)) leavesOf(inner, `${path}.${name}`, leaves);
  else if (path && value !== null) leaves.set(path.slice(1), value);
  return leaves;
}

const fieldsOf = (key: string): string | undefined => /^\{(.*)\}$/s.exec(key.trim())?.[1]?.trim() || undefined;

/** A producer that writes its keys as JSON puts quotes around a text. */
function bareText(key: string): string {
  const value = tryParseJson(key);
  return typeof value === "string" ? value : key;
}

/** The fields that equal the bare key in each message that has them, and whether they are numbers there. */
function fieldsHoldingKey(witnesses: Witness[]): [path: string, isNumber: boolean][] {
  const [holding, differing] = [new Map<string, boolean>(), new Set<string>()];
  for (const { key, line } of witnesses) {
    const text = bareText(key);
    for (const [path, value] of leavesOf(tryParseJson(line))) {
      if (value === text || value === Number(text)) holding.set(path, typeof value === "number");
      else differing.add(path);
    }
  }
  return [...holding].filter(([path]) => !differing.has(path));
}

/** How the fields of keys that are objects stand to the messages' fields of the same name, at any depth. */
function compareFields(witnesses: Witness[]): { contradicted: string[]; aliases: Map<string, string[]> } {
  const lastName = (path: string): string => path.slice(path.lastIndexOf(".") + 1);
  const agrees = new Map<string, Map<string, boolean>>();
  for (const { key, line } of witnesses) {
    const values = [...leavesOf(tryParseJson(line))];
    for (const [name, own] of leavesOf(tryParseJson(key))) {
      const byPath = remember(agrees, name, () => new Map<string, boolean>());
      for (const [path, value] of values.filter(([path]) => lastName(path) === lastName(name)))
        byPath.set(path, (byPath.get(path) ?? true) && `${value}` === `${own}`);
    }
  }
  return {
    contradicted: [...agrees].flatMap(([name, byPath]) => (byPath.get(name) === false ? name : [])),
    aliases: new Map(
      [...agrees].map(([name, byPath]) => [
        name,
        [...byPath.keys()].filter((path) => path !== name && byPath.get(path)),
      ]),
    ),
  };
}

const sortedLeaves = (key: string): [string, unknown][] =>
  [...leavesOf(tryParseJson(key))].sort(([a], [b]) => (a < b ? -1 : 1));

function fieldsTellingApart(keys: string[]): string[] {
  const [seen, telling] = [new Map<string, string>(), new Set<string>()];
  for (const key of keys) {
    const leaves = sortedLeaves(key);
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

/** Kafka tells keys apart by their bytes, so these are two keys there and may be one identity here. */
function nearTwins(keys: string[]): string[] {
  // JSON.parse rounds long numbers, so their digits count as they are written.
  const content = (key: string): string =>
    fieldsOf(key) ? JSON.stringify([sortedLeaves(key), key.match(/\d{16,}/g)?.sort()]) : bareText(key);
  const contents = new Set(keys.map(content));
  const loose = new Set([...contents].map((each) => each.toLowerCase().replace(/\s/g, "")));
  return [contents.size < keys.length ? NOTATION : [], loose.size < contents.size ? LETTER_CASE : []].flat();
}

/** Returns what turns a tombstone's key into its row, as JSON. `deleted` has some of the tombstones' keys. */
export function tombstoneRows(witnesses: Witness[], deleted: string[]): (key: string) => string {
  const bare = witnesses.filter(({ key }) => fieldsOf(key) === undefined);
  const holding = fieldsHoldingKey(bare);
  const { contradicted, aliases } = compareFields(witnesses);
  const keys = [...new Set([...witnesses.map(({ key }) => key), ...deleted])];
  const telling = fieldsTellingApart(keys).map((name) => [name, ...(aliases.get(name) ?? [])].join("\t"));
  const entry = (name: string, text: string, isNumber = false): string =>
    `${JSON.stringify(name)}:${isNumber && typeof tryParseJson(text) === "number" ? text : JSON.stringify(text)}`;
  const doubts = [
    entry(KEYS_DIFFER_IN, [...telling, ...nearTwins(keys)].join("\n")),
    entry(VALUES_DIFFER_IN, contradicted.join("\n")),
  ];
  // A change event has its key's `id` as `after.id`. A number that JSON.parse may have rounded is not passed on.
  const underAliases = (key: string): string[] =>
    sortedLeaves(key)
      .filter(([, value]) => typeof value !== "number" || Number.isSafeInteger(value))
      .flatMap(
        ([name, value]) => aliases.get(name)?.map((path) => `${JSON.stringify(path)}:${JSON.stringify(value)}`) ?? [],
      );
  const entriesOf = (key: string): string[] => {
    const fields = fieldsOf(key);
    if (fields) return [fields, ...underAliases(key)];
    return holding.map(([path, isNumber]) => entry(path, bareText(key), isNumber));
  };
  return (key) => `{${[entry(TOMBSTONE, key), ...doubts, ...entriesOf(key)]}}`;
}
