import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { literal } from "../../duckdb/sql.js";
import type { Column, RowSet } from "../../plan/plan.js";
import type { FoldTable } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { dayText } from "../../values/dates.js";
import { schemaScript } from "../neo4j/schema.js";
import { CsvFiles, type CsvLayout, CsvLayouts, ListDelimiter } from "./csvfiles.js";
import {
  type Entry,
  type ExportContext,
  type ItemKind,
  itemKind,
  type Kind,
  refuseValue,
  rowsOf,
  type Side,
  tableOf,
} from "./rows.js";

export const ARGUMENTS_FILE = "import.args";
export const AFTER_IMPORT_FILE = "after-import.cypher";

/** One set of nodes or edges. */
interface SetExport extends FoldTable {
  side: Side;
  set: number;
  /** Without them, every value is a plain scalar, and DuckDB writes the file by itself. */
  layouts?: CsvLayouts;
}

const TYPES: Record<ItemKind, string> = {
  STRING: "string",
  INT: "long",
  FLOAT: "double",
  BOOL: "boolean",
  DATE: "date",
  DATETIME: "datetime",
  LOCAL: "localdatetime",
  TIME: "time",
  LOCALTIME: "localtime",
  DURATION: "duration",
  POINT: "point",
};
const LEADING = { nodes: [":ID", ":LABEL"], relationships: [":START_ID", ":END_ID", ":TYPE"] };
const PLAIN_TYPE = /^(STRING|INT|FLOAT|BOOL|DATE)$/;
const LEAST_BUFFER_BYTES = 4 << 20;

function headerField(name: string, kind: Kind): string {
  if (/[(){}\r\n]|^\s|\s$/.test(name))
    refuse(`neo4j-admin would misread the property name ${quoted(name)}. Store it under another.`);
  return `${name}:${TYPES[itemKind(kind)]}${itemKind(kind) === kind ? "" : "[]"}`;
}

function problemWith({ kind, texts }: Entry): string | undefined {
  if (itemKind(kind) === kind) return undefined;
  return texts.length === 0 || texts.at(-1) === ""
    ? "is a list that is empty or ends in empty text, which neo4j-admin cannot read"
    : undefined;
}

/** An argument file takes backslash escapes inside quotes. */
const quotedArgument = (text: string): string =>
  /^[\w./=,+-]+$/.test(text) ? text : `"${text.replace(/["\\]/g, "\\$&")}"`;

/** The fold as files for `neo4j-admin database import full`. */
export class AdminExport {
  private readonly delimiter = new ListDelimiter();
  private readonly csv = new CsvFiles();
  private readonly inputs: string[] = [];
  private hasLineEnds = false;
  private longest = 0;

  constructor(private readonly context: ExportContext) {}

  async write(): Promise<void> {
    const { reader, indexes, folder, out } = this.context;
    const { folded } = await reader.unpack();
    if (/[,=]/.test(out)) refuse("neo4j-admin cannot take a path with a comma or an equals sign. Give another folder.");
    const toPart = (side: Side, set: number): SetExport => {
      const table = tableOf(reader, side, set);
      const { properties } = at<RowSet<Column>>(side === "nodes" ? folded.vertexSets : folded.edgeSets, set);
      const isPlain =
        table.columns.every(({ type }) => PLAIN_TYPE.test(type)) &&
        !(reader.overflow && properties.some(({ type }) => type === "STRING"));
      return { ...table, side, set, layouts: isPlain ? undefined : new CsvLayouts(() => "") };
    };
    const parts = [
      ...folded.vertexSets.map((_, set) => toPart("nodes", set)),
      ...folded.edgeSets.map((_, set) => toPart("relationships", set)),
    ];
    for (const { labels } of folded.nodeGroups) this.delimiter.avoid(labels);
    this.measure([...folded.nodeGroups.flatMap(({ labels }) => labels), ...folded.edgeGroups.map(({ type }) => type)]);
    for (const part of parts) await (part.layouts ? this.scan(part, part.layouts) : this.scanPlain(part));
    for (const part of parts) await (part.layouts ? this.writeLayouts(part, part.layouts) : this.writePlain(part));
    await this.csv.flush();
    // Ordinals can serve as the store's own ids, which spares the importer its id map, if they come in order.
    const areInOrder = parts.every(({ side, layouts }) => side !== "nodes" || (layouts?.all.length ?? 0) <= 1);
    const flags = [
      `--id-type=${areInOrder ? "actual" : "integer"}`,
      `--array-delimiter=U+${this.delimiter.choose().charCodeAt(0).toString(16).padStart(4, "0")}`,
      `--multiline-fields=${this.hasLineEnds}`,
      `--read-buffer-size=${Math.max(LEAST_BUFFER_BYTES, 4 * this.longest)}`,
      "--bad-tolerance=0",
      `--report-file=${join(out, "import.report")}`,
    ];
    await writeFile(
      join(folder, ARGUMENTS_FILE),
      [...this.inputs, ...flags].map((flag) => `${quotedArgument(flag)}\n`).join(""),
    );
    await writeFile(join(folder, AFTER_IMPORT_FILE), schemaScript(indexes));
  }

