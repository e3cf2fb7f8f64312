import { relative, sep } from "node:path";
import { Document, type Node, stringify } from "yaml";
import { literal } from "../duckdb/sql.js";
import { nameProblem } from "../plan/names.js";
import { isUrl } from "../sources/found.js";
import { at } from "../util/lists.js";
import { counted, listed, printable, quoted } from "../util/wording.js";
import { itemType } from "../values/types.js";
import type { Draft } from "./draft.js";
import { endsInName, roleOf } from "./evidence.js";
import type { ColumnProfile, Dataset, Reference } from "./profile.js";
import { labelOf, stemOf, wordsOf } from "./words.js";

const HEADING = " Drafted by graphfold init. Each comment gives the reason for a guess. Rename what you like.";
const STYLE = { lineWidth: 0, flowCollectionPadding: false };
/** The embedded database keeps these for itself. */
const RESERVED = {
  vertex: /^_(id|label|src|dst|nodes|rels|length|key)$/i,
  edge: /^(from|to|_(id|label|src|dst|nodes|rels|length|key))$/i,
};

/** A vertex or an edge, and why. */
interface Entry {
  reasons: string[];
  value(base: string): Record<string, unknown>;
}

const inline = (value: unknown): Node => new Document().createNode(value, { flow: true });
const unlessEmpty = <T extends object>(value: T): T | undefined => (Object.keys(value).length > 0 ? value : undefined);
const whyLeftOut = ({ name }: ColumnProfile): string | undefined => nameProblem(name);

function fileOf({ files }: Dataset, base: string): unknown {
  const orNone = (option?: string): string | undefined => (option === "" ? "none" : option);
  const connectors = files.map(({ path, name, remote, options }) => {
    const sub_path = remote && isUrl(name) ? remote.url : relative(base, remote ? name : path).replaceAll(sep, "/");
    const given = {
      file_type: options.format,
      delimiter: options.delimiter,
      quote: orNone(options.quote),
      escape: options.escape,
      comment: orNone(options.comment),
      has_header: options.hasHeader ? undefined : false,
      columns: options.columns,
      encoding: options.encoding === "utf-8" ? undefined : options.encoding,
      null_value: unlessEmpty(options.nullValues),
      list_delimiter: options.listDelimiter,
      decimal_separator: options.decimalSeparator,
      date_format: options.dateFormat,
    };
    return Object.values(given).some((value) => value !== undefined) ? { sub_path, ...given } : sub_path;
  });
  return connectors.length <= 1 ? connectors[0] : connectors;
}

/** A column that became an edge is no property. */
function storedColumns({ columns, references, key, edges }: Dataset): ColumnProfile[] {
  const isEnd = (column: ColumnProfile): boolean =>
    references.some((each) => each.column === column) && (edges !== undefined || !key.includes(column));
  return columns.filter((column) => !whyLeftOut(column) && !isEnd(column));
}

/** Text needs no type, unless its file has types of its own or it is the key, whose ends must agree. */
function propertiesOf(dataset: Dataset): Record<string, unknown> {
  const columns = storedColumns(dataset);
  const isTyped = ({ type }: ColumnProfile): boolean => type !== undefined && !itemType(type);
  const needsType = (column: ColumnProfile): boolean =>
    isTyped(column) && (column.type !== "STRING" || !dataset.isText || dataset.key.includes(column));
  const properties = columns.flatMap((column) => {
    const { name, type, listDelimiter } = column;
    const item_type = type && itemType(type);
    return needsType(column) ? [] : item_type ? { name, type: "LIST", item_type, list_delimiter: listDelimiter } : name;
  });
  return {
    properties: unlessEmpty(properties),
    types: unlessEmpty(Object.fromEntries(columns.filter(needsType).map(({ name, type }) => [name, type]))),
  };
}

/** For columns whose names some target reserves, or cannot tell apart. */
function renamings(dataset: Dataset): Record<string, string> | undefined {
  const names = storedColumns(dataset).map(({ name }) => name);
  const clashes = (name: string, index: number): boolean =>
    RESERVED[dataset.edges ? "edge" : "vertex"].test(name) ||
    names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < index;
  return unlessEmpty(
    Object.fromEntries(
      names.flatMap((name, index) => (clashes(name, index) ? [[name, `${name.replace(/^_/, "")}_${index + 1}`]] : [])),
    ),
  );
}

