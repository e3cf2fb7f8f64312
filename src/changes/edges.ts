/** Decides what becomes of each edge of a partition. The join gives it a link at a time: all edges from one node to another. */
import type { Mark } from "../staging/folded.js";
import { RowBits } from "../staging/rowbits.js";
import { UNACCOUNTED } from "../targets/counts.js";
import { type StoredEdge, type Update, unchanged } from "../targets/store.js";
import { readProperties, valueAt } from "../targets/unpack.js";
import { formatName, formatProperties, propertiesOf } from "../targets/values.js";
import { at, groupBy, memoized } from "../util/lists.js";
import { shortened } from "../util/wording.js";
import { differingBytes, hashOfMap, keepUnequal, readStored, readWanted } from "./equal.js";
import { count, othersOf, referenceTo } from "./findings.js";
import { describeGap, gapAgainstDeleting } from "./gaps.js";
import type { Records } from "./hashjoin.js";
import { IdSet } from "./idset.js";
import { type Candidate, match } from "./links.js";
import { AFTER_ROWS } from "./nodes.js";
import { ChangedRows, changesFor, LONGEST_EXAMPLE, noteUnfitVectors, type Subject } from "./properties.js";
import { endOf, LOADED, MARK, PLAIN, packedText, type StoredRow, storedAt, type WantedRow, wantedAt } from "./rows.js";
import { checksEveryRow, isMerging, sweeps } from "./rules.js";
import { noteClaims, uniqueValues } from "./unique.js";
import { SpanWriter, type Work } from "./work.js";

const REMAPPED =
  "comes from a message that was read before, and no stored edge equals it. If it has an edge in another form, a merge would make " +
  "a second edge of that message. Undo the change to the manifest, or give the new form another relation. --sync replaces the edges, " +
  "within --max-deletes, and deletes those of messages that retention has removed. If the edge is meant to be added, as after a " +
  "wider filter, first merge the new messages with the manifest as it was, and then add --restart.";

interface Edge extends StoredEdge {
  row: StoredRow;
}

export function decodedEdge(work: Work, records: Records, row: StoredRow): Edge {
  const { reader } = records;
  const [source, target, type] = [
    endOf(records, row.record, 0),
    endOf(records, row.record, 1),
    valueAt<string>(reader, row.names),
  ];
  const properties = readStored(work, reader, row.properties, [type]);
  return { row, id: valueAt(reader, row.id), source, target, type, properties };
}

function subjectOf({ shape }: Work, { number, source, target, group }: WantedRow): Subject {
  const type = (): string => formatName(at(shape.edgeGroups, group).type);
  return {
    order: number,
    name: () => `${referenceTo("wanted", source)}-[:${type()}]->${referenceTo("wanted", target)}`,
  };
}

export function storedSubject({ id, source, target, type }: Edge): Subject {
  const name = (): string =>
    `${referenceTo("stored", source)}-[:${formatName(type)}]->${referenceTo("stored", target)}`;
  return { order: AFTER_ROWS + Number(id % 2n ** 50n), name };
}

/** Notes how an edge differs from its row, and returns what to write. */
export function updateOfEdge(
  work: Work,
  records: Records,
  row: WantedRow,
  edge: StoredRow,
): Update<StoredEdge> | undefined {
  const { set, type } = at(work.shape.edgeGroups, row.group);
  // A merge has matched a keyless edge by all the values that it would write.
  if (isMerging(work.rules.policy) && at(work.shape.edgeSets, set).parallel) return undefined;
  const rules = work.rulesOf(set);
  const differing = differingBytes(records.reader, row.properties, edge.properties, rules.minds);
  if (!differing || !keepUnequal(work, differing, [type])) return undefined;
  const changes = changesFor(work, rules, subjectOf(work, row), differing);
  return changes.size > 0 ? { ...unchanged(decodedEdge(work, records, edge)), changes } : undefined;
}

