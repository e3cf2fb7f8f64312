import { readRange } from "../staging/files.js";
import { LF, readBlocks } from "./cut.js";

const [COMMA, ZERO] = [0x2c, 0x30];

/** A stretch of an edge shard. A link is the lines from one node to another, which must stay in one chunk. */
export interface Links {
  /** Each link's source and target, in turn. */
  ends: Int32Array;
  rows: Int32Array;
  /** Where each link starts in `text`, and where the last one ends. */
  starts: Int32Array;
  text: Buffer;
  isLast: boolean;
}

export interface StretchLimits {
  mostLinks: number;
  mostBytes: number;
  /** A stretch of this many links ends with its section. */
  enoughLinks: number;
}

class Stretch {
  private readonly ends: Int32Array;
  private readonly rows: Int32Array;
  private readonly starts: Int32Array;
  private offset = 0;
  private count = 0;
  private bytes = 0;
  private section = -1;

  constructor(
    private readonly path: string,
    private readonly limits: StretchLimits,
  ) {
    this.ends = new Int32Array(2 * limits.mostLinks);
    this.rows = new Int32Array(limits.mostLinks);
    this.starts = new Int32Array(limits.mostLinks + 1);
  }

  /** False if the line belongs in the next stretch. */
  add(section: number, source: number, target: number, bytes: number): boolean {
    const { ends, rows, count, limits } = this;
    if (count > 0 && section === this.section && ends[2 * count - 2] === source && ends[2 * count - 1] === target)
      (rows[count - 1] as number)++;
    else {
      const mostLinks = section === this.section ? limits.mostLinks : Math.min(limits.enoughLinks, limits.mostLinks);
      if (count >= mostLinks || this.bytes >= limits.mostBytes) return false;
      ends[2 * count] = source;
      ends[2 * count + 1] = target;
      rows[count] = 1;
      this.section = section;
      this.count++;
    }
    this.bytes += bytes;
    this.starts[this.count] = this.bytes;
    return true;
  }

  close(isLast: boolean): Links {
    const { count, offset, bytes } = this;
    [this.count, this.offset, this.bytes] = [0, offset + bytes, 0];
    return {
      ends: this.ends.subarray(0, 2 * count),
      rows: this.rows.subarray(0, count),
      starts: this.starts.subarray(0, count + 1),
      text: readRange(this.path, offset, bytes),
      isLast,
    };
  }
}

/** Reads sorted lines that start `[section,source,target,`. Each stretch's arrays are used again for the next. */
export async function* readLinks(path: string, limits: StretchLimits): AsyncGenerator<Links> {
  const stretch = new Stretch(path, limits);
  let [block, start, place]: [Buffer, number, number] = [Buffer.alloc(0), 0, 0];
  const number = (): number => {
    let value = 0;
    while (block[++place] !== COMMA) value = value * 10 + (block[place] as number) - ZERO;
    return value;
  };
  const addsAll = (): boolean => {
    for (let end = 0; start < block.length; start = end) {
      place = start;
      const [section, source, target] = [number(), number(), number()];
      end = block.indexOf(LF, place) + 1;
      if (!stretch.add(section, source, target, end - start)) return false;
    }
    return true;
  };
  for await (block of readBlocks(path)) for (start = 0; !addsAll(); ) yield stretch.close(false);
  yield stretch.close(true);
}
