import type { Standing } from "./race.js";

export interface Flags {
  people?: number;
  triples?: number;
  rounds: number;
  release: string;
  /** Which baselines to run, by a word of their names. */
  only?: string[];
  batch?: number;
  connections: number;
  memgraph?: string;
  importDir?: string;
  serverImportDir?: string;
}

export interface Result {
  title: string;
  /** graphfold comes first. */
  standings?: Standing[];
  figures?: Record<string, unknown>;
}

export type Suite = (flags: Flags) => Promise<Result>;
