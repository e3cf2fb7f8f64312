/** A buffer that grows as it is filled. `take` may replace `buffer` and `view`, so read those after it. */
export class ByteWriter {
  buffer: Buffer = Buffer.allocUnsafe(1 << 16);
  view: DataView = new DataView(this.buffer.buffer, this.buffer.byteOffset);
  length = 0;

  /** Returns the place of the next `size` bytes, which may hold anything. */
  take(size: number): number {
    const place = this.length;
    this.length += size;
    if (this.length > this.buffer.length) this.grow(place);
    return place;
  }

  /** Writes one byte, and returns the place of the `size` bytes after it. */
  marker(marker: number, size: number): number {
    const place = this.take(1 + size);
    this.buffer[place] = marker;
    return place + 1;
  }

  /** Returns what was written, which the next write overwrites. */
  drain(): Buffer {
    const bytes = this.buffer.subarray(0, this.length);
    this.length = 0;
    return bytes;
  }

  private grow(filled: number): void {
    const larger = Buffer.allocUnsafe(Math.max(this.length, 4 * this.buffer.length));
    this.buffer.copy(larger, 0, 0, filled);
    [this.buffer, this.view] = [larger, new DataView(larger.buffer, larger.byteOffset)];
  }
}
