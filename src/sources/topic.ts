/** What a broker must answer about a topic. */

export interface Message {
  partition: number;
  /** It grows within a partition, and may leave gaps. */
  offset: bigint;
  /** In milliseconds. */
  timestamp: number;
  key: Buffer | null;
  value: Buffer | null;
}

export interface Partition {
  id: number;
  /** The first offset that is kept, and the first that is not yet committed. */
  start: bigint;
  end: bigint;
}

/** A topic, as far as it went when it was opened. */
export interface Topic {
  /** A topic that is deleted and made anew gets another. */
  readonly id: string;
  readonly partitions: Partition[];
  /** The committed messages from `start` up to `end`. */
  messages(partition: Partition): AsyncGenerator<Message[]>;
  /** The record at this offset, unless it is gone. A broker that never uses an offset twice need not answer. */
  recordAt?(partition: Partition, offset: bigint): Promise<Message | undefined>;
  /** For a broker whose compaction takes messages out of the log that is read. */
  compaction?: Compaction;
}

export interface Compaction {
  /** By partition, the highest offset that a read found no record at. */
  readonly lastGaps: Map<number, bigint>;
  /** For after a read: the later messages for whose sake some that it should have had were removed. */
  successors(): AsyncGenerator<Message[]>;
  /** For how many milliseconds a tombstone must be kept. Nothing, if the account may not know. */
  tombstoneRetention(): Promise<number | undefined>;
}
