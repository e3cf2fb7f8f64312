import { parse } from "yaml";
import { FEEDS } from "../feeds/plans.js";
import type { Decision } from "../init/decisions.js";
import { planFromHeaders } from "../plan/headers/headers.js";
import { headerOptions } from "../plan/headers/options.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import { type LoadPlan, type ReadOptions, saying } from "../plan/plan.js";
import { readOptionsOf, TEXT_FLAGS, type TextFlags } from "../plan/textoptions.js";
import { isCompanion, leftOut } from "../read/formats/nontables.js";
import { findHeader } from "../read/formats/registry.js";
import type { Settings } from "../run/options.js";
import type { FoundFile } from "../sources/found.js";
import type { Store } from "../sources/store.js";
import { readJson } from "../staging/files.js";
import { GraphfoldError, refuse } from "../util/errors.js";
import { Progress } from "../util/progress.js";
import { listed, shellWord } from "../util/wording.js";
import { draftFor, isTable } from "./drafting.js";
import type { FolderFiles } from "./folderfiles.js";

const NODES = /:ID\b|^~id$/i;
const RELATIONSHIPS = /:START_ID\b|^~from$/i;

async function withHeader(files: FoundFile[], options: ReadOptions, marker: RegExp): Promise<string[]> {
  const fits = (fields: string[], isFirst: boolean): boolean => isFirst && fields.some((field) => marker.test(field));
  const paths: string[] = [];
  for (const file of files) {
    // JSON has no header, and a file that cannot be read is named by the draft.
    const header = await findHeader({ ...file, options }, fits).catch((error) =>
      error instanceof GraphfoldError ? undefined : Promise.reject(error),
    );
    if (header) paths.push(file.remote ? file.name : file.path);
  }
  return paths;
}

/** By the folder's typed headers, or else by what `init` would draft. It says which. */
export async function planFromTables(
  folder: string,
  { found, notices }: FolderFiles,
  store: Store,
  settings: Settings,
  draftPath: string,
): Promise<LoadPlan> {
  const [tables, options] = [found.filter(isTable), readOptionsOf(settings)];
  const relationships = await withHeader(tables, options, RELATIONSHIPS);
  const nodes = (await withHeader(tables, options, NODES)).filter((path) => !relationships.includes(path));
  if (nodes.length > 0 && nodes.length + relationships.length === tables.length) {
    const text = Object.keys(TEXT_FLAGS).flatMap((name) =>
      name in settings ? [[name, settings[name as keyof TextFlags]]] : [],
    );
    const plan = await planFromHeaders(
      headerOptions.parse({ nodes, relationships, ...Object.fromEntries(text) }),
      settings.onDuplicate,
      store,
      findHeader,
    );
    const typed = `${listed(tables.map(({ name }) => name))} have typed headers, and are loaded by those.`;
    return saying(plan, typed, ...notices, ...leftOut(found.filter(isCompanion)));
  }
  const progress = new Progress();
  const { deletesMissing, isDelta, action } = settings.goal;
  // A load that builds the whole graph anew has no earlier one to agree with.
  const saved = deletesMissing || isDelta || action === "verify" ? await readJson<Decision[]>(draftPath) : [];
  const sparesEnds = isDelta && (settings.onDuplicate === "overwrite" || settings.onDuplicate === "fail");
  const draft = await draftFor(
    { found, notices },
    options,
    { settings, progress },
    { decisions: saved ?? [], isDelta, sparesEnds },
  );
  const [empty] = draft.emptyFiles;
  if (empty && settings.goal.isWhole && !settings.allowEmpty)
    refuse(`${empty} is empty. Nothing was written. Check what made it, or add --allow-empty if it is meant to be so.`);
  if (draft.questions.length > 0)
    refuse(
      [
        `The files in ${folder} leave a choice open, so nothing was written.`,
        ...draft.questions.map((question) => `  ${question}`),
        `Run graphfold init ${shellWord(folder)} --out manifest.yaml, settle it in that file, and load it. Or leave a file out with --exclude.`,
      ].join("\n"),
    );
  const plan = await planFromManifest(parse(draft.render(process.cwd())), settings, store, FEEDS);
  return saying(
    { ...plan, isDrafted: true, decisions: draft.decisions },
    ...progress.notices,
    ...draft.reasons,
    `To change any of this, edit what graphfold init drafts for ${folder}.`,
  );
}
