/** Texts, UUIDs and booleans. */
import { writeText } from "../sink.js";
import { equalsBytes, type Reader, stripped, strippedEnd, strippedStart, UNREADABLE } from "./reader.js";

export const readText: Reader = (bytes, start, end, sink) => {
  sink.text(bytes, start, end);
  return 0;
};

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

export const readUuid: Reader = (bytes, start, end, sink) => {
  const text = stripped(bytes, start, end);
  if (!UUID.test(text)) return UNREADABLE;
  writeText(text.toLowerCase(), sink);
  return 0;
};

/** A short word as one number, with 6 bits for each letter or digit and no regard to case. Any other text gives -1. */
function codeOf(bytes: Buffer, start: number, end: number): number {
  if (end - start > 5) return -1;
  let code = 0;
  for (let at = start; at < end; at++) {
    const byte = bytes[at] as number;
    if (((byte | 0x20) - 0x61) >>> 0 < 26) code = (code << 6) | (byte & 0x1f);
    else if ((byte - 0x30) >>> 0 < 10) code = (code << 6) | byte;
    else return -1;
  }
  return code;
}

const entries = (words: string, value: boolean): [number, boolean][] =>
  words.split(" ").map((word) => [codeOf(Buffer.from(word), 0, word.length), value]);
const BOOLEANS = new Map([...entries("true t yes y 1", true), ...entries("false f no n 0", false)]);

export const readBoolean: Reader = (bytes, start, end, sink) => {
  const first = strippedStart(bytes, start, end);
  const value = BOOLEANS.get(codeOf(bytes, first, strippedEnd(bytes, first, end)));
  if (value === undefined) return UNREADABLE;
  sink.boolean(value);
  return 0;
};

const [TRUE, FALSE] = [Buffer.from("true"), Buffer.from("false")];

/** neo4j-admin takes any other text for false. */
export const readOnlyTrue: Reader = (bytes, start, end, sink) => {
  sink.boolean(
    equalsBytes(bytes, start, end, TRUE) ||
      (!equalsBytes(bytes, start, end, FALSE) && /^\p{Zs}*true\p{Zs}*$/u.test(bytes.toString("utf8", start, end))),
  );
  return 0;
};
