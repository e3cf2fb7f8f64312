import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import type { Duck } from "../../duckdb/duck.js";
import { exactPath, literal } from "../../duckdb/sql.js";
import { nameProblem } from "../../plan/names.js";
import type { Index } from "../../plan/plan.js";
import { REASONS, ROWS_PER_RECORD } from "../../staging/staged.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import type { Tagged } from "../../values/encoding.js";
import type { FixedType } from "../../values/types.js";
import { Appender } from "../rdf/appender.js";
import type { GraphSink, NodePattern, NodeReference, Values } from "./graph.js";

/** The rows that have the same labels, or the same type. */
export interface Kind {
  number: number;
  names: string[];
  /** By property, the types that it has had. */
  properties: Map<string, Set<FixedType>>;
}

const ROW = "record BIGINT, place BIGINT, kind INTEGER";
const COLUMNS = {
  nodes: `${ROW}, own VARCHAR, id VARCHAR`,
  edges: `${ROW}, own VARCHAR, s_way INTEGER, s_key VARCHAR, t_way INTEGER, t_key VARCHAR, is_loop BOOLEAN, merged VARCHAR`,
  /** The patterns of the nodes that a MERGE makes. */
  merges: "record BIGINT, place BIGINT, way INTEGER, key VARCHAR",
  /** `id` is a node's, and NULL for an edge. */
  problems: "record BIGINT, kind INTEGER, id VARCHAR, problem VARCHAR",
  /** Properties that are a problem unless a vector index has them, which a dump tells only at its end. */
  vectors: `${ROW}, id VARCHAR, problem VARCHAR, name VARCHAR`,
};
const PROGRESS_ROWS = 10_000;
const MOST_NOTICES = 500;
/** As a way of finding a node. */
export const BY_ID = -1;
/** As a way of finding no node: by a key that equals nothing. */
const BY_NOTHING = -2;
export const POSITION = `record * ${ROWS_PER_RECORD} + place`;

export const pointer = (name: string): string => literal(`/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`);
export const among = (kinds: Kind[]): string => `kind IN (${[-2, ...kinds.map(({ number }) => number)]})`;
const definitionOf = ({ on, name, properties, unique, kind, memgraphStatement }: Index): string =>
  JSON.stringify([on, name, properties, unique, kind, memgraphStatement]);
const isNan = ([type, value]: Tagged): boolean => type.startsWith("FLOAT") && [value].flat().includes("nan");
const badValue = (problem: string): string => JSON.stringify(`${REASONS.badValue}: ${problem}`);

/** Takes a dump's rows, and makes the tables of `COLUMNS` of them. A record is a line. */
export class DumpTables implements GraphSink {
  readonly kinds = { nodes: new Map<string, Kind>(), edges: new Map<string, Kind>() };
  /** Each set of labels and of properties that nodes are found by. */
  readonly ways = new Map<string, { number: number; labels: string[]; names: string[] }>();
  readonly helpers = { labels: new Set<string>(), properties: new Set<string>() };
  rows = 0;
  /** How often an index was made or dropped. */
  indexChanges = 0;
  hasMerges = false;
  /** Of the file that is being read. */
  firstRecord = 0;
  private longest = 1 << 20;
  private readonly files: Record<keyof typeof COLUMNS, Appender>;
  private readonly usable = new Set<string>();
  private readonly byDefinition = new Map<string, Index>();
  private readonly byTitle = new Map<string | undefined, Index>();
  private notices = 0;

  constructor(
    private readonly folder: string,
    private readonly progress: Progress,
    private readonly signal: AbortSignal,
  ) {
    const files = Object.keys(COLUMNS).map((name) => [name, new Appender(join(folder, `${name}.tsv`))]);
    this.files = Object.fromEntries(files);
  }

  node(line: number, id: string, labels: string[], values: Values, merged?: NodePattern): void {
    const idText = JSON.stringify(id);
    this.hasMerges ||= merged !== undefined;
    if (merged) this.write("merges", `${this.placeOf(line)}\t${this.endOf(merged)}`);
    this.add("nodes", line, [...new Set(labels)], values, idText, idText);
  }

  edge(
    line: number,
    type: string,
    source: NodeReference,
    target: NodeReference,
    values: Values,
    merged?: string,
  ): void {
    this.hasMerges ||= merged !== undefined;
    const ends = `${this.endOf(source)}\t${this.endOf(target)}\t${source === target}`;
    this.add("edges", line, [type], values, "", `${ends}\t${JSON.stringify(merged) ?? ""}`);
  }

