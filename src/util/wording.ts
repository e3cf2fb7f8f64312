import { closest, distance } from "fastest-levenshtein";

/** Messages are in English, whatever the machine's locale. */
const LOCALE = "en-US";
/** Made on first use, since a thread's first use of Intl takes 20 ms. */
let plurals: Intl.PluralRules | undefined;

export function figure(value: number): string {
  return Math.round(value).toLocaleString(LOCALE);
}

export function counted(value: number, noun: string): string {
  plurals ??= new Intl.PluralRules(LOCALE);
  return `${figure(value)} ${noun}${plurals.select(value) === "one" ? "" : "s"}`;
}

/** A cut may go through a character that takes two code units. */
const cut = (text: string, start: number, end?: number): string =>
  text.slice(start, end).replace(/\p{Surrogate}/gu, "");

export function shortened(text: string, length = 80): string {
  return text.length > length ? `${cut(text, 0, length)}…` : text;
}

function sharedLength(text: string, other: string): number {
  let shared = 0;
  while (shared < text.length && text[shared] === other[shared]) shared++;
  return shared;
}

/** Like `shortened`, but it leaves out the middle of a long start that another text shares, so that their difference shows. */
export function shortenedBeside(text: string, others: string[], length = 80): string {
  const shared = Math.max(0, ...others.map((other) => sharedLength(text, other)));
  return shortened(shared > length - 20 ? `${cut(text, 0, length / 4)}…${cut(text, shared - 20)}` : text, length);
}

/** Users' text in a message: short, and with control characters escaped. */
export function quoted(text: string): string {
  return JSON.stringify(shortened(text));
}

export function listed(names: string[], most = 20): string {
  const items = names.slice(0, most + 1).map((name, index) => (index < most ? quoted(name) : "…"));
  return new Intl.ListFormat(LOCALE, { style: "narrow" }).format(items);
}

export function suggestion(name: string, known: string[]): string {
  if (known.length === 0) return "";
  const nearest = closest(name.toLowerCase(), known);
  const isNear = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 2);
  return isNear ? ` Did you mean ${quoted(nearest)}?` : ` The nearest is ${quoted(nearest)}, of ${listed(known)}.`;
}

export function size(bytes: number): string {
  return bytes >= 2 ** 30 ? `${(bytes / 2 ** 30).toFixed(1)} GiB` : `${figure(bytes / 2 ** 20)} MiB`;
}

export function printable(text: string): string {
  return text.replace(/\p{Cc}/gu, " ");
}

export function shellWord(text: string): string {
  return /^[\w@./=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** As relationship types are written: `shipVia` is `SHIP_VIA`. */
export function upperSnakeCase(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[^\p{L}\d]+/gu, "_")
    .toUpperCase();
}
