/** All that follows a snapshot's edges and vertices, and the header that says where each part is. */
import { randomUUID } from "node:crypto";
import { at, sum } from "../../../util/lists.js";
import { CONSTRAINT_TYPES, type Constraint, type MemgraphIndex, type MemgraphSchema } from "../schema.js";
import { INTEGER_BYTES, MAGIC, MARKERS, type SnapshotEncoder } from "./encoder.js";

/** Records that one of the server's threads reads. */
export interface SnapshotBatch {
  offset: number;
  count: number;
}

/** The first formats to hold each thing, with the first release that reads them. */
const FORMATS = { base: 15, zonedTimes: 17, edgeIndexes: 20, composites: 24 } as const;
export const FIRST_RELEASES: Record<number, [major: number, minor: number]> = {
  15: [2, 8],
  17: [2, 17],
  20: [2, 20],
  24: [3, 2],
};

const SECTIONS = [
  ["edges", 15],
  ["vertices", 15],
  ["indexes", 15],
  ["edgeIndexes", 17],
  ["constraints", 15],
  ["names", 15],
  ["enums", 18],
  ["epochs", 15],
  ["metadata", 15],
  ["edgeBatches", 15],
  ["vertexBatches", 15],
] as const;
export type Offsets = Record<(typeof SECTIONS)[number][0], number>;

/** The format is known only at the end, so every header gets the room of the longest. */
export const HEADER_BYTES: number = MAGIC.length + 8 + 1 + SECTIONS.length * INTEGER_BYTES;

export function sectionsOf(format: number): (keyof Offsets)[] {
  return SECTIONS.filter(([, since]) => format >= since).map(([name]) => name);
}

export function lowestFormat({ indexes, constraints }: MemgraphSchema, kinds: SnapshotEncoder["kinds"]): number {
  // Earlier formats have another SRID for three Cartesian coordinates.
  if (kinds.has("point3d") || indexes.some(({ properties }) => properties.length > 1)) return FORMATS.composites;
  const hasTypeRules = constraints.some(({ rule }) => rule !== "unique" && rule !== "exists");
  if (hasTypeRules || kinds.has("point2d") || indexes.some(({ on }) => on === "type")) return FORMATS.edgeIndexes;
  return kinds.has("zoned") ? FORMATS.zonedTimes : FORMATS.base;
}

export function writeHeader(out: SnapshotEncoder, format: number, offsets: Offsets): void {
  const place = out.take(MAGIC.length + 8);
  out.buffer.write(MAGIC, place);
  out.view.setBigUint64(place + MAGIC.length, BigInt(format), true);
  out.marker(MARKERS.offsets, 0);
  for (const section of sectionsOf(format)) out.number(offsets[section]);
}

/** `start` is the file's offset at which `out` begins. */
export function writeSections(
  out: SnapshotEncoder,
  start: number,
  format: number,
  { indexes, constraints }: MemgraphSchema,
  batches: Record<"edges" | "vertices", SnapshotBatch[]>,
): Offsets {
  const offsets = { edges: HEADER_BYTES, vertices: batches.vertices[0]?.offset ?? start } as Offsets;
  const begin = (section: keyof Offsets): void => {
    offsets[section] = start + out.length;
    if (section in MARKERS) out.marker(MARKERS[section as keyof typeof MARKERS], 0);
  };
  const list = <T>(items: T[], numbersOf: (item: T) => number[]): void => {
    out.number(items.length);
    for (const number of items.flatMap(numbersOf)) out.number(number);
  };
  const emptyLists = (...isThere: boolean[]): void => {
    for (const _ of isThere.filter(Boolean)) out.number(0);
  };
  const ids = (names: string[]): number[] => names.map((name) => out.idOf(name));
  const flat = ({ name, properties }: MemgraphIndex): number[] => ids([name, ...properties]);
  const counted = (name: string, names: string[]): number[] => [out.idOf(name), names.length, ...ids(names)];
  const indexesOn = (on: MemgraphIndex["on"], hasProperties: boolean): MemgraphIndex[] =>
    indexes.filter((index) => index.on === on && index.properties.length > 0 === hasProperties);
  const rules = (test: (rule: Constraint["rule"]) => boolean): Constraint[] =>
    constraints.filter(({ rule }) => test(rule));
  const [since17, since20, since24] = [17, 20, 24].map((since) => format >= since) as [boolean, boolean, boolean];

  begin("indexes");
  // Each of the two lists has its statistics after it.
  list(indexesOn("label", false), flat);
  emptyLists(since17);
  list(indexesOn("label", true), since24 ? ({ name, properties }) => counted(name, properties) : flat);
  emptyLists(since17);
  if (since17) {
    begin("edgeIndexes");
    list(indexesOn("type", false), flat);
    if (since20) list(indexesOn("type", true), flat);
    // Indexes of all edges, of points, of vectors and of text.
    emptyLists(since24, since20, since24, true);
  }

  begin("constraints");
  const plain = ({ label, properties }: Constraint): number[] => ids([label, at(properties, 0)]);
  const typeNumber = (rule: string): number => (CONSTRAINT_TYPES as readonly string[]).indexOf(rule);
  list(
    rules((rule) => rule === "exists"),
    plain,
  );
  list(
    rules((rule) => rule === "unique"),
    ({ label, properties }) => counted(label, properties),
  );
  if (since20)
    list(
      rules((rule) => typeNumber(rule) >= 0),
      (each) => [...plain(each), typeNumber(each.rule)],
    );

  begin("names");
  out.number(out.names.size);
  for (const [name, id] of out.names) {
    out.number(id);
    out.string(name);
  }
  for (const section of since20 ? (["enums", "epochs"] as const) : (["epochs"] as const)) {
    begin(section);
    out.number(0);
  }

  begin("metadata");
  // The database's id, which the server overwrites with its own, and that of an epoch.
  out.string(randomUUID());
  out.string(randomUUID());
  // The time of the last commit, twice from format 23. A server takes 0 to mean that it holds nothing.
  for (const _ of since24 ? [1, 2] : [1]) out.number(1);
  for (const kind of ["edges", "vertices"] as const) out.number(sum(batches[kind].map(({ count }) => count)));
  for (const [section, kind] of [
    ["edgeBatches", "edges"],
    ["vertexBatches", "vertices"],
  ] as const) {
    begin(section);
    list(batches[kind], ({ offset, count }) => [offset, count]);
  }
  return offsets;
}