function remarksOn({ columns, badRecords, remarks }: Dataset): string[] {
  return [
    ...remarks,
    ...columns.filter(whyLeftOut).map((column) => `${quoted(column.name)} is left out: ${whyLeftOut(column)}.`),
    ...(badRecords > 0
      ? [`${counted(badRecords, "record")} cannot be read: correct them, or pass --max-rejects.`]
      : []),
  ];
}

/** Gives out labels and types that differ in more than their case. */
class Names {
  private readonly labels = new Map<Dataset, string>();
  private readonly taken = new Set<string>();
  private readonly edges = new Set<string>();

  constructor(private readonly datasets: Dataset[]) {
    for (const dataset of datasets.filter(({ edges }) => !edges)) {
      const label = labelOf(dataset.name);
      const unique = this.taken.has(label.toLowerCase()) ? `${label}${this.labels.size + 1}` : label;
      this.labels.set(dataset, unique);
      this.taken.add(unique.toLowerCase());
    }
  }

  label(dataset: Dataset): string {
    return this.labels.get(dataset) ?? labelOf(dataset.name);
  }

  /** An edge with properties has its type to itself, so that they cannot clash with another's. */
  relation(source: Dataset, { column, target }: Reference, join?: Dataset): string {
    const verb = join && endsInName(join, this.datasets)?.[1];
    const own = join ? (verb ?? wordsOf(join.name)) : /^column\d+$/.test(column.name) ? [] : roleOf(column.name);
    const words = own.length > 0 ? own : wordsOf(this.label(target));
    const isNoun =
      own.length === 0 || this.taken.has(words.join("_")) || stemOf(words.join(" ")) === stemOf(target.name);
    const plain = [...(isNoun ? ["has"] : []), ...words].join("_").toUpperCase();
    const scope = join && storedColumns(join).length > 0 ? "" : JSON.stringify([source.name, target.name]);
    let relation = plain;
    for (let number = 2; this.edges.has(relation + scope) || this.taken.has(relation.toLowerCase()); number++)
      relation = `${plain}_${number}`;
    this.edges.add(relation + scope);
    return relation;
  }
}

function explain({ reason, unknown, example, blanks, target }: Reference): string {
  const others =
    target.files.length === 0
      ? " A key that the database lacks becomes a vertex with only that key."
      : ` Vertices with only a key are made for the other ${counted(unknown, "value")}, such as ${quoted(`${example}`)}. Without creates_ends, they are rejects.`;
  const none = blanks.length > 0 ? ` ${blanks.join(" and ")} is no key, and gives no edge.` : "";
  return `${reason.replace(/^a/, "A")}.${unknown > 0 ? others : ""}${none}`;
}

/** SQL for the records in which the column names a vertex. */
function hasEnd({ column, blanks }: Reference): string {
  const value = `"${column.name.replaceAll('"', '""')}"::VARCHAR`;
  return blanks.length > 0 ? `${value} NOT IN (${["", ...blanks].map(literal).join(", ")})` : `${value} <> ''`;
}

function withReasons(node: Node, reasons: string[]): Node {
  return Object.assign(node, { commentBefore: reasons.map((reason) => ` ${printable(reason)}`).join("\n") });
}

