import { relative, sep } from "node:path";
import { Document, type Node } from "yaml";
import { nameProblem } from "../plan/names.js";
import { isUrl } from "../sources/found.js";
import { at } from "../util/lists.js";
import { counted, quoted, upperSnakeCase } from "../util/wording.js";
import { itemType } from "../values/types.js";
import type { ColumnProfile, Dataset, Reference } from "./profile.js";

const HEADING = ` Drafted by graphfold init. Check the keys and the references, and rename what you like.
 A column has a type only if every value reads back as it was written, so 007 and 1.10 stay text.`;

const inline = (value: object): Node => new Document().createNode(value, { flow: true });
const whyLeftOut = ({ name, isNested }: ColumnProfile): string | undefined =>
  isNested ? "reach into it with a dot path or descend" : nameProblem(name);
const loadedColumns = ({ columns }: Dataset): ColumnProfile[] => columns.filter((column) => !whyLeftOut(column));

/** A hashed identity takes the name id, so a column of that name is stored under another. */
const storedName = ({ key, isEdges }: Dataset, name: string): string =>
  !key && !isEdges && name === "id" ? "id_column" : name;

function withComment(value: object, { columns, badRecords }: Dataset, reason: string): Node {
  const leftOut = columns
    .filter(whyLeftOut)
    .map((column) => `${quoted(column.name)} is left out: ${whyLeftOut(column)}.`);
  const bad =
    badRecords > 0 ? [`${counted(badRecords, "record")} cannot be read: correct them, or pass --max-rejects.`] : [];
  return Object.assign(new Document().createNode(value), {
    commentBefore: ` ${[reason, ...leftOut, ...bad].join("\n ")}`,
  });
}

function propertiesOf(dataset: Dataset, columns: ColumnProfile[]): Node[] {
  return columns.map(({ name, type }) => {
    const item = type && itemType(type);
    return inline({ name: storedName(dataset, name), type: item ? "LIST" : type, item_type: item });
  });
}

function vertexOf(dataset: Dataset): Node {
  const [{ name, key, records }, columns] = [dataset, loadedColumns(dataset)];
  const names = inline((key ? [key] : columns).map((column) => storedName(dataset, column.name)));
  const identity = key ? { identity: names } : { hash_identity_properties: names };
  const reason = key
    ? `${quoted(key.name)} differs in all ${counted(records, "record")}.`
    : "No column looks like a key, so only wholly equal records fold into one.";
  return withComment({ name, ...identity, properties: propertiesOf(dataset, columns) }, dataset, reason);
}

function relationOf({ name, columns, isEdges }: Dataset, { column }: Reference): string {
  const long = upperSnakeCase(isEdges ? name : column.name);
  const short = long.replace(/(?<=.)_ID$/, "");
  return columns.some((other) => other !== column && upperSnakeCase(other.name) === short) ? long : short;
}

function edgesOf(dataset: Dataset): Node[] {
  const { name, references, isEdges } = dataset;
  const explain = ({ column, target }: Reference): string =>
    `Every ${quoted(column.name)} of ${name} is a key of ${target.name}.`;
  if (!isEdges) {
    return references.map((reference) => {
      const edge = { source: name, target: reference.target.name, relation: relationOf(dataset, reference) };
      return Object.assign(inline(edge), { commentBefore: ` ${explain(reference)}` });
    });
  }
  const [source, target] = references.map((reference) => reference.target.name);
  const columns = loadedColumns(dataset).filter((column) => !references.some((end) => end.column === column));
  const identity = columns.flatMap(({ name, type }) =>
    type?.endsWith("[]") || /^(source|target)$/.test(name) ? [] : name,
  );
  const more = columns.length > 0 && { properties: propertiesOf(dataset, columns), identities: inline([identity]) };
  const reason = `${references.map(explain).join(" ")}${more ? " Edges that differ in their identities stay apart." : ""}`;
  return [withComment({ source, target, relation: relationOf(dataset, at(references, 0)), ...more }, dataset, reason)];
}

function resourceOf(dataset: Dataset): object {
  const { name, references, isEdges } = dataset;
  const roleOf = ({ column }: Pick<Reference, "column">): string => `by ${column.name}`;
  const lookups = references.map(({ column, target }) => {
    const from = { [target.key?.name ?? ""]: column.name };
    return { vertex: target.name, role: roleOf({ column }), from, lookup_only: true };
  });
  const link = (source: string, reference: Reference): object => ({
    edge: { source_role: source, target_role: roleOf(reference), relation: relationOf(dataset, reference) },
  });
  const moved = loadedColumns(dataset).find((column) => storedName(dataset, column.name) !== column.name);
  const from = moved && { [storedName(dataset, moved.name)]: moved.name };
  const own = { vertex: name, role: references.length > 0 ? "row" : undefined, from };
  const steps = isEdges
    ? [...lookups, link(roleOf(at(references, 0)), at(references, 1))]
    : [own, ...lookups, ...references.map((reference) => link("row", reference))];
  return { name, infer_edges: false, pipeline: steps.map(inline) };
}

function connectorsOf(dataset: Dataset, base: string): Node[] {
  const orNone = (option?: string): string | undefined => (option === "" ? "none" : option);
  return dataset.files.map(({ path, name, remote, options }) =>
    inline({
      resource_name: dataset.name,
      sub_path: remote && isUrl(name) ? remote.url : relative(base, remote ? name : path).replaceAll(sep, "/"),
      delimiter: options.delimiter,
      quote: orNone(options.quote),
      escape: options.escape,
      comment: orNone(options.comment),
      has_header: options.hasHeader ? undefined : false,
      columns: options.columns,
      encoding: options.encoding === "utf-8" ? undefined : options.encoding,
      null_value: options.nullValues.length > 0 ? options.nullValues : undefined,
      list_delimiter: options.listDelimiter,
      decimal_separator: options.decimalSeparator,
      date_format: options.dateFormat,
    }),
  );
}

/** The text of a manifest whose paths start from the folder `base`. */
export function renderManifest(datasets: Dataset[], base: string): string {
  const vertices = datasets.filter(({ isEdges }) => !isEdges).map(vertexOf);
  const document = new Document({
    schema: { graph: { vertex_config: { vertices }, edge_config: { edges: datasets.flatMap(edgesOf) } } },
    ingestion_model: { resources: datasets.map(resourceOf) },
    bindings: { connectors: datasets.flatMap((dataset) => connectorsOf(dataset, base)) },
  });
  document.commentBefore = HEADING;
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
