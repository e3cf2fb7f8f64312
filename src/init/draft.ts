import type { Duck } from "../duckdb/duck.js";
import type { InputFile } from "../plan/plan.js";
import { refuse } from "../util/errors.js";
import type { Progress } from "../util/progress.js";
import { defineReaders } from "../values/macros.js";
import { type Dataset, NO_ROWS } from "./dataset.js";
import { absentTargets, type Decision, decisionsOf, type Earlier } from "./decisions.js";
import { profile } from "./profile.js";
import { findRelations } from "./relate.js";
import { draftOf, type Rendering } from "./render.js";
import { tablesIn } from "./tables.js";

export interface Draft extends Rendering {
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
  isFiltered: boolean,
): Promise<Draft> {
  await defineReaders(duck);
  const { tables, emptyFiles } = await tablesIn(duck, files, earlier.decisions);
  for (const name of emptyFiles) progress.notice(`${name} has no columns, and is left out.`);
  if (tables.length === 0) refuse("These files hold no columns, so there is nothing to draft.");
  // So far, the notices name the files that are left out.
  const [datasets, leftOut] = [[] as Dataset[], [...progress.notices]];
  for (const { name, files: own, columns } of tables) {
    const before = earlier.decisions.find((decision) => decision.name === name);
    datasets.push(
      await profile(duck, progress, { name, table: `dataset${datasets.length}`, files: own }, columns, before),
    );
  }
  await duck.run(NO_ROWS);
  const all = [...datasets, ...absentTargets(earlier, datasets)];
  await findRelations(duck, all, earlier);
  const targets = datasets.flatMap(({ references, doubts }) => [...references, ...doubts].map(({ target }) => target));
  const used = all.filter((each) => datasets.includes(each) || targets.includes(each));
  const decided = used.filter(({ files: own, isImplied }) => own.length > 0 || isImplied);
  return { ...draftOf(used, { leftOut, isFiltered }), emptyFiles, decisions: decisionsOf(decided, earlier) };
}
