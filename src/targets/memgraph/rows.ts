import { keyOf } from "../../staging/folded.js";
import type { FoldReader } from "../../staging/foldreader.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import type { Index } from "../schema.js";
import { formatNode, type Properties, propertiesOf } from "../values.js";

export interface FoldedRow {
  /** A node's labels, or a relationship's type. */
  names: string[];
  properties: Properties;
  /** For a message. */
  subject(): string;
}

/** The fold's nodes or relationships in the groups that are wanted, for checks that SQL cannot make. */
export async function* rowsIn(
  reader: FoldReader,
  on: Index["on"],
  isWanted: (names: string[], set: number) => boolean,
): AsyncGenerator<FoldedRow> {
  const { folded } = reader;
  const groups =
    on === "label" ? folded.nodeGroups : folded.edgeGroups.map(({ set, type }) => ({ set, labels: [type] }));
  const wanted = groups.map(({ labels, set }) => isWanted(labels, set));
  for (const set of new Set(groups.filter((_, group) => wanted[group]).map((group) => group.set))) {
    const table = on === "label" ? reader.vertices(set) : reader.allEdges(set);
    for await (const { rows, numbers, cells } of reader.batches(table, ["grp"])) {
      for (let row = 0; row < rows; row++) {
        const group = at(numbers, 0)[row] as number;
        if (!wanted[group]) continue;
        const [names, values] = [at(groups, group).labels, cells.map((column) => column.json(row))];
        const subject = (): string =>
          on === "label"
            ? formatNode(names, propertiesOf(keyOf(folded, group), values))
            : `a relationship of the type ${quoted(at(names, 0))}`;
        yield { names, properties: propertiesOf(table.columns, values), subject };
      }
    }
  }
}
