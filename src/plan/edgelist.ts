/** Bare edge lists, as SNAP and Matrix Market write them: two ids and an optional weight on each line. */
import type { Store } from "../sources/store.js";
import { refuse } from "../util/errors.js";
import { at, range } from "../util/lists.js";
import { counted, quoted } from "../util/wording.js";
import { endsIn, namesEnds } from "./edgecolumns.js";
import { all, type Expr, field, first, given, not } from "./expr.js";
import { filesIn, splitArgument } from "./headers/parts.js";
import { nameProblem } from "./names.js";
import type {
  Check,
  DuplicatePolicy,
  EdgeSet,
  InputFile,
  LoadPlan,
  Property,
  ReadOptions,
  Source,
  VertexStep,
} from "./plan.js";
import { DEFAULT_RELATION, WHITESPACE } from "./plan.js";

export interface Opening {
  /** The file's first line, be it a comment. */
  firstLine: string;
  /** The text of the last comment before the first record. */
  lastComment: string;
  options: ReadOptions & { delimiter: string };
  /** The first records that are not blank, each with the number of records before it. */
  records: { fields: string[]; line: number; index: number }[];
}

/** A file that gives each edge its own attributes, as lines of JSON. */
export interface AttributeList {
  file: InputFile;
  /** The fields with the two ids. */
  ends: string[];
  properties: Property[];
}

export const EDGE_LIST_ENDINGS = /^(edgelist|edges|mtx|ncol)$/;

export interface EdgeLists {
  /** Each is `[TYPE=]FILE[,FILE…]`. */
  edges: string[];
  options: ReadOptions;
  idType?: string;
  /** Without it, a first line that differs from the others, or that has such names as source and target, is one. */
  hasHeader?: boolean;
}

const NODE = "Node";
const WEIGHT = "weight";
const ENDS = ["source", "target"];
const VALUE = "value";
const LACKS_END: Check = {
  level: 0,
  when: not(all(ENDS.map((column) => given(field(column))))),
  value: first(ENDS.map((column) => field(column))),
  message: "an edge needs two ids, and this line has only",
  rejects: true,
};

const isNumber = (text = ""): boolean => /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(text.trim());

function isHeader([line, next]: Opening["records"]): boolean {
  const differs = line?.fields.some((text, index) => !isNumber(text) && isNumber(next?.fields[index]));
  const fields = line?.fields ?? [];
  return !fields.some(isNumber) && differs === true;
}

/** Names such as `from` and `to` are a header below a title too, if no line above them looks like the edges below. */
function headerIn(records: Opening["records"], hasHeader?: boolean): Opening["records"][number] | undefined {
  if (hasHeader === false) return undefined;
  const numbersIn = (fields: string[] = []): number => fields.filter(isNumber).length;
  const position = records.findIndex(({ fields }) => numbersIn(fields) === 0 && namesEnds(fields));
  const edge = records[position + 1]?.fields ?? [];
  const isTitle = ({ fields }: { fields: string[] }): boolean =>
    fields.filter(Boolean).length < 2 || (numbersIn(edge) > 1 && !fields.slice(0, 2).every(isNumber));
  if (position >= 0 && records.slice(0, position).every(isTitle)) return records[position];
  return hasHeader || isHeader(records) ? records[0] : undefined;
}

/** A data frame writes a column of integers as floats once it has a gap. As text, `2.0` and `2` would be two nodes. */
function refuseMixedIds(file: InputFile, data: Opening["records"], columns: string[]): void {
  const ids = data.flatMap(({ fields, line }) =>
    ENDS.flatMap((end) => fields[columns.indexOf(end)] || []).map((text) => ({ text, line })),
  );
  const float = ids.find(({ text }) => text.includes("."));
  if (!float || ids.every(({ text }) => text.includes(".")) || !ids.every(({ text }) => /^-?\d+(\.0+)?$/.test(text)))
    return;
  refuse(
    `${file.name}:${float.line}: the id ${quoted(float.text)} has a decimal point, and others have none. ` +
      "Give --id-type integer if they are all numbers, or --id-type string to keep them as they are written.",
  );
}

const isUsualOrder = (columns: string[] = []): boolean => columns[0] === ENDS[0] && columns[1] === ENDS[1];

function columnsNamed(names: string[], width: number): string[] {
  const ends = endsIn(names);
  return range(width).map((position) => ENDS[ends.indexOf(position)] ?? (width > 3 ? `${VALUE}${position}` : VALUE));
}

/** SNAP and NumPy write the names as the last comment before the data. They count where the order is not the usual. */
function namesInComment({ lastComment, options }: Opening, width: number): string[] {
  const names = lastComment.trim().split(options.delimiter === WHITESPACE ? /\s+/ : options.delimiter);
  return names.length === width && namesEnds(names) && !isUsualOrder(columnsNamed(names, width)) ? names : [];
}

