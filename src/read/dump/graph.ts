/** What every kind of dump is read into. */
import type { Index } from "../../plan/plan.js";
import type { Tagged } from "../../values/encoding.js";

/** A value that no property can hold is why not. */
export type Value = Tagged | { problem: string };
export type Values = Map<string, Value>;

/** A node by the id that the dump gives it, or those with some labels and values that came before. */
export type NodeReference = string | { labels: string[]; values: Values };

export interface GraphSink {
  node(line: number, id: string, labels: string[], values: Values): void;
  edge(line: number, type: string, source: NodeReference, target: NodeReference, values: Values): void;
  index(index: Index): void;
  /** The dump takes an index of its own away again. */
  dropIndex(isMeant: (index: Index) => boolean): void;
  /** A label or a property that only held the dump together. */
  helper(kind: "labels" | "properties", name: string): void;
  notice(message: string): void;
}
