import type { EdgeGroup } from "./folded.js";

/** The fold as one target receives it: without the edges whose endpoint is neither folded nor stored there. */
export interface Accepted {
  edgeGroups: EdgeGroup[];
  /** Staged edges that were dropped, by group. They are among that group's `rejected`. */
  dangling: number[];
  /** Records in rejects.csv. */
  rejected: number;
  /** Folded vertices that the target already had. */
  alreadyStored: number;
}
