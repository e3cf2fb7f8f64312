/** Writes the rows of one batch of a dump as files of tab-separated text, for `DumpTables` to insert. */

import { nameProblem } from "../../plan/names.js";
import { REASONS } from "../../staging/staged.js";
import { remember } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import type { Tagged } from "../../values/encoding.js";
import type { FixedType } from "../../values/types.js";
import { Appender } from "../tabfiles.js";
import type { DumpEvent, GraphSink, NodePattern, NodeReference, Values } from "./graph.js";

/** The rows that have the same labels, or the same type. */
export interface Kind {
  number: number;
  names: string[];
  /** By property, the types that it has had. */
  properties: Map<string, Set<FixedType>>;
}

/** A set of labels and of properties that nodes are found by. */
export interface Way {
  number: number;
  labels: string[];
  names: string[];
}

/** `place` tells the rows of one line apart. */
const ROW = { record: "BIGINT", place: "BIGINT" };
export const COLUMNS = {
  nodes: { ...ROW, kind: "INTEGER", own: "VARCHAR", id: "VARCHAR" },
  edges: {
    ...ROW,
    kind: "INTEGER",
    own: "VARCHAR",
    s_way: "INTEGER",
    s_key: "VARCHAR",
    t_way: "INTEGER",
    t_key: "VARCHAR",
    is_loop: "BOOLEAN",
    merged: "VARCHAR",
  },
  /** The patterns of the nodes that a MERGE makes. */
  merges: { ...ROW, way: "INTEGER", key: "VARCHAR" },
  /** The patterns that must each find one node. */
  singles: { ...ROW, way: "INTEGER", key: "VARCHAR" },
  /** `id` is a node's, and NULL for an edge. */
  problems: { record: "BIGINT", id: "VARCHAR", problem: "VARCHAR" },
  /** Properties that are a problem unless a vector index has them, which a dump tells only at its end. */
  vectors: { ...ROW, kind: "INTEGER", id: "VARCHAR", problem: "VARCHAR", name: "VARCHAR" },
};
export type TableName = keyof typeof COLUMNS;

/** Its records, places, kinds and ways are numbered from 0, as if it were the whole input. */
export interface WrittenRows {
  kinds: Record<"nodes" | "edges", Map<string, Kind>>;
  ways: Map<string, Way>;
  events: DumpEvent[];
  rows: number;
  hasMerges: boolean;
  paths: [TableName, path: string][];
  /** The bytes of the longest line. */
  longest: number;
}

/** As a way of finding a node. */
export const BY_ID = -1;
/** As a way of finding no node: by a key that equals nothing. */
const BY_NOTHING = -2;

const isNan = ([type, value]: Tagged): boolean => type.startsWith("FLOAT") && [value].flat().includes("nan");
const badValue = (problem: string): string => JSON.stringify(`${REASONS.badValue}: ${problem}`);

/** As `JSON.stringify`, which is slow for a value as small as a number. */
function taggedJson(value: Tagged): string {
  return typeof value[1] === "number" ? `["${value[0]}",${value[1]}]` : JSON.stringify(value);
}

const isSame = (a: string[], b: string[]): boolean =>
  a.length === b.length && a.every((each, index) => each === b[index]);

export class BatchRows implements GraphSink {
  private readonly written: Omit<WrittenRows, "paths"> = {
    kinds: { nodes: new Map(), edges: new Map() },
    ways: new Map(),
    events: [],
    rows: 0,
    hasMerges: false,
    longest: 0,
  };
  private readonly files = new Map<TableName, Appender>();
  /** The names that were found usable, each as JSON. */
  private readonly names = new Map<string, string>();
  /** Most rows find their ends as the row before them did. */
  private recentWays: Way[] = [];

  constructor(private readonly stem: string) {}

  node(line: number, id: string, labels: string[], values: Values, merged?: NodePattern): void {
    const idText = JSON.stringify(id);
    this.written.hasMerges ||= merged !== undefined;
    if (merged) this.write("merges", `${this.placeOf(line)}\t${this.endOf(merged)}`);
    this.add("nodes", line, labels.length > 1 ? [...new Set(labels)] : labels, values, idText, idText);
  }

