import { grammar } from "ohm-js";

const KEYWORDS =
  "blocking import vertex edge columns from to with format as csv properties check cancel resume job show jobs";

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
  ${KEYWORDS.split(" ")
    .map(
      (word) =>
        `kw${word.replace(/^./, (first) => first.toUpperCase())} (${word.toUpperCase()}) = caseInsensitive<"${word}"> ~wordPart`,
    )
    .join("\n")}
}`);
