import { type Folded, INDEX_ENTRY_BYTES } from "../../staging/folded.js";
import { refuse } from "../../util/errors.js";
import { figure, listed, quoted } from "../../util/wording.js";
import { allIndexes, type Index } from "../schema.js";

/** Neo4j would fail in the middle of the load. `indexes` are the range indexes that the database will have. */
export function checkKeySizes(folded: Folded, indexes: Omit<Index, "unique">[] = allIndexes(folded)): void {
  for (const { on, names, properties, bytes, place } of folded.longValues) {
    const index = indexes.find(
      (each) => !each.kind && each.on === on && names.includes(each.name) && `${each.properties}` === `${properties}`,
    );
    if (!index) continue;
    refuse(
      `${place ? `${place}: ` : ""}${listed(properties)} of ${quoted(index.name)} would put ${figure(bytes)} bytes in an ` +
        `index, and Neo4j's hold at most ${figure(INDEX_ENTRY_BYTES - 3)}. Shorten the value or do without the index. ` +
        "For a key, choose a shorter identity or hash_identity_properties.",
    );
  }
}