  notice(message: string): void {
    if (this.notices++ < MOST_NOTICES) this.progress.notice(message);
    else this.progress.notice(`Only the first ${MOST_NOTICES} statements that were left out are named.`);
  }

  async checkInterrupt(): Promise<void> {
    await setImmediate();
    this.signal.throwIfAborted();
  }

  get indexes(): Index[] {
    return [...this.byDefinition.values()];
  }

  index(index: Index): void {
    this.indexChanges++;
    if (this.byDefinition.has(definitionOf(index))) return;
    this.byDefinition.set(definitionOf(index), index);
    this.byTitle.set(index.title, index);
  }

  dropIndex(which: Index | string): void {
    this.indexChanges++;
    const index = typeof which === "string" ? this.byTitle.get(which) : which;
    if (index) this.byDefinition.delete(definitionOf(index));
  }

  helper(kind: "labels" | "properties", name: string): void {
    this.helpers[kind].add(name);
  }

  async load(duck: Duck): Promise<void> {
    for (const [name, definition] of Object.entries(COLUMNS)) {
      this.files[name as keyof typeof COLUMNS].flush();
      await duck.run(
        `CREATE TABLE ${name} (${definition});
         COPY ${name} FROM ${exactPath(join(this.folder, `${name}.tsv`))} (DELIMITER '\t', QUOTE '', ESCAPE '', HEADER false, NEW_LINE '\\n',
           AUTO_DETECT false, MAX_LINE_SIZE ${this.longest + 1}, BUFFER_SIZE ${4 * this.longest + 4})`,
      );
    }
  }

  /** Of the row that is added next. */
  private placeOf(line: number): string {
    return `${this.firstRecord + line - 1}\t${this.rows % ROWS_PER_RECORD}`;
  }

  private write(table: keyof typeof COLUMNS, cells: string): void {
    this.longest = Math.max(this.longest, this.files[table].add(`${cells}\n`));
  }

  private endOf(end: NodeReference): string {
    if (typeof end === "string") return `${BY_ID}\t${JSON.stringify(end)}`;
    const [{ labels }, names, keys] = [end, [...end.keys.keys()], [...end.keys.values()]];
    const text = JSON.stringify(keys);
    // In Cypher, neither null nor NaN equals itself.
    if (keys.some((key) => !Array.isArray(key) || isNan(key))) return `${BY_NOTHING}\t${text}`;
    const id = JSON.stringify([labels, names]);
    if (!this.ways.has(id)) {
      if (names.some(nameProblem)) return `${BY_NOTHING}\t${text}`;
      this.ways.set(id, { number: this.ways.size, labels, names });
    }
    return `${this.ways.get(id)?.number}\t${text}`;
  }

  private problemWith(names: string[], values: Values): string | undefined {
    for (const name of [...names, ...values.keys()]) {
      const problem = this.usable.has(name) ? undefined : nameProblem(name);
      if (problem) return `${quoted(name)} cannot be a name, since ${problem}`;
      this.usable.add(name);
    }
    for (const [name, value] of values)
      if ("problem" in value && !value.vector) return `${quoted(name)} ${value.problem}`;
    return undefined;
  }

  private add(table: "nodes" | "edges", line: number, names: string[], values: Values, id: string, rest: string): void {
    const [place, problem] = [this.placeOf(line), this.problemWith(names, values)];
    const [kinds, kindName] = [this.kinds[table], names.toSorted().join("\0")];
    if (++this.rows % PROGRESS_ROWS === 0) this.progress.advance(PROGRESS_ROWS);
    if (problem) {
      const record = this.firstRecord + line - 1;
      this.write("problems", `${record}\t${kinds.get(kindName)?.number ?? -1}\t${id}\t${badValue(problem)}`);
      return;
    }
    const kind = kinds.get(kindName) ?? { number: kinds.size, names, properties: new Map() };
    kinds.set(kindName, kind);
    let own = "";
    for (const [name, given] of values) {
      const [value, nameText] = [("problem" in given ? given.vector : given) as Tagged, JSON.stringify(name)];
      if ("problem" in given) {
        const why = badValue(`${quoted(name)} ${given.problem}`);
        this.write("vectors", `${place}\t${kind.number}\t${id}\t${why}\t${nameText}`);
      }
      if (!kind.properties.get(name)?.add(value[0])) kind.properties.set(name, new Set([value[0]]));
      own += `,${nameText}:${JSON.stringify(value)}`;
    }
    this.write(table, `${place}\t${kind.number}\t{${own.slice(1)}}\t${rest}`);
  }
}
