/** Which columns of an edge list are the two ids, going by their names. */
import { range } from "../util/lists.js";

/** The source's names and the target's. The last pair takes one of each kind, such as `from` and `target`. */
const PAIRS = [
  ["source|src|origin", "target|tgt|dst|dest|destination"],
  ["from", "to"],
  ["subject", "object"],
  ["start", "end"],
  ["source|src|origin|from|start", "target|tgt|dst|dest|destination|to|end"],
].map((pair) => pair.map((names) => new RegExp(`^(id|node|vertex)?(${names})(node|vertex)?(id)?$`)));
const END_NAME =
  /^(id|node|vertex)?(from|to|source|target|src|dst|dest|destination|start|end|node|id)(node|vertex)?(id)?\d?$/i;
const VALUE_NAME = /^(edge)?(weight|score|cost|distance|count)$/i;

const bare = (name: string): string => name.replace(/[\W_]+/g, "");
const wordsIn = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);

/** Whether two of the fields can only be names, such as `source` and `target`. */
export function namesEnds(fields: string[]): boolean {
  return fields.filter((text) => END_NAME.test(bare(text))).length > 1;
}

/** The positions of the source and the target, if both are named. */
function namedEnds(names: string[]): number[] | undefined {
  const words = names.map(wordsIn);
  return PAIRS.map((pair) => pair.map((end) => words.findIndex((each) => each.some((word) => end.test(word))))).find(
    (ends) => !ends.includes(-1) && ends[0] !== ends[1],
  );
}

/** The positions of the source and the target. Where the names do not tell, the ids come first. */
export function endsIn(names: string[]): number[] {
  const others = (position: number): number[] => range(3).filter((each) => each !== position);
  // As in `gene1` and `gene2`, or `id_a` and `id_b`.
  const stems = names.map((name) => /^(.+?)(?:[12]|[_ ][ab])$/is.exec(name.trim())?.[1]);
  const unpaired = range(3).find((position) => {
    const [one, other] = others(position).map((each) => stems[each]);
    return one !== undefined && one === other;
  });
  const value = names.length === 3 ? (unpaired ?? names.findIndex((name) => VALUE_NAME.test(bare(name)))) : -1;
  return namedEnds(names) ?? (value < 0 ? [0, 1] : others(value));
}
