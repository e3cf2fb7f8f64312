/** A column of keys that holds lists gives an edge for each item. Only the files can tell which columns do. */

import type { Duck } from "../../duckdb/duck.js";
import type { Field } from "../../plan/expr.js";
import type { InputFile, Source } from "../../plan/plan.js";
import { at } from "../../util/lists.js";
import type { Table } from "../formats/format.js";
import { isJson } from "../formats/registry.js";
import { hasMatch } from "../scan/textsearch.js";

/** A search of the text, which costs little beside parsing. A false match only makes the load take the nested way. */
function mayHaveList(duck: Duck, file: InputFile, { name }: Field): Promise<boolean> {
  const key = at(name.split(".").slice(-1), 0).replace(/\W/g, String.raw`(?:\\u....|\\?.)`);
  return hasMatch(duck, file, new RegExp(String.raw`${key} {0,9}"\s*:\s*\[`, "i"));
}

async function holdsLists(duck: Duck, field: Field, inputs: { file: InputFile; table?: Table }[]): Promise<boolean> {
  if (field.eachItem?.declared) return true;
  for (const { file, table } of inputs) {
    const cell = table?.cells.get(field.name);
    if (cell?.form === "list") return true;
    if (cell?.form !== "json") continue;
    // Of the other formats, only a nested column is JSON.
    if (!isJson(file) || (await mayHaveList(duck, file, field))) return true;
  }
  return false;
}

/** Gives each end whose key is a list a level of its own, as a `split` step would. Other ends stay flat, which is faster. */
export async function withListEnds(
  duck: Duck,
  source: Source,
  inputs: { file: InputFile; table?: Table }[],
): Promise<Source> {
  const [levels, vertices] = [[...source.levels], [...source.vertices]];
  for (const [index, step] of source.vertices.entries()) {
    for (const [name, value] of step.values) {
      if (value.op !== "field" || !value.eachItem || !(await holdsLists(duck, value, inputs))) continue;
      const level = levels.push({ parent: 0, value: { op: "members", value }, isSplit: true, where: step.where });
      vertices[index] = { ...step, level, values: new Map(step.values).set(name, { op: "member", level, value }) };
      break;
    }
  }
  return { ...source, levels, vertices };
}
