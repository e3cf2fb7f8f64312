import { basename } from "node:path";
import type { Duck } from "../duckdb/duck.js";
import type { InputFile } from "../plan/plan.js";
import { checkWidth } from "../read/formats/format.js";
import { partitionsOf } from "../read/formats/partitions.js";
import { formatOf } from "../read/formats/registry.js";
import { refuse } from "../util/errors.js";
import { at, groupBy } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { defineReaders } from "../values/macros.js";
import { absentTargets, type Decision, decisionsOf, type Earlier, namesake } from "./decisions.js";
import { type Dataset, profile } from "./profile.js";
import { findRelations } from "./relate.js";
import { draftOf } from "./render.js";

/** Without its endings and its part number. */
function stemOf({ name }: InputFile): string {
  const stem = basename(name)
    .replace(/\..*/s, "")
    .replace(/[-_ ]?(part)?[-_ ]?\d+(?:[-_]\d+)*$/i, "");
  return stem.replace(/[^\p{L}\d]+/gu, "_").replace(/^_+|_+$/g, "") || "row";
}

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
  const described: { file: InputFile; columns: string[] }[] = [];
  const emptyFiles: string[] = [];
  for (const file of files) {
    const { columns: written, options } = await formatOf(file).describe(duck, file);
    checkWidth(file, written.length);
    const known = namesake(stemOf(file), earlier.decisions)?.columns ?? [];
    const own = written.map((name) => {
      const before = namesake(name, known)?.name ?? name;
      return written.includes(before) ? name : before;
    });
    const columns = own.length > 0 ? [...new Set([...own, ...partitionsOf(file).keys()])] : [];
    if (columns.length === 0) emptyFiles.push(file.name);
    else described.push({ file: { ...file, options: { ...file.options, ...options } }, columns });
  }
  for (const name of emptyFiles) progress.notice(`${name} has no columns, and is left out.`);
  if (described.length === 0) refuse("These files hold no columns, so there is nothing to draft.");
  const formats = files.map(formatOf);
  const kinds = groupBy(described, ({ file, columns }) =>
    JSON.stringify([stemOf(file), formats.indexOf(formatOf(file)), columns.toSorted()]),
  );
  const datasets: Dataset[] = [];
  for (const parts of kinds.values()) {
    const own = stemOf(at(parts, 0).file);
    const stem = namesake(own, earlier.decisions)?.name ?? own;
    const name = datasets.some((dataset) => dataset.name === stem) ? `${stem}${datasets.length + 1}` : stem;
    const named = { name, table: `dataset${datasets.length}`, files: parts.map(({ file }) => file) };
    const before = earlier.decisions.find((decision) => decision.name === name);
    datasets.push(await profile(duck, progress, named, at(parts, 0).columns, before));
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