export class EdgeJoin {
  private readonly missing: RowBits;
  private readonly changed: ChangedRows;
  private readonly stale: SpanWriter;
  private readonly staleNodes: IdSet;
  private readonly members: IdSet[];
  /** The policy has nothing to say about a row that is stored as it is. */
  private readonly skipsEqual: boolean;
  private readonly groups: ReturnType<EdgeJoin["describeGroup"]>[] = [];
  private readonly setsWith = memoized((type: string) => this.findSets(type));

  constructor(
    private readonly work: Work,
    private readonly records: Records,
  ) {
    const { job, rules, findings } = work;
    this.missing = new RowBits(job.missing);
    this.changed = new ChangedRows(work, records);
    this.stale = new SpanWriter(job.file, findings.stale);
    this.staleNodes = new IdSet(job.stale);
    this.members = job.members.map((table) => new IdSet(table));
    this.skipsEqual = !rules.appends && rules.policy !== "fail" && !checksEveryRow(rules);
  }

  join(): void {
    const { records } = this;
    records.join((wanted, stored) => {
      const only = wanted.length === 1 && stored.length === 1 && wantedAt(records, wanted[0] as number);
      if (only && this.isEqual(only, storedAt(records, stored[0] as number)))
        return count(this.work.findings, "matched", only.group);
      if (wanted.length === 0 && this.isLeftAlone(stored[0] as number)) return;
      let edges = stored.map((record) => storedAt(records, record));
      // An edge may have been read more than once.
      if (edges.length > 1)
        edges = [
          ...new Map(edges.map((edge) => [records.bytes.toString("latin1", edge.id, edge.names), edge])).values(),
        ];
      this.joinLink(
        wanted.map((record) => wantedAt(records, record)),
        edges,
      );
    });
    this.changed.finish();
    this.stale.finish();
  }

  /** For a link of which the input has no row. */
  private isLeftAlone(record: number): boolean {
    const [{ rules }, { records, staleNodes }] = [this.work, this];
    const losesEnd = staleNodes.has(endOf(records, record, 0)) || staleNodes.has(endOf(records, record, 1));
    return !losesEnd && !sweeps(rules) && !checksEveryRow(rules);
  }

  private describeGroup(group: number): { type: string; packed: Buffer; minds(name: string): boolean } {
    const { type, set } = at(this.work.shape.edgeGroups, group);
    const [{ parallel, key }, { columns, owned, minds }] = [at(this.work.shape.edgeSets, set), this.work.rulesOf(set)];
    const identity = new Set([...(parallel ? columns : key).map(({ name }) => name), ...(owned?.properties ?? [])]);
    const hasAnyName = columns.some((column) => column.type === "MAP");
    return { type, packed: packedText(type), minds: (name) => hasAnyName || identity.has(name) || minds(name) };
  }

  /** Whether this is the row's edge beyond doubt, and needs no change. */
  private isEqual(row: WantedRow, edge: StoredRow): boolean {
    if (!this.skipsEqual || row.role !== PLAIN) return false;
    this.groups[row.group] ??= this.describeGroup(row.group);
    const { type, packed, minds } = at(this.groups, row.group);
    const { bytes, reader } = this.records;
    for (let index = 0; index < packed.length; index++) if (bytes[edge.names + index] !== packed[index]) return false;
    const differing = differingBytes(reader, row.properties, edge.properties, minds);
    return !differing || !keepUnequal(this.work, differing, [type]);
  }

  /** Counts the pairs that are equal byte for byte, and returns the rest. */
  private withoutEqual(rows: WantedRow[], edges: StoredRow[]): [WantedRow[], StoredRow[]] {
    const { reader } = this.records;
    const byHash = groupBy(edges, ({ properties }) => hashOfMap(reader, properties));
    const [equal, rest]: [WantedRow[], WantedRow[]] = [[], []];
    for (const row of rows) {
      const alike = byHash.get(hashOfMap(reader, row.properties)) ?? [];
      const place = alike.findLastIndex((edge) => this.isEqual(row, edge));
      if (place >= 0) alike.splice(place, 1);
      (place >= 0 ? equal : rest).push(row);
    }
    const left = [...byHash.values()].flat();
    // A merge changes every stored edge that has a row's identity.
    if (left.length > 0 && isMerging(this.work.rules.policy)) return [rows, edges];
    for (const { group } of equal) count(this.work.findings, "matched", group);
    return [rest, left];
  }

