/** A call to `indexOf` costs about as much as a loop over this many bytes. */
const SHORT_RUN = 64;

/** Finds the next of a few bytes in one text. */
export class ByteSearch {
  private readonly isWanted = new Uint8Array(256);
  /** Each byte does not occur from `from` up to `found`. Without this, each long field would search the rest of the text. */
  private readonly searches: { byte: number; from: number; found: number }[];

  /** A negative number stands for no byte. */
  constructor(
    private readonly text: Buffer,
    bytes: number[],
  ) {
    this.searches = [...new Set(bytes)].filter((byte) => byte >= 0).map((byte) => ({ byte, from: 0, found: -1 }));
    for (const { byte } of this.searches) this.isWanted[byte] = 1;
  }

  /** Gives the text's length if there is none. */
  next(start: number): number {
    const { text, isWanted } = this;
    const limit = Math.min(text.length, start + SHORT_RUN);
    for (let position = start; position < limit; position++) if (isWanted[text[position] as number]) return position;
    return this.nextFar(limit);
  }

  private nextFar(start: number): number {
    const { text } = this;
    let nearest = text.length;
    for (const search of this.searches) {
      if (start < search.from || start > search.found) {
        const found = text.indexOf(search.byte, start);
        search.from = start;
        search.found = found < 0 ? text.length : found;
      }
      nearest = Math.min(nearest, search.found);
    }
    return nearest;
  }
}
