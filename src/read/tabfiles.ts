/** Rows as tab-separated text with no quotes, which threads write and DuckDB reads. */
import { appendFileSync, writeFileSync } from "node:fs";
import { exactPath } from "../duckdb/sql.js";

const BUFFER_BYTES = 2 << 20;
const LEAST_LINE_LIMIT = 1 << 20;

/** SQL for the rows of these files. `columns` has each one's type, and `longest` the bytes of the longest line. */
export function readTabs(paths: string[], columns: Record<string, string>, longest = 0): string {
  const limit = Math.max(LEAST_LINE_LIMIT, longest + 1);
  const types = Object.entries(columns).map(([name, type]) => `${name}: '${type}'`);
  return `read_csv([${paths.map(exactPath)}], columns = {${types}}, delim = '\t', quote = '', escape = '', header = false, new_line = '\\n',
    auto_detect = false, hive_partitioning = false, max_line_size = ${limit}, buffer_size = ${4 * limit})`;
}

/** Text becomes bytes at once, since strings that wait to be written keep the garbage collector busy. */
export class Appender {
  protected bytes = Buffer.allocUnsafe(BUFFER_BYTES);
  protected length = 0;

  constructor(readonly path: string) {
    writeFileSync(path, "");
  }

  /** Returns the number of bytes. */
  add(text: string): number {
    const most = 3 * text.length;
    if (this.length + most > this.bytes.length) this.flush();
    if (most > this.bytes.length) this.bytes = Buffer.allocUnsafe(most);
    const written = this.bytes.write(text, this.length);
    this.length += written;
    return written;
  }

  flush(): void {
    appendFileSync(this.path, this.contents());
    this.length = 0;
  }

  protected contents(): Buffer {
    return this.bytes.subarray(0, this.length);
  }
}

export type Block = [partition: number, offset: number, bytes: number];

/** Writes each partition's texts together, as a block for each flush. */
export class PartitionedAppender extends Appender {
  readonly blocks: Block[] = [];
  private readonly spans = new Map<number, number[]>();
  private sorted = Buffer.alloc(0);
  private offset = 0;

  addTo(partition: number, text: string): void {
    const bytes = this.add(text);
    const start = this.length - bytes;
    if (!this.spans.get(partition)?.push(start, this.length)) this.spans.set(partition, [start, this.length]);
  }

  protected override contents(): Buffer {
    if (this.sorted.length < this.length) this.sorted = Buffer.allocUnsafe(this.bytes.length);
    let end = 0;
    for (const [partition, spans] of this.spans) {
      const start = end;
      for (let index = 0; index < spans.length; index += 2)
        end += this.bytes.copy(this.sorted, end, spans[index], spans[index + 1]);
      this.blocks.push([partition, this.offset + start, end - start]);
    }
    this.spans.clear();
    this.offset += end;
    return this.sorted.subarray(0, end);
  }
}
