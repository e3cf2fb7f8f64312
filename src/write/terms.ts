import type { Accepted } from "../staging/accepted.js";
import type { Ledger } from "../staging/ledger.js";
import type { Shards } from "../staging/shards.js";
import { type Expectation, findMiscounts, type Miscount } from "../targets/tallies.js";
import type { Manner, Target } from "../targets/target.js";

/** What a load settles before its first write. They open its ledger. */
export interface Terms {
  /** The database, as `Target.identity` gave it. */
  identity: string[];
  /** The database held data, which stays. Others may add to it, so the expected counts are a floor. */
  keepsData: boolean;
  accepted: Accepted;
  expected: Expectation[];
}

/** A load that has begun. */
export interface Course {
  ledger: Ledger<Terms>;
  shards: Shards;
  /** For shards that lack their edges: gives the whole plan, once it is on the disk. */
  cutEdges(manner: Manner, signal: AbortSignal): Promise<Shards>;
}

export async function brokenTerms(target: Target, { expected, keepsData }: Terms): Promise<Miscount[]> {
  return (await findMiscounts(target, expected)).filter(({ found, count }) => !keepsData || found < count);
}
