import { Duck } from "../duckdb/duck.js";
import type { Earlier } from "../init/decisions.js";
import { type Draft, draftManifest } from "../init/draft.js";
import type { ReadOptions } from "../plan/plan.js";
import { isCompanion, leftOut, refuseNonTable } from "../read/formats/nontables.js";
import { type CommandContext, duckSettings } from "../run/context.js";
import { hasFilter } from "../sources/filter.js";
import type { FoundFile } from "../sources/found.js";
import { inTemporaryFolder } from "../util/temporary.js";
import type { FolderFiles } from "./folderfiles.js";

export const isTable = (file: FoundFile): boolean => !isCompanion(file);

export function draftFor(
  { found, notices }: FolderFiles,
  options: ReadOptions,
  { settings, progress }: CommandContext,
  earlier: Earlier = { decisions: [] },
): Promise<Draft> {
  const files = found.filter(isTable).map((file) => ({ ...file, options }));
  if (files.length === 0) found.forEach(refuseNonTable);
  for (const notice of [...notices, ...leftOut(found.filter(isCompanion))]) progress.notice(notice);
  return inTemporaryFolder((folder) =>
    progress.during("fold", () =>
      Duck.use(duckSettings(settings, folder), (duck) =>
        draftManifest(duck, files, progress, earlier, hasFilter(settings)),
      ),
    ),
  );
}
