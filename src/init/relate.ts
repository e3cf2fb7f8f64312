import type { Duck } from "../duckdb/duck.js";
import { at } from "../util/lists.js";
import { canBeKey, type Dataset } from "./dataset.js";
import { columnOf, type Earlier, restore, stillStanding } from "./decisions.js";
import { EdgeTables } from "./edgetables.js";
import { countDistinct, findKey, settleRepeats } from "./keys.js";
import { findReferences } from "./references.js";

/** Such as an order and the number of its line, or a table with one row for each of another's. */
async function findKeyOfParts(duck: Duck, dataset: Dataset): Promise<void> {
  const { columns, references, records } = dataset;
  for (const first of [columns.slice(0, 1), columns.slice(0, 2)]) {
    const isFit =
      references.some(({ column }) => column === at(first, 0)) &&
      first.every((column) => column.isComplete && canBeKey(column));
    if (dataset.key.length === 0 && isFit && (await countDistinct(duck, dataset, first)) === records)
      dataset.key = first;
  }
}

/** Fills in each dataset's key and references, and whether its rows are edges. Adds the vertices that only edges name. */
export async function findRelations(duck: Duck, datasets: Dataset[], earlier: Earlier): Promise<void> {
  const kept = stillStanding(earlier, datasets);
  await restore(duck, kept, earlier);
  const [fresh, repeating] = [datasets.filter(({ isKept }) => !isKept), [] as Dataset[]];
  for (const dataset of fresh) if (!(await findKey(duck, dataset, datasets))) repeating.push(dataset);
  await findReferences(duck, datasets, (own, { name }, target) => {
    const before = columnOf(kept.get(own), name);
    return target.isKept === true && before?.type !== undefined && (earlier.isDelta === true || !before.isUnjudged);
  });
  const edgeTables = new EdgeTables(duck, datasets);
  for (const dataset of fresh) await edgeTables.decide(dataset);
  const targets = datasets.flatMap(({ references }) => references.map(({ target }) => target));
  for (const dataset of fresh.filter(({ edges }) => !edges)) {
    if (repeating.includes(dataset)) await settleRepeats(duck, dataset, targets.includes(dataset));
    await findKeyOfParts(duck, dataset);
  }
}
