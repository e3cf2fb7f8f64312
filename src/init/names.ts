/** What the names of a table and its columns say of the graph. */
import { type ColumnProfile, canBeKey, type Dataset, isNumbered } from "./dataset.js";
import {
  EDGE_WORD,
  END_PAIRS,
  END_WORD,
  HANDLE_WORD,
  hasWord,
  KEY_WORD,
  NODE_WORD,
  PLAIN_KEY,
  ROLES,
  roleOf,
  SUPERIOR,
  singular,
  stemOf,
  VERB_ENDS,
  wordsOf,
} from "./words.js";

export type Pair = [source: ColumnProfile, target: ColumnProfile];
export type Hint = [strength: number, reason: string];

/** The tables that a file such as `person_knows_person` is named after, and the words between them. */
export function endsInName({ name }: Dataset, all: Dataset[]): [Dataset, verb: string[], Dataset] | undefined {
  const words = wordsOf(name);
  const named = (part: string[]): Dataset | undefined =>
    all.find((other) => other.name !== name && stemOf(other.name) === stemOf(part.join(" ")));
  for (let head = words.length - 1; head > 0; head--) {
    for (let tail = head; tail < words.length; tail++) {
      const [source, target] = [named(words.slice(0, head)), named(words.slice(tail))];
      if (source && target) return [source, words.slice(head, tail), target];
    }
  }
  return undefined;
}

/** In the name of an end, these say neither which end it is nor of what kind. */
const FILLER_WORD = /^(node|vertex|entity|name|title)$/;

/** `source`, for `source`, `SourceId` and `source_node_id`. */
function endWordOf({ name }: ColumnProfile): string | undefined {
  const [word, other] = roleOf(name).filter((each) => !FILLER_WORD.test(each));
  return word && !other && END_WORD.test(word) ? word : undefined;
}

export const isEnd = (column: ColumnProfile): boolean => endWordOf(column) !== undefined;

/** By its own name, or by its folder's. */
export function isNamedEdges({ name, files }: Dataset): boolean {
  return (
    hasWord(name, EDGE_WORD) ||
    files.some((file) =>
      file.name
        .split("/")
        .slice(-2)
        .some((part) => hasWord(part, EDGE_WORD)),
    )
  );
}

export function isOwnId({ name }: Dataset, column: ColumnProfile): boolean {
  const [role, table] = [stemOf(roleOf(column.name).join(" ")), stemOf(name)];
  return role === "" || role === table || stemOf(column.name) === `${table}id`;
}

/** As `node1` and `node2`, or `gene_a` and `gene_b`, in a table's first columns. */
function twinsIn({ columns }: Dataset): Pair | undefined {
  const stemOfTwin = (column: ColumnProfile | undefined, mark: RegExp): string | undefined =>
    column && !isNumbered(column) && canBeKey(column) ? mark.exec(wordsOf(column.name).join(" "))?.[1] : undefined;
  const first = columns.slice(0, 3).find((column) => stemOfTwin(column, /^(.+?)(?: ?1| a)(?: id)?$/));
  const stem = stemOfTwin(first, /^(.+?)(?: ?1| a)(?: id)?$/);
  const second = columns.slice(0, 4).find((column) => stem && stemOfTwin(column, /^(.+?)(?: ?2| b)(?: id)?$/) === stem);
  const hasThird = columns.some((column) => stem && stemOfTwin(column, /^(.+?)(?: ?3| c)(?: id)?$/) === stem);
  return first && second && !hasThird ? [first, second] : undefined;
}

/** Whether the names differ in one word, which makes the first the source, as with `from_user` and `to_user`. Returns the words they share. */
export function sharedWords(source: ColumnProfile, target: ColumnProfile): string[] | undefined {
  const [own, theirs] = [wordsOf(source.name), wordsOf(target.name)];
  const [place = 0, other] = own.flatMap((word, index) => (word === theirs[index] ? [] : index));
  const [first = "", second = ""] = [own[place], theirs[place]];
  const isOneVerb = ([doer, done]: RegExp[]): boolean =>
    doer?.test(first) === true && done?.test(second) === true && first.replace(doer, "") === second.replace(done, "");
  const isPair = END_PAIRS.some(([from, to]) => from.test(first) && to.test(second)) || VERB_ENDS.some(isOneVerb);
  return isPair && other === undefined && own.length === theirs.length ? own.toSpliced(place, 1) : undefined;
}

/** What both ends are said to be: `account`, for `from_account_id` and `to_account_id`. */
export const nounOfPair = (pair: Pair): string =>
  roleOf((sharedWords(...pair) ?? []).join(" "))
    .filter((word) => !FILLER_WORD.test(word))
    .join("_");

/** With no header, three columns whose middle one has few words, as a predicate does. */
export function isTriples({ columns }: Dataset): boolean {
  const [first, second, third] = columns;
  if (!first || !second?.hasWords || !third || columns.length > 3 || !columns.every(isNumbered)) return false;
  return second.distinct < Math.min(first.distinct, third.distinct);
}

