import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { type Document, isMap, isNode, isPair, isScalar, LineCounter, parseDocument, visit } from "yaml";
import type * as z from "zod";
import { messageOf, refuse } from "../../util/errors.js";
import { sum } from "../../util/lists.js";
import { suggestion } from "../../util/wording.js";
import { TEXT_OPTIONS } from "../textoptions.js";

const LARGEST_FILE = 1024 * 1024;
const DEEPEST_NESTING = 64;
/** Under these keys a bare `007`, `no` or `NULL` is a name or a marker, and must stay as it was typed. */
const TEXT_KEYS = new Set(
  "null_value columns properties identity name keep_fields fields key input output id username password database sql where labels column on as table query by file".split(
    " ",
  ),
);
const TEXT_MAPS = new Set(["from", "rename", "type_map", "relation_map"]);

/** Removes keys that have no value, and keeps names as text. */
function normalize(document: Document, file: string): void {
  visit(document, {
    Pair: (_, { key, value }) => {
      const isEmpty = value === null || (isScalar(value) && value.value === null);
      const isMarker = isScalar(key) && key.value === "null_value" && isScalar(value) && value.source;
      return isEmpty && !isMarker ? visit.REMOVE : undefined;
    },
    Collection: (_, __, ancestors) => {
      const depth = ancestors.filter((ancestor) => !isPair(ancestor)).length;
      if (depth > DEEPEST_NESTING) refuse(`${file} nests more than ${DEEPEST_NESTING} levels deep, the limit.`);
    },
    Scalar: (position, scalar, ancestors) => {
      const keys = ancestors.filter(isPair).map(({ key }) => String(key));
      const isText = position === "key" || TEXT_KEYS.has(keys.at(-1) ?? "") || TEXT_MAPS.has(keys.at(-2) ?? "");
      if (isText && typeof scalar.value !== "string") scalar.value = scalar.source;
    },
  });
}

/** Of a union's failed branches, the one that the user most likely meant. */
function likeliest(issues: z.core.$ZodIssue[]): z.core.$ZodIssue {
  const weight = (issue: z.core.$ZodIssue): number => {
    if (issue.code === "unrecognized_keys") return issue.keys.length;
    if (issue.code === "invalid_type" && issue.path.length === 0) return 100;
    return issue.input === undefined && issue.path.length === 1 ? 2 : 0.1;
  };
  const issue = issues.find(({ code }) => code === "unrecognized_keys") ?? (issues[0] as z.core.$ZodIssue);
  if (issue.code !== "invalid_union" || issue.errors.length === 0) return issue;
  const [branch = []] = issue.errors.toSorted((a, b) => sum(a.map(weight)) - sum(b.map(weight)));
  const inner = likeliest(branch);
  return { ...inner, path: [...issue.path, ...inner.path] };
}

/** A path into a YAML file, which can report an error with its line. */
export class YamlPath {
  constructor(
    private readonly locate: (path: PropertyKey[]) => string,
    private readonly path: PropertyKey[] = [],
  ) {}

  at(...keys: PropertyKey[]): YamlPath {
    return new YamlPath(this.locate, [...this.path, ...keys]);
  }

  /** Such as `manifest.yaml:12`. */
  place(): string {
    return this.locate(this.path);
  }

  fail(message: string): never {
    return refuse(`${this.place()}: ${message}`);
  }

  /** The index of a name. If it is not known, fails with `problem` and the nearest name that is. */
  find(name: string, known: string[], problem: string): number {
    return known.includes(name) ? known.indexOf(name) : this.fail(problem + suggestion(name, known));
  }
}

async function readUtf8(file: string): Promise<string> {
  const unreadable = (error: unknown): never => refuse(`Cannot read ${file}: ${messageOf(error)}. Check the path.`);
  const { size } = await stat(file).catch(unreadable);
  if (size > LARGEST_FILE) refuse(`${file} is over 1 MB, the limit for a manifest. Is it a data file?`);
  const bytes = await readFile(file).catch(unreadable);
  return isUtf8(bytes)
    ? new TextDecoder().decode(bytes)
    : refuse(`${file} is not UTF-8 text. Save it with that encoding.`);
}

/** `contents` is the file as written, without defaults. If it `isSecret`, no error quotes its text. An object has no lines. */
export async function readYaml<T>(
  source: string | object,
  schema: z.ZodType<T>,
  isSecret = false,
): Promise<{ data: T; contents: unknown; root: YamlPath }> {
  const lines = new LineCounter();
  const options = { lineCounter: lines, prettyErrors: false, merge: true, logLevel: "error" as const };
  const file = typeof source === "string" ? source : "The manifest";
  const text = typeof source === "string" ? await readUtf8(file) : JSON.stringify(source);
  const document = parseDocument(text.replace(/\r\n?/g, "\n"), options);
  const located = (offset: number): string => `${file}:${lines.linePos(offset).line}`;
  for (const { pos, message } of document.errors)
    refuse(`${located(pos[0])}: not valid YAML: ${isSecret ? "put a value with punctuation in quotes." : message}`);
  normalize(document, file);
  // A mistyped, indented password line would become part of the value above it, which messages may show.
  visit(document, {
    Scalar: (_, { type, range }) => {
      const [first, last] = (range ?? []).map(located);
      if (isSecret && type === "PLAIN" && first !== last) refuse(`${last}: indent this line as its neighbours are.`);
    },
  });
  const locate = (path: PropertyKey[]): string => {
    if (source !== file) return path.length > 0 ? `${file}, at ${path.join(".")}` : file;
    if (path.length === 0) return `${file}:1`;
    const parent = document.getIn(path.slice(0, -1), true);
    const node = isMap(parent)
      ? parent.items.find(({ key }) => `${key}` === path.at(-1))?.key
      : document.getIn(path, true);
    return isNode(node) && node.range ? located(node.range[0]) : locate(path.slice(0, -1));
  };
  const root: YamlPath = new YamlPath(locate);
  let result: z.ZodSafeParseResult<T>;
  try {
    result = schema.safeParse(document.toJS(), { reportInput: true });
  } catch (error) {
    return refuse(`${file}: its aliases cannot be expanded${isSecret ? "." : `: ${messageOf(error)}`}`);
  }
  if (result.success) return { data: result.data, contents: document.toJS(), root };
  const issue = likeliest(result.error.issues);
  if (issue.code === "unrecognized_keys") {
    const unquoted = "unknown key. Check its spelling, put a space after its colon, and quote its value.";
    root.at(...issue.path, issue.keys[0] ?? "").fail(isSecret ? unquoted : issue.message);
  }
  const subject = issue.path.findLast((part) => typeof part === "string") ?? "the file";
  const problem = subject in TEXT_OPTIONS ? ` must be ${issue.message}.` : `: ${issue.message}`;
  return root.at(...issue.path).fail(issue.input === undefined ? `${subject} is missing.` : subject + problem);
}
