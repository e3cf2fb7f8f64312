import { closeSync, openSync, readSync } from "node:fs";
import { at } from "../../util/lists.js";
import { Appender, type Block } from "../tabfiles.js";
import { combine } from "./literals.js";

export interface GatherTask {
  /** In the order of the input. `names` turns the numbers in a file into indexes of the table below. */
  inputs: { path: string; names: Int32Array; blocks: Block[] }[];
  /** Each as JSON. */
  names: string[];
  /** The paths of the two results start with it. */
  stem: string;
}

/** Lines with one subject's labels and literals, and how to read their numbers. */
interface Statements {
  lines: string;
  names: Int32Array;
}

const [TAB, ZERO] = [0x09, 0x30];

function* readTexts({ path, blocks }: GatherTask["inputs"][0]): Generator<string> {
  const file = openSync(path, "r");
  try {
    for (const [, offset, bytes] of blocks) {
      const buffer = Buffer.allocUnsafe(bytes);
      readSync(file, buffer, 0, bytes, offset);
      yield buffer.toString("utf8", 2);
    }
  } finally {
    closeSync(file);
  }
}

/** Its labels and its properties, each as JSON. */
function describe(runs: Statements[], table: string[]): string {
  const labels = new Set<string>();
  const literals = new Map<number, string[]>();
  for (const { lines, names } of runs) {
    // Splitting would cost more than all the rest.
    for (let start = 0, end = 0; start < lines.length; start = end + 1) {
      end = lines.indexOf("\n", start);
      if (end < 0) end = lines.length;
      let number = 0;
      for (; start < end && lines.charCodeAt(start) !== TAB; start++)
        number = 10 * number + lines.charCodeAt(start) - ZERO;
      const name = names[number] as number;
      if (start === end) labels.add(at(table, name));
      else {
        const literal = lines.slice(start + 1, end);
        if (!literals.get(name)?.push(literal)) literals.set(name, [literal]);
      }
    }
  }
  let properties = "";
  for (const [name, values] of literals) properties += `${properties && ","}${at(table, name)},${combine(values)}`;
  return `[${[...labels]}]\t[${properties}]`;
}

/** Folds one partition to a line for each subject, in `stem.subjects` and `stem.uris`. Returns the longest's bytes. */
export function gather({ inputs, names, stem }: GatherTask): number {
  const subjects = new Map<string, Statements[]>();
  for (const input of inputs) {
    for (const text of readTexts(input)) {
      for (const entry of text.split("\n>")) {
        const end = entry.indexOf("\n");
        const uri = end < 0 ? entry : entry.slice(0, end);
        const run = { lines: entry.slice(uri.length + 1), names: input.names };
        if (!subjects.get(uri)?.push(run)) subjects.set(uri, [run]);
      }
    }
  }
  const [whole, uris] = [new Appender(`${stem}.subjects`), new Appender(`${stem}.uris`)];
  let longest = 0;
  for (const [uri, runs] of subjects) {
    longest = Math.max(longest, whole.add(`${uri}\t${describe(runs, names)}\n`));
    uris.add(`${uri}\n`);
  }
  whole.flush();
  uris.flush();
  return longest;
}
