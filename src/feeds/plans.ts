/** Plans that can be made only while their sources are copied. */
import type { Feeds } from "../plan/manifest/feeds.js";
import { type ManifestSettings, planFromManifest } from "../plan/manifest/manifest.js";
import { type LoadPlan, saying } from "../plan/plan.js";
import { publicLocation } from "../sources/databases/connect.js";
import type { Store } from "../sources/store.js";
import { takeSnapshot } from "./database.js";
import { spoolTopic } from "./kafka/topic.js";

export const FEEDS: Feeds = { takeSnapshot, spoolTopic };

/** The mapping and the rows are of one moment. */
export async function planFromDatabase(location: string, settings: ManifestSettings, store: Store): Promise<LoadPlan> {
  const snapshot = await takeSnapshot(store, location, ".");
  const { manifest = {}, notices = [] } = snapshot.mapping ?? {};
  const taken = new Map([[publicLocation(location), snapshot]]);
  return saying({ ...(await planFromManifest(manifest, settings, store, FEEDS, taken)), isDrafted: true }, ...notices);
}
