import { closeSync, openSync, readSync, writeFileSync } from "node:fs";
import { at } from "../../lists.js";
import { combine, type Literal } from "./literals.js";

export interface GatherTask {
  /** In the order of the input. `names` turns the numbers in a file into indexes of the table below. */
  pieces: { path: string; names: Int32Array; blocks: [offset: number, bytes: number][] }[];
  /** Each as JSON. */
  names: string[];
  out: string;
}

interface Resource {
  labels?: number[];
  literals?: Map<number, Literal[]>;
}

function* readTexts({ path, blocks }: GatherTask["pieces"][0]): Generator<string> {
  const file = openSync(path, "r");
  try {
    for (const [offset, bytes] of blocks) {
      const buffer = Buffer.allocUnsafe(bytes);
      readSync(file, buffer, 0, bytes, offset);
      yield buffer.toString("utf8", 0, bytes - 1);
    }
  } finally {
    closeSync(file);
  }
}

function addLine(resource: Resource, line: string, names: Int32Array): void {
  const [number, text, type = "STRING", json = text] = line.split("\t");
  const name = names[Number(number)] as number;
  if (text === undefined || json === undefined) {
    resource.labels ??= [];
    resource.labels.push(name);
    return;
  }
  resource.literals ??= new Map();
  if (!resource.literals.get(name)?.push({ type, json, text })) resource.literals.set(name, [{ type, json, text }]);
}

/** Folds one partition to a line for each resource: its URI, labels and properties. Returns the longest's bytes. */
export function gather({ pieces, names, out }: GatherTask): number {
  const resources = new Map<string, Resource>();
  let resource: Resource = {};
  for (const piece of pieces) {
    for (const text of readTexts(piece)) {
      for (const line of text.split("\n")) {
        if (!line.startsWith(">")) addLine(resource, line, piece.names);
        else {
          const known = resources.get(line);
          resource = known ?? {};
          if (!known) resources.set(line, resource);
        }
      }
    }
  }
  let [text, longest] = ["", 0];
  for (const [line, { labels = [], literals = [] }] of resources) {
    let properties = "";
    for (const [name, values] of literals) properties += `${properties && ","}${at(names, name)}:${combine(values)}`;
    const row = `${line.slice(1)}\t[${[...new Set(labels)].map((name) => at(names, name))}]\t{${properties}}\n`;
    text += row;
    longest = Math.max(longest, row.length * 3);
  }
  writeFileSync(out, text);
  return longest;
}