  private joinLink(all: WantedRow[], stored: StoredRow[]): void {
    const { work, records } = this;
    const isPlain = all.every(({ role }) => role === PLAIN);
    const [rows, rest] =
      isPlain && all.length > 0 && stored.length > 0 ? this.withoutEqual(all, stored) : [all, stored];
    if (isPlain && rest.length === 0) {
      for (const row of rows) this.create(row);
      return;
    }
    const marks = rows.flatMap(({ role, properties }): Mark[] =>
      role === MARK ? [JSON.parse(valueAt(records.reader, properties))] : [],
    );
    const edges = rest
      .map((row) => decodedEdge(work, records, row))
      .filter((edge) => {
        const set = this.deletedAs(edge, marks);
        if (set !== undefined) this.delete(edge, set);
        return set === undefined;
      });
    const [byType, matched] = [groupBy(edges, ({ type }) => type), new Set<StoredRow>()];
    const typeOf = ({ group }: WantedRow): string => at(work.shape.edgeGroups, group).type;
    for (const [type, alike] of groupBy(
      rows.filter(({ role }) => role !== MARK),
      typeOf,
    )) {
      const candidates = alike.map((row): Candidate<Edge> => {
        const { set } = at(work.shape.edgeGroups, row.group);
        const wanted = readWanted(work, records.reader, row.properties, [type]);
        return { row, set: at(work.shape.edgeSets, set), owned: work.rulesOf(set).owned, wanted, matches: [] };
      });
      match(work, candidates, byType.get(type) ?? []);
      for (const candidate of candidates)
        if (candidate.matches.length > 0) this.settle(candidate, marks);
        else this.create(candidate.row);
      for (const { row } of candidates.flatMap(({ matches }) => matches)) matched.add(row);
    }
    for (const edge of edges) if (!matched.has(edge.row)) this.sweep(edge, marks);
  }

  private settle({ row, set, matches }: Candidate<Edge>, marks: Mark[]): void {
    const { work, records } = this;
    const subject = subjectOf(work, row);
    count(work.findings, "matched", row.group);
    if (work.rules.policy === "fail" && !set.parallel) work.note("match", row.number, subject.name);
    const isProtected =
      work.rules.scope && marks.some((mark) => mark.hasValues && work.shape.edgeSets[mark.set] === set);
    for (const edge of matches) {
      const update = isProtected ? undefined : updateOfEdge(work, records, row, edge.row);
      if (update) this.changed.add(row, edge.row, update);
      if (update || checksEveryRow(work.rules))
        noteUnfitVectors(work, update ?? unchanged(decodedEdge(work, records, edge.row)), subject);
    }
  }

  private create(row: WantedRow): void {
    const { work, records } = this;
    const { name } = subjectOf(work, row);
    const example = (): string =>
      `${name()} ${shortened(formatProperties(readProperties(records.reader, row.properties)), LONGEST_EXAMPLE)}`;
    this.missing.add(row.number);
    count(work.findings, "created", row.group);
    const { type } = at(work.shape.edgeGroups, row.group);
    const edge = (): StoredEdge => ({
      ...row,
      id: -1n,
      type,
      properties: readWanted(work, records.reader, row.properties, [type]),
    });
    noteClaims(work, [], edge, [type]);
    work.note("difference", row.number, () => `${name()} is missing`);
    work.note("created", row.number, example);
    if (row.role === LOADED) work.note("refusal", row.number, () => `${example()} ${REMAPPED}`);
  }

