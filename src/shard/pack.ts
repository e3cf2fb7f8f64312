import { MOST_BYTES } from "./cut.js";
import type { Links } from "./links.js";
import type { Neighbours } from "./neighbours.js";
import { NodeQueue } from "./queue.js";
import { Turns } from "./turns.js";

export interface Pack {
  rows: number;
  bytes: number;
  /** It needs none of the locks of this many packs before it. */
  beside: number;
}

export interface Packing {
  mostRows: number;
  window: number;
  /** The edges are of more than one type. */
  hasTypes: boolean;
}

/** Neo4j's default `db.relationship_grouping_threshold`. The commit that takes a node past it locks all its edges. */
const HUB_DEGREE = 50;
const LEAST_NODE_QUOTA = 500;
/** For each row that a pack may hold, so that no shape of graph makes packing quadratic. */
const STEPS_PER_ROW = 32;
/**
 * A node's state, side by side: the last pack to touch it and to hold it, how many of its links are not packed, where
 * its list now starts and ends, and its degree.
 */
const [TOUCHED, HELD, LEFT, OPEN, END, DEGREE, STATE] = [0, 1, 2, 3, 4, 5, 6] as const;

/**
 * Packs links into chunks that touch few nodes, and that need none of the locks of the `window - 1` before them. A pack
 * grows by a node that has several links into it if there is one, else by a hub, else breadth first. A commit locks its
 * nodes and the newest edge of each, so a pack holds its nodes, and those whose newest edge may be the same one.
 */
export class Packer {
  /** By link. Packs count from 1, and 0 stands for all earlier stretches. */
  readonly packOf: Int32Array;
  /** The packer waits mostly on memory, so what it reads at each step is small: a bit by link, and a byte by node. */
  private readonly packedBits: Int32Array;
  /** `stamp` if this pack has a link to the node, and one more if it has touched it. */
  private readonly sightings: Uint8Array;
  private stamp = 0;
  private readonly states: Int32Array;
  /** The largest hubs need many packs each, and would be left to end alone if they did not go first. */
  private readonly turns: [giants: Turns, hubs: Turns, others: Turns];
  /** A pack takes no more nodes than this, to leave some for the rest of its window. */
  private readonly quota: number;
  private readonly mostRows: number;
  private readonly window: number;
  private readonly hasTypes: boolean;
  private linksLeft: number;
  private number = 0;
  /** Packs up to this one have ended when the current one starts. */
  private ended = 0;

  private pack: Pack = { rows: 0, bytes: 0, beside: 0 };
  private nodes = 0;
  /** The other ends of its nodes' newest edges, each with the pack that had the edge. */
  private readonly partners = new NodeQueue();
  /** Nodes by a link from the pack: those of a hub's share, those with several such links, and all others. */
  private readonly stars = new NodeQueue();
  private readonly bargains = new NodeQueue();
  private readonly frontier = new NodeQueue();
  private stepsLeft = 0;

  /** `graph` has the links, and after them the `newestShared` of the stretch before. */
  constructor(
    private readonly graph: Neighbours,
    private readonly links: Pick<Links, "rows" | "starts">,
    { mostRows, window, hasTypes }: Packing,
  ) {
    [this.mostRows, this.window, this.hasTypes] = [mostRows, window, hasTypes];
    const count = graph.ordinals.length;
    this.linksLeft = links.rows.length;
    this.packOf = new Int32Array(graph.ends.length / 2);
    this.packedBits = new Int32Array((this.packOf.length >> 5) + 1);
    this.sightings = new Uint8Array(count);
    this.states = new Int32Array(STATE * count);
    for (let node = 0, state = 0; node < count; node++, state += STATE) {
      this.states[state + LEFT] = this.states[state + DEGREE] = graph.degree(node);
      this.states[state + OPEN] = graph.first[node] as number;
      this.states[state + END] = graph.first[node + 1] as number;
    }
    for (let link = this.linksLeft; link < this.packOf.length; link++)
      this.close(link, graph.ends[2 * link] as number, graph.ends[2 * link + 1] as number);
    this.quota = Math.max(LEAST_NODE_QUOTA, Math.floor(count / (4 * window)));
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
    [this.nodes, this.stamp] = [0, 2 * (1 + (number % 127))];
    if (this.stamp === 2) this.sightings.fill(0);
    for (const queue of [this.stars, this.bargains, this.frontier, this.partners]) queue.clear();
    // Where too little is free, the pack waits for one more of those before it.
    for (this.ended = Math.max(this.ended, number - this.window); ; this.ended++) {
      this.fill();
      if (this.isFull() || this.pack.rows > this.mostRows / 4 || this.runsAlone()) break;
    }
    for (const { partners, states } = this; partners.shift(); )
      if (states[STATE * partners.node + TOUCHED] === partners.via) states[STATE * partners.node + HELD] = number;
    return { ...this.pack, beside: number - 1 - this.ended };
  }

  /** Once all is packed: the ends, as ordinals, of the links that may be the newest edge of both. */
  newestShared(): Int32Array {
    const { ends, ordinals } = this.graph;
    const shared = new Int32Array(ends.length);
    let size = 0;
    for (let link = 0; link < this.packOf.length; link++) {
      const [a, b, pack] = [ends[2 * link] as number, ends[2 * link + 1] as number, this.packOf[link]];
      if (this.states[STATE * a + TOUCHED] !== pack || this.states[STATE * b + TOUCHED] !== pack) continue;
      shared[size++] = ordinals[a] as number;
      shared[size++] = ordinals[b] as number;
    }
    return shared.slice(0, size);
  }

