/** Searches a file's text for a short pattern, on threads. */
import { statSync } from "node:fs";
import type { Duck } from "../../duckdb/duck.js";
import type { InputFile } from "../../plan/plan.js";
import { type Block, blocksOf, textOf } from "./blocks.js";

/** How far a match may reach across the end of a block. */
const OVERLAP = 4096;

interface Searched {
  isFound: boolean;
  head: string;
  tail: string;
}

export function searchBlock({ block, pattern }: { block: Block; pattern: RegExp }): Searched {
  const text = textOf(block).text.toString();
  return { isFound: pattern.test(text), head: text.slice(0, OVERLAP), tail: text.slice(-OVERLAP) };
}

export async function hasMatch({ pool }: Duck, file: InputFile, pattern: RegExp): Promise<boolean> {
  const [bytes, running] = [statSync(file.path).size, [] as Promise<Searched>[]];
  let before = "";
  for await (const block of blocksOf(file, undefined, true)) {
    const result = pool.run("searchBlock", searchBlock, { block, pattern }, { bytes });
    // Once there is a match, nothing waits for the later blocks.
    result.catch(() => {});
    running.push(result);
    while (running.length > (block.endsFile ? 0 : pool.size)) {
      const { isFound, head, tail } = await (running.shift() as Promise<Searched>);
      if (isFound || pattern.test(before + head)) return true;
      before = tail;
    }
  }
  return false;
}
