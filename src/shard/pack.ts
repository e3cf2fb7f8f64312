import { MOST_BYTES } from "./cut.js";
import type { Links } from "./links.js";
import type { Neighbours } from "./neighbours.js";
import { Turns } from "./turns.js";

export interface Pack {
  rows: number;
  bytes: number;
  /** It needs none of the locks of this many packs before it. */
  beside: number;
}

/** Neo4j's default `db.relationship_grouping_threshold`. The commit that takes a node past it locks all its edges. */
const HUB_DEGREE = 50;
const LEAST_NODE_QUOTA = 500;
/** For each row that a pack may hold, so that no shape of graph makes packing quadratic. */
const STEPS_PER_ROW = 64;
const NONE = -1;

/**
 * Packs links into chunks that touch few nodes, and that need none of the locks of the `window - 1` before them. Hubs
 * go first, and the rest breadth first. A commit locks its nodes and the newest edge of each, so a pack holds its
 * nodes, and those whose newest edge may be the same one.
 */
export class Packer {
  /** By link. Packs count from 1, and 0 stands for all earlier stretches. */
  readonly packOf: Int32Array;
  /** By node: the last pack to touch it, and to hold it. Its list has only packed links before `open`. */
  private readonly touchedBy: Int32Array;
  private readonly heldBy: Int32Array;
  private readonly open: Int32Array;
  /** The largest hubs need many packs each, and would be left to end alone if they did not go first. */
  private readonly turns: [giants: Turns, hubs: Turns, others: Turns];
  /** A pack takes no more nodes than this, to leave some for the rest of its window. */
  private readonly quota: number;
  /** In a dense graph, the links of half a star's leaves fill a pack with far fewer nodes than a whole star does. */
  private readonly largestStar: number;
  private linksLeft: number;
  private number = 0;
  /** Packs up to this one have ended when the current one starts. */
  private ended = 0;

  private pack: Pack = { rows: 0, bytes: 0, beside: 0 };
  private touched: number[] = [];
  private partners: number[] = [];
  private searched = 0;
  /** The centre of a star that was cut short. From then on, the search goes on from its leaves. */
  private centre = NONE;
  private stepsLeft = 0;
  private hubStepsLeft = 0;

  /** `graph` has the links, and after them the `newestShared` of the stretch before. */
  constructor(
    private readonly graph: Neighbours,
    private readonly links: Pick<Links, "rows" | "starts">,
    private readonly mostRows: number,
    private readonly window: number,
  ) {
    const count = graph.ordinals.length;
    this.linksLeft = links.rows.length;
    this.packOf = new Int32Array(graph.ends.length / 2).fill(NONE, 0, this.linksLeft);
    this.touchedBy = new Int32Array(count);
    this.heldBy = new Int32Array(count);
    this.open = graph.first.slice();
    this.quota = Math.max(LEAST_NODE_QUOTA, Math.floor(count / (4 * window)));
    this.largestStar = graph.ends.length >= HUB_DEGREE * count ? this.quota >> 1 : this.quota;
    const nodes = new Int32Array(count);
    let hubCount = 0;
    for (let node = 0; node < count; node++) nodes[this.isHub(node) ? hubCount++ : count - 1 - node + hubCount] = node;
    const hubs = nodes.subarray(0, hubCount).sort((a, b) => graph.degree(b) - graph.degree(a));
    const giants = hubs.findLastIndex((node) => graph.degree(node) >= Math.min(this.quota, mostRows)) + 1;
    this.turns = [
      new Turns(hubs.subarray(0, giants)),
      new Turns(hubs.subarray(giants)),
      new Turns(nodes.subarray(hubCount).reverse()),
    ];
  }

  next(): Pack | undefined {
    if (this.linksLeft === 0) return undefined;
    const number = ++this.number;
    this.pack = { rows: 0, bytes: 0, beside: 0 };
    [this.touched, this.partners, this.searched, this.centre] = [[], [], 0, NONE];
    this.hubStepsLeft = STEPS_PER_ROW * this.mostRows;
    // Where too little is free, the pack waits for one more of those before it.
    for (this.ended = Math.max(this.ended, number - this.window); ; this.ended++) {
      this.fill();
      if (this.isFull() || this.pack.rows > this.mostRows / 4 || this.runsAlone()) break;
    }
    for (const node of this.partners) this.heldBy[node] = number;
    return { ...this.pack, beside: number - 1 - this.ended };
  }

