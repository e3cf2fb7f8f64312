import * as z from "zod";
import { literal } from "../../duckdb/sql.js";
import { listed, quoted } from "../../util/wording.js";
import type { Builtin } from "../expr.js";
import type { Call } from "./grammar/ingestion.js";
import type { YamlPath } from "./yaml.js";

/** Only its `Builtin` goes into the plan, which must be plain data to go to a thread. */
export interface BuiltinFunction extends Builtin {
  /** For one that can rename keys: the names that it could have turned into this one. */
  earlierNames?(name: string): string[];
}

const GRAFLO = "graflo.util.transform";

/** From a function's parameters to one builtin for each of its results. */
function define<Shape extends z.ZodRawShape>(
  parameters: Shape,
  make: (given: z.output<z.ZodObject<Shape>>) => BuiltinFunction | BuiltinFunction[],
): z.ZodType<BuiltinFunction[]> {
  return z.strictObject(parameters).transform((given) => [make(given as never)].flat());
}

const onText = (sql: string, earlierNames?: BuiltinFunction["earlierNames"]): BuiltinFunction => ({
  sql,
  gives: "STRING",
  earlierNames,
});
const without = (side: "prefix" | "suffix", text: string): string =>
  `CASE WHEN ${side}(given, ${literal(text)})
   THEN ${side === "prefix" ? "right" : "left"}(given, length(given) - length(${literal(text)})) ELSE given END`;

/** `printf` rounds the exact binary value, ties to even, as Python does. */
function rounded(digits: number | undefined): string {
  if (digits === undefined) return "try_cast(printf('%.0f', parsed) AS BIGINT)";
  if (digits >= 0) return `try_cast(printf('%.${digits}f', parsed) AS DOUBLE)`;
  return `try_cast(printf('%.0f', parsed / 1e${-digits}) AS DOUBLE) * 1e${-digits}`;
}

const FUNCTIONS: Record<string, z.ZodType<BuiltinFunction[]>> = {
  "builtins.int": define({}, () => ({ sql: "parsed", takes: "INT", gives: "INT" })),
  "builtins.float": define({}, () => ({ sql: "parsed", takes: "FLOAT", gives: "FLOAT" })),
  "builtins.str": define({}, () => onText("given")),
  try_int: define({}, () => ({ sql: "coalesce(to_json(parsed), to_json(given))", takes: "INT", gives: "json" })),
  camel_to_snake: define({}, () =>
    onText(
      String.raw`lower(regexp_replace(regexp_replace(given, '([^_])([A-Z][a-z]+)', '\1_\2', 'g'), '([a-z\d])([A-Z])', '\1_\2', 'g'))`,
      (name) => {
        const camel = name.replace(/(?<=[^_])_(.)/g, (_, letter: string) => letter.toUpperCase());
        return [camel, camel.replace(/^./, (letter) => letter.toUpperCase())];
      },
    ),
  ),
  parse_date_yahoo: define({}, () => onText("given || 'T12:00:00Z'")),
  parse_date_standard: define({}, () =>
    ["year", "month", "day"].map((part) => ({ sql: `${part}(parsed)`, takes: "DATE", gives: "INT" })),
  ),
  split_keep_part: define(
    { sep: z.string().min(1).default("/"), keep: z.union([z.int(), z.array(z.int()).min(1)]).default(-1) },
    ({ sep, keep }) => {
      const parts = [keep]
        .flat()
        .map((index) => `string_split(given, ${literal(sep)})[${index < 0 ? index : index + 1}]`);
      return onText(parts.join(` || ${literal(sep)} || `));
    },
  ),
  round_str: define({ ndigits: z.int().min(-15).max(300).optional() }, ({ ndigits }) => ({
    sql: rounded(ndigits),
    takes: "FLOAT",
    gives: ndigits === undefined ? "INT" : "FLOAT",
  })),
  remove_prefix: define({ prefix: z.string() }, ({ prefix }) =>
    onText(without("prefix", prefix), (key) => [prefix + key]),
  ),
  remove_suffix: define({ suffix: z.string() }, ({ suffix }) =>
    onText(without("suffix", suffix), (key) => [key + suffix]),
  ),
  snake_to_camel: define({ upper_first: z.boolean().default(false) }, ({ upper_first }) => {
    const cased = `if(n = 1 AND ${!upper_first}, lower(word), upper(left(word, 1)) || lower(substr(word, 2)))`;
    const sql = `array_to_string(list_transform(string_split(given, '_'), lambda word, n: ${cased}), '')`;
    return onText(sql, (name) => [name.replace(/(?<=.)[A-Z]/g, "_$&").toLowerCase()]);
  }),
};

/** Nothing, for a call that names no function and so only moves its input. */
export function builtinsOf({ module, foo, params = {} }: Call, path: YamlPath): BuiltinFunction[] | undefined {
  if (module === undefined && foo === undefined) return undefined;
  const name = module === GRAFLO ? `${foo}` : `${module}.${foo}`;
  const known = `It has these of ${GRAFLO} and builtins: ${listed(Object.keys(FUNCTIONS))}.`;
  const definition = Object.hasOwn(FUNCTIONS, name) && FUNCTIONS[name];
  if (!definition) path.fail(`${quoted(`${module}.${foo}`)} is Python, which graphfold does not run. ${known}`);
  const { data, error } = definition.safeParse(params);
  const [issue] = error?.issues ?? [];
  return data ?? path.fail(`the params of ${foo} are wrong: ${issue?.path.join(".")} ${issue?.message}.`);
}