/** The file with its layout, and by their columns the properties that its other fields fill. */
function layOut(
  file: InputFile,
  opening: Opening,
  input: EdgeLists,
  notices: string[],
): [InputFile, [string, Property][]] {
  const { firstLine, records } = opening;
  const [, kind, entries, symmetry] =
    /^%%?MatrixMarket\s+matrix\s+(\w+)\s+(\w+)\s+(\S+)/i.exec(firstLine.toLowerCase()) ?? [];
  if (kind === "array" || entries === "complex")
    refuse(`${file.name} is a Matrix Market file of the kind ${quoted(`${kind} ${entries}`)}, which is no edge list.`);
  if (symmetry && symmetry !== "general")
    notices.push(`${file.name} is ${symmetry}, and gives each pair once. So does the graph.`);
  const size = kind ? (records[0]?.fields ?? []) : [];
  if (kind && (size.length !== 3 || !size.every(isNumber)))
    refuse(`${file.name} is a Matrix Market file, and lacks its line of rows, columns and entries. Is it cut short?`);
  const [rows, columns, stated] = size;
  if (rows !== columns) notices.push(`${file.name} is not square, and a row and a column of one number are one node.`);
  const header = kind ? undefined : headerIn(records, input.hasHeader);
  const last = kind ? records[0] : header;
  const data = records.slice(last ? records.indexOf(last) + 1 : 0);
  if (header && header !== records[0])
    notices.push(`${file.name}: the data starts after the header on line ${header.line}.`);
  const widest = [header ?? [], data]
    .flat()
    .reduce((most, each) => (each.fields.length > (most?.fields.length ?? 0) ? each : most), data[0]);
  const width = widest?.fields.length ?? 2;
  if (width < 2 || (width > 3 && !(header?.fields.length === width && namesEnds(header.fields)))) {
    const advice =
      width < 2
        ? "Check --delimiter."
        : "Give it a header with source and target, or draft a manifest for it with graphfold init.";
    refuse(
      `${file.name}:${widest?.line} has ${counted(width, "field")}, and an edge list has two ids and an optional weight. ${advice}`,
    );
  }
  const skip = last ? last.index + 1 : 0;
  const names = header?.fields ?? (kind || input.hasHeader === false ? [] : namesInComment(opening, width));
  const options = {
    ...opening.options,
    columns: columnsNamed(names, width),
    skip,
    statedRecords: kind ? Number(stated) : undefined,
  };
  if (!input.idType) refuseMixedIds(file, data, options.columns);
  const properties = options.columns.flatMap((column, position): [string, Property][] => {
    const name = names[position]?.trim() ?? WEIGHT;
    if (ENDS.includes(column)) return [];
    // pandas writes its rows' numbers first, with no name.
    if (header && !name && (position === 0 || width > 3)) {
      notices.push(`${file.name}: field ${position + 1} has no name, and is left out.`);
      return [];
    }
    const isWeight = name.toLowerCase() === WEIGHT || nameProblem(name);
    return [
      [column, isWeight ? { name: WEIGHT, type: entries === "integer" ? "INT" : "FLOAT" } : { name, narrows: true }],
    ];
  });
  return [{ ...file, options }, properties];
}

export async function planFromEdgeLists(
  input: EdgeLists,
  onDuplicate: DuplicatePolicy,
  store: Store,
  open: (file: InputFile) => Promise<Opening | AttributeList>,
): Promise<LoadPlan> {
  const id: Property = input.idType
    ? { name: "id", type: input.idType === "string" ? "STRING" : "INT" }
    : { name: "id", narrows: true };
  const [edgeSets, sources, notices]: [EdgeSet[], Source[], string[]] = [[], [], []];
  const end = (value: Expr): VertexStep => ({
    set: 0,
    level: 0,
    values: new Map([[id.name, value]]),
    lookupOnly: false,
  });
  for (const argument of input.edges) {
    const [[type = DEFAULT_RELATION], locations] = splitArgument(argument, "relationships");
    if (!edgeSets.some((set) => set.type === type))
      edgeSets.push({
        source: 0,
        target: 0,
        relation: type,
        type,
        parallel: false,
        key: [],
        properties: [],
        indexes: [],
      });
    const set = edgeSets.findIndex((each) => each.type === type);
    for (const found of await filesIn(locations, store)) {
      const unread = { ...found, options: { ...input.options, format: "csv" } };
      const opened = await open(unread);
      const [file, own] =
        "file" in opened
          ? [opened.file, opened.properties.map((property): [string, Property] => [property.name, property])]
          : layOut(unread, opened, input, notices);
      const { properties } = at(edgeSets, set);
      for (const [, property] of own) {
        const known = properties.find(({ name }) => name === property.name);
        if (!known) properties.push(property);
        else if (known.type === "INT") known.type = property.type;
      }
      const values = new Map(own.map(([column, { name }]) => [name, field(column)]));
      const edges = [{ set, level: 0, values, from: 0, to: 1 }];
      const asText = (name: string): Expr => ({ op: "cast", value: field(name), to: { name, type: "STRING" } });
      const [ends, checks] =
        "file" in opened ? [opened.ends.map(asText), []] : [ENDS.map((name) => field(name)), [LACKS_END]];
      sources.push({ name: file.name, files: [file], vertices: ends.map(end), edges, levels: [], checks });
    }
  }
  const lists = sources.map(({ name, edges, files }) => {
    const { columns = [] } = at(files, 0).options;
    // Another order is part of the fingerprint, so that a fold that took the columns by position is made again.
    return [name, at(edgeSets, at(edges, 0).set).type, ...(isUsualOrder(columns) ? [] : columns)];
  });
  const vertexSets = [{ name: NODE, label: NODE, key: [id], properties: [], indexes: [] }];
  return { request: { ...input, edges: lists }, onDuplicate, vertexSets, edgeSets, sources, notices };
}
