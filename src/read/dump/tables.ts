import { join } from "node:path";
import type { Duck } from "../../duckdb/duck.js";
import { exactPath } from "../../duckdb/sql.js";
import { nameProblem } from "../../plan/names.js";
import type { Index } from "../../plan/plan.js";
import { REASONS, ROWS_PER_RECORD } from "../../staging/staged.js";
import { quoted } from "../../util/wording.js";
import type { FixedType } from "../../values/types.js";
import { Appender } from "../rdf/appender.js";
import type { GraphSink, NodeReference, Values } from "./graph.js";

/** The rows that have the same labels, or the same type. */
export interface Kind {
  number: number;
  names: string[];
  /** By property, the types that it has had. */
  properties: Map<string, Set<FixedType>>;
}

const END = "{0}way INTEGER, {0}key VARCHAR";
const COLUMNS = {
  nodes: "record BIGINT, place BIGINT, kind INTEGER, own VARCHAR, id VARCHAR",
  edges: `record BIGINT, place BIGINT, kind INTEGER, own VARCHAR, ${END.replaceAll("{0}", "s_")}, ${END.replaceAll("{0}", "t_")}`,
  problems: "record BIGINT, kind INTEGER, is_node BOOLEAN, problem VARCHAR",
};
/** As a way of finding a node. */
export const BY_ID = -1;
export const POSITION = `record * ${ROWS_PER_RECORD} + place`;

/** Takes a dump's rows, and makes the tables `nodes`, `edges` and `problems` of them. A record is a line. */
export class DumpTables implements GraphSink {
  readonly kinds = { nodes: new Map<string, Kind>(), edges: new Map<string, Kind>() };
  /** Each set of labels and of properties that nodes are found by. */
  readonly ways = new Map<string, { number: number; labels: string[]; names: string[] }>();
  readonly helpers = { labels: new Set<string>(), properties: new Set<string>() };
  indexes: Index[] = [];
  rows = 0;
  /** Of the file that is being read. */
  firstRecord = 0;
  private longest = 1 << 20;
  private readonly files: Record<keyof typeof COLUMNS, Appender>;
  private readonly usable = new Set<string>();

  constructor(
    private readonly folder: string,
    readonly notice: (message: string) => void,
    private readonly onRow: () => void,
  ) {
    const open = (name: string): Appender => new Appender(join(folder, `${name}.tsv`));
    this.files = { nodes: open("nodes"), edges: open("edges"), problems: open("problems") };
  }

  node(line: number, id: string, labels: string[], values: Values): void {
    this.add("nodes", line, [...new Set(labels)], values, JSON.stringify(id));
  }

  edge(line: number, type: string, source: NodeReference, target: NodeReference, values: Values): void {
    this.add("edges", line, [type], values, `${this.endOf(source)}\t${this.endOf(target)}`);
  }

  index(index: Index): void {
    this.indexes.push(index);
  }

  dropIndex(isMeant: (index: Index) => boolean): void {
    this.indexes = this.indexes.filter((index) => !isMeant(index));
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

  private endOf(end: NodeReference): string {
    if (typeof end === "string") return `${BY_ID}\t${JSON.stringify(end)}`;
    const [{ labels, values }, names] = [end, [...end.values.keys()]];
    const id = JSON.stringify([labels, names]);
    if (!this.ways.has(id)) this.ways.set(id, { number: this.ways.size, labels, names });
    return `${this.ways.get(id)?.number}\t${JSON.stringify([...values.values()])}`;
  }

  private problemWith(names: string[], values: Values): string | undefined {
    for (const name of [...names, ...values.keys()]) {
      const problem = this.usable.has(name) ? undefined : nameProblem(name);
      if (problem) return `${quoted(name)} cannot be a name, since ${problem}`;
      this.usable.add(name);
    }
    for (const [name, value] of values) if ("problem" in value) return `${quoted(name)} ${value.problem}`;
    return undefined;
  }

  private add(table: "nodes" | "edges", line: number, names: string[], values: Values, rest: string): void {
    const [record, problem] = [this.firstRecord + line - 1, this.problemWith(names, values)];
    const [kinds, id] = [this.kinds[table], names.toSorted().join("\0")];
    const kind = kinds.get(id) ?? { number: kinds.size, names, properties: new Map() };
    this.onRow();
    if (problem) {
      this.files.problems.add(
        `${record}\t${kinds.get(id)?.number ?? -1}\t${table === "nodes"}\t${JSON.stringify(`${REASONS.badValue}: ${problem}`)}\n`,
      );
      return;
    }
    kinds.set(id, kind);
    let own = "";
    for (const [name, value] of values) {
      const [type] = value as [FixedType, unknown];
      if (!kind.properties.get(name)?.add(type)) kind.properties.set(name, new Set([type]));
      own += `,${JSON.stringify(name)}:${JSON.stringify(value)}`;
    }
    const bytes = this.files[table].add(
      `${record}\t${this.rows++ % ROWS_PER_RECORD}\t${kind.number}\t{${own.slice(1)}}\t${rest}\n`,
    );
    this.longest = Math.max(this.longest, bytes);
  }
}
