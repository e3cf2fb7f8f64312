/** What a task of a comparison finds. Plain data, which a thread gives back. */
import type { Kind, Shape } from "../staging/folded.js";
import { DIFFERENCES_SHOWN } from "../targets/counts.js";
import type { Runs } from "./hashjoin.js";

export const OUTCOMES = ["created", "changed", "matched", "deleted"] as const;
/** A row that is changed is matched too. */
export type Outcome = (typeof OUTCOMES)[number];

/**
 * difference: a row that is not stored as the policy wants. refusal: a row that stops the load. match: a row that is
 * stored, under `fail`. addition, alteration: a repair met a property that another client has added or changed. The
 * rest are examples for a dry run.
 */
export type NoteKind = "difference" | "refusal" | "match" | "addition" | "alteration" | Exclude<Outcome, "matched">;

export interface Notes {
  count: number;
  /** Those of the earliest rows, each after the number that orders it. */
  first: [order: number, text: string][];
}

/** A part of the comparison's file. */
export interface Span {
  offset: number;
  bytes: number;
  rows: number;
}

export interface Findings {
  /** The runs of the fold's rows, and of stored rows. */
  wanted?: Runs;
  stored?: Runs;
  /** By group, and then for the two that `othersOf` gives. */
  counts: Record<Outcome, Float64Array>;
  notes: Partial<Record<NoteKind, Notes>>;
  /** Each changed row's record, and then the stored one's. */
  changed: Span[];
  /** Of each edge to delete, its id and those of its ends, in 64 bits each. */
  stale: Span[];
  /** Of each node to delete, its id and its group. */
  staleNodes: number[];
  matchedNodes: number[];
  /** By the scope's set, the stored nodes that fit it. */
  members: number[][];
  /** Digests of the unique values that new and changed rows take, and of those that changed rows or deleted edges give up. */
  claimed: string[];
  freed: string[];
  /** Each hash and count of the next baseline. */
  baseline: number[];
  /** By each reference that was asked for, its node. */
  names: [reference: string, name: string][];
}

/** Where a deleted row of no group is counted: one that an earlier load wrote, or one that another client did. */
export function othersOf(shape: Shape, kind: Kind): { pruned: number; foreign: number } {
  const { length } = kind === "nodes" ? shape.nodeGroups : shape.edgeGroups;
  return { pruned: length, foreign: length + 1 };
}

export function noFindings(shape: Shape, kind: Kind): Findings {
  const counts = OUTCOMES.map((outcome) => [outcome, new Float64Array(othersOf(shape, kind).foreign + 1)]);
  const lists = { changed: [], stale: [], staleNodes: [], matchedNodes: [], members: [], baseline: [] };
  return { counts: Object.fromEntries(counts), notes: {}, names: [], claimed: [], freed: [], ...lists };
}

export function count({ counts }: Findings, outcome: Outcome, group: number): void {
  (counts[outcome][group] as number)++;
}

/** Only the earliest are worth describing. */
export function note({ notes }: Pick<Findings, "notes">, kind: NoteKind, order: number, describe: () => string): void {
  notes[kind] ??= { count: 0, first: [] };
  const { first } = notes[kind];
  notes[kind].count++;
  if (order >= (first[DIFFERENCES_SHOWN - 1]?.[0] ?? Infinity)) return;
  first.splice(first.findLastIndex(([other]) => other <= order) + 1, 0, [order, describe()]);
  first.splice(DIFFERENCES_SHOWN);
}

export function addNotes(all: Pick<Findings, "notes">, { notes }: Findings): void {
  for (const [kind, { count, first }] of Object.entries(notes) as [NoteKind, Notes][]) {
    for (const [order, text] of first) note(all, kind, order, () => text);
    (all.notes[kind] as Notes).count += count - first.length;
  }
}

/** An edge's thread does not know its nodes' keys, so its notes refer to a node by its ordinal or its id. */
export const referenceTo = (side: "wanted" | "stored", number: number): string => `\0${side[0]}${number}\0`;
export const REFERENCES: RegExp = /\0[ws]\d+\0/g;
