/** `--include` and `--exclude`. Each file, table or column has several names that a glob may match. */
import picomatch from "picomatch";
import { refuse } from "../util/errors.js";
import { quoted, suggestion } from "../util/wording.js";

export interface FilterOptions {
  /** Globs over a folder's files, or over a database's `schema.table`, `table` and `table.column`. */
  include?: string[];
  exclude?: string[];
}

type Flag = keyof FilterOptions;

export const hasFilter = ({ include, exclude }: FilterOptions): boolean => Boolean(include ?? exclude);

export class Filter {
  private readonly globs: { flag: Flag; text: string; matches(name: string): boolean; isUsed?: boolean }[];
  readonly includesAll: boolean;

  /** Unless the names are paths, a slash in them is a character like any other. */
  constructor(options: FilterOptions, arePaths = true) {
    const plain = (text: string): string => (arePaths ? text.replace(/(?<=.)\/$/, "") : text.replaceAll("/", "\uFF0F"));
    this.includesAll = !options.include;
    this.globs = (["include", "exclude"] as const).flatMap((flag) =>
      (options[flag] ?? []).map((text) => {
        const fits = picomatch(plain(text), { dot: true, nocase: true, nonegate: true });
        return { flag, text, matches: (name: string) => name === text || fits(plain(name)) };
      }),
    );
  }

  matches(flag: Flag, names: string[]): boolean {
    return this.some(flag, (glob) => names.some((name) => glob.matches(name)));
  }

  /** Whether a glob names this part of one of the wholes, with a dot between the two. */
  matchesPart(flag: Flag, wholes: string[], part: string): boolean {
    // `order*` is about tables, although it would also match `orders.id`.
    const reaches = (text: string, whole: string): boolean => text.split(".").length > whole.split(".").length;
    return this.some(flag, ({ text, matches }) =>
      wholes.some((whole) => reaches(text, whole) && matches(`${whole}.${part}`)),
    );
  }

  private some(flag: Flag, fits: (glob: Filter["globs"][0]) => boolean): boolean {
    const fitting = this.globs.filter((glob) => glob.flag === flag && fits(glob));
    for (const glob of fitting) glob.isUsed = true;
    return fitting.length > 0;
  }

  /** For when every name has been asked about. A mistyped exclusion would load what was to stay out. */
  refuseUnused(what: string, known: string[]): void {
    for (const { flag, text } of this.globs.filter(({ isUsed }) => !isUsed))
      refuse(`--${flag} ${quoted(text)} matches no ${what}.${suggestion(text, known)}`);
  }
}
