import type { Duck } from "../duckdb/duck.js";
import type { InputFile } from "../plan/plan.js";
import { refuse } from "../util/errors.js";
import type { Progress } from "../util/progress.js";
import { defineReaders } from "../values/macros.js";
import { absentTargets, type Decision, decisionsOf, type Earlier } from "./decisions.js";
import { type Dataset, profile } from "./profile.js";
import { findRelations } from "./relate.js";
import { draftOf } from "./render.js";
import { tablesIn } from "./tables.js";

export interface Draft {
  /** The manifest's text, with paths that start from `base`. */
  render(base: string): string;
  /** What it assumes, a sentence each. */
  reasons: string[];
  /** The names of the files that are left out because they have no columns. */
  emptyFiles: string[];
  /** For the next draft of the same folder. */
  decisions: Decision[];
}

export async function draftManifest(
  duck: Duck,
  files: InputFile[],
  progress: Progress,
  earlier: Earlier,
): Promise<Draft> {
  await defineReaders(duck);
  const { tables, emptyFiles } = await tablesIn(duck, files, earlier.decisions);
  for (const name of emptyFiles) progress.notice(`${name} has no columns, and is left out.`);
  if (tables.length === 0) refuse("These files hold no columns, so there is nothing to draft.");
  const datasets: Dataset[] = [];
  for (const { name, files: own, columns } of tables) {
    const before = earlier.decisions.find((decision) => decision.name === name);
    datasets.push(
      await profile(duck, progress, { name, table: `dataset${datasets.length}`, files: own }, columns, before),
    );
  }
  const absent = earlier.isDelta ? await absentTargets(duck, earlier.decisions, datasets) : [];
  await findRelations(duck, [...datasets, ...absent], earlier);
  const targets = datasets.flatMap(({ references, doubts }) => [...references, ...doubts].map(({ target }) => target));
  return {
    ...draftOf([...datasets, ...absent.filter((each) => targets.includes(each))]),
    emptyFiles,
    decisions: decisionsOf(datasets, earlier),
  };
}
