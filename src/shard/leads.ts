/** A queue of links that lead out of a pack, each with the node that it leads to. */
export class Leads {
  node = 0;
  link = 0;
  private pairs = new Int32Array(1024);
  private front = 0;
  private back = 0;

  clear(): void {
    [this.front, this.back] = [0, 0];
  }

  push(node: number, link: number): void {
    if (this.back === this.pairs.length) this.grow();
    this.pairs[this.back++] = node;
    this.pairs[this.back++] = link;
  }

  /** Moves the oldest to `node` and `link`, unless there is none. */
  shift(): boolean {
    if (this.front === this.back) return false;
    this.node = this.pairs[this.front++] as number;
    this.link = this.pairs[this.front++] as number;
    return true;
  }

  private grow(): void {
    const pairs = new Int32Array(2 * this.pairs.length);
    pairs.set(this.pairs);
    this.pairs = pairs;
  }
}