/** The two columns that look like the ends of an edge. With no header, those are the first and the last of a triple, or the first two. */
export function endPairOf(dataset: Dataset): Pair | undefined {
  const columns = dataset.columns.filter(canBeKey);
  for (const names of END_PAIRS) {
    const [source, target] = names.map((name) => columns.find((column) => name.test(endWordOf(column) ?? "")));
    if (source && target) return [source, target];
  }
  const ids = columns.filter(({ name }) => KEY_WORD.test(wordsOf(name).at(-1) ?? ""));
  for (const source of ids) {
    const target = ids.find((column) => sharedWords(source, column));
    if (target) return [source, target];
  }
  const [first, second, third] = dataset.columns;
  if (!dataset.columns.every(isNumbered)) return twinsIn(dataset);
  if (!first || !second || (dataset.columns.length > 3 && !isNamedEdges(dataset))) return undefined;
  const pair: Pair = [first, third && isTriples(dataset) ? third : second];
  return pair.every(canBeKey) && first.type === pair[1].type && (isNamedEdges(dataset) || !first.isUnique)
    ? pair
    : undefined;
}

/** What the names say for a column matching the target's `key`, which may be a secondary one. */
export function hintFor(
  own: Dataset,
  column: ColumnProfile,
  target: Dataset,
  key: ColumnProfile,
  all: Dataset[],
): Hint | undefined {
  const [words, role, table] = [wordsOf(column.name), roleOf(column.name), stemOf(target.name)];
  const [name, whole, keyName] = [words.join(""), role.map(singular).join(""), wordsOf(key.name).join("")];
  const [place, isPrimary] = [own.columns.indexOf(column), key === target.key[0]];
  // A table's own plain id is no foreign key by any name.
  if (own.key.includes(column) && role.length === 0) return undefined;
  // `team1_id` and `team_2_id` both name a team.
  const nouns = role.length < words.length ? wordsOf(role.join(" ").replace(/[12]$/, "")) : role;
  const endings = [role, nouns].flatMap((each) => each.map((_, start) => each.slice(start).map(singular).join("")));
  const namesake = target.columns.find((each) => wordsOf(each.name).join("") === name && !target.key.includes(each));
  // `stop_code` is not `stop_id`, in the table of stops or in any other.
  if (namesake && whole === table) return key === namesake && own !== target ? [5, "its name says so"] : undefined;
  const isPlain = KEY_WORD.test(keyName) || PLAIN_KEY.test(keyName);
  const isHandle =
    key.type === "STRING" && [KEY_WORD, HANDLE_WORD].some((word) => word.test(wordsOf(key.name).at(-1) ?? ""));
  // Each table may number its own rows under one name.
  const countsApart = column.isCounter && key.isCounter && own.records !== target.records;
  const isTelling = !isPlain && !countsApart && (isPrimary || isHandle);
  // Only an id can stand for the table with no word of its own, so `customer_id` is never a customer's name.
  const mayNameTable = isPrimary || (key.type === "STRING" && words.at(-1) !== "id");
  if (
    (whole === table && mayNameTable) ||
    name === table + keyName ||
    (isTelling && name === keyName && own !== target)
  )
    return [5, "its name says so"];
  if ((endings.includes(table) && mayNameTable) || (isTelling && name.endsWith(keyName) && name !== keyName))
    return [4, "its name says so"];
  const [ends, pair] = [endsInName(own, all), endPairOf(own)];
  const side = pair ? pair.indexOf(column) : place;
  if (ends && (side === 0 || side === 1 ? ends[2 * side] === target : isEnd(column) && ends.includes(target)))
    return [ends[2 * side] === target ? 4 : 3, "the file's name says so"];
  if (own === target && (SUPERIOR.test(whole) || SUPERIOR.test(role.join("")) || role[0] === "parent"))
    return [4, "its name is that of another row"];
  if (pair?.includes(column) && own !== target && !isPrimary) return [2, "it names an end"];
  if (!isPrimary) return undefined;
  // A header that repeats, as `Person.id|Person.id` does, is known by its position.
  const before = own.columns[place - 1];
  if (before && isNumbered(column) && !isNumbered(before) && stemOf(roleOf(before.name).join(" ")) === table)
    return [4, "it stands beside another such column"];
  const noun = pair?.includes(column) && !isEnd(column) ? stemOf(name.replace(/(id)?[12ab](id)?$/, "")) : whole;
  if (noun === table) return [4, "its name says so"];
  // As `london_stations` and `dim_customer_data` have it.
  const lastWord = wordsOf(target.name).findLast((word) => !/^(data|dataset|table|list|\d+)$/.test(word));
  const tableNoun = singular(lastWord ?? "\0");
  if (own !== target && noun === tableNoun) return [3, "the table's name ends in it"];
  const rank = ROLES.findIndex(([someone, people]) => someone.test(role.join("")) && people.test(tableNoun));
  if (rank >= 0) return [3 - rank / 10, "its name is that of someone"];
  const root =
    role.length < words.length || /^(via|by|to)$/.test(words.at(-1) ?? "")
      ? role.filter((word) => !/^(via|by|to)$/.test(word)).at(-1)
      : undefined;
  if (root && root.length > 2 && own !== target && table.startsWith(singular(root)))
    return [2.5, "its name is much the same"];
  const isNamedPair = pair && (isEnd(pair[0]) || sharedWords(...pair) !== undefined);
  const mayBeEnd =
    pair &&
    !nounOfPair(pair) &&
    (isNamedPair || isNamedEdges(own) || all.some((each) => hasWord(each.name, NODE_WORD)));
  return mayBeEnd && pair.includes(column) && own !== target ? [2, "it names an end"] : undefined;
}
