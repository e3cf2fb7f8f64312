/** Adjacency lists. Nodes are numbered from 0 here, so the arrays grow with the links and not the graph. */
export class Adjacency {
  /** By node. */
  readonly ordinals: Int32Array;
  /** Each link's two nodes, in turn. */
  readonly ends: Int32Array;
  /** Pairs of the node at the other end and the link, side by side since they are read together. */
  readonly lists: Int32Array;
  /** A node's list runs from its entry here to the next node's. */
  readonly first: Int32Array;

  /** The ordinals in `parts` are below `nodes`. */
  constructor(parts: Int32Array[], nodes: number) {
    // By ordinal, one more than its node's number.
    const numbers = new Int32Array(nodes);
    const size = parts.reduce((total, part) => total + part.length, 0);
    const ends = new Int32Array(size);
    const ordinals = new Int32Array(Math.min(size, nodes));
    let count = 0;
    let next = 0;
    for (const part of parts) {
      for (let index = 0; index < part.length; index++) {
        const ordinal = part[index] as number;
        if (numbers[ordinal] === 0) {
          ordinals[count] = ordinal;
          numbers[ordinal] = ++count;
        }
        ends[next++] = (numbers[ordinal] as number) - 1;
      }
    }
    this.ends = ends;
    this.ordinals = ordinals.subarray(0, count);
    this.first = new Int32Array(count + 1);
    this.lists = new Int32Array(2 * size);
    this.list();
  }

  degree(node: number): number {
    return ((this.first[node + 1] as number) - (this.first[node] as number)) >> 1;
  }

  /** A counting sort. Each list fills from its end, which leaves `first` at its start. */
  private list(): void {
    const { ends, first, lists } = this;
    for (let end = 0; end < ends.length; end++) (first[ends[end] as number] as number) += 2;
    for (let node = 1; node < first.length; node++) (first[node] as number) += first[node - 1] as number;
    for (let end = ends.length - 1; end >= 0; end--) {
      const node = ends[end] as number;
      const place = (first[node] as number) - 2;
      first[node] = place;
      lists[place] = ends[end ^ 1] as number;
      lists[place + 1] = end >> 1;
    }
  }
}
