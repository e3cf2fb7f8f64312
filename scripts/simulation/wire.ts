/** What a statement does, such as "create edges" or, for the end of its transaction, "commit create edges". */
export type StatementName = string;

/** The way from a client to a `MemoryDatabase`, where a simulation puts its delays and faults. */
export interface Wire {
  /** `isUnstoppable`: the server is so far into the statement that terminating its transaction no longer stops it. */
  call<T>(statement: (isUnstoppable: boolean) => T, name?: StatementName): Promise<T>;
  /** Runs `end` when the server notices that the client has given a transaction up. */
  abandon(end: () => void): void;
}

export const DIRECT: Wire = { call: async (statement) => statement(false), abandon: (end) => end() };