export function draftOf(datasets: Dataset[]): Omit<Draft, "emptyFiles" | "decisions"> {
  const names = new Names(datasets);
  const profile = { vertex_property_names: {} as Record<string, unknown>, edge_specs: [] as object[] };
  const referenceOf = (dataset: Dataset, reference: Reference): Entry => {
    const [source, target, relation] = [
      names.label(dataset),
      names.label(reference.target),
      names.relation(dataset, reference),
    ];
    const edge = {
      source,
      target,
      relation,
      by: reference.column.name,
      where: reference.blanks.length > 0 ? hasEnd(reference) : undefined,
      creates_ends: reference.unknown > 0 || undefined,
    };
    return { reasons: [`(${source})-[${relation}]->(${target}): ${explain(reference)}`], value: () => edge };
  };
  const joinOf = (dataset: Dataset): Entry => {
    const [from, to] = [at(dataset.references, 0), at(dataset.references, 1)];
    const ends = {
      source: names.label(from.target),
      target: names.label(to.target),
      relation: names.relation(from.target, to, dataset),
    };
    const given = [from, to].filter(({ column, blanks }) => !column.isComplete || blanks.length > 0).map(hasEnd);
    const property_names = renamings(dataset);
    if (property_names) profile.edge_specs.push({ ...ends, property_names });
    const repeats = dataset.edges?.arePairsUnique ? "" : " Some pairs repeat, so each row is an edge of its own.";
    return {
      reasons: [
        `(${ends.source})-[${ends.relation}]->(${ends.target}): ${dataset.name} only joins two tables.${repeats}${given.length > 0 ? " Rows that lack an end are skipped." : ""}`,
        ...[from, to].map(explain),
        ...remarksOn(dataset),
      ],
      value: (base) => ({
        ...ends,
        file: fileOf(dataset, base),
        by: [from.column.name, to.column.name],
        where: given.join(" AND ") || undefined,
        creates_ends: from.unknown + to.unknown > 0 || undefined,
        keyless: repeats ? true : undefined,
        ...propertiesOf(dataset),
      }),
    };
  };
  const vertexOf = (dataset: Dataset): Entry => {
    const [name, key, renamed] = [names.label(dataset), dataset.key.map((column) => column.name), renamings(dataset)];
    if (renamed) profile.vertex_property_names[name] = renamed;
    const asBefore = `${key.length > 0 ? `Its key is ${listed(key)}` : "It has no key"}, as in the last load.`;
    const reason =
      key.length > 0
        ? `No two of the ${counted(dataset.records, "record")} of ${dataset.name} agree in ${listed(key)}.`
        : `No column of ${dataset.name} looks like a key, so each record is a vertex of its own.`;
    return {
      reasons: [`${name}: ${dataset.isKept ? asBefore : reason}`, ...remarksOn(dataset)],
      value: (base) => ({
        name,
        file: fileOf(dataset, base),
        ...(key.length > 0 ? { identity: key } : { keyless: true }),
        ...propertiesOf(dataset),
      }),
    };
  };
  const tables = datasets.filter(({ edges }) => !edges);
  const vertices = tables.map(vertexOf);
  const edges = datasets.flatMap((dataset) =>
    dataset.edges ? joinOf(dataset) : dataset.references.map((each) => referenceOf(dataset, each)),
  );
  const doubts = tables.flatMap((dataset) => dataset.doubts.map((each) => referenceOf(dataset, each)));
  const render = (base: string): string => {
    const nodeOf = ({ reasons, value }: Entry): Node => {
      const fields = Object.entries(value(base)).filter(([, each]) => each !== undefined);
      const isShort = !fields.some(([key]) => key === "file");
      const block = (): Node =>
        new Document().createNode(
          Object.fromEntries(fields.map(([key, each]) => [key, typeof each === "object" ? inline(each) : each])),
        );
      return withReasons(isShort ? inline(Object.fromEntries(fields)) : block(), reasons);
    };
    const db_profile = unlessEmpty(
      Object.fromEntries(Object.entries(profile).filter(([, value]) => unlessEmpty(value))),
    );
    const graph = { vertex_config: { vertices: vertices.map(nodeOf) }, edge_config: { edges: edges.map(nodeOf) } };
    const document = new Document({ schema: { db_profile, graph } });
    document.commentBefore = HEADING;
    const lines = doubts.flatMap(({ reasons, value }) => [
      `Left out, as it may be chance. ${reasons.join(" ")}`,
      `- ${stringify(inline(value(base)), STYLE).trim()}`,
    ]);
    // With no edge above them, the doubts must still be one step from a list.
    const text = document.toString(STYLE).replace(/ \[\]\n$/, "\n");
    return text + lines.map((line) => `        # ${printable(line)}\n`).join("");
  };
  const doubted = doubts.flatMap(({ reasons }) => `Left out, as it may be chance. ${reasons.join(" ")}`);
  return {
    render,
    reasons: [...[...vertices, ...edges].map(({ reasons }) => printable(reasons.join(" "))), ...doubted.map(printable)],
  };
}
