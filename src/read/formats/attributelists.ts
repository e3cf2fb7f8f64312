/** NetworkX's default edge list, whose lines are two ids and a Python dictionary: `0 1 {'weight': 4}`. */
import type { AttributeList } from "../../plan/edgelist.js";
import type { InputFile } from "../../plan/plan.js";
import type { Store } from "../../sources/store.js";
import { readText, splitLines, stopAt } from "../decode.js";
import { parseJson } from "../dump/apoc.js";

const LINE = /^\s*(\S+)\s+(\S+)\s+(\{.*\})\s*$/;
const PYTHON =
  /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\bnp\.\w+\(([^()]*)\)|\b(?:np\.)?(True|False|None|nan|inf)_?\b|[()]/g;
const WORDS: Record<string, string> = {
  True: "true",
  False: "false",
  None: "null",
  nan: "NaN",
  inf: "Infinity",
  "(": "[",
  ")": "]",
};
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t" };

const textOf = (quoted: string): string =>
  quoted
    .slice(1, -1)
    .replace(/\\(x\w{2}|u\w{4}|U00\w{6}|.)/g, (_, code: string) =>
      code.length > 1
        ? String.fromCodePoint(Number.parseInt(code.slice(1), 16) % 0x110000 || 0)
        : (ESCAPES[code] ?? code),
    );

function asJson(python: string): string {
  return python.replace(PYTHON, (token, wrapped?: string, word?: string) => {
    if (wrapped !== undefined) return asJson(wrapped);
    return WORDS[word ?? token] ?? JSON.stringify(textOf(token));
  });
}

/** Line for line, as JSON. `kinds` gets the JavaScript types of each attribute's values. */
async function* asJsonLines(file: InputFile, kinds: Map<string, Set<string>>): AsyncGenerator<string> {
  for await (const lines of splitLines(file, readText(file))) {
    const records = lines.map(({ line, text }) => {
      if (/^\s*(#|$)/.test(text)) return "\n";
      const [, source, target, python = ""] = LINE.exec(text) ?? [];
      const json = asJson(python);
      const attributes = json === "{}" ? new Map() : parseJson(json);
      if (!(attributes instanceof Map))
        return stopAt(
          file,
          line,
          "this is not two ids and a dictionary of plain values. Ids with spaces need another format, such as GraphML.",
        );
      for (const [name, value] of attributes) kinds.set(name, (kinds.get(name) ?? new Set()).add(typeof value));
      return `{"$0":${JSON.stringify(source)},"$1":${JSON.stringify(target)}${attributes.size > 0 ? "," : ""}${json.slice(1)}\n`;
    });
    yield records.join("");
  }
}

/** Nothing, for any other file. */
export async function openAttributeList(file: InputFile, store: Store): Promise<AttributeList | undefined> {
  let start = "";
  for await (start of readText(file)) break;
  if (!/^\s*\S.*\s\{('.*)?\}\s*$/.test(start.split("\n").find((line) => /^\s*[^#\s]/.test(line)) ?? ""))
    return undefined;
  const spool = await store.spool(`the attributes of ${file.path}`, file.name, async (add) => {
    const kinds = new Map<string, Set<string>>();
    const own = await add(asJsonLines(file, kinds));
    const properties = [...kinds].map(([name, seen]) => ({
      name,
      type: `${[...seen].sort()}` === "bigint,number" ? ("FLOAT" as const) : undefined,
    }));
    return { own, properties };
  });
  const options = { ...file.options, format: "jsonl", encoding: "utf-8", isByLine: true };
  return {
    file: { ...store.spooled(spool, spool.about.own, file.name), options },
    ends: ["$0", "$1"],
    properties: spool.about.properties,
  };
}