  /** Once all is packed: the ends, as ordinals, of the links that may be the newest edge of both. */
  newestShared(): Int32Array {
    const { ends, ordinals } = this.graph;
    const shared = new Int32Array(ends.length);
    let size = 0;
    for (let link = 0; link < this.packOf.length; link++) {
      const [a, b, pack] = [ends[2 * link] as number, ends[2 * link + 1] as number, this.packOf[link]];
      if (this.touchedBy[a] !== pack || this.touchedBy[b] !== pack) continue;
      shared[size++] = ordinals[a] as number;
      shared[size++] = ordinals[b] as number;
    }
    return shared.slice(0, size);
  }

  private isHub(node: number): boolean {
    return this.graph.degree(node) >= HUB_DEGREE;
  }

  private runsAlone(): boolean {
    return this.ended === this.number - 1;
  }

  private isFull(): boolean {
    const { rows, bytes } = this.pack;
    return rows >= this.mostRows || bytes >= MOST_BYTES || this.touched.length >= this.quota || this.linksLeft === 0;
  }

  private isFree(node: number): boolean {
    return (this.heldBy[node] as number) <= this.ended || this.touchedBy[node] === this.number;
  }

  private fill(): void {
    const [giants, hubs, others] = this.turns;
    const due = this.runsAlone() ? this.number : this.ended;
    this.stepsLeft = STEPS_PER_ROW * this.mostRows;
    while (!this.isFull() && (this.stepsLeft > 0 || this.runsAlone())) {
      const turns = giants.hasDue(due) ? giants : hubs.hasDue(due) ? hubs : others;
      if (this.searched < this.touched.length && (this.centre !== NONE || turns === others)) {
        const node = this.touched[this.searched++] as number;
        if (this.centre === NONE ? !this.isHub(node) : node !== this.centre) this.expand(node);
      } else if (turns.hasDue(due)) {
        const node = turns.take();
        if (this.isFree(node)) this.expand(node);
        if (this.open[node] !== this.graph.first[node + 1]) turns.putBack(node, this.number);
        this.stepsLeft--;
      } else return;
    }
  }

  /** Takes the node's links to free nodes. */
  private expand(node: number): void {
    const { graph, packOf } = this;
    const end = graph.first[node + 1] as number;
    const most = this.touched.length + this.largestStar;
    let open = this.open[node] as number;
    let place = open;
    for (; place < end && !this.isFull(); place += 2) {
      const link = graph.lists[place + 1] as number;
      if (packOf[link] === NONE) {
        const other = graph.lists[place] as number;
        if (!this.isFree(other)) continue;
        if (this.touched.length >= most) {
          this.centre = node;
          break;
        }
        this.take(link);
        this.touch(node);
        this.touch(other);
      }
      graph.swap(place, open);
      open += 2;
    }
    this.open[node] = open;
    this.stepsLeft -= (place - open) >> 1;
  }

  /** Also takes its links to the pack's other nodes, which cost no more locks. */
  private touch(node: number): void {
    const { graph, touchedBy, number } = this;
    const last = touchedBy[node];
    if (last === number) return;
    touchedBy[node] = number;
    this.heldBy[node] = number;
    this.touched.push(node);
    if (this.isHub(node)) {
      if (graph.degree(node) > this.hubStepsLeft) return;
      this.hubStepsLeft -= graph.degree(node);
    }
    const { lists, first } = graph;
    for (let place = first[node] as number, end = first[node + 1] as number; place < end; place += 2) {
      const other = lists[place] as number;
      const link = lists[place + 1] as number;
      const touchedIn = touchedBy[other];
      if (touchedIn === number) {
        if (this.packOf[link] === NONE && !this.isFull()) this.take(link);
      } else if (touchedIn === last && (last !== 0 || link >= this.links.rows.length)) this.partners.push(other);
    }
  }

  private take(link: number): void {
    const { pack, links } = this;
    this.packOf[link] = this.number;
    this.linksLeft--;
    pack.rows += links.rows[link] as number;
    pack.bytes += (links.starts[link + 1] as number) - (links.starts[link] as number);
  }
}
