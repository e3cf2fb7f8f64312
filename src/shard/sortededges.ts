/** The fold's edges, in an order in which those that must share a chunk are neighbours. */
import type { Batch } from "../duckdb/vectors.js";
import { vectorNames } from "../staging/cells.js";
import { familiesOf, type Shape } from "../staging/folded.js";
import { BY_NEAR_ENDS, type FoldReader, type FoldTable } from "../staging/foldreader.js";
import { type EdgeBlock, endsAndGroups, vectorsBySet } from "../staging/shards.js";
import { at } from "../util/lists.js";
import { NEW_LINK, NEW_SECTION, SAME_LINK, type Weighed, weigh } from "./cut.js";

export interface EdgeOrder {
  /** Rows of a type stay together, for a server that needs a statement for each. Each type is then a section. */
  byGroup?: boolean;
  /** For edges that are cut as they are sorted, and not packed. */
  byNearEnds?: boolean;
}

/** By group, the first group that has its type. */
function sectionsOf({ edgeGroups }: Shape): number[] {
  const first = new Map([...edgeGroups.entries()].reverse().map(([group, { type }]) => [type, group]));
  return edgeGroups.map(({ type }) => first.get(type) as number);
}

/** Returns the function that gives `Weighed.begins` for each batch of a query, in turn. */
export function linkFinder(sections?: number[]): (batch: Batch) => Uint8Array {
  const last = { source: -1, target: -1, section: -1 };
  return ({ rows, vectors }) => {
    const [sources, targets, groups] = endsAndGroups(vectors);
    const begins = new Uint8Array(rows);
    for (let row = 0; row < rows; row++) {
      const section = sections ? (sections[groups[row] as number] as number) : 0;
      const isSame = sources[row] === last.source && targets[row] === last.target;
      begins[row] = section !== last.section ? NEW_SECTION : isSame ? SAME_LINK : NEW_LINK;
      last.source = sources[row] as number;
      last.target = targets[row] as number;
      last.section = section;
    }
    return begins;
  };
}

/** The edges of these sets as blocks, in an `order` or as they are stored. */
async function* blocksOf(
  reader: FoldReader,
  tables: [set: number, FoldTable][],
  order?: string,
  beginsOf?: (batch: Batch) => Uint8Array,
): AsyncGenerator<Weighed<EdgeBlock>> {
  const sets = tables.map(([set, { columns }]) => ({
    set,
    columns: columns.map(({ type, slot }) => ({ type, slot })),
  }));
  const selects = tables.map(([set, { from, columns }]) => {
    const own = vectorNames(columns).map((name) => `${name} AS ${name}_${set}`);
    return `SELECT ${["s::INTEGER AS s, t::INTEGER AS t, grp::INTEGER AS grp", ...own]} FROM ${from}`;
  });
  const query = `FROM (${selects.join(" UNION ALL BY NAME ")})${order ? ` ORDER BY ${order}` : ""}`;
  for await (const batch of reader.duck.batches(query)) {
    const [block, weights] = [{ sets, vectors: batch.vectors }, new Float64Array(batch.rows)];
    for (const [index, vectors] of vectorsBySet(block).entries())
      weigh(at(sets, index).columns, vectors, reader.referents, weights);
    yield { block, weights, begins: beginsOf?.(batch) };
  }
}

/** Set by set, each in the order of its file. */
export async function* listedEdges(reader: FoldReader): AsyncGenerator<Weighed<EdgeBlock>> {
  const sets = familiesOf(reader.folded).flat();
  for (const set of sets.sort((a, b) => a - b)) yield* blocksOf(reader, [[set, reader.allEdges(set)]]);
}

export async function* sortedEdges(
  reader: FoldReader,
  { byGroup, byNearEnds }: EdgeOrder,
): AsyncGenerator<Weighed<EdgeBlock>> {
  const sections = byGroup ? sectionsOf(reader.folded) : undefined;
  for (const family of familiesOf(reader.folded)) {
    const section = family.length > 1 ? `[${sections}][grp + 1]` : "grp";
    const order = [sections ? section : [], byNearEnds ? BY_NEAR_ENDS : "s", "t"].flat();
    const tables = family.map((set): [number, FoldTable] => [set, reader.edges(set)]);
    yield* blocksOf(reader, tables, `${order}`, linkFinder(sections));
  }
}
