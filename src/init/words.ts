/** What the names of tables and columns say. */

/** `reportsTo`, `REPORTS_TO` and `Reports To` give the same. */
export function wordsOf(name: string): string[] {
  const spaced = name.replace(/(\p{Ll}|\d)(\p{Lu})/gu, "$1 $2").replace(/(\p{Lu}{2})(\p{Lu}\p{Ll}{2})/gu, "$1 $2");
  return spaced
    .toLowerCase()
    .split(/[^\p{L}\d]+/u)
    .filter(Boolean);
}

export function singular(word: string): string {
  if (word === "people") return "person";
  if (/(ss|us|is|series|species|news)$/.test(word) || word.length < 3) return word;
  if (/(movie|cookie)s$/.test(word)) return word.slice(0, -1);
  return word
    .replace(/ies$/, "y")
    .replace(/(ss|x|ch|sh|[^aeiou]us|atus)es$/, "$1")
    .replace(/([^su])s$/, "$1");
}

/** For comparing names: one word, in the singular. */
export const stemOf = (name: string): string => wordsOf(name).map(singular).join("");

/** A column's words without the one that only says that it is a key, or a list of keys. */
export function roleOf(name: string): string[] {
  const words = wordsOf(name.replace(/\.\d+$/, ""));
  if (words.length > 1 && /^(id|fk)$/.test(`${words[0]}`)) return words.slice(1);
  return KEY_WORD.test(singular(words.at(-1) ?? "")) ? words.slice(0, -1) : words;
}

export const hasWord = (name: string, word: RegExp): boolean => wordsOf(name).some((each) => word.test(singular(each)));

export function labelOf(name: string): string {
  const words = wordsOf(name);
  return words
    .map((word, index) =>
      (index === words.length - 1 ? singular(word) : word).replace(/^./u, (first) => first.toUpperCase()),
    )
    .join("");
}

/** A last word that says that a column holds a key. */
export const KEY_WORD = /^(id|idx|key|code|ref|fk|no|nr|num|number|uuid|sku)\d?$/;
/** Besides those, the last words of columns that tell one row from all others. */
export const HANDLE_WORD = /^(email|isbn|iata|icao|doi|username|login|slug|handle|uri|url|iri|curie)$/;
/** Any table may have such a key, so two that have it need not be related. */
export const PLAIN_KEY =
  /^(column\d+|name|title|label|index|idx|pk|seq|row|(row|key|record|line)(id|num|number|no)|unnamed0|objectid|fid|gid|value)$/;
export const END_WORD =
  /^(from|to|source|target|src|dst|tgt|dest|destination|origin|start|end|subject|object|head|tail)$/;
/** The names of an edge's source, and of its target. */
export const END_PAIRS: [source: RegExp, target: RegExp][] = [
  [/^(source|src)$/, /^(target|tgt|dst|dest|destination)$/],
  [/^subject$/, /^object$/],
  [/^head$/, /^tail$/],
  [/^from$/, /^to$/],
  [/^sender$/, /^(receiver|recipient)$/],
  [/^(start|origin)$/, /^(end|dest|destination)$/],
];
/** The endings of one verb that name who does it and whom it is done to, as in `follower` and `followed`. The surest come first. */
export const VERB_ENDS: [source: RegExp, target: RegExp][] = [
  [/(er|or|ing)$/, /(ed|ee)$/],
  [/(er|or)$/, /ing$/],
];
/** An id with such a name stands for things of its own kind, whatever other keys its values fall among. */
export const ACTOR = /^(user|customer|member|person|account|author|reader|player|student|visitor|client|patient)$/;
/** In the name of a table of edges, and of one of vertices. */
export const [EDGE_WORD, NODE_WORD] = [
  /^(edge|edgelist|link|connection|relationship|rel|relation|triple|arc)$/,
  /^(node|vertex|vertice)$/,
];
/** In the name of a folder that tells when or how its rows came, and not what they are. */
export const BATCH_WORD = /^(delta|change|update|increment|incremental|batch|night|nightly|day|daily|out|output)$/;
/** Columns that hold an edge's type, the surest first. The last are names that any table may have. */
export const TYPE_WORDS: RegExp[] = [
  /^(predicate|(relation|relationship|rel|edge|link)(type|label|name)|metaedge)$/,
  /^(relation|relationship|rel|interaction)$/,
  /^(type|label|kind)$/,
];
/** Tables of what someone has done to something. */
export const VERBS: Map<string, string> = new Map([
  ["rating", "rated"],
  ["tag", "tagged"],
  ["review", "reviewed"],
]);
/** A column with one of these counts or measures, however its values fall. */
export const MEASURE_WORD =
  /^(count|quantity|qty|amount|total|price|cost|age|year|month|day|rating|score|rank|level|unit|size|weight|stock|length|duration|of)$/;
/** Names of another row of the same table. */
export const SUPERIOR =
  /^(parent|reportsto|manager|managedby|mgr|supervisor|boss|mentor|replyto|inreplyto|replyof|(is)?(part|subclass|child)of|predecessor|successor|previous|referredby|referrer)$/;
/** Names of someone, and of the tables that would have them. Earlier rows are the more particular. */
export const ROLES: [role: RegExp, table: RegExp][] = [
  [/(rep|agent|manager|clerk|cashier|approvedby|approver|handledby|soldby|head)$/, /^(employee|staff|emp|worker)$/],
  [/(buyer|client|purchaser|^user)$/, /^customer$/],
  [
    /(by|author|owner|creator|assignee|assignedto|reporter|sender|recipient|seller|buyer|follower|followee|friend|reviewer|moderator)$/,
    /^(user|person|member|account|employee|staff)$/,
  ],
];
