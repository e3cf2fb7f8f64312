/**
 * conflict: worth sending again as it is. size: worth sending again in smaller parts. lost: the outcome is unknown,
 * and the server may come back. stale: an internal id may no longer mean the same node. denied: the credentials or the
 * database are wrong. fatal: it can never succeed.
 */
export type ServerErrorKind = "conflict" | "size" | "lost" | "stale" | "denied" | "fatal";

/** What a server or the way to it did. Its message includes the remedy, where one is known. */
export class ServerError extends Error {
  constructor(
    readonly kind: ServerErrorKind,
    message: string,
    readonly code = "",
  ) {
    super(message);
  }
}

export const lapsed = (): ServerError => new ServerError("stale", "The server has ended this load's lease");

export function isServerError(error: unknown, ...kinds: ServerErrorKind[]): error is ServerError {
  return error instanceof ServerError && kinds.includes(error.kind);
}
