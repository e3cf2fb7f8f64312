import type { Source } from "../plan.js";
import type { YamlFile } from "./document.js";
import type { Call, Resource } from "./grammar/ingestion.js";
import type { Scope } from "./scope.js";
import type { Sets } from "./sets.js";

/** A vertex step as edge steps refer to it. */
export interface End {
  step: number;
  set: number;
  scope: Scope;
  role?: string;
  /** Of one router's steps, a record takes only one. */
  router?: object;
}

/** A resource on its way to becoming a source. */
export interface Draft extends Pick<Source, "vertices" | "edges" | "levels" | "checks"> {
  yaml: YamlFile;
  sets: Sets;
  transforms: (Call & { name: string })[];
  resource: Resource;
  ends: End[];
  notices: string[];
}
