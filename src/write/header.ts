import { keepsData, type Mode } from "../run/mode.js";
import type { Accepted } from "../staging/accepted.js";
import type { Ledger } from "../staging/ledger.js";
import type { CountAnswer, Expectation } from "../targets/counts.js";

/** A ledger's first line. */
export interface LedgerHeader {
  /** The database, as `Target.identity` gave it. */
  identity: string[];
  mode: Mode;
  keepsData: boolean;
  accepted: Accepted;
  expected: { tally: Expectation["query"]; count: number }[];
  serverStart?: string;
  /** They stand for the database as it was just before the first row. */
  bookmarks?: string[];
}

export type LoadLedger = Ledger<LedgerHeader>;

export function headerFor(
  mode: Mode,
  expected: Expectation[],
  { identity, accepted, serverStart }: Pick<LedgerHeader, "identity" | "accepted" | "serverStart">,
): LedgerHeader {
  const stored = expected.map(({ query, count }) => ({ tally: query, count }));
  return { identity, accepted, serverStart, mode, keepsData: keepsData(mode), expected: stored };
}

export function expectationsOf({ expected }: LedgerHeader): Expectation[] {
  return expected.map(({ tally, count }) => ({ query: tally, count }));
}

/** Others may add to a database that held data, so there the expected counts are a floor. */
export function wrongCounts({ keepsData }: LedgerHeader, answers: CountAnswer[]): CountAnswer[] {
  return answers.filter(({ found, count }) => (keepsData ? found < count : found !== count));
}
