import type { IndexLimit } from "../../fold/longvalues.js";
import type { Folded } from "../../staging/folded.js";
import { refuse } from "../../util/errors.js";
import { figure, listed, quoted } from "../../util/wording.js";
import { allIndexes, describeIndex, type Index } from "../schema.js";

/**
 * The sizes here were measured on Neo4j 5.26. In an entry of a range index, each value
 * takes 3 bytes besides its own if it is a text or a list, and at most 2 otherwise.
 */
export const INDEX_LIMIT: IndexLimit = {
  entryBytes: 8167,
  fixedBytes: { INT: 8, FLOAT: 8, BOOL: 1, DATE: 8, DATETIME: 16, TIME: 12, DURATION: 28, POINT: 36 },
  textItemOverhead: 2,
  overheadOf: (type) => (type in INDEX_LIMIT.fixedBytes ? 1 : 3) + Number(/^(INT|FLOAT)/.test(type)),
};

/** Neo4j would fail in the middle of the load. `indexes` are the range indexes that the database will have. */
export function checkKeySizes(folded: Folded, indexes: Omit<Index, "unique">[] = allIndexes(folded)): void {
  for (const { on, names, properties, bytes, place } of folded.longValues) {
    const index = indexes.find(
      (each) => !each.kind && each.on === on && names.includes(each.name) && `${each.properties}` === `${properties}`,
    );
    if (!index) continue;
    refuse(
      `${place ? `${place}: ` : ""}${listed(properties)} of ${quoted(index.name)} would put ${figure(bytes)} bytes in an ` +
        `index, and Neo4j's hold at most ${figure(INDEX_LIMIT.entryBytes - 3)}. Shorten the value or do without the index. ` +
        "For a key, choose a shorter identity or hash_identity_properties.",
    );
  }
}

const MOST_DIMENSIONS = 4096;

export function checkVectorSizes(indexes: Index[]): void {
  const index = indexes.find(({ kind, dimensions = 0 }) => kind === "vector" && dimensions > MOST_DIMENSIONS);
  if (index)
    refuse(
      `The vector index on ${describeIndex(index)} has ${figure(index.dimensions ?? 0)} dimensions, and Neo4j's have at most ` +
        `${figure(MOST_DIMENSIONS)}. Shorten the vectors, or do without the index.`,
    );
}
