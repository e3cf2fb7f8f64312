/** A slot is three words: an id's upper 32 bits, its next 27, and a bit for each of the 32 ids that share those. */
const SLOT = 3;
const FIRST_SLOTS = 4;

const newTable = (slots: number): Int32Array => new Int32Array(new SharedArrayBuffer(4 * SLOT * slots));

/** The place of the slot that holds this id, or of the empty slot that would. */
function slotOf(table: Int32Array, high: number, middle: number): number {
  const slots = table.length / SLOT;
  let slot = Math.imul(middle ^ Math.imul(high, 0x85ebca6b), 0x9e3779b1) >>> (Math.clz32(slots) + 1);
  while (table[SLOT * slot + 2] !== 0 && (table[SLOT * slot] !== high || table[SLOT * slot + 1] !== middle))
    slot = (slot + 1) % slots;
  return SLOT * slot;
}

/**
 * A set of node ids, as a hash table that other threads can read without copying it. Ids that follow each other take
 * about a byte each. They may also be far apart.
 */
export class IdSet {
  size = 0;
  private usedSlots = 0;

  /** Another set's `table` gives a view of that set, for reading only. */
  constructor(public table: Int32Array = newTable(FIRST_SLOTS)) {}

  has(id: number): boolean {
    return ((this.table[slotOf(this.table, (id / 2 ** 32) | 0, id >>> 5) + 2] as number) & (1 << id)) !== 0;
  }

  /** Returns whether it is new. */
  add(id: number): boolean {
    const high = (id / 2 ** 32) | 0;
    const place = slotOf(this.table, high, id >>> 5);
    const bits = this.table[place + 2] as number;
    if (bits & (1 << id)) return false;
    this.table[place] = high;
    this.table[place + 1] = id >>> 5;
    this.table[place + 2] = bits | (1 << id);
    this.size++;
    if (bits === 0 && ++this.usedSlots > (0.75 * this.table.length) / SLOT) this.grow();
    return true;
  }

  addAll(ids: number[]): void {
    for (const id of ids) this.add(id);
  }

  /** All the ids, in parts of at most this many. */
  inParts(most: number): Float64Array[] {
    const [{ table }, ids, parts] = [this, new Float64Array(this.size), [] as Float64Array[]];
    for (let place = 0, count = 0; place < table.length; place += SLOT) {
      const first = 2 ** 32 * (table[place] as number) + 32 * (table[place + 1] as number);
      for (let bit = 0; bit < 32; bit++) if ((table[place + 2] as number) & (1 << bit)) ids[count++] = first + bit;
    }
    ids.sort();
    for (let start = 0; start < ids.length; start += most) parts.push(ids.slice(start, start + most));
    return parts;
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