  /** The sets that can have edges of a type, each with its ends. */
  private findSets(type: string): [set: number, source: number, target: number][] {
    const { shape, rules } = this.work;
    const own = shape.edgeGroups.flatMap(({ set, ...group }) => (group.type === type ? set : []));
    const all =
      rules.scope?.edges ?? shape.edgeSets.map(({ source, target }) => ({ names: [""], ends: [source, target] }));
    return all.flatMap(({ names, ends: [source = -1, target = -1] = [] }, set): [number, number, number][] =>
      own.includes(set) || names.includes(type) ? [[set, source, target]] : [],
    );
  }

  /** -1, for another client's edge. */
  private setOf({ type, source, target }: Edge): number {
    const { members } = this;
    return (
      this.setsWith(type).find(([, from, to]) => members[from]?.has(source) && members[to]?.has(target))?.[0] ?? -1
    );
  }

  /** The set of an edge that goes with its node, or that the input deletes. A sync's fold simply lacks those. */
  private deletedAs(edge: Edge, marks: Mark[]): number | undefined {
    const { shape, rules } = this.work;
    if (this.staleNodes.has(edge.source) || this.staleNodes.has(edge.target)) return this.setOf(edge);
    if (!isMerging(rules.policy) || rules.isAfterLoad) return undefined;
    return marks.find(({ deletes, type, set, key: values }) => {
      if (!deletes || type !== edge.type) return false;
      const { key } = at(shape.edgeSets, set);
      const names = key.flatMap(({ name, hidden }) => (hidden ? [] : name));
      return (
        formatProperties(edge.properties, names) === formatProperties(propertiesOf(key, JSON.parse(values)), names)
      );
    })?.set;
  }

  /** For an edge that no row has matched. */
  private sweep(edge: Edge, marks: Mark[]): void {
    const { work } = this;
    const set = this.setOf(edge);
    const owned = work.rules.scope?.edges[set];
    const sets = work.shape.edgeGroups.flatMap((group) =>
      marks.length > 0 && group.type === edge.type ? group.set : [],
    );
    // A rejected record's type is not known, so it stands for any of its set's, and for any that no row has.
    const isSpared = marks.some((mark) => !mark.deletes && (sets.length === 0 || sets.includes(mark.set)));
    if (work.rules.policy !== "exact" && (!owned?.deletesRows || isSpared)) {
      noteUnfitVectors(work, unchanged(edge), storedSubject(edge));
      return;
    }
    this.delete(edge, set);
    const gap = gapAgainstDeleting(owned?.gaps, (name) => edge.properties.has(name));
    const name = (): string =>
      shortened(`[:${formatName(edge.type)} ${formatProperties(edge.properties)}]`, LONGEST_EXAMPLE);
    if (gap) work.note("refusal", storedSubject(edge).order, () => describeGap(gap, name()));
  }

  private delete(edge: Edge, set: number): void {
    const { work, stale } = this;
    const [{ order, name }, { edgeGroups, edgeSets }] = [storedSubject(edge), work.shape];
    const { pruned, foreign } = othersOf(work.shape, "edges");
    // A set's own group has the set's number, and stands for the types that no row has now.
    const own = edgeGroups.findIndex((each) => each.set === set && each.type === edge.type);
    count(work.findings, "deleted", set < 0 ? foreign : own >= 0 ? own : set < edgeSets.length ? set : pruned);
    work.findings.freed.push(...uniqueValues(work, unchanged(edge), "before").keys());
    const place = stale.take(24);
    for (const [index, id] of [edge.id, edge.source, edge.target].entries())
      stale.view.setBigInt64(place + 8 * index, BigInt(id), true);
    stale.endRow();
    work.note("difference", order, () => `${name()} ${UNACCOUNTED}`);
    work.note("deleted", order, () => `${name()} ${shortened(formatProperties(edge.properties), LONGEST_EXAMPLE)}`);
  }
}
