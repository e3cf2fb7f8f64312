/** What reading the input showed about how far a sync or a merge may trust it. */
import type { Kind } from "./folded.js";

export interface SetPlace {
  kind: Kind;
  set: number;
}

export const isOf =
  ({ kind, set }: SetPlace) =>
  (other: SetPlace): boolean =>
    other.kind === kind && other.set === set;

/** A column whose type nobody declared, so tonight's values or tonight's format chose it. */
export interface InferredColumn extends SetPlace {
  name: string;
  /** Each value brought its own type, as in JSON. There, 1 and 1.5 in one column are no surprise. */
  isByValue: boolean;
  /** Where a user would give it a type. */
  declaredIn: "manifest" | "statement" | "--id-type";
  /** Those that its values have. */
  types: string[];
}

/** A property that a resource's step reads from its files. */
export interface ColumnUse extends SetPlace {
  resource: string;
  property: string;
  /** Whether any of the files has the column. */
  isInSome: boolean;
  /** Names a file that lacks the column. */
  lack?: string;
}

export const columnId = ({ resource, property }: ColumnUse): string => JSON.stringify([resource, property]);

/** A record that describes a vertex but has no key for it. It may stand for any stored node of the set. */
export interface BlankKey extends SetPlace {
  record: number;
  problem: string;
}

export interface Evidence {
  inferred: InferredColumn[];
  columns: ColumnUse[];
  /** The first of each set. Only a sync looks for them. */
  blankKeys: BlankKey[];
}
