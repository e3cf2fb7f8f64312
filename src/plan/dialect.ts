export const DELIMITER_RULE = { pattern: /^[^"\r\n]+$/, text: "one or more characters, with no quote or line end" };

/** A tab is hard to type, so it has two other spellings. */
export function toDelimiter(text: string): string {
  return /^(\\t|tab)$/i.test(text) ? "\t" : text;
}

export function isEncoding(label: string): boolean {
  try {
    return Boolean(new TextDecoder(label));
  } catch {
    return false;
  }
}
