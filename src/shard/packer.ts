import type { Adjacency } from "./adjacency.js";
import { MOST_CHUNK_BYTES } from "./cut.js";
import { NodeQueue } from "./nodequeue.js";
import { RoundRobin } from "./roundrobin.js";

/** The size of each link. */
export interface Links {
  rows: Int32Array;
  bytes: Float32Array;
}

export interface PackedChunk {
  rows: number;
  bytes: number;
  /** It needs none of the locks of this many chunks before it. */
  beside: number;
}

export interface PackLimits {
  mostRows: number;
  /** How many chunks in a row should be able to run at once. */
  concurrency: number;
  /** The edges are of more than one type. */
  hasTypes: boolean;
}

/** Neo4j's default `db.relationship_grouping_threshold`. The commit that takes a node past it locks all its edges. */
const HUB_DEGREE = 50;
const LEAST_NODE_QUOTA = 500;
/** For each row that a chunk may hold, so that no shape of graph makes packing quadratic. */
const STEPS_PER_ROW = 32;
/**
 * A node's state, side by side in one array: the last chunk with an edge of it, the last chunk to need its lock, how
 * many of its links are not packed, where its adjacency list now starts and ends, and its degree.
 */
const [TOUCHED, HELD, LEFT, OPEN, END, DEGREE, STATE] = [0, 1, 2, 3, 4, 5, 6] as const;

/**
 * Packs links into chunks that touch few nodes, and that need none of the locks of the chunks that run beside them. A
 * chunk grows by a node that has several links into it if there is one, else by a hub, else breadth first. A commit
 * locks its nodes and the newest edge of each, so a chunk holds its nodes, and the other ends of their newest edges.
 */
export class Packer {
  /** By link. Chunks count from 1, which leaves 0 for all those of earlier windows. */
  readonly chunkOf: Int32Array;
  /** The packer waits mostly on memory, so what it reads at each step is small: a bit by link, and a byte by node. */
  private readonly packedBits: Int32Array;
  /** `stamp` if this chunk has a link to the node, and one more if the node is in it. */
  private readonly marks: Uint8Array;
  private stamp = 0;
  private readonly states: Int32Array;
  /** Where chunks start. The largest hubs need many chunks each, and would end up alone if they did not go first. */
  private readonly seeds: [largestHubs: RoundRobin, hubs: RoundRobin, others: RoundRobin];
  /** A chunk takes no more nodes than this, to leave some for those that run beside it. */
  private readonly quota: number;
  private readonly mostRows: number;
  private readonly concurrency: number;
  private readonly hasTypes: boolean;
  private linksLeft: number;
  /** Of the current chunk. */
  private number = 0;
  /** Chunks up to this one have ended when the current one starts. */
  private ended = 0;

  private chunk: PackedChunk = { rows: 0, bytes: 0, beside: 0 };
  private nodes = 0;
  /** The other ends of its nodes' newest edges, each with the chunk that had the edge. */
  private readonly newestEnds = new NodeQueue();
  /** Nodes that are one link from the chunk: those that a hub brings, those with several such links, and all others. */
  private readonly spokes = new NodeQueue();
  private readonly multiLinked = new NodeQueue();
  private readonly frontier = new NodeQueue();
  private stepsLeft = 0;

  /** `graph` has the links, and after them the `newestShared` of the window before. */
  constructor(
    private readonly graph: Adjacency,
    private readonly links: Links,
    { mostRows, concurrency, hasTypes }: PackLimits,
  ) {
    [this.mostRows, this.concurrency, this.hasTypes] = [mostRows, concurrency, hasTypes];
    const count = graph.ordinals.length;
    this.linksLeft = links.rows.length;
    this.chunkOf = new Int32Array(graph.ends.length / 2);
    this.packedBits = new Int32Array((this.chunkOf.length >> 5) + 1);
    this.marks = new Uint8Array(count);
    this.states = new Int32Array(STATE * count);
    for (let node = 0, state = 0; node < count; node++, state += STATE) {
      this.states[state + LEFT] = this.states[state + DEGREE] = graph.degree(node);
      this.states[state + OPEN] = graph.first[node] as number;
      this.states[state + END] = graph.first[node + 1] as number;
    }
    for (let link = this.linksLeft; link < this.chunkOf.length; link++)
      this.close(link, graph.ends[2 * link] as number, graph.ends[2 * link + 1] as number);
    this.quota = concurrency === 1 ? Infinity : Math.max(LEAST_NODE_QUOTA, Math.floor(count / (4 * concurrency)));
    const nodes = new Int32Array(count);
    let hubCount = 0;
    for (let node = 0; node < count; node++) nodes[this.isHub(node) ? hubCount++ : count - 1 - node + hubCount] = node;
    const hubs = nodes.subarray(0, hubCount).sort((a, b) => graph.degree(b) - graph.degree(a));
    const largestHubs = hubs.findLastIndex((node) => graph.degree(node) >= Math.min(this.quota, mostRows)) + 1;
    this.seeds = [
      new RoundRobin(hubs.subarray(0, largestHubs)),
      new RoundRobin(hubs.subarray(largestHubs)),
      new RoundRobin(nodes.subarray(hubCount).reverse()),
    ];
  }

