import type { Column } from "../../plan/plan.js";
import { type Folded, keyOf } from "../../staging/folded.js";
import type { FoldReader, FoldTable } from "../../staging/foldreader.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { pointOf } from "../../values/canonical.js";
import { hasZone } from "../../values/dates.js";
import { forEachEntry, type Json, type Tagged } from "../../values/encoding.js";
import type { Scalar } from "../../values/types.js";
import type { Index } from "../schema.js";

export interface ExportContext {
  reader: FoldReader;
  /** Those that the export's statements create. */
  indexes: Index[];
  /** An empty folder to write in. */
  folder: string;
  /** The absolute path of the folder that the files will be in when they are imported. */
  out: string;
}

export type Side = "nodes" | "relationships";

/** To an importer, a time with a zone and one without are two types. */
export type ItemKind = Scalar | "LOCAL" | "LOCALTIME";
export type Kind = ItemKind | `${ItemKind}[]`;

export interface Entry {
  name: string;
  kind: Kind;
  /** One, unless the kind is a list. Floats are written as Java reads them. */
  texts: string[];
}

export interface End {
  ordinal: number;
  group: number;
  key: Entry[];
}

export interface ExportRow {
  group: number;
  entries: Entry[];
  /** A node itself, or an edge's source and target. */
  ends: End[];
}

export const itemKind = (kind: Kind): ItemKind => kind.replace("[]", "") as ItemKind;

function floatText(value: Json): string {
  return Object.is(value, -0) ? "-0.0" : `${value}`.replace("inf", "Infinity").replace(/-?nan/, "NaN");
}

function pointMap(value: Json): string {
  const { srid, coordinates } = pointOf(`${value}`);
  return `{${[...coordinates.map((coordinate, axis) => `${"xyz"[axis]}:${coordinate}`), `srid:${srid}`]}}`;
}

/** Neo4j reads no offset that has seconds. The zone gives it again. */
const withoutOddOffset = (value: Json): string => `${value}`.replace(/[+-]\d\d:\d\d:\d\d\[/, "[");
const TEXTS: Partial<Record<Scalar, (value: Json) => string>> = {
  FLOAT: floatText,
  POINT: pointMap,
  DATETIME: withoutOddOffset,
};
const LOCAL_KINDS: Partial<Record<Scalar, ItemKind>> = { DATETIME: "LOCAL", TIME: "LOCALTIME" };

function toEntry(name: string, [type, value]: Tagged): Entry {
  const [item, values] = [itemKind(type) as Scalar, [value].flat()];
  const local = LOCAL_KINDS[item];
  const locals = local ? values.filter((text) => !hasZone(`${item === "TIME" ? "T" : ""}${text}`)).length : 0;
  if (locals > 0 && locals < values.length)
    refuse(`A list in ${quoted(name)} has times with and without a zone, which no list can hold. Give all a zone.`);
  return {
    name,
    kind: (locals > 0 ? type.replace(item, `${local}`) : type) as Kind,
    texts: values.map(TEXTS[item] ?? String),
  };
}

function entriesOf(columns: Column[], values: Json[]): Entry[] {
  return columns.flatMap(({ name, type, hidden }, index) => {
    const value = values[index] ?? null;
    if (value === null || hidden) return [];
    if (type !== "MAP") return toEntry(name, type === "ANY" ? (value as Tagged) : [type, value]);
    const entries: Entry[] = [];
    forEachEntry(value, (each, tagged) => entries.push(toEntry(each, tagged)));
    return entries;
  });
}

export function tableOf(reader: FoldReader, side: Side, set: number): FoldTable {
  return side === "nodes" ? reader.vertices(set) : reader.edges(set);
}

export async function* rowsOf(reader: FoldReader, side: Side, set: number): AsyncGenerator<ExportRow> {
  const { columns } = tableOf(reader, side, set);
  for await (const [group, values, ...ends] of side === "nodes" ? reader.vertexRows(set) : reader.edgeRows(set)) {
    yield {
      group,
      entries: entriesOf(columns, values),
      ends: ends.map(([ordinal, group, key]) => ({ ordinal, group, key: entriesOf(keyOf(reader.folded, group), key) })),
    };
  }
}

export function refuseValue(folded: Folded, { group, ends }: ExportRow, { name }: Entry, why: string): never {
  const [source, target] = ends.map(
    ({ group, key }) =>
      `(${at(folded.nodeGroups, group).labels.join(":")} ${key.map(({ texts }) => quoted(`${texts}`))})`,
  );
  const owner = target ? `${source}-[${at(folded.edgeGroups, group).type}]->${target}` : source;
  return refuse(
    `${quoted(name)} of ${owner} ${why}. Nothing was exported. Change the value, or use graphfold load --to.`,
  );
}
