import type { Schedule } from "../schedule.js";
import type { Chunk } from "../staging/shards.js";

type Scheduled = Pick<Chunk, "rows" | "buckets">;

interface Bucket<C> {
  rowsLeft: number;
  isBusy: boolean;
  /** Its chunks, last first, by the bucket at their other end. */
  cells: Map<Bucket<C>, C[]>;
}

/** Running chunks share no bucket, and so no node. The fullest buckets go first, so that none is left to end alone. */
export class DisjointSchedule<C extends Scheduled> implements Schedule<C> {
  private readonly buckets = new Map<number, Bucket<C>>();

  constructor(chunks: C[]) {
    for (const chunk of chunks.toReversed()) {
      const [a, b] = this.bucketsOf(chunk);
      const cell = a.cells.get(b) ?? [];
      cell.push(chunk);
      a.cells.set(b, cell);
      b.cells.set(a, cell);
      for (const bucket of new Set([a, b])) bucket.rowsLeft += chunk.rows;
    }
  }

  take(): C | undefined {
    const free = [...this.buckets.values()].filter(({ isBusy, rowsLeft }) => !isBusy && rowsLeft > 0);
    free.sort((a, b) => b.rowsLeft - a.rowsLeft);
    for (const a of free) {
      const chunk = free
        .map((b) => a.cells.get(b))
        .find((cell) => cell?.length)
        ?.pop();
      if (!chunk) continue;
      for (const bucket of new Set(this.bucketsOf(chunk))) {
        bucket.isBusy = true;
        bucket.rowsLeft -= chunk.rows;
      }
      return chunk;
    }
    return undefined;
  }

  release(chunk: C): void {
    for (const bucket of this.bucketsOf(chunk)) bucket.isBusy = false;
  }

  private bucketsOf({ buckets: [first = 0, second = 0] }: C): [Bucket<C>, Bucket<C>] {
    const find = (index: number): Bucket<C> => {
      const bucket = this.buckets.get(index) ?? { rowsLeft: 0, isBusy: false, cells: new Map() };
      this.buckets.set(index, bucket);
      return bucket;
    };
    return [find(first), find(second)];
  }
}