  next(): PackedChunk | undefined {
    if (this.linksLeft === 0) return undefined;
    const number = ++this.number;
    this.chunk = { rows: 0, bytes: 0, beside: 0 };
    [this.nodes, this.stamp] = [0, 2 * (1 + (number % 127))];
    if (this.stamp === 2) this.marks.fill(0);
    for (const queue of [this.spokes, this.multiLinked, this.frontier, this.newestEnds]) queue.clear();
    // Where too little is free, the chunk waits for one more of those before it.
    for (this.ended = Math.max(this.ended, number - this.concurrency); ; this.ended++) {
      this.fill();
      if (this.isFull() || this.chunk.rows > this.mostRows / 4 || this.runsAlone()) break;
    }
    for (const { newestEnds, states } = this; newestEnds.shift(); )
      if (states[STATE * newestEnds.node + TOUCHED] === newestEnds.via) states[STATE * newestEnds.node + HELD] = number;
    return { ...this.chunk, beside: number - 1 - this.ended };
  }

  /** Once all is packed: the ends, as ordinals, of the links that may be the newest edge of both. */
  newestShared(): Int32Array {
    const { ends, ordinals } = this.graph;
    const shared = new Int32Array(ends.length);
    let size = 0;
    for (let link = 0; link < this.chunkOf.length; link++) {
      const [a, b, chunk] = [ends[2 * link] as number, ends[2 * link + 1] as number, this.chunkOf[link]];
      if (this.states[STATE * a + TOUCHED] !== chunk || this.states[STATE * b + TOUCHED] !== chunk) continue;
      shared[size++] = ordinals[a] as number;
      shared[size++] = ordinals[b] as number;
    }
    return shared.slice(0, size);
  }

  private isHub(node: number): boolean {
    return (this.states[STATE * node + DEGREE] as number) >= HUB_DEGREE;
  }

  /** How many of its links a node takes at once. A hub must become dense in one commit, and end in half its turns. */
  private spokesAtOnce(node: number, isSeed: boolean): number {
    if (!this.isHub(node)) return 0;
    // Each return to a hub would lock an older edge for each type, which running chunks may need.
    if (this.hasTypes) return this.mostRows;
    const degree = this.graph.degree(node);
    if (!isSeed) return degree - (this.states[STATE * node + LEFT] as number) < HUB_DEGREE ? HUB_DEGREE : 0;
    const turns = this.links.rows.length / (this.concurrency * Math.min(this.quota, this.mostRows));
    return Math.max(HUB_DEGREE, Math.ceil((2 * degree) / turns));
  }

  private runsAlone(): boolean {
    return this.ended === this.number - 1;
  }

  private hasRoom(): boolean {
    return this.chunk.rows < this.mostRows && this.chunk.bytes < MOST_CHUNK_BYTES;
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
    const { spokes, multiLinked, frontier } = this;
    const [largestHubs, hubs, others] = this.seeds;
    const due = this.runsAlone() ? this.number : this.ended;
    this.stepsLeft = STEPS_PER_ROW * this.mostRows;
    let seedStepsLeft = this.runsAlone() ? Infinity : this.stepsLeft;
    while (!this.isFull()) {
      const seeds = largestHubs.hasDue(due) ? largestHubs : hubs.hasDue(due) ? hubs : others;
      if (spokes.shift()) this.follow(spokes);
      else if (seeds !== largestHubs && multiLinked.shift()) this.follow(multiLinked);
      else if ((seeds === others || this.stepsLeft <= 0) && frontier.shift()) this.follow(frontier);
      else if (seeds.hasDue(due) && seedStepsLeft > 0) seedStepsLeft -= this.startFromSeed(seeds);
      else return;
    }
  }

  /** Starts from the next node, if it has a link to a free one. Returns the steps that this took. */
  private startFromSeed(seeds: RoundRobin): number {
    const node = seeds.take();
    if (this.states[STATE * node + LEFT] === 0) return 0;
    seeds.putBack(node, this.number);
    if (!this.isFree(node)) return 1;
    const { lists } = this.graph;
    const start = this.states[STATE * node + OPEN] as number;
    const end = this.states[STATE * node + END] as number;
    let place = start;
    while (place < end && (this.isPacked(lists[place + 1] as number) || !this.isFree(lists[place] as number)))
      place += 2;
    if (place < end) {
      this.spokes.push(lists[place] as number, lists[place + 1] as number);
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

  /** Takes the node's links into the chunk, and notes where the others lead. */
  private touch(node: number, isSeed: boolean): void {
    const { states, marks, stamp, number } = this;
    const { lists } = this.graph;
    const state = STATE * node;
    const last = states[state + TOUCHED] as number;
    states[state + TOUCHED] = states[state + HELD] = number;
    marks[node] = stamp + 1;
    this.nodes++;
    const isHub = this.isHub(node);
    let spokeCount = this.spokesAtOnce(node, isSeed);
    let open = states[state + OPEN] as number;
    for (let place = open, end = states[state + END] as number; place < end; place += 2) {
      if (isHub && this.stepsLeft-- <= 0 && spokeCount === 0) break;
      const other = lists[place] as number;
      const link = lists[place + 1] as number;
      if (this.isPacked(link)) {
        // It was packed when the node was last touched, and is dropped from the list.
        this.newestEnds.push(other, last);
        lists[place] = lists[open] as number;
        lists[place + 1] = lists[open + 1] as number;
        open += 2;
        continue;
      }
      const mark = marks[other];
      if (mark === stamp + 1) {
        if (this.hasRoom()) this.take(link, node, other);
        continue;
      }
      marks[other] = stamp;
      if (spokeCount > 0 && this.isFree(other)) {
        spokeCount--;
        this.spokes.push(other, link);
      } else (mark === stamp ? this.multiLinked : this.frontier).push(other, link);
    }
    states[state + OPEN] = open;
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
    const { chunk, links } = this;
    this.chunkOf[link] = this.number;
    this.linksLeft--;
    this.close(link, a, b);
    chunk.rows += links.rows[link] as number;
    chunk.bytes += links.bytes[link] as number;
  }
}
