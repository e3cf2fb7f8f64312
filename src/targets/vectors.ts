/** Memgraph keeps a vector inside its index, so the index decides what the property may hold. */
import { counted, quoted, shortened } from "../util/wording.js";
import { describeIndex, type Index, searchTitle } from "./schema.js";
import { formatValue } from "./values.js";

/** One that the database has, or will have after the load. Plain data, for the worker threads. */
export interface VectorIndex extends Index {
  isStored: boolean;
  /** Its type of number, where that has fewer than 32 bits and the input did not ask for it. */
  narrowsTo?: string;
  /** How to load without it. */
  advice: string;
}

/** Why the index would not keep this item. Rounding a float to 32 bits counts as keeping it. */
function faultOfItem(item: unknown): string | undefined {
  if (typeof item === "bigint")
    return BigInt(Math.fround(Number(item))) === item ? undefined : ` as floats of 32 bits, which cannot hold ${item}`;
  if (typeof item !== "number") return "";
  return Number.isFinite(Math.fround(item)) === Number.isFinite(item) ? undefined : " between -3.4e38 and 3.4e38";
}

/** Nothing, for a value that fits. Otherwise what a message must add to "lists of 2 numbers". */
function faultOf(value: unknown, { dimensions }: Index): string | undefined {
  if (!Array.isArray(value) || (value.length > 0 && value.length !== dimensions)) return "";
  for (const item of value) {
    const fault = faultOfItem(item);
    if (fault !== undefined) return fault;
  }
  return undefined;
}

export function fitsIndex(value: unknown, index: Index): value is (number | bigint)[] {
  return faultOf(value, index) === undefined;
}

/** Nothing, if the index can take the value. Otherwise it gives the sentence, once it is told whose value that is. */
export function objectionTo(
  value: unknown,
  index: Index & Pick<VectorIndex, "narrowsTo">,
): ((holder: string) => string) | undefined {
  if (value === undefined || value === null) return undefined;
  const fault = index.narrowsTo ? ` as ${index.narrowsTo}, which changes them` : faultOf(value, index);
  if (fault === undefined) return undefined;
  return (holder) =>
    `The vector index ${quoted(searchTitle(index))} on ${describeIndex(index)} takes lists of ` +
    `${counted(index.dimensions ?? 0, "number")}${fault}, and ${holder} ${shortened(formatValue(value))}.`;
}
