/** An array of integers, dates or times takes as many bits for each number as its largest needs. A negative one needs all 64. */
import { ByteWriter } from "../../../util/bytewriter.js";
import { NUMBERS_HEADER, TYPES } from "./arrays.js";

/** An array of dates or times begins with its type and its kind. */
const TEMPORAL_HEADER = 2;
const NARROW = new ByteWriter();

function widthOf(longs: Uint8Array, first: number): number {
  let width = 1;
  for (let place = first; place < longs.length; place += 8)
    for (let byte = 7; 8 * byte + 8 > width; byte--)
      if (longs[place + byte] !== 0) width = Math.max(width, 8 * byte + 32 - Math.clz32(longs[place + byte] as number));
  return width;
}

/** Any other array is returned as it is. The next call overwrites the result. */
export function narrowed(array: Uint8Array): Uint8Array {
  if (array[0] !== TYPES.long && array[0] !== TYPES.temporal) return array;
  const first = NUMBERS_HEADER + (array[0] === TYPES.temporal ? TEMPORAL_HEADER : 0);
  const width = widthOf(array, first);
  if (width === 64) return array;
  const allBits = ((array.length - first) / 8) * width;
  NARROW.append(array, 0, first);
  let next = NARROW.take(Math.ceil(allBits / 8));
  const { buffer } = NARROW;
  buffer[first - 2] = allBits % 8 || 8;
  buffer[first - 1] = width;
  let word = 0;
  let bits = 0;
  for (let place = first; place < array.length; place += 8) {
    for (let byte = 0; 8 * byte < width; byte++) {
      word |= (array[place + byte] as number) << bits;
      bits += Math.min(8, width - 8 * byte);
      if (bits < 8) continue;
      buffer[next++] = word;
      word >>= 8;
      bits -= 8;
    }
  }
  if (bits > 0) buffer[next] = word;
  return NARROW.drain();
}
