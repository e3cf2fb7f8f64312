/** A set of row numbers, at a bit for each row, in memory that all threads share. */
export class RowBits {
  constructor(readonly words: Int32Array) {}

  static withRoomFor(rows: number): RowBits {
    return new RowBits(new Int32Array(new SharedArrayBuffer(4 * Math.ceil(rows / 32))));
  }

  add(row: number): void {
    Atomics.or(this.words, Math.floor(row / 32), 1 << row);
  }

  has(row: number): boolean {
    return ((this.words[Math.floor(row / 32)] as number) & (1 << row)) !== 0;
  }

  size(): number {
    let size = 0;
    for (let word of this.words) for (; word !== 0; word &= word - 1) size++;
    return size;
  }

  /** Those from `first` up to `end`, in order. */
  *between(first: number, end: number): Generator<number> {
    for (let row = first; row < end; row++) {
      if (this.words[Math.floor(row / 32)] === 0) row += 31 - (row % 32);
      else if (this.has(row)) yield row;
    }
  }
}
