import { grammar } from "ohm-js";
import * as z from "zod";
import { oneOf } from "../../util/check.js";
import { TEXT_OPTIONS } from "../textoptions.js";

const KEYWORDS =
  "blocking import vertex edge columns from to with format as csv properties check cancel resume job show jobs";
const keywordRule = (word: string): string =>
  `kw${word.replace(/^./, (first) => first.toUpperCase())} (${word.toUpperCase()}) = caseInsensitive<"${word}"> ~wordPart`;

export const GRAMMAR = grammar(String.raw`Statements {
  Script = ";"* Statement Another* ";"* end
  Another = ";"+ Statement
  Statement = Import | Resume | Look | Show
  Import = kwBlocking? kwImport (Vertex | Edge) kwFrom NonemptyListOf<string, ","> With? Format Properties?
  Vertex = kwVertex name Columns
  Edge = kwEdge name kwFrom End kwTo End Columns?
  End = name? Bindings
  Columns = kwColumns Bindings
  Bindings = "(" NonemptyListOf<Binding, ","> ")"
  Binding = name "=" position Cast?
  Cast = "::" type
  With = kwWith Options
  Format = kwFormat kwAs kwCsv Options?
  Properties = kwProperties Options
  Options = "(" ListOf<Option, ","> ")"
  Option = name "=" value
  Resume = kwBlocking? kwResume kwJob id With?
  Look = (kwCheck | kwCancel) kwJob id
  Show = kwShow kwJobs

  name (a name) = quoted<"\""> | quoted<"'"> | quoted<"\x60"> | word
  id (a job id) = string | word
  value (a value in quotes, true or false) = string | word
  string (text in quotes) = quoted<"\""> | quoted<"'">
  position (a column's position, such as $0) = "$" digit+
  type (a type) = word "[]"?
  quoted<mark> = mark (doubled<mark> | ~mark any)* mark
  doubled<mark> = mark mark
  word = wordPart+
  wordPart = alnum | "_"
  comment = "--" (~("\n" | "\r") any)*
  space += comment | "\uFEFF" | "\u00A0"
  ${KEYWORDS.split(" ").map(keywordRule).join("\n")}
}`);

const text = z.string().optional();
const choice = <const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number], string> =>
  z.string().toLowerCase().pipe(oneOf(values));
const flag = z.stringbool({ truthy: ["true"], falsy: ["false"], error: "true or false" }).default(false);
const leniency = choice(["fail", "ignore"]).default("ignore");

/** The options of each clause. Their errors complete "expected …". */
export const WITH = z.object({
  region: text,
  endpoint: text,
  access_key_id: text,
  secret_access_key: text,
  session_token: text,
});

export const FORMAT = z.object({
  has_header: flag,
  ...TEXT_OPTIONS,
  null_value: z.string().default(""),
});

export const PROPERTIES = z.object({
  duplicate_vertex_handling: choice(["fail", "overwrite", "ignore"]).default("ignore"),
  incident_vertex_not_exists_handling: leniency,
  format_error_handling: leniency,
  log_problematic_lines: flag,
});