  private isHub(node: number): boolean {
    return (this.states[STATE * node + DEGREE] as number) >= HUB_DEGREE;
  }

  /** How many of its links a node takes at once. A hub must become dense in one commit, and end in half its turns. */
  private starOf(node: number, isTurn: boolean): number {
    if (!this.isHub(node)) return 0;
    // Each return to a hub would lock an older edge for each type, which running packs may need.
    if (this.hasTypes) return this.mostRows;
    const degree = this.graph.degree(node);
    if (!isTurn) return degree - (this.states[STATE * node + LEFT] as number) < HUB_DEGREE ? HUB_DEGREE : 0;
    const turns = this.links.rows.length / (this.window * Math.min(this.quota, this.mostRows));
    return Math.max(HUB_DEGREE, Math.ceil((2 * degree) / turns));
  }

  private runsAlone(): boolean {
    return this.ended === this.number - 1;
  }

  private hasRoom(): boolean {
    return this.pack.rows < this.mostRows && this.pack.bytes < MOST_BYTES;
  }

  private isFull(): boolean {
    return !this.hasRoom() || this.nodes >= this.quota || this.linksLeft === 0;
  }

  private isFree(node: number): boolean {
    return (
      (this.states[STATE * node + HELD] as number) <= this.ended || this.states[STATE * node + TOUCHED] === this.number
    );
  }

  private fill(): void {
    const { stars, bargains, frontier } = this;
    const [giants, hubs, others] = this.turns;
    const due = this.runsAlone() ? this.number : this.ended;
    this.stepsLeft = STEPS_PER_ROW * this.mostRows;
    let turnsLeft = this.runsAlone() ? Infinity : this.stepsLeft;
    while (!this.isFull()) {
      const turns = giants.hasDue(due) ? giants : hubs.hasDue(due) ? hubs : others;
      if (stars.shift()) this.follow(stars);
      else if (turns !== giants && bargains.shift()) this.follow(bargains);
      else if ((turns === others || this.stepsLeft <= 0) && frontier.shift()) this.follow(frontier);
      else if (turns.hasDue(due) && turnsLeft > 0) turnsLeft -= this.giveTurn(turns);
      else return;
    }
  }

  /** Starts from the next node, if it has a link to a free one. Returns the steps that this took. */
  private giveTurn(turns: Turns): number {
    const node = turns.take();
    if (this.states[STATE * node + LEFT] === 0) return 0;
    turns.putBack(node, this.number);
    if (!this.isFree(node)) return 1;
    const { lists } = this.graph;
    const start = this.states[STATE * node + OPEN] as number;
    const end = this.states[STATE * node + END] as number;
    let place = start;
    while (place < end && (this.isPacked(lists[place + 1] as number) || !this.isFree(lists[place] as number)))
      place += 2;
    if (place < end) {
      this.stars.push(lists[place] as number, lists[place + 1] as number);
      // A hub that comes round again finds one link a turn, so the frontier soon takes over.
      if (this.states[STATE * node + TOUCHED] === this.number) this.stepsLeft -= (place - start) >> 1;
      else this.touch(node, true);
    }
    return 1 + ((place - start) >> 1);
  }

  private follow({ node, via: link }: NodeQueue): void {
    if (!this.isFree(node)) return;
    if (this.states[STATE * node + TOUCHED] !== this.number) this.touch(node, false);
    if (!this.isPacked(link) && this.hasRoom())
      this.take(link, this.graph.ends[2 * link] as number, this.graph.ends[2 * link + 1] as number);
  }

  /** Takes the node's links into the pack, and notes where the others lead. */
  private touch(node: number, isTurn: boolean): void {
    const { states, sightings, stamp, number } = this;
    const { lists } = this.graph;
    const state = STATE * node;
    const last = states[state + TOUCHED] as number;
    states[state + TOUCHED] = states[state + HELD] = number;
    sightings[node] = stamp + 1;
    this.nodes++;
    const isHub = this.isHub(node);
    let star = this.starOf(node, isTurn);
    let open = this.states[STATE * node + OPEN] as number;
    for (let place = open, end = states[state + END] as number; place < end; place += 2) {
      if (isHub && this.stepsLeft-- <= 0 && star === 0) break;
      const other = lists[place] as number;
      const link = lists[place + 1] as number;
      if (this.isPacked(link)) {
        // It was packed when the node was last touched, and is dropped from the list.
        this.partners.push(other, last);
        lists[place] = lists[open] as number;
        lists[place + 1] = lists[open + 1] as number;
        open += 2;
        continue;
      }
      const sighting = sightings[other];
      if (sighting === stamp + 1) {
        if (this.hasRoom()) this.take(link, node, other);
        continue;
      }
      sightings[other] = stamp;
      if (star > 0 && this.isFree(other)) {
        star--;
        this.stars.push(other, link);
      } else (sighting === stamp ? this.bargains : this.frontier).push(other, link);
    }
    this.states[STATE * node + OPEN] = open;
  }

  private isPacked(link: number): boolean {
    return ((this.packedBits[link >> 5] as number) & (1 << link)) !== 0;
  }

  private close(link: number, a: number, b: number): void {
    (this.packedBits[link >> 5] as number) |= 1 << link;
    (this.states[STATE * a + LEFT] as number)--;
    (this.states[STATE * b + LEFT] as number)--;
  }

  private take(link: number, a: number, b: number): void {
    const { pack, links } = this;
    this.packOf[link] = this.number;
    this.linksLeft--;
    this.close(link, a, b);
    pack.rows += links.rows[link] as number;
    pack.bytes += (links.starts[link + 1] as number) - (links.starts[link] as number);
  }
}
