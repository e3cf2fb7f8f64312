/** A short text takes fewer bits for each character if all of them are in one of Neo4j's small alphabets. */
export interface Alphabet {
  /** As Neo4j numbers it. */
  id: number;
  width: number;
  /** By byte. */
  codes: Uint8Array;
}

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const UPPER = LOWER.toUpperCase();
const DIGITS = "0123456789";
const ALPHANUMERIC = ` ${UPPER}01234_${LOWER}56789`;
/** Stands for a character outside ASCII, which takes more than one byte here. */
const OTHER = "\uffff";

/** Each id with its characters in the order of their codes, as a server reads them. The narrowest come first. */
const CHARACTERS: [id: number, characters: string][] = [
  [1, `${DIGITS} .-+,'`],
  [2, `${DIGITS} -:/+,`],
  [11, `${DIGITS}abcdef`],
  [12, `${DIGITS}ABCDEF`],
  [3, ` ${UPPER}_.-:/`],
  [4, ` ${LOWER}_.-:/`],
  [5, `,${LOWER}_.-+@`],
  [6, ` ${LOWER}${OTHER.repeat(5)}${DIGITS}_.-:/+,'@|;*?&%#()$<>=`],
  [7, ALPHANUMERIC],
  [8, ` ${UPPER}_.-:/;${LOWER}+,'@|`],
  [9, `${OTHER.repeat(23)}.${OTHER.repeat(31)}-${OTHER.repeat(8)}${ALPHANUMERIC}`],
];

const byByte = (numberFor: (character: string) => number): number[] =>
  Array.from({ length: 256 }, (_, byte) => numberFor(String.fromCharCode(byte)));

export const UTF_8: Alphabet = { id: 0, width: 8, codes: Uint8Array.from(byByte((each) => each.charCodeAt(0))) };

const ALPHABETS = CHARACTERS.map(
  ([id, characters]): Alphabet => ({
    id,
    width: 31 - Math.clz32(characters.length),
    codes: Uint8Array.from(byByte((each) => characters.indexOf(each))),
  }),
);

/** By byte, a bit for each alphabet that has it. */
const MEMBERSHIPS = Uint16Array.from(
  byByte((each) => CHARACTERS.reduce((bits, [, all], index) => bits | (Number(all.includes(each)) << index), 0)),
);

export function narrowestAlphabet(utf8: Uint8Array, start: number, end: number): Alphabet {
  let fitting = 0xffff;
  for (let index = start; index < end && fitting !== 0; index++)
    fitting &= MEMBERSHIPS[utf8[index] as number] as number;
  return fitting === 0 ? UTF_8 : (ALPHABETS[31 - Math.clz32(fitting & -fitting)] as Alphabet);
}
