import { readFileSync } from "node:fs";
import { messageOf, refuse } from "../../util/errors.js";
import { listed, quoted, suggestion } from "../../util/wording.js";

/** The options of a database's URL. An unknown one is refused, since a mistyped TLS option would leave the login unprotected. */
export class UrlOptions<Name extends string> {
  private readonly values = new Map<Name, string>();

  /** `normalize` gives the form in which names and choices are compared. */
  constructor(
    given: Iterable<[string, string]>,
    known: readonly Name[],
    private readonly normalize: (text: string) => string = String,
  ) {
    for (const [name, value] of given) {
      const option =
        known.find((each) => normalize(each) === normalize(name)) ??
        refuse(`The option ${quoted(name)} of the database's URL is not understood.${suggestion(name, [...known])}`);
      this.values.set(option, value);
    }
  }

  text(name: Name): string | undefined {
    return this.values.get(name) || undefined;
  }

  choice<Choice extends string>(name: Name, choices: readonly Choice[]): Choice | undefined {
    const value = this.values.get(name);
    if (value === undefined) return undefined;
    return (
      choices.find((each) => this.normalize(each) === this.normalize(value)) ??
      refuse(`${name} is ${quoted(value)}, and must be one of ${listed([...choices])}.`)
    );
  }

  /** A name with no value is true. */
  flag(name: Name): boolean | undefined {
    if (!this.values.has(name)) return undefined;
    return !this.text(name) || /true|1/.test(`${this.choice(name, ["true", "false", "1", "0"])}`);
  }

  /** For an option in seconds. */
  milliseconds(name: Name): number | undefined {
    const value = this.text(name);
    if (value && !/^\d{1,6}$/.test(value)) refuse(`${name} is ${quoted(value)}, and must be a number of seconds.`);
    return value ? Number(value) * 1000 : undefined;
  }

  /** The contents of the file that the option names. */
  file(name: Name): Buffer | undefined {
    const path = this.text(name);
    try {
      return path ? readFileSync(path) : undefined;
    } catch (error) {
      return refuse(`Cannot read the file of ${name}: ${messageOf(error)}.`);
    }
  }
}

export const LOGIN_ADVICE = "Check the user in the source's URL, and give its password in GRAPHFOLD_SOURCE_PASSWORD.";

/** Whether TLS failed in a way that another try would repeat, unlike a connection that broke. */
export function isTlsFault(error: unknown): boolean {
  return /certificate|SSL routines|^error:[\dA-F]+:|\bCRL\b/i.test(messageOf(error));
}

/** `option` is the one that names the authority's file. */
export function refuseTls(server: string, error: unknown, option: string): never {
  return refuse(
    `TLS to ${server} failed: ${messageOf(error).trim()}. Check the host's name and the certificates. To trust a private authority, add ${option}=FILE to the URL.`,
  );
}
