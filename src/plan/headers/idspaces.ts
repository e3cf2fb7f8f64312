/** The nodes of typed headers: a vertex set for each ID space. */
import { at } from "../../util/lists.js";
import { type Expr, field, text } from "../expr.js";
import { KEY_NAME, LABELS, type Property, type VertexSet, type VertexStep } from "../plan.js";
import type { HeaderField } from "./fields.js";
import { columnsMarked, type Part } from "./parts.js";
import { propertyValues } from "./properties.js";

export interface IdRules {
  idType: string;
  /** An ID that has no name only joins the files, as in neo4j-admin. */
  dropsUnnamed: boolean;
}

export interface IdSpace {
  set: VertexSet;
  /** What each of its files gives. */
  values: Map<Part, VertexStep["values"]>;
  /** The key of a node that these columns refer to. */
  keyFrom(columns: HeaderField[]): VertexStep["values"];
}

const HIDDEN_KEY = "\0key";
/** Tells `ab` and `c` from `a` and `bc`, which join to one ID. */
const ID_PARTS: Property = { name: "\0parts", type: "STRING", hidden: true, isIdPart: true };
/** As TinkerPop has it. */
const DEFAULT_LABEL = "vertex";

const idsOf = (part: Part): HeaderField[] => columnsMarked(part, "ID");
const joined = (columns: HeaderField[], separator = ""): Expr =>
  columns.length === 1
    ? field(at(columns, 0).column)
    : { op: "join", values: columns.map(({ column }) => field(column)), separator };

/** Files with no ID are in a space that nothing can refer to. */
export function spaceOf(part: Part, marker: HeaderField["marker"] = "ID"): string {
  const [space = "\0", other] = new Set(columnsMarked(part, marker).map((each) => each.space));
  return other === undefined ? space : part.fail(`its :${marker} columns are in different ID spaces. Give them one.`);
}

function labelsOf(part: Part): string[] {
  const isBare = part.isGremlin && part.names.length + columnsMarked(part, "LABEL").length === 0;
  return isBare ? [DEFAULT_LABEL] : part.names;
}

/** `references` are the columns by which relationships name its nodes. */
export function idSpace(space: string, parts: Part[], references: [Part, HeaderField[]][], rules: IdRules): IdSpace {
  const typeOf = ({ options }: Pick<HeaderField, "options">): "INT" | "STRING" =>
    /^(int|long|short|byte|actual)/i.test(options.get("id-type") ?? rules.idType) ? "INT" : "STRING";
  const ids = parts[0] ? idsOf(parts[0]) : at(references, 0)[1].map((end) => ({ ...end, name: "" }));
  for (const part of parts)
    if (`${idsOf(part).map(typeOf)}` !== `${ids.map(typeOf)}`)
      part.fail("its id-type, or its number of :ID columns, differs from that of another file in its ID space.");
  for (const [part, { length }] of references)
    if (length > 1 && length !== ids.length)
      part.fail(`it names a node by ${length} columns, and its ID has ${ids.length}.`);
  const namesOf = (columns: HeaderField[]): string[] => columns.map(({ name }) => name);
  const isComposite =
    ids.length > 1 &&
    namesOf(ids).every(Boolean) &&
    parts.every((part) => `${namesOf(idsOf(part))}` === `${namesOf(ids)}`) &&
    references.every(([, { length }]) => length > 1);
  const isTaken = parts.some(({ fields }) =>
    fields.some(({ name, marker }) => name === "id" && (!marker || ids.length > 1)),
  );
  /** Where one property has a node's whole ID. */
  const keyName = (columns: HeaderField[]): string | undefined => {
    if (namesOf(columns).every(Boolean)) return columns.length === 1 ? columns[0]?.name : undefined;
    return rules.dropsUnnamed && parts.length > 0 ? undefined : isTaken ? "_id" : "id";
  };
  const keyNames = new Set(parts.length > 0 ? parts.map((part) => keyName(idsOf(part))) : [keyName(ids)]);
  const isKeyless = !isComposite && keyNames.has(undefined);
  // Where files name the ID differently, each node is stored with its own file's name.
  const hasKeyNames = !isKeyless && keyNames.size > 1;
  const [name = HIDDEN_KEY] = isKeyless ? [] : keyNames;
  const type = ids.length > 1 ? "STRING" : ids[0] ? typeOf(ids[0]) : "INT";
  const single: Property =
    isKeyless || hasKeyNames
      ? { name: HIDDEN_KEY, storedAs: name, type, hidden: true, isRowNumber: ids.length === 0 || undefined }
      : { name, type };
  const key = isComposite ? ids.map((id): Property => ({ name: id.name, type: typeOf(id) })) : [single];
  const labelLists = parts.map(labelsOf);
  const label = labelLists[0]?.find((each) => !hasKeyNames && labelLists.every((labels) => labels.includes(each)));
  const set: VertexSet = {
    name: label ?? (space.replace("\0", "") || "node"),
    label,
    convention: parts.every((part) => part.isGremlin) ? "gremlin" : "neo4j-admin",
    key,
    properties: [hasKeyNames ? KEY_NAME : [], ids.length > 1 && !isComposite ? ID_PARTS : []].flat(),
    indexes: [],
    isKeyless: isKeyless || undefined,
  };
  const keyFrom = (columns: HeaderField[]): VertexStep["values"] =>
    new Map(
      key.map((part, index) => [
        part.name,
        columns.length === 0 ? text("0") : joined(isComposite ? [at(columns, index)] : columns),
      ]),
    );
  const valuesOf = (part: Part): VertexStep["values"] => {
    const fixed = labelsOf(part).flatMap((each) => (each === label ? [] : text(each)));
    const labels = [...fixed, ...columnsMarked(part, "LABEL").map(({ column }) => field(column))];
    if (labels.length > 0 && !set.properties.includes(LABELS)) set.properties.push(LABELS);
    const own = idsOf(part);
    const isInKey = isComposite || (own.length === 1 && !single.hidden);
    const storedIds = own.flatMap((id) => {
      const stored = own.length === 1 ? keyName(own) : id.name;
      return stored && !isInKey ? { ...id, name: stored, property: { type: typeOf(id) } } : [];
    });
    return new Map([...propertyValues(set, [...storedIds, ...part.fields], parts), ...keyFrom(own)])
      .set(LABELS.name, { op: "names", values: labels })
      .set(KEY_NAME.name, text(keyName(own) ?? ""))
      .set(ID_PARTS.name, joined(own, "\x1f"));
  };
  return { set, values: new Map(parts.map((part) => [part, valuesOf(part)])), keyFrom };
}
