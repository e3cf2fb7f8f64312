import { rm } from "node:fs/promises";
import type { Duck } from "../../duckdb/duck.js";
import { literal } from "../../duckdb/sql.js";
import type { Index } from "../../plan/plan.js";
import { ROWS_PER_RECORD } from "../../staging/staged.js";
import { remember } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { readTabs } from "../tabfiles.js";
import type { DumpEvent, ScriptEvent } from "./graph.js";
import { COLUMNS, type Kind, type Way, type WrittenRows } from "./rows.js";

const MOST_NOTICES = 500;
export const POSITION = `record * ${ROWS_PER_RECORD} + place`;

export const pointer = (name: string): string => literal(`/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`);
export const among = (kinds: Kind[]): string => `kind IN (${[-2, ...kinds.map(({ number }) => number)]})`;
const definitionOf = ({ on, name, properties, unique, kind, memgraphStatement }: Index): string =>
  JSON.stringify([on, name, properties, unique, kind, memgraphStatement]);

/** Adds a batch's own kinds or ways to those of the whole input. Returns SQL for a list of their numbers there. */
function renumber<T extends { number: number }>(
  own: Map<string, T>,
  all: Map<string, T>,
  join?: (known: T, more: T) => void,
): string {
  const numbers = [...own].map(([id, each]) => {
    const known = remember(all, id, () => ({ ...each, number: all.size }));
    join?.(known, each);
    return known.number;
  });
  return `([${numbers}]::INTEGER[])`;
}

function joinProperties(known: Kind, { properties }: Kind): void {
  for (const [name, types] of properties)
    known.properties.set(name, new Set([...(known.properties.get(name) ?? []), ...types]));
}

/** The tables of `COLUMNS`, and what is known of their rows. */
export class DumpTables {
  readonly kinds = { nodes: new Map<string, Kind>(), edges: new Map<string, Kind>() };
  readonly ways = new Map<string, Way>();
  rows = 0;
  /** How often an index was made or dropped. */
  indexChanges = 0;
  hasMerges = false;
  /** A property with both integers and floats has only floats, since JavaScript writes 1.0 as 1. */
  widensIntegers = false;
  private readonly byDefinition = new Map<string, Index>();
  private readonly byTitle = new Map<string | undefined, Index>();
  private notices = 0;

  private constructor(
    private readonly duck: Duck,
    private readonly progress: Progress,
    /** The labels and properties that only hold the dump together. */
    readonly helpers: Record<"labels" | "properties", Set<string>>,
  ) {}

  static async create(duck: Duck, progress: Progress, helpers: DumpTables["helpers"]): Promise<DumpTables> {
    for (const [name, columns] of Object.entries(COLUMNS))
      await duck.run(`CREATE TABLE ${name} (${Object.entries(columns).map((column) => column.join(" "))})`);
    return new DumpTables(duck, progress, helpers);
  }

  get indexes(): Index[] {
    return [...this.byDefinition.values()];
  }

  notice(message: string): void {
    if (this.notices++ < MOST_NOTICES) this.progress.notice(message);
    else this.progress.notice(`Only the first ${MOST_NOTICES} statements that were left out are named.`);
  }

  /** Takes an event that is about the graph, and leaves the others to a script's rules. */
  follow(event: DumpEvent): event is Exclude<DumpEvent, ScriptEvent> {
    if (event.kind === "notice") this.notice(event.message);
    else if (event.kind === "index") this.addIndex(event.index);
    else if (event.kind === "drop") this.dropIndex(event.which);
    else return false;
    return true;
  }

  /** Batches must come in order. `firstRecord` is that of the batch's file. */
  async insert({ kinds, ways, rows, hasMerges, paths, longest }: WrittenRows, firstRecord: number): Promise<void> {
    const [nodeKinds, edgeKinds] = (["nodes", "edges"] as const).map((of) =>
      renumber(kinds[of], this.kinds[of], joinProperties),
    );
    const wayNumbers = renumber(ways, this.ways);
    for (const [table, path] of paths) {
      const isNode = table === "vectors" ? "id IS NOT NULL" : table === "nodes";
      const columns = Object.keys(COLUMNS[table]).map((name) => {
        if (name === "record") return `record + ${firstRecord}`;
        if (name === "place") return `(place + ${this.rows}) % ${ROWS_PER_RECORD}`;
        if (name === "kind") return `if(${isNode}, ${nodeKinds}[kind + 1], ${edgeKinds}[kind + 1])`;
        return name.endsWith("way") ? `if(${name} < 0, ${name}, ${wayNumbers}[${name} + 1])` : name;
      });
      await this.duck.run(`INSERT INTO ${table} SELECT ${columns} FROM ${readTabs([path], COLUMNS[table], longest)}`);
      await rm(path);
    }
    this.rows += rows;
    this.hasMerges ||= hasMerges;
    this.progress.advance(rows);
  }

  private addIndex(index: Index): void {
    this.indexChanges++;
    if (this.byDefinition.has(definitionOf(index))) return;
    this.byDefinition.set(definitionOf(index), index);
    this.byTitle.set(index.title, index);
  }

  private dropIndex(which: Index | string): void {
    this.indexChanges++;
    const index = typeof which === "string" ? this.byTitle.get(which) : which;
    if (index) this.byDefinition.delete(definitionOf(index));
  }
}
