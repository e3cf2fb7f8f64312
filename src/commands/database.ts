/** A whole database as the input: its plan, and its draft. */
import { relative } from "node:path";
import { Duck } from "../duckdb/duck.js";
import { mappingOf, takeSnapshot } from "../feeds/database.js";
import { FEEDS } from "../feeds/plans.js";
import { suggestForeignKeys } from "../init/undeclared.js";
import { type Aside, renderManifest } from "../init/yaml.js";
import type { Snapshot } from "../plan/manifest/feeds.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import { type LoadPlan, saying } from "../plan/plan.js";
import { type CommandContext, duckSettings } from "../run/context.js";
import type { Settings } from "../run/options.js";
import { openDatabase, publicLocation } from "../sources/databases/connect.js";
import { isUrl } from "../sources/found.js";
import { withRetries } from "../sources/remote.js";
import { Store } from "../sources/store.js";
import { inTemporaryFolder } from "../util/temporary.js";
import { refuseTextFlags } from "./misplaced.js";

const UNDECLARED = "The database declares no foreign keys, so it gives no relationships.";

function suggestionsFor({ mapping, fileFor }: Snapshot, settings: Settings): Promise<Aside[]> {
  const tables = (mapping?.unlinked ?? []).map((table) => ({ ...table, file: fileFor({ table: table.name }) }));
  return inTemporaryFolder((folder) =>
    Duck.use(duckSettings(settings, folder), (duck) => suggestForeignKeys(duck, tables)),
  );
}

/** The mapping and the rows are of one moment. */
export async function planFromDatabase(location: string, settings: Settings, store: Store): Promise<LoadPlan> {
  refuseTextFlags(settings, "a database");
  const snapshot = await takeSnapshot(store, location, ".", settings);
  const { manifest = {}, notices = [], unlinked = [] } = snapshot.mapping ?? {};
  const plan = await planFromManifest(
    manifest,
    settings,
    store,
    FEEDS,
    new Map([[publicLocation(location), snapshot]]),
  );
  const found =
    unlinked.length > 0 && settings.goal.action !== "verify" ? await suggestionsFor(snapshot, settings) : [];
  const advice =
    found.length > 0
      ? [...found.map(({ text }) => text), "graphfold init drafts those edges as comments, for you to confirm."]
      : [];
  return saying(
    { ...plan, isDrafted: true },
    ...notices,
    ...(unlinked.length > 1 || found.length > 0 ? [UNDECLARED, ...advice] : []),
  );
}

/** The mapping that `load` gives the database. */
export async function draftForDatabase(
  location: string,
  base: string,
  { settings, progress }: CommandContext,
): Promise<string> {
  const { signal, sourcePassword } = settings;
  refuseTextFlags(settings, "a database");
  const [{ manifest, notices, unlinked }] = await withRetries(location, { signal, notice: () => {} }, async () => {
    const database = await openDatabase(location, ".", signal, sourcePassword);
    const own = isUrl(location) ? publicLocation(location) : relative(base, location);
    return mappingOf(database, own, settings).finally(() => database.close());
  });
  for (const notice of notices) progress.notice(notice);
  const suggest = async (folder: string): Promise<Aside[]> =>
    suggestionsFor(await takeSnapshot(new Store({ ...settings, folder }, progress), location, ".", settings), settings);
  const asides = unlinked ? await inTemporaryFolder(suggest) : [];
  const { vertex_config, edge_config } = manifest.schema.graph;
  const password = isUrl(location) ? " The password comes from GRAPHFOLD_SOURCE_PASSWORD." : "";
  return renderManifest({
    heading: [`Drafted by graphfold init from the tables' keys.${password}`, ...notices],
    vertices: vertex_config.vertices.map((value) => ({ value })),
    edges: edge_config.edges.map((value) => ({ value })),
    asides:
      asides.length > 0 ? [{ text: `${UNDECLARED} Take the # off those that are right.`, edges: [] }, ...asides] : [],
  });
}
