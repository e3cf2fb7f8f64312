/**
 * What makes a stored node a row's. A node's identity in the join is a way of finding it, and its key. A node with no
 * key has its labels and values instead.
 */
import { isKeyless, keyOf, type Shape } from "../staging/folded.js";
import { type NodePattern, patternsOf } from "../staging/written.js";
import { keyLabels } from "../targets/schema.js";
import type { StoredNode } from "../targets/store.js";
import { valueAt } from "../targets/unpack.js";
import { formatNode } from "../targets/values.js";
import { at, groupBy, memoized } from "../util/lists.js";
import type { PackReader } from "../values/packreader.js";
import { writeInteger, writeText, writeValue } from "../values/sink.js";
import { asWanted, keyText, readStored, readWanted } from "./equal.js";
import type { RunWriter } from "./hashjoin.js";
import { packedText } from "./rows.js";
import { fitsPattern, hasLabelsOf } from "./scope.js";
import type { Work } from "./work.js";

/** The rows of one set that have their key under the same names. */
interface Way {
  number: number;
  set: number;
  key: Buffer[];
}

const KEYLESS = -1;

export const keyNames = (shape: Shape, group: number): string[] => keyOf(shape, group).map(({ name }) => name);

const labelsText = (labels: string[]): string => JSON.stringify(labels.toSorted());

export function hasLabels(labels: string[], wanted: string[]): boolean {
  return labels.length === wanted.length && wanted.every((label) => labels.includes(label));
}

/** By its labels and key. A node that fits no group is named by all its properties. */
export function nameNode(shape: Shape, { labels, properties }: Omit<StoredNode, "id">): string {
  const group = shape.nodeGroups.findLastIndex(
    (each, index) =>
      each.labels.every((label) => labels.includes(label)) &&
      keyNames(shape, index).every((name) => properties.has(name)),
  );
  return formatNode(labels, properties, group < 0 || isKeyless(shape, group) ? undefined : keyNames(shape, group));
}

/** What a stored node's labels tell. */
interface Candidacy {
  ways: Way[];
  mayBeKeyless: boolean;
  /** The scope's sets that it is of if it has their keys. */
  sets: { set: number; patterns: NodePattern[] }[];
}

export class Identities {
  private readonly keyLabels: (string | undefined)[];
  /** By group. */
  private readonly ways: (Way | undefined)[];
  private readonly byLabel: Map<string | undefined, { way?: Way }[]>;
  private readonly patterns: NodePattern[][];
  private readonly packed = memoized(packedText);
  private readonly candidacyOf = memoized((labels: string[]) => this.findCandidacy(labels));

  constructor(private readonly work: Work) {
    const { shape, rules } = work;
    const ways = new Map<string, Way>();
    this.keyLabels = keyLabels(shape);
    this.ways = shape.nodeGroups.map(({ set, keyName }, group) => {
      const id = `${set} ${keyName}`;
      if (!ways.has(id)) ways.set(id, { number: ways.size, set, key: keyNames(shape, group).map(packedText) });
      return isKeyless(shape, group) ? undefined : ways.get(id);
    });
    // Where no one label tells a group's identity space, all of them together must. A phantom's are not known.
    const uses = shape.nodeGroups.flatMap(({ labels, set }, group) => {
      const [way, label] = [this.ways[group], this.keyLabels[group]];
      const isOpen = label === undefined && (work.graph.phantomsBySet[set] ?? 0) > 0;
      return { way, under: label === undefined ? (isOpen ? undefined : labelsText(labels)) : `:${label}` };
    });
    this.byLabel = groupBy(uses, ({ under }) => under);
    this.patterns =
      rules.scope?.nodes.map(({ patterns }) => patterns) ??
      shape.vertexSets.map(({ label }, set) => (label ? [{ labels: [label], key: [] }] : patternsOf(shape, set)));
  }

  /** Writes the identity of a row whose properties are at `map` in the open record. */
  writeWanted(out: RunWriter, map: number, group: number, ordinal: number): void {
    const { work } = this;
    const { reader } = out;
    const way = this.ways[group];
    const { labels } = at(work.shape.nodeGroups, group);
    out.beginIdentity();
    if (way && this.writeKey(out, way, reader, map)) return;
    // No stored node is a phantom that has no key.
    if (way || ordinal >= work.graph.vertexCount) out.float(-1 - ordinal);
    else {
      writeInteger(KEYLESS, out);
      writeText(formatNode(labels, readWanted(work, reader, map, labels)), out);
    }
  }

