import { seededRandom } from "../../src/generate/random.js";
import { range } from "../../src/util/lists.js";

const NUMBERS = `0 -0 -0.0 1 -1 7 42 1.0 1.5 1.50 1e2 1E+2 15e-1 1e-7 0.000001 1e20 1e21 1.23457E+11 1.234 -999 -999.0 -9.99e2
  9007199254740991.0 9007199254740992.0 9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775808
  -9223372036854775809 18446744073709551616 1e999 1e-999 3.4e39 0.1234567890123456789 20240229 NaN nan -nan Infinity -inf`;
const TEXTS = String.raw`| | 7|7 |1.5|1,5|1e2|x|NA|-999|true|No|é😀|\u00e9\ud83d\ude00|\u0037|a\"b\\u001f|\u001f\u0000\/\n|a;b|1;2| a ; b|[1, 2]|[\"a\"]|},{|2024-02-29|2023-02-29|2024-02-29T10:00:00Z|2024-02-29T10:00:00|2024-10-27T02:30:00+01:00[Europe/Paris]|infinity|10:30|10:30+01:00|P1D|{x: 1, y: 2}|123e4567-E89B-12d3-a456-426614174000|${"😀".repeat(90)}`;
const SCALARS = [...NUMBERS.split(/\s+/), ...TEXTS.split("|").map((text) => `"${text}"`), "true", "false", "null"];
const DAMAGE = [...'",:[]{}\\ \t0.eE-+\0\f\u00A0\uFEFF', "\\ud83d", "\\udc00", "\\u12", "tru", ",,"];

/** Makes JSON in unusual spellings, from a seed. */
export function oddJson(seed) {
  const random = seededRandom(seed);
  const below = (count) => Math.floor(random() * count);
  const pick = (items) => items[below(items.length)];
  const space = () => pick(["", "", "", " ", "\t "]);
  const members = (items) => items.map((item) => space() + item + space()) + (items.length && !below(9) ? "," : "");
  const object = (entries) => `{${members(entries.map(([key, item]) => `"${key}"${space()}:${space()}${item}`))}}`;
  const value = (depth = 0) => {
    const [kind, near] = [depth > 2 ? 9 : below(10), below(SCALARS.length)];
    if (kind === 0) return `[${members(range(below(3)).map(() => value(depth + 1)))}]`;
    if (kind < 3) return `[${members(range(below(4)).map(() => SCALARS[(near + below(2)) % SCALARS.length]))}]`;
    if (kind > 3) return SCALARS[near];
    return object(["x", "y"].slice(below(2)).map((key) => [key, below(2) ? pick(["1", "2.50"]) : value(depth + 1)]));
  };
  const damaged = (text) => {
    const [characters, place] = [[...text], below([...text].length + 1)];
    characters.splice(place, below(2), pick(["", ...DAMAGE]));
    return characters.join("");
  };
  return { below, pick, object, value, damaged };
}
