const EXIT_CODES = { stopped: 1, refused: 2, rejected: 3, mismatch: 4, slow: 5, interrupted: 130 } as const;

/**
 * stopped: the server, disk or network failed, and the same call resumes. refused: nothing was started.
 * rejected: the input broke a rule, and nothing was written. mismatch: the database differs from the fold.
 * slow: a benchmark missed its threshold.
 */
export type FailureStatus = keyof typeof EXIT_CODES;

/** Every failure that graphfold reports. Its message says what happened and what to do next. */
export class GraphfoldError extends Error {
  override readonly name = "GraphfoldError";
  readonly exitCode: number;
  /** What `--json` prints beside the status and the message. */
  details?: object;

  constructor(
    readonly status: FailureStatus,
    message: string,
    options?: ErrorOptions,
  ) {
    super(message, options);
    this.exitCode = EXIT_CODES[status];
  }
}

export function refuse(message: string): never {
  throw new GraphfoldError("refused", message);
}

/** For `.catch`. Node's error for a failed write does not say which file it was. */
export function atPath(path: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.syscall) error.path ??= path;
    throw error;
  };
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
