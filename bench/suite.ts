import type { Standing } from "./race.js";

export const DEFAULT_PEOPLE = 200_000;

export interface Flags {
  people?: number;
  triples?: number;
  scale: number;
  rounds: number;
  release: string;
  /** Which baselines or shapes to run, by a word of their names. */
  only?: string[];
  beside?: string;
  batch?: number;
  connections: number;
}

export interface Result {
  title: string;
  /** Ratios are to the first. */
  standings: Standing[];
  figures?: Record<string, unknown>;
}

export type Suite = (flags: Flags) => Promise<Result>;

export function isChosen({ only }: Flags, name: string): boolean {
  return only?.some((word) => name.toLowerCase().includes(word)) ?? true;
}
