/** Users' SQL expressions. DuckDB parses each, and only a tree that is a pure function of the record is turned back into SQL. */
import { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { at } from "../util/lists.js";
import { quoted, suggestion } from "../util/wording.js";

/** In `sql`, each of the `fields` is `INPUT` and its position. */
export interface Compiled {
  sql: string;
  fields: string[];
}

type Tree = Record<string, unknown>;

/** No text of a user's can hold it by chance. */
export const INPUT = `input_${crypto.randomUUID().replaceAll("-", "")}_`;
const CLASSES = new Set(
  "CONSTANT COLUMN_REF FUNCTION CAST TYPE COMPARISON CONJUNCTION OPERATOR CASE BETWEEN LAMBDA COLLATE".split(" "),
);
/** DuckDB marks what reads the clock or the session, but for these. Its macros have no mark, so they are named. */
const PURE_FUNCTIONS = String.raw`SELECT DISTINCT function_name AS name FROM duckdb_functions() WHERE CASE function_type
  WHEN 'scalar' THEN stability = 'CONSISTENT'
    AND NOT regexp_matches(function_name, '^(__|current_|json_(de)?serialize|duckdb_|parse_duckdb|getenv$|version$)')
  WHEN 'macro' THEN regexp_full_match(function_name, '(list|array|map|md5)_\w+|if|nullif|split_part|fmod|fdiv|date_add|days_in_month|json')
  END`;

class Unfit extends Error {}

function namesIn(node: unknown): string[] {
  if (typeof node !== "object" || node === null) return [];
  return ((node as Tree).column_names as string[]) ?? Object.values(node).flatMap(namesIn);
}

/** Renames what refers to a field or to a lambda's parameter, so that neither can meet a name of the fold's own. */
function check(node: unknown, fields: string[], functions: string[], parameters: string[] = []): void {
  if (typeof node !== "object" || node === null) return;
  const tree = node as Tree;
  if (typeof tree.class === "string" && !CLASSES.has(tree.class))
    throw new Unfit(`it has a ${tree.class.toLowerCase()}, and may only compute a value from the record's own columns`);
  if (tree.class === "COLUMN_REF") {
    const [first = "", ...rest] = tree.column_names as string[];
    const name = [first, ...rest].join(".");
    if (parameters.includes(first)) tree.column_names = [`${INPUT}of_${first}`, ...rest];
    else tree.column_names = [INPUT + (fields.includes(name) ? fields.indexOf(name) : fields.push(name) - 1)];
    if (/^(current_(date|time|timestamp)|localtime(stamp)?)$/i.test(name)) throw new Unfit(`${name} reads the clock`);
    return;
  }
  if (tree.class === "FUNCTION") {
    const name = (tree.qualified_name as { path: string[] }).path
      .join(".")
      .toLowerCase()
      .replace(/^main\./, "");
    // With one argument, it counts from today.
    if (!functions.includes(name) || (name === "age" && (tree.arguments as unknown[]).length < 2)) {
      const nearest = suggestion(
        name,
        functions.filter((each) => each !== name),
      ).replace(/ The nearest.*|\?$/s, "");
      throw new Unfit(`${quoted(name)} is no function of one record alone${nearest.replace(" Did", ". Did")}`);
    }
  }
  const inScope = tree.syntax_type === "LAMBDA_KEYWORD" ? [...parameters, ...namesIn(tree.lhs)] : parameters;
  for (const child of Object.values(tree)) check(child, fields, functions, inScope);
}

async function parse(duck: Duck, text: string): Promise<Tree> {
  const query = `SELECT json_serialize_sql(${literal(`SELECT ${text}\n`)})::VARCHAR AS json`;
  return JSON.parse(at(await duck.rows<{ json: string }>(query), 0).json);
}

const selectListOf = (tree: Tree): Tree[] | undefined =>
  (tree.statements as { node: { select_list?: Tree[] } }[])[0]?.node.select_list;

async function compile(duck: Duck, text: string, functions: string[]): Promise<Compiled> {
  const tree = await parse(duck, text);
  if (tree.error) throw new Unfit(`${tree.error_message}`.split("\n", 1).join());
  const [expression, other] = selectListOf(tree) ?? [];
  const frameOf = (whole: Tree): string =>
    JSON.stringify(whole, (key, value) => (/^(select_list|query_|stmt_)/.test(key) ? undefined : value));
  if (!expression || other || expression.alias || frameOf(tree) !== frameOf(await parse(duck, "1")))
    throw new Unfit("it must be one expression, with no clause");
  const fields: string[] = [];
  check(expression, fields, functions);
  // A place that is not known is a number that JSON.parse has rounded.
  const json = JSON.stringify(tree, (key, value) => (/^(query|stmt)_l/.test(key) ? undefined : value));
  const { sql } = at(await duck.rows<{ sql: string }>(`SELECT json_deserialize_sql(${literal(json)}) AS sql`), 0);
  return { sql: sql.replace(/^SELECT /, ""), fields };
}

/** Each text as it is compiled, or why it cannot be. */
export async function compileExpressions(texts: string[]): Promise<Map<string, Compiled | string>> {
  const results = new Map<string, Compiled | string>();
  if (texts.length === 0) return results;
  await Duck.briefly(async (duck) => {
    const functions = (await duck.rows<{ name: string }>(PURE_FUNCTIONS)).map(({ name }) => name);
    for (const text of new Set(texts))
      results.set(
        text,
        await compile(duck, text, functions).catch((error) =>
          error instanceof Unfit ? error.message : Promise.reject(error),
        ),
      );
  });
  return results;
}
