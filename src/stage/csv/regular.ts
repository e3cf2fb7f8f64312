import { readBytes } from "../../sources/bytes.js";
import type { FoundFile } from "../../sources/found.js";
import { LARGEST_RECORD_BYTES } from "../text.js";

const [QUOTE, CR, LF] = [0x22, 0x0d, 0x0a];
const [FIELD_START, BARE, QUOTED, QUOTE_SEEN, CR_SEEN] = [0, 1, 2, 3, 4];

/**
 * Counts the records of a file that follows RFC 4180 to the letter, and returns nothing for any other. DuckDB reads
 * only such files, because it silently accepts surplus empty fields and text around quotes.
 */
export async function countRegularRecords(
  file: FoundFile,
  { delimiter, width }: { delimiter: string; width: number },
  signal: AbortSignal,
): Promise<number | undefined> {
  const separator = delimiter.charCodeAt(0);
  const hasByteOrderMark = (bytes: Buffer): boolean => bytes.toString("utf8", 0, 3) === "\uFEFF";
  let [state, fields, records, length, blankLines] = [FIELD_START, 1, 0, 0, 0];
  let endsInCrlf: boolean | undefined;
  let isFirstPiece = true;
  for await (const bytes of readBytes(file, 1 << 20)) {
    signal.throwIfAborted();
    for (let index = isFirstPiece && hasByteOrderMark(bytes) ? 3 : 0; index < bytes.length; index++) {
      const byte = bytes[index];
      length++;
      if (state === QUOTED) {
        if (byte === QUOTE) state = QUOTE_SEEN;
      } else if (byte === LF) {
        endsInCrlf ??= state === CR_SEEN;
        if (endsInCrlf !== (state === CR_SEEN) || length > LARGEST_RECORD_BYTES) return undefined;
        if (length === (endsInCrlf ? 2 : 1)) blankLines++;
        else if (fields !== width || blankLines > 0) return undefined;
        else records++;
        state = FIELD_START;
        fields = 1;
        length = 0;
      } else if (state === CR_SEEN) return undefined;
      else if (byte === separator) {
        state = FIELD_START;
        fields++;
      } else if (byte === CR) state = CR_SEEN;
      else if (byte === QUOTE) {
        if (state === BARE) return undefined;
        state = QUOTED;
      } else if (state === QUOTE_SEEN) return undefined;
      else state = BARE;
    }
    isFirstPiece = false;
    if (length > LARGEST_RECORD_BYTES) return undefined;
  }
  if (length === 0) return records;
  return state === QUOTED || state === CR_SEEN || fields !== width || blankLines > 0 ? undefined : records + 1;
}
