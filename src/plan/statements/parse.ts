import type { Node } from "ohm-js";
import type * as z from "zod";
import type { StorageOptions } from "../../sources/found.js";
import { refuse } from "../../util/errors.js";
import { type FixedType, typesByName } from "../../values/types.js";
import { nameProblem } from "../names.js";
import type { Binding, Import, Statement } from "./statement.js";
import { FORMAT, GRAMMAR, PROPERTIES, WITH } from "./syntax.js";

const LONGEST_SCRIPT = 256 * 1024;
const LAST_POSITION = 1999;
const TYPES = typesByName("statement");

/** It never quotes the text, which may hold keys. */
function failAt(text: string, offset: number, expected: string): never {
  const lines = text.slice(0, offset).split(/\r\n?|\n/);
  return refuse(`Line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}: expected ${expected}.`);
}

/** The nearest nodes of a rule, at or below this one. */
function all(node: Node | undefined, rule: string): Node[] {
  if (!node) return [];
  if (node.ctorName === rule) return [node];
  return node.isTerminal() || node.isLexical() ? [] : node.children.flatMap((child) => all(child, rule));
}

const one = (node: Node | undefined, rule: string): Node | undefined => all(node, rule)[0];

function unquoted(node: Node | undefined): string {
  const [, mark, inside = ""] = /^(["'`])(.*).$/s.exec(node?.sourceString ?? "") ?? [];
  return mark ? inside.replaceAll(mark + mark, mark) : (node?.sourceString ?? "");
}

const fail = (node: Node | undefined, expected: string): never =>
  failAt(node?.source.sourceString ?? "", node?.source.startIdx ?? 0, expected);

function toName(node: Node | undefined): string {
  const problem = nameProblem(unquoted(node));
  return problem ? fail(node, `another name, since ${problem}`) : unquoted(node);
}

function toType(node: Node): FixedType {
  const [name = "", list] = node.sourceString.toUpperCase().split("[");
  const scalar = TYPES.get(name) ?? fail(node, `one of the types ${[...TYPES.keys()].join(", ")}`);
  return list ? `${scalar}[]` : scalar;
}

function toBindings(list: Node | undefined): Binding[] {
  const seen = new Set<string>();
  return all(list, "Binding").map((node) => {
    const [name, column] = [toName(one(node, "name")), one(node, "position")];
    if (seen.size === seen.add(name).size) fail(node, "a property that is not already in this list");
    const position = Number(column?.sourceString.slice(1));
    if (position > LAST_POSITION) fail(column, `a position up to $${LAST_POSITION}`);
    return { name, position, type: all(node, "type").map(toType)[0] };
  });
}

function toOptions<Schema extends z.ZodObject>(clause: Node | undefined, schema: Schema): z.output<Schema> {
  const known = Object.keys(schema.shape);
  const values = new Map<string, Node | undefined>();
  for (const node of all(clause, "Option")) {
    const name = unquoted(one(node, "name")).toLowerCase();
    const unknown = /^[a-z_]{1,40}$/.test(name) ? `, not the unknown option ${name}` : "";
    if (!known.includes(name)) fail(node, `one of ${known.join(", ")}${unknown}`);
    if (values.has(name)) fail(node, `${name} only once`);
    values.set(name, one(node, "value"));
  }
  const { data, error } = schema.safeParse(Object.fromEntries([...values].map(([key, node]) => [key, unquoted(node)])));
  return data ?? fail(values.get(String(error?.issues[0]?.path[0])), `${error?.issues[0]?.message}`);
}

function toStorage(clause: Node | undefined): StorageOptions {
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey, ...rest } = toOptions(clause, WITH);
  if (!accessKeyId !== !secretAccessKey) fail(clause, "access_key_id and secret_access_key together");
  return {
    region: rest.region,
    endpoint: rest.endpoint,
    accessKeyId,
    secretAccessKey,
    sessionToken: rest.session_token,
  };
}

function toLocation(node: Node): string {
  const text = unquoted(node);
  return text && !/^[^/]*\/\/[^/]*@/.test(text) ? text : fail(node, "a path, or a URL without a user or a password");
}

function toImport(node: Node): Import {
  const [from, to] = all(node, "End").map((end) => ({
    label: all(end.child(0), "name").map(toName)[0],
    key: toBindings(end),
  }));
  const {
    has_header: hasHeader,
    delimiter = ",",
    null_value: nullValue,
    encoding = "utf-8",
    ...others
  } = toOptions(one(node, "Format"), FORMAT);
  const properties = toOptions(one(node, "Properties"), PROPERTIES);
  return {
    name: toName(one(node, "name")),
    columns: toBindings(one(node, "Columns")),
    ends: from && to && [from, to],
    locations: all(node, "string").map(toLocation),
    csv: { hasHeader, delimiter, nullValue, encoding, ...others },
    onDuplicate: properties.duplicate_vertex_handling,
    onUnknownEndpoint: properties.incident_vertex_not_exists_handling,
    onBadRecord: properties.format_error_handling,
    logsLines: properties.log_problematic_lines,
  };
}

function toStatement(node: Node): Statement {
  const [isBlocking, id] = [one(node, "kwBlocking") !== undefined, unquoted(one(node, "id"))];
  const storage = toStorage(one(node, "With"));
  if (one(node, "Import")) return { verb: "import", isBlocking, storage, what: toImport(node) };
  if (one(node, "Resume")) return { verb: "resume", isBlocking, storage, id };
  return one(node, "Show") ? { verb: "show" } : { verb: one(node, "kwCheck") ? "check" : "cancel", id };
}

/** Every statement is checked before any runs. */
export function parseStatements(text: string): Statement[] {
  if (text.length > LONGEST_SCRIPT)
    refuse("The statements are over 256 KB, the limit. Name many files by their folder or a glob.");
  const match = GRAMMAR.match(text);
  if (match.failed()) failAt(text, match.getRightmostFailurePosition(), match.getExpectedText());
  const semantics = GRAMMAR.createSemantics().addOperation<Statement[]>("read", {
    Script(_a, _b, _c, _d, _e): Statement[] {
      return all(this, "Statement").map(toStatement);
    },
  });
  return semantics(match).read();
}
