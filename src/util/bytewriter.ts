/** `TypedArray.set` costs more than a loop over words does for this many bytes. */
const SHORT_RUN = 128;

/** A buffer that grows as it is filled. `take` may replace `buffer` and `view`, so read those after it. */
export class ByteWriter {
  buffer: Buffer = Buffer.allocUnsafe(1 << 16);
  view: DataView = new DataView(this.buffer.buffer, this.buffer.byteOffset);
  length = 0;
  /** What was last appended from, since a view costs more than a short copy does. */
  private source: Uint8Array = this.buffer;
  private sourceView: DataView = this.view;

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

  append(bytes: Uint8Array, start: number, end: number): void {
    let place = this.take(end - start);
    if (end - start > SHORT_RUN) {
      this.buffer.set(bytes.subarray(start, end), place);
      return;
    }
    if (bytes !== this.source) this.sourceView = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    this.source = bytes;
    const { view, sourceView, buffer } = this;
    let index = start;
    for (; index + 4 <= end; index += 4, place += 4) view.setInt32(place, sourceView.getInt32(index, true), true);
    while (index < end) buffer[place++] = bytes[index++] as number;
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
    this.buffer = larger;
    this.view = new DataView(larger.buffer, larger.byteOffset);
  }
}
