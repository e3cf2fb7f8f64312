/** Writes JSON's tokens as UTF-8. To join strings and then encode them takes several times as long. */
import { ByteWriter } from "../util/bytewriter.js";

const [QUOTE, BACKSLASH, ZERO] = [0x22, 0x5c, 0x30];
/** Past this, the engine's own escaping is the faster. */
const SHORT_TEXT = 64;
const DAY_MS = 86_400_000;

export class JsonWriter extends ByteWriter {
  /** Times in a row often share their day. */
  private day = { number: Number.NaN, text: "" };

  byte(code: number): void {
    this.marker(code, 0);
  }

  /** For what is JSON already. */
  raw(json: string): void {
    const start = this.take(json.length);
    const { buffer } = this;
    let bits = json.length > SHORT_TEXT ? 0x80 : 0;
    for (let index = 0; index < json.length && bits < 0x80; index++)
      bits |= buffer[start + index] = json.charCodeAt(index);
    if (bits < 0x80) return;
    this.take(2 * json.length);
    this.length = start + this.buffer.write(json, start);
  }

  text(text: string): void {
    if (text.length > SHORT_TEXT || !this.shortText(text)) this.raw(JSON.stringify(text));
  }

  /** As `toISOString` writes it, in quotes. */
  date(date: Date): void {
    const number = Math.floor(date.getTime() / DAY_MS);
    if (number !== this.day.number) this.day = { number, text: `"${date.toISOString().slice(0, -13)}` };
    const time = date.getTime() - number * DAY_MS;
    this.raw(this.day.text);
    this.raw('00:00:00.000Z"');
    this.digitsBefore(12, Math.floor(time / 3_600_000));
    this.digitsBefore(9, Math.floor(time / 60_000) % 60);
    this.digitsBefore(6, Math.floor(time / 1000) % 60);
    this.digitsBefore(2, time % 1000);
  }

  /** Writes a number over the zeros that end so many bytes before the end. */
  private digitsBefore(bytes: number, number: number): void {
    for (let place = this.length - bytes - 1; number > 0; number = (number / 10) | 0)
      this.buffer[place--] = ZERO + (number % 10);
  }

  /** Writes nothing, and returns false, for a text with a control character or one that takes three bytes. */
  private shortText(text: string): boolean {
    const start = this.take(2 * text.length + 2);
    const { buffer } = this;
    let place = start;
    buffer[place++] = QUOTE;
    for (let index = 0; index < text.length; index++) {
      const code = text.charCodeAt(index);
      if (code < 0x20 || code >= 0x800) {
        this.length = start;
        return false;
      }
      if (code >= 0x80) buffer[place++] = 0xc0 | (code >> 6);
      else if (code === QUOTE || code === BACKSLASH) buffer[place++] = BACKSLASH;
      buffer[place++] = code >= 0x80 ? 0x80 | (code & 0x3f) : code;
    }
    buffer[place++] = QUOTE;
    this.length = place;
    return true;
  }
}
