/** The vertices and edges of a draft, each with its reasons. */
import { literal } from "../duckdb/sql.js";
import { nameProblem } from "../plan/names.js";
import { at } from "../util/lists.js";
import { counted, listed, quoted } from "../util/wording.js";
import { itemType } from "../values/types.js";
import { fileOf } from "./connectors.js";
import type { ColumnProfile, Dataset, EdgeRows, Reference } from "./dataset.js";
import { Names } from "./naming.js";

/** A vertex or an edge, and why. */
export interface Entry {
  reasons: string[];
  value(base: string): Record<string, unknown>;
}

export const unlessEmpty = <T extends object>(value: T): T | undefined =>
  Object.keys(value).length > 0 ? value : undefined;
const whyLeftOut = ({ name }: ColumnProfile): string | undefined => nameProblem(name);
const createsEnd = ({ unknown, by, target }: Reference): boolean => (unknown > 0 || target.isImplied === true) && !by;

/** A column that became an edge, or an edge's type, is no property. */
function storedColumns({ columns, references, key, edges }: Dataset): ColumnProfile[] {
  const isEnd = (column: ColumnProfile): boolean =>
    references.some(
      (each) => each.column === column && (edges !== undefined || !(each.isStored || key.includes(column))),
    );
  return columns.filter((column) => !whyLeftOut(column) && !isEnd(column) && column !== edges?.typeColumn);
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

/** For columns whose names the embedded database cannot tell apart, or from an edge's ends. */
function renamings(dataset: Dataset): Record<string, string> {
  const names = storedColumns(dataset).map(({ name }) => name);
  const clashes = (name: string, index: number): boolean =>
    (dataset.edges && /^(from|to)$/i.test(name)) ||
    names.findIndex((other) => other.toLowerCase() === name.toLowerCase()) < index;
  return Object.fromEntries(
    names.flatMap((name, index) => (clashes(name, index) ? [[name, `${name}_${index + 1}`]] : [])),
  );
}

function remarksOn(dataset: Dataset): string[] {
  const { columns, badRecords, remarks } = dataset;
  return [
    ...remarks,
    ...columns.filter(whyLeftOut).map((column) => `${quoted(column.name)} is left out: ${whyLeftOut(column)}.`),
    ...Object.entries(renamings(dataset)).map(
      ([name, stored]) => `${quoted(name)} is stored as ${quoted(stored)}, which the embedded database can hold.`,
    ),
    ...(badRecords > 0
      ? [`${counted(badRecords, "record")} cannot be read: correct them, or pass --max-rejects.`]
      : []),
  ];
}

function explain({ reason, unknown, example, blanks, target, by }: Reference): string {
  const values = `the other ${counted(unknown, "value")}, such as ${quoted(`${example}`)}`;
  const others = by
    ? ` The edges of ${values}, are rejects.`
    : target.files.length === 0
      ? " A key that the database lacks becomes a vertex with only that key."
      : ` Vertices with only a key are made for ${values}. Without creates_ends, they are rejects.`;
  const none = blanks.length > 0 ? ` ${blanks.join(" and ")} is no key, and gives no edge.` : "";
  return `${reason.replace(/^a/, "A")}.${unknown > 0 && !target.isImplied ? others : ""}${none}`;
}

/** SQL for the records in which the column names a vertex. */
function hasEnd({ column, blanks }: Reference): string {
  const value = `"${column.name.replaceAll('"', '""')}"::VARCHAR`;
  return blanks.length > 0 ? `${value} NOT IN (${["", ...blanks].map(literal).join(", ")})` : `${value} <> ''`;
}

export class Entries {
  readonly profile = { vertex_property_names: {} as Record<string, unknown>, edge_specs: [] as object[] };
  private readonly names: Names;

  /** `isFiltered`: their folders may hold files that are not to be read. */
  constructor(
    private readonly datasets: Dataset[],
    private readonly isFiltered: boolean,
  ) {
    this.names = new Names(datasets);
  }

  vertex(dataset: Dataset): Entry {
    const [name, key] = [this.names.label(dataset), dataset.key.map((column) => column.name)];
    const renamed = unlessEmpty(renamings(dataset));
    if (renamed) this.profile.vertex_property_names[name] = renamed;
    const matched = this.datasets
      .flatMap(({ references, doubts, choices }) =>
        [references, doubts, ...choices.flatMap(({ options }) => options)].flat(),
      )
      .flatMap(({ target, by }) => (target === dataset && by ? by.name : []));
    return {
      reasons: [`${name}: ${this.whyKeyed(dataset, key)}`, ...remarksOn(dataset)],
      value: (base) => ({
        name,
        file: this.fileOf(dataset, base),
        ...(key.length > 0 ? { identity: key } : { keyless: true }),
        secondary_identities: unlessEmpty([...new Set(matched)].map((field) => [field])),
        ...propertiesOf(dataset),
      }),
    };
  }

  foreignKey(dataset: Dataset, reference: Reference): Entry {
    const { column, target: table, by, blanks, isStored } = reference;
    const [source, target, relation] = [
      this.names.label(dataset),
      this.names.label(table),
      this.names.relation(dataset, reference),
    ];
    const edge = {
      ...{ source, target, relation, by: column.name, target_match: by?.name },
      where: blanks.length > 0 ? hasEnd(reference) : undefined,
      creates_ends: createsEnd(reference) || undefined,
    };
    const place = isStored || dataset.key.includes(column) ? "" : " The edge takes the place of the column.";
    return { reasons: [`(${source})-[${relation}]->(${target}): ${explain(reference)}${place}`], value: () => edge };
  }

  /** For a dataset whose rows are edges. */
  rows(dataset: Dataset): Entry {
    const [from, to] = [at(dataset.references, 0), at(dataset.references, 1)];
    const { arePairsUnique, typeColumn } = dataset.edges as EdgeRows;
    const ends = {
      source: this.names.label(from.target),
      target: this.names.label(to.target),
      relation: typeColumn
        ? undefined
        : this.names.relation(from.target, to, dataset, storedColumns(dataset).length > 0),
    };
    const given = [from, to].filter(({ column, blanks }) => !column.isComplete || blanks.length > 0).map(hasEnd);
    const property_names = unlessEmpty(renamings(dataset));
    if (property_names) this.profile.edge_specs.push({ ...ends, property_names });
    const sentences = [
      `(${ends.source})-[${ends.relation ?? ""}]->(${ends.target}): The rows of ${dataset.name} are edges.`,
      typeColumn && `Their types are in ${quoted(typeColumn.name)}.`,
      !arePairsUnique && "Pairs may repeat, so each row is an edge of its own.",
      given.length > 0 && "Rows that lack an end are skipped.",
    ];
    return {
      reasons: [sentences.filter(Boolean).join(" "), ...new Set([from, to].map(explain)), ...remarksOn(dataset)],
      value: (base) => ({
        ...ends,
        relation_field: typeColumn?.name,
        file: this.fileOf(dataset, base),
        by: [from.column.name, to.column.name],
        source_match: from.by?.name,
        target_match: to.by?.name,
        where: given.join(" AND ") || undefined,
        creates_ends: [from, to].some(createsEnd) || undefined,
        keyless: !arePairsUnique || undefined,
        ...propertiesOf(dataset),
      }),
    };
  }

  /** One answer to a choice. */
  option(dataset: Dataset, references: Reference[]): Entry {
    if (references.length === 1) return this.foreignKey(dataset, at(references, 0));
    return this.rows({ ...dataset, references, edges: { arePairsUnique: false } });
  }

  private whyKeyed({ name, records, isKept, isImplied }: Dataset, key: string[]): string {
    if (isImplied) return "It has no file, and edges name its vertices.";
    if (isKept) return `${key.length > 0 ? `Its key is ${listed(key)}` : "It has no key"}, as in the last load.`;
    return key.length > 0
      ? `Its key is ${listed(key)}, which tells the ${counted(records, "record")} of ${name} apart.`
      : `No column of ${name} looks like a key, so each record is a vertex of its own.`;
  }

  private fileOf(dataset: Dataset, base: string): unknown {
    const others = this.datasets.flatMap(({ name, files }) => (name === dataset.name ? [] : files));
    return fileOf(dataset, this.isFiltered ? undefined : others, base);
  }
}
