/** What every kind of dump is read into. */
import type { Index } from "../../plan/plan.js";
import type { Tagged } from "../../values/encoding.js";

/** A value that no property can hold is why not. `vector` is what both servers make of it under a vector index. */
export type Value = Tagged | { problem: string; vector?: Tagged };
export type Values = Map<string, Value>;

/** The nodes with these labels and values that came before. A key that is null finds none. */
export interface NodePattern {
  labels: string[];
  keys: Map<string, Value | undefined>;
}

/** A node by the id that the dump gives it, or by a pattern. */
export type NodeReference = string | NodePattern;

/** The labels and properties that only hold a dump together. */
export const MEMGRAPH_HELPER = { label: "__mg_vertex__", id: "__mg_id__" };
export const APOC_HELPER = { label: "UNIQUE IMPORT LABEL", id: "UNIQUE IMPORT ID", edgeId: "UNIQUE IMPORT ID REL" };
export const HELPERS = {
  labels: [MEMGRAPH_HELPER.label, APOC_HELPER.label],
  properties: [MEMGRAPH_HELPER.id, APOC_HELPER.id, APOC_HELPER.edgeId],
};

/** What a statement of Cypher means for the script around it. */
export type ScriptEvent =
  | { kind: "transaction"; verb: string; line: number }
  /** Nodes have been made with this helper label. */
  | { kind: "helper"; label: string }
  | { kind: "data" | "clean-up" | "APOC's constraint" }
  /** A statement that makes data has no semicolon, or a statement deletes. */
  | { kind: "unclosed" | "deletion"; line: number };

/** What a dump says beside its rows. */
export type DumpEvent =
  | ScriptEvent
  | { kind: "index"; index: Index }
  /** The dump takes an index of its own away again, by its definition or its title. */
  | { kind: "drop"; which: Index | string }
  | { kind: "notice"; message: string };

export interface GraphSink {
  /** No two nodes of a load may have one id. `merged` is the pattern of a MERGE, which must find no earlier node. */
  node(line: number, id: string, labels: string[], values: Values, merged?: NodePattern): void;
  /** `merged` is set for a MERGE: to the id in its pattern, or to "". Ends that are one object are one node. */
  edge(line: number, type: string, source: NodeReference, target: NodeReference, values: Values, merged?: string): void;
  /** What the statement makes is right only if this pattern finds exactly one of the nodes so far. */
  expectOne(line: number, pattern: NodePattern): void;
  event(event: DumpEvent): void;
}
