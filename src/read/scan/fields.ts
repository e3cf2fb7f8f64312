/** One record's values, by column position. The scanner fills the same object again for each record. */
export interface Fields {
  /** UTF-8, with quotes and escapes already removed. */
  bytes: Buffer;
  /** -1 for a missing value. */
  starts: Int32Array;
  ends: Int32Array;
}

/** Takes each record of a scan, in order. It must copy what it keeps of `fields`. */
export interface RecordSink {
  /** `problem` is "reason: detail", for a record that cannot be read. */
  add(fields: Fields, blank: boolean, problem: string | undefined): void;
}
