import { planFromManifest } from "../plan/manifest/manifest.js";
import type { LoadPlan } from "../plan/plan.js";
import type { Settings } from "./options.js";

/** The path of a manifest. */
export type Input = string;

export function planOf(input: Input, settings: Settings): Promise<LoadPlan> {
  return planFromManifest(input, settings.onDuplicate);
}
