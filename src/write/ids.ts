/** The server's id for each ordinal, in memory that all threads share. */
export class NodeIds {
  /** Each id plus one, so that fresh memory knows none. */
  constructor(readonly cells: Float64Array) {}

  static forOrdinals(count: number): NodeIds {
    return new NodeIds(new Float64Array(new SharedArrayBuffer(8 * count)));
  }

  get(ordinal: number): number | undefined {
    const cell = this.cells[ordinal];
    return cell ? cell - 1 : undefined;
  }

  set(ordinal: number, id: number | undefined): void {
    this.cells[ordinal] = id === undefined ? 0 : id + 1;
  }

  knownOrdinals(): number[] {
    const ordinals: number[] = [];
    for (const [ordinal, cell] of this.cells.entries()) if (cell) ordinals.push(ordinal);
    return ordinals;
  }

  clear(): void {
    this.cells.fill(0);
  }
}

/** A slot of an `IdSet` is three words: an id's upper 32 bits, its next 27, and a bit for each of the 32 ids that share those. */
const SLOT = 3;
const FIRST_SLOTS = 64;

const newTable = (slots: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * SLOT * slots));

/** The place of the slot that holds these ids, or of the empty slot that would. */
function slotOf(table: Int32Array, high: number, middle: number): number {
  const slots = table.length / SLOT;
  let slot = Math.imul(middle ^ Math.imul(high, 0x85ebca6b), 0x9e3779b1) >>> (Math.clz32(slots) + 1);
  while (table[SLOT * slot + 2] !== 0 && (table[SLOT * slot] !== high || table[SLOT * slot + 1] !== middle))
    slot = (slot + 1) % slots;
  return SLOT * slot;
}

const highOf = (id: number | bigint): number => (typeof id === "bigint" ? Number(id >> 32n) : id / 2 ** 32) | 0;
const lowOf = (id: number | bigint): number => (typeof id === "bigint" ? Number(id & 0xffffffffn) : id) | 0;

/**
 * A set of 64-bit ids, as a hash table that other threads can read without copying it. Ids that follow each other take
 * about a byte each. They may also be far apart, as the relationship ids of Neo4j's block format are.
 */
export class IdSet {
  size = 0;
  private usedSlots = 0;

  /** Another set's `table` gives a view of that set, for `has` only. */
  constructor(public table: Int32Array = newTable(FIRST_SLOTS)) {}

  has(id: number | bigint): boolean {
    const low = lowOf(id);
    return ((this.table[slotOf(this.table, highOf(id), low >>> 5) + 2] as number) & (1 << low)) !== 0;
  }

  add(id: number | bigint): void {
    const [high, low] = [highOf(id), lowOf(id)];
    const place = slotOf(this.table, high, low >>> 5);
    const bits = this.table[place + 2] as number;
    if (bits & (1 << low)) return;
    this.table[place] = high;
    this.table[place + 1] = low >>> 5;
    this.table[place + 2] = bits | (1 << low);
    this.size++;
    if (bits === 0 && ++this.usedSlots > (0.75 * this.table.length) / SLOT) this.grow();
  }

  private grow(): void {
    const old = this.table;
    this.table = newTable((2 * old.length) / SLOT);
    for (let place = 0; place < old.length; place += SLOT) {
      if (old[place + 2] === 0) continue;
      const slot = slotOf(this.table, old[place] as number, old[place + 1] as number);
      for (let word = 0; word < SLOT; word++) this.table[slot + word] = old[place + word] as number;
    }
  }
}
