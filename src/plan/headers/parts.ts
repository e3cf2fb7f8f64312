import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { type FoundFile, isUrl } from "../../sources/found.js";
import { splitLocations } from "../../sources/local.js";
import type { Store } from "../../sources/store.js";
import { refuse } from "../../util/errors.js";
import { quoted } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import { nameProblem } from "../names.js";
import type { InputFile, ReadOptions } from "../plan.js";
import {
  type HeaderField,
  type HeaderRules,
  isGremlinHeader,
  isTypedHeader,
  type Kind,
  parseHeader,
} from "./fields.js";

export interface FoundHeader {
  delimiter?: string;
  fields: string[];
  line: number;
  /** The number of records before it. */
  index: number;
}

/** Finds the first of a file's opening records that `fits`, which also hears whether any record came before. */
export type HeaderFinder = (
  file: InputFile,
  fits: (fields: string[], isFirst: boolean) => boolean,
) => Promise<FoundHeader | undefined>;

/** Files that share one header. */
export interface Part {
  /** The labels or the type before the `=`. */
  names: string[];
  fields: HeaderField[];
  isGremlin: boolean;
  files: InputFile[];
  fail(message: string): never;
}

interface PartContext {
  store: Store;
  findHeader: HeaderFinder;
  options: ReadOptions;
  rules: HeaderRules;
}

/** What a regular expression has, and a glob does not. */
const REGULAR = /\.[*+]|\\[dw.]|[\])][+*?]|[\].]\{\d|^[^(]*\([^|]*\|[^)]*\)/;

export function columnsMarked({ fields }: Part, marker: HeaderField["marker"]): HeaderField[] {
  return fields.filter((each) => each.marker === marker);
}

/** Reads `[NAME=]FILES`. */
export function splitArgument(argument: string, kind: Kind): [names: string[], locations: string] {
  const [, prefix = "", locations = argument] =
    (!existsSync(argument) && !isUrl(argument) && /^([^=/\\]*)=(.*)$/s.exec(argument)) || [];
  const names = (kind === "nodes" ? prefix.split(":") : [prefix]).filter(Boolean);
  for (const name of names.filter(nameProblem)) refuse(`${quoted(name)} cannot be a name, since ${nameProblem(name)}.`);
  return [names, locations];
}

/** As to neo4j-admin, a file's name may be a regular expression, whose matches are in the order of their numbers. */
async function matchesOf(location: string): Promise<string[]> {
  const [, folder = "", name = ""] = /^(.*\/)?(.*)$/s.exec(location) ?? [];
  if (isUrl(location) || existsSync(location) || !REGULAR.test(name)) return [location];
  const matches = await readdir(folder || ".")
    .then((names) => names.filter((each) => new RegExp(`^(?:${name})$`).test(each)))
    .catch(() => []);
  const inOrder = matches.sort(new Intl.Collator("en", { numeric: true }).compare);
  return matches.length > 0 ? inOrder.map((each) => join(folder, each)) : [location];
}

/** Each once, and at hand. */
export async function filesIn(locations: string, store: Store): Promise<FoundFile[]> {
  const found = await store.expect((await Promise.all((await splitLocations(locations)).map(matchesOf))).flat());
  await store.fetch(found);
  return [...new Map(found.map((file) => [file.name, file])).values()];
}

const isName = (field: string): boolean => !field.split(/[,;|\t]/).some((part) => /^[+-]?[\d.]+$/.test(part.trim()));

/** A file without a header of its own has that of the file before it. */
export async function partsOf(argument: string, kind: Kind, context: PartContext): Promise<Part[]> {
  const { store, findHeader, options, rules } = context;
  const [names, locations] = splitArgument(argument, kind);
  const parts: Part[] = [];
  let last: FoundHeader | undefined;
  for (const found of await filesIn(locations, store)) {
    const file = { ...found, options };
    const isRepeat = (fields: string[]): boolean => `${fields.toSorted()}` === `${last?.fields.toSorted()}`;
    const fits = (fields: string[], isFirst: boolean): boolean =>
      isRepeat(fields) || (isTypedHeader(fields) && (!last || isFirst));
    // Nodes need no ID.
    const mayLackId = (fields: string[], isFirst: boolean): boolean => isFirst && fields.every(isName);
    const own =
      (await findHeader(file, fits)) ?? (!last && kind === "nodes" ? await findHeader(file, mayLackId) : undefined);
    const marker = kind === "nodes" ? ":ID or ~id" : ":START_ID or ~from";
    const advice = "Name the header file first, check --delimiter, or draft a manifest with graphfold init.";
    const header = own ?? last ?? refuse(`${file.name} has no header with ${marker}. ${advice}`);
    const fail = (message: string): never => refuse(`${file.name}:${header.line}: ${message}`);
    if (JSON.stringify(header.fields) !== JSON.stringify(last?.fields)) {
      const fields = parseHeader(header.fields, kind, rules, fail);
      parts.push({ names, fields, isGremlin: isGremlinHeader(header.fields), files: [], fail });
    }
    const part = parts.at(-1) as Part;
    const layout = {
      delimiter: header.delimiter,
      isDelimiterFound: !options.delimiter,
      escapesItems: part.isGremlin,
      columns: part.fields.map(({ column }) => column),
      // neo4j-admin stores no property for `""` in a list's column.
      dropsEmptyTextsIn: part.fields.flatMap(({ column, property }) =>
        itemType(property?.type ?? "STRING") ? column : [],
      ),
      skip: own ? own.index + 1 : 0,
    };
    part.files.push({ ...file, options: { ...options, ...layout } });
    last = header;
  }
  return parts;
}
