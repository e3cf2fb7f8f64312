import retry from "async-retry";
import { type Clock, SYSTEM_CLOCK } from "../util/clock.js";
import { isServerError } from "./errors.js";

/** The first wait is about one commit, and they grow slowly. Each is stretched at random, so that rivals fall out of step. */
const BACKOFF = { minTimeout: 50, factor: 1.1, maxTimeout: 1000, retries: 30, forever: true, randomize: true };

/** Tries again after a conflict, for at most `seconds`. */
export function retryConflicts<T>(
  work: () => Promise<T>,
  seconds: number,
  onRetry: () => void,
  clock: Clock = SYSTEM_CLOCK,
): Promise<T> {
  const deadline = clock.now() + Math.max(1, seconds) * 1000;
  const attempt = (giveUp: (error: unknown) => void): Promise<T> =>
    work().catch((error: unknown) => {
      if (isServerError(error, "conflict") && clock.now() <= deadline) throw error;
      return giveUp(error) as never;
    });
  return retry(attempt, { ...BACKOFF, onRetry });
}
