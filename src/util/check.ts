import * as z from "zod";
import { refuse } from "./errors.js";
import { quoted, suggestion } from "./wording.js";

export function wholeNumber(least: number, most: number): z.ZodInt {
  const error = `a whole number from ${least} to ${most}`;
  return z.int(error).min(least, error).max(most, error);
}

export function oneOf<const T extends readonly [string, ...string[]]>(values: T): z.ZodType<T[number], T[number]> {
  return z.enum(values, `one of ${values.join(", ")}`);
}

/** Refuses the first wrong option, by its flag. Each of the schema's errors must complete "It must be …". */
export function checkOptions<Schema extends z.ZodObject>(schema: Schema, options: object): z.output<Schema> {
  const { data, error } = schema.safeParse(options);
  if (!error) return data;
  const issue = error.issues[0] as z.core.$ZodIssue;
  if (issue.code === "unrecognized_keys") {
    const [key = ""] = issue.keys;
    refuse(`Unknown option ${quoted(key)}.${suggestion(key, Object.keys(schema.shape))}`);
  }
  const name = String(issue.path[0]);
  const given = /password|storage$|^(to|only|nodes|relationships|edges)$/i.test(name)
    ? ""
    : `, not ${quoted(String(Reflect.get(options, name)))}`;
  return refuse(`${flagOf(name)} must be ${issue.message}${given}.`);
}

export function flagOf(option: string): string {
  return `--${option.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