  edge(
    line: number,
    type: string,
    source: NodeReference,
    target: NodeReference,
    values: Values,
    merged?: string,
  ): void {
    this.written.hasMerges ||= merged !== undefined;
    const ends = `${this.endOf(source)}\t${this.endOf(target)}\t${source === target}`;
    this.add("edges", line, [type], values, "", `${ends}\t${merged === undefined ? "" : JSON.stringify(merged)}`);
  }

  expectOne(line: number, pattern: NodePattern): void {
    this.write("singles", `${this.placeOf(line)}\t${this.endOf(pattern)}`);
  }

  event(event: DumpEvent): void {
    this.written.events.push(event);
  }

  finish(): WrittenRows {
    for (const file of this.files.values()) file.flush();
    return { ...this.written, paths: [...this.files].map(([table, { path }]) => [table, path]) };
  }

  /** Of the row that is added next. */
  private placeOf(line: number): string {
    return `${line - 1}\t${this.written.rows}`;
  }

  private write(table: TableName, cells: string): void {
    const file = remember(this.files, table, () => new Appender(`${this.stem}.${table}`));
    this.written.longest = Math.max(this.written.longest, file.add(`${cells}\n`));
  }

  private endOf(end: NodeReference): string {
    if (typeof end === "string") return `${BY_ID}\t${JSON.stringify(end)}`;
    const keys = [...end.keys.values()];
    // In Cypher, neither null nor NaN equals itself.
    if (keys.some((key) => !Array.isArray(key) || isNan(key))) return `${BY_NOTHING}\t${JSON.stringify(keys)}`;
    return `${this.wayOf(end.labels, [...end.keys.keys()])}\t[${(keys as Tagged[]).map(taggedJson).join()}]`;
  }

  private wayOf(labels: string[], names: string[]): number {
    const recent = this.recentWays.find((way) => isSame(way.labels, labels) && isSame(way.names, names));
    if (recent) return recent.number;
    if (names.some(nameProblem)) return BY_NOTHING;
    const [{ ways }, id] = [this.written, JSON.stringify([labels, names])];
    const way = remember(ways, id, () => ({ number: ways.size, labels, names }));
    this.recentWays = [way, ...this.recentWays.slice(0, 1)];
    return way.number;
  }

  private problemWithName(name: string): string | undefined {
    if (this.names.has(name)) return undefined;
    const problem = nameProblem(name);
    if (!problem) this.names.set(name, JSON.stringify(name));
    return problem && `${quoted(name)} cannot be a name, since ${problem}`;
  }

  private problemWith(names: string[], values: Values): string | undefined {
    let problem: string | undefined;
    for (const name of names) problem ??= this.problemWithName(name);
    for (const name of values.keys()) problem ??= this.problemWithName(name);
    for (const [name, value] of values)
      if (!Array.isArray(value) && !value.vector) problem ??= `${quoted(name)} ${value.problem}`;
    return problem;
  }

  private add(table: "nodes" | "edges", line: number, names: string[], values: Values, id: string, rest: string): void {
    const [place, problem] = [this.placeOf(line), this.problemWith(names, values)];
    this.written.rows++;
    if (problem) {
      this.write("problems", `${line - 1}\t${id}\t${badValue(problem)}`);
      return;
    }
    const kinds = this.written.kinds[table];
    const kindName = names.length === 1 ? (names[0] as string) : names.toSorted().join("\0");
    const kind = remember(kinds, kindName, () => ({ number: kinds.size, names, properties: new Map() }));
    let own = "";
    for (const [name, given] of values) {
      const value = Array.isArray(given) ? given : (given.vector as Tagged);
      const nameText = this.names.get(name);
      if (!Array.isArray(given)) {
        const why = badValue(`${quoted(name)} ${given.problem}`);
        this.write("vectors", `${place}\t${kind.number}\t${id}\t${why}\t${nameText}`);
      }
      if (!kind.properties.get(name)?.add(value[0])) kind.properties.set(name, new Set([value[0]]));
      own += `${own && ","}${nameText}:${taggedJson(value)}`;
    }
    this.write(table, `${place}\t${kind.number}\t{${own}}\t${rest}`);
  }
}
