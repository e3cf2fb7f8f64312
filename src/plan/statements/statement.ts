import type { StorageOptions } from "../../sources/found.js";
import type { FixedType } from "../../values/types.js";
import type { TextOptions } from "../textoptions.js";

/** `"name" = $position::type`. */
export interface Binding {
  name: string;
  position: number;
  type?: FixedType;
}

export interface Endpoint {
  label?: string;
  key: Binding[];
}

/** What an IMPORT asks for, without its keys. Job records store it, so its form must stay readable. */
export interface Import {
  name: string;
  columns: Binding[];
  /** Only an edge has them. */
  ends?: [from: Endpoint, to: Endpoint];
  locations: string[];
  csv: TextOptions & { hasHeader: boolean; delimiter: string; nullValue: string; encoding: string };
  onDuplicate: "fail" | "overwrite" | "ignore";
  onUnknownEndpoint: "fail" | "ignore";
  onBadRecord: "fail" | "ignore";
  logsLines: boolean;
}

export type Statement =
  | { verb: "import"; isBlocking: boolean; storage: StorageOptions; what: Import }
  | { verb: "resume"; isBlocking: boolean; storage: StorageOptions; id: string }
  | { verb: "check" | "cancel"; id: string }
  | { verb: "show" };