  /** `begin` starts a record for each identity that a stored node has. One that has none still gets a record. */
  writeStored(out: RunWriter, reader: PackReader, labels: string[], map: number, id: number, begin: () => void): void {
    const { ways, mayBeKeyless } = this.candidacyOf(labels);
    let records = 0;
    const open = (): void => {
      begin();
      out.beginIdentity();
      records++;
    };
    for (const way of ways) {
      if (!way.key.every((name) => reader.find(map, name) >= 0)) continue;
      open();
      this.writeKey(out, way, reader, map);
      out.endRecord();
    }
    if (records > 0 && !mayBeKeyless) return;
    open();
    if (mayBeKeyless) {
      writeInteger(KEYLESS, out);
      writeText(this.ownedContent(labels, readStored(this.work, reader, map, labels)), out);
    } else out.float(id);
    out.endRecord();
  }

  /** The scope's sets that a stored node is of. A load that has no scope knows the fold's sets by their labels. */
  setsOf(reader: PackReader, labels: string[], map: number): number[] {
    const hasKey = ({ key }: NodePattern): boolean => key.every((name) => reader.find(map, this.packed(name)) >= 0);
    const sets: number[] = [];
    for (const { set, patterns } of this.candidacyOf(labels).sets) if (patterns.some(hasKey)) sets.push(set);
    return sets;
  }

  /** Whether a stored node with a row's key has the labels to be that row's. */
  fits(group: number, ordinal: number, labels: string[]): boolean {
    const { shape, vertexCount } = this.work.graph;
    const label = this.keyLabels[group];
    if (label !== undefined) return labels.includes(label);
    return ordinal >= vertexCount || hasLabels(labels, at(shape.nodeGroups, group).labels);
  }

  /**
   * An ID space has no label of its own, so a row whose label has changed does not fit its node. That node would be
   * deleted with all that others have added to it. So a sync also takes a node that is of this space and of no other.
   */
  isRelabelled(group: number, reader: PackReader, labels: string[], map: number): boolean {
    const { set } = at(this.work.shape.nodeGroups, group);
    const sets = this.setsOf(reader, labels, map).filter((each) => each < this.work.shape.vertexSets.length);
    return this.relabels(set) && sets.length === 1 && sets[0] === set;
  }

  private relabels(set: number): boolean {
    const { rules, shape } = this.work;
    return rules.scope !== undefined && !rules.storage.fixesLabels && shape.vertexSets[set]?.label === undefined;
  }

  private findCandidacy(labels: string[]): Candidacy {
    const { shape } = this.work;
    const sets = this.patterns.flatMap((all, set): Candidacy["sets"] => {
      const patterns = all.filter((pattern) => hasLabelsOf(pattern, labels));
      return patterns.length > 0 ? [{ set, patterns }] : [];
    });
    const under = [undefined, labelsText(labels), ...labels.map((label) => `:${label}`)];
    const ways = [
      ...under.flatMap((each) => this.byLabel.get(each)?.flatMap(({ way }) => way ?? []) ?? []),
      ...sets.flatMap(({ set }) =>
        this.relabels(set) ? this.ways.flatMap((way) => (way?.set === set ? way : [])) : [],
      ),
    ];
    const mayBeKeyless = shape.nodeGroups.some(
      (each, group) => !this.ways[group] && each.folded > 0 && each.labels.every((label) => labels.includes(label)),
    );
    return { ways: [...new Set(ways)], mayBeKeyless, sets };
  }

  /** Returns whether the map has the key. */
  private writeKey(out: RunWriter, way: Way, reader: PackReader, map: number): boolean {
    writeInteger(way.number, out);
    for (const name of way.key) {
      const place = reader.find(map, name);
      if (place < 0) return false;
      const type = reader.typeAt(place);
      reader.place = place;
      if (type === "STRING" || type === "INT") reader.read(out, type);
      else this.writeOddKey(out, valueAt(reader, place));
    }
    return true;
  }

  private writeOddKey(out: RunWriter, value: unknown): void {
    const text = keyText(asWanted(this.work, new Map([["", value]]), []).get(""));
    if (Number.isInteger(value) && Math.abs(value as number) < 2 ** 63) writeValue("INT", text, out);
    else {
      // No text is such a key.
      out.missing();
      writeText(text, out);
    }
  }

  /** A sync leaves out the labels and properties that other clients have added. */
  private ownedContent(labels: string[], properties: StoredNode["properties"]): string {
    const sets = this.work.rules.scope?.nodes.filter(
      (owned, set) =>
        this.work.shape.vertexSets[set]?.isKeyless &&
        owned.names.length + owned.properties.length > 0 &&
        fitsPattern(owned.patterns, labels, properties),
    );
    if (!sets?.length) return formatNode(labels, properties);
    return formatNode(
      labels.filter((label) => sets.some(({ names }) => names.includes(label))),
      new Map([...properties].filter(([name]) => sets.some((owned) => owned.properties.includes(name)))),
    );
  }
}