  private measure(texts: string[]): void {
    this.hasLineEnds ||= texts.some((text) => /[\r\n]/.test(text));
    this.longest = Math.max(
      this.longest,
      texts.reduce((length, text) => length + text.length + 1, 0),
    );
  }

  private async scan(part: SetExport, layouts: CsvLayouts): Promise<void> {
    for await (const row of rowsOf(this.context.reader, part.side, part.set)) {
      for (const entry of row.entries) {
        const problem = problemWith(entry);
        if (problem) refuseValue(this.context.reader.folded, row, entry, problem);
        this.delimiter.avoidIn(entry);
      }
      this.measure(row.entries.flatMap(({ texts }) => texts));
      layouts.add(row);
    }
  }

  private async scanPlain(part: SetExport): Promise<void> {
    const texts = part.columns.flatMap(({ type }, index) => (type === "STRING" ? `p${index}` : []));
    if (texts.length === 0) return;
    const [found] = await this.context.reader.duck.rows<{ longest: number | null; breaks: boolean | null }>(
      `SELECT max(strlen(text)) AS longest, bool_or(contains(text, chr(10)) OR contains(text, chr(13))) AS breaks
       FROM (SELECT concat(${texts}) AS text FROM ${part.from})`,
    );
    this.hasLineEnds ||= found?.breaks ?? false;
    this.longest = Math.max(this.longest, found?.longest ?? 0);
  }

  /** Returns the path for its rows. They have no column for the label or type if all share `name`. */
  private async addInput({ side }: SetExport, fields: string[], name?: string): Promise<string> {
    const [stem, final] = [this.context.folder, this.context.out].map((at) =>
      join(at, `${side}-${this.inputs.length}`),
    );
    await this.csv.add(`${stem}-header.csv`, [...LEADING[side].slice(0, name ? -1 : undefined), ...fields]);
    await writeFile(`${stem}.csv`, "");
    this.inputs.push(`--${side}=${name ? `${name}=` : ""}${final}-header.csv,${final}.csv`);
    return `${stem}.csv`;
  }

  private nameOf({ side }: SetExport, group: number): string | null {
    const { nodeGroups, edgeGroups } = this.context.reader.folded;
    return side === "nodes"
      ? at(nodeGroups, group).labels.join(this.delimiter.choose()) || null
      : at(edgeGroups, group).type;
  }

  private async writeLayouts(part: SetExport, layouts: CsvLayouts): Promise<void> {
    const paths = new Map<CsvLayout, string>();
    for (const layout of layouts.all) {
      const fields = [...layout.columns].map(([name, { kind }]) => headerField(name, kind));
      paths.set(layout, await this.addInput(part, fields));
    }
    for await (const row of rowsOf(this.context.reader, part.side, part.set)) {
      const [layout, cells] = layouts.place(row, ({ texts }) => texts.join(this.delimiter.choose()));
      await this.csv.add(paths.get(layout) as string, [
        ...row.ends.map(({ ordinal }) => `${ordinal}`),
        this.nameOf(part, row.group),
        ...cells,
      ]);
    }
  }

  private async writePlain(part: SetExport): Promise<void> {
    const { duck, folded } = this.context.reader;
    const stored = part.columns
      .map((column, index) => ({ ...column, sql: `p${index}` }))
      .filter(({ hidden }) => !hidden);
    const groups: { set: number }[] = part.side === "nodes" ? folded.nodeGroups : folded.edgeGroups;
    const names = groups.map(({ set }, group) => (set === part.set && this.nameOf(part, group)) || "");
    const isAlone = groups.filter(({ set }) => set === part.set).length === 1;
    const shared = names.find((name) => isAlone && /^\w+$/.test(name));
    const fields = stored.map(({ name, type }) => headerField(name, type as Kind));
    const path = await this.addInput(part, fields, shared);
    const nameCell = shared ? [] : [`nullif([${names.map(literal)}][grp + 1], '')`];
    const cells = stored.map(({ type, sql }) =>
      type === "FLOAT"
        ? `CASE WHEN isfinite(${sql}) THEN ${sql}::VARCHAR WHEN isnan(${sql}) THEN 'NaN' ELSE replace(${sql}::VARCHAR, 'inf', 'Infinity') END`
        : type === "DATE"
          ? dayText(sql)
          : sql,
    );
    const ids = part.side === "nodes" ? "ordinal" : "s, t";
    await duck.run(
      `COPY (SELECT ${[ids, ...nameCell, ...cells]} FROM ${part.from} ORDER BY ${ids})
       TO ${literal(path)} (FORMAT csv, HEADER false, USE_TMP_FILE false)`,
    );
  }
}
