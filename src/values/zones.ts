/** Named time zones, by the rules that Node has. */
const DAY = 86_400;
const MOST_CACHED_DAYS = 100_000;
/** Node also takes some that are no zone's name, such as PST. No server does, and IST could be three places. */
const ABBREVIATION = /^(?!UTC|UCT|GMT|[CEMW]ET|[EMH]ST|PRC|RO[CK])[a-z]{3}$/i;

export class Zone {
  private static readonly known = new Map<string, Zone | undefined>();
  private readonly offsetsByDay = new Map<number, number>();

  private constructor(
    readonly name: string,
    private readonly format: Intl.DateTimeFormat,
  ) {}

  static named(name: string): Zone | undefined {
    if (!Zone.known.has(name) && /^[a-z][\w/+-]*$/i.test(name)) Zone.known.set(name, Zone.find(name));
    return Zone.known.get(name);
  }

  private static find(name: string): Zone | undefined {
    if (ABBREVIATION.test(name)) return undefined;
    try {
      const format = new Intl.DateTimeFormat("en-US", { timeZone: name, timeZoneName: "longOffset" });
      // Only the case is corrected: a server keeps Asia/Kolkata and Asia/Calcutta apart.
      const usual = format.resolvedOptions().timeZone;
      return new Zone(usual.toLowerCase() === name.toLowerCase() ? usual : name, format);
    } catch {
      return undefined;
    }
  }

  offsetAt(epochSecond: number): number {
    const day = Math.floor(epochSecond / DAY);
    const offset = this.offsetOnDay(day);
    return offset === this.offsetOnDay(day + 1) ? offset : this.lookUp(epochSecond);
  }

  /** As in Java: a time that the clocks repeat is the earlier one, and one that they skip is moved on. */
  instantOf(localSecond: number): number {
    const [before, after] = [this.offsetAt(localSecond - DAY), this.offsetAt(localSecond + DAY)];
    const fits = (offset: number): boolean => this.offsetAt(localSecond - offset) === offset;
    return localSecond - (fits(before) || !fits(after) ? before : after);
  }

  private offsetOnDay(day: number): number {
    if (this.offsetsByDay.size > MOST_CACHED_DAYS) this.offsetsByDay.clear();
    if (!this.offsetsByDay.has(day)) this.offsetsByDay.set(day, this.lookUp(day * DAY));
    return this.offsetsByDay.get(day) as number;
  }

  private lookUp(epochSecond: number): number {
    const [, offset] = this.format.format(1000 * epochSecond).split("GMT");
    return offsetSeconds(offset || "Z");
  }
}

/** Of `Z`, `+02`, `-0330`, `+02:00` or `+00:09:21`. */
export function offsetSeconds(text: string): number {
  const [hours = 0, minutes = 0, seconds = 0] = text.match(/\d\d/g)?.map(Number) ?? [];
  const size = 3600 * hours + 60 * minutes + seconds;
  return text.startsWith("-") ? 0 - size : size;
}

/** Of a zone that is written as an offset. A named zone has one only if it is UTC. */
export function fixedOffsetSeconds(zone: string): number | undefined {
  return /^(Z|UTC|[+-](0\d|1[0-7])(:?[0-5]\d)?)$/i.test(zone) ? offsetSeconds(zone) : undefined;
}
