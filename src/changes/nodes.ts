/** Decides what becomes of each node of a partition: of the fold's, and then of the stored ones that none has matched. */
import { LABELS } from "../plan/plan.js";
import { isKeyless } from "../staging/folded.js";
import { RowBits } from "../staging/rowbits.js";
import { UNACCOUNTED } from "../targets/counts.js";
import { type StoredNode, type Update, unchanged } from "../targets/store.js";
import { readProperties } from "../targets/unpack.js";
import { formatNode, type Properties } from "../targets/values.js";
import { at } from "../util/lists.js";
import { quoted, shortened } from "../util/wording.js";
import { differingBytes, keepUnequal, readStored, readWanted } from "./equal.js";
import { count, othersOf } from "./findings.js";
import { describeGap, gapAgainstDeleting } from "./gaps.js";
import type { Records } from "./hashjoin.js";
import { hasLabels, Identities, keyNames, nameNode } from "./identity.js";
import { IdSet } from "./idset.js";
import { ChangedRows, changesFor, LONGEST_EXAMPLE, noteErasure, noteUnfitVectors, type Subject } from "./properties.js";
import { type StoredRow, storedAt, type WantedRow, wantedAt } from "./rows.js";
import { checksEveryRow, sweeps } from "./rules.js";
import { isOwnNode } from "./scope.js";
import { noteClaims } from "./unique.js";
import { DELETED, PROTECTED, SPARED, type Work } from "./work.js";

/** A stored node, of which only the id and the labels are decoded. */
interface Candidate {
  row: StoredRow;
  id: number;
  labels: string[];
}

/** Stored rows are noted after all of the fold's. */
export const AFTER_ROWS: number = 2 ** 50;

export function candidateAt(work: Work, records: Records, record: number): Candidate {
  const row = storedAt(records, record);
  return { row, id: records.reader.integerAt(row.id), labels: work.labelsAt(records.reader, row.names) };
}

export function decoded(work: Work, { reader }: Records, { row, id, labels }: Candidate): StoredNode {
  return { id, labels, properties: readStored(work, reader, row.properties, labels) };
}

export function subjectOf({ shape }: Work, { reader }: Records, { number, group, properties }: WantedRow): Subject {
  const name = (): string =>
    formatNode(
      at(shape.nodeGroups, group).labels,
      readProperties(reader, properties),
      isKeyless(shape, group) ? undefined : keyNames(shape, group),
    );
  return { order: number, name };
}

/** Stops the load if a constraint would turn down the node as it will be. A null is a property that is removed. */
function noteRequired(work: Work, labels: string[], properties: () => Properties, subject: Subject): void {
  for (const { label, property, dropStatement } of work.rules.storage.required ?? []) {
    if (!labels.includes(label) || (properties().get(property) ?? null) !== null) continue;
    work.note(
      "refusal",
      subject.order,
      () =>
        `A constraint in the database wants ${quoted(property)} of ${quoted(label)} to exist, and ${subject.name()} ` +
        `would have none. If the constraint is out of date, run: ${dropStatement};`,
    );
  }
}

/** Notes how a node differs from its row, and returns what to write. */
export function updateOfNode(
  work: Work,
  records: Records,
  row: WantedRow,
  node: Candidate,
): Update<StoredNode> | undefined {
  const { shape } = work;
  const { labels, set } = at(shape.nodeGroups, row.group);
  const rules = work.rulesOf(set);
  const differing = differingBytes(records.reader, row.properties, node.row.properties, rules.minds);
  if (!differing && hasLabels(node.labels, labels)) return undefined;
  const { owned } = rules;
  const { policy } = work.rules;
  const loses = (label: string): boolean =>
    !labels.includes(label) && (policy === "exact" || (owned?.deletesRows === true && owned.names.includes(label)));
  const lacking = policy === "ignore" ? [] : labels.filter((label) => !node.labels.includes(label));
  const lostLabels = node.labels.filter(loses);
  const [kept, subject] = [
    [...node.labels.filter((label) => !loses(label)), ...lacking],
    subjectOf(work, records, row),
  ];
  const differs = differing && keepUnequal(work, differing, kept, node.labels);
  const changes = differs ? changesFor(work, rules, subject, differing) : new Map();
  if (changes.size + lacking.length + lostLabels.length === 0) return undefined;
  const stored = decoded(work, records, node);
  if (lostLabels.length > 0) noteErasure(work, rules, subject, LABELS.name);
  for (const kind of lacking.length + lostLabels.length > 0 ? (["difference", "changed"] as const) : [])
    work.note(kind, row.number, () => {
      const own = formatNode(node.labels, stored.properties, keyNames(shape, row.group));
      return `${own} is stored where the input has ${subject.name()}`;
    });
  noteRequired(work, kept, () => new Map([...stored.properties, ...changes]), subject);
  return { stored, changes, labels: lacking, lostLabels };
}

export class NodeJoin {
  private readonly identities: Identities;
  private readonly missing: RowBits;
  private readonly changed: ChangedRows;

  constructor(
    private readonly work: Work,
    private readonly records: Records,
  ) {
    this.identities = new Identities(work);
    this.missing = new RowBits(work.job.missing);
    this.changed = new ChangedRows(work, records);
  }

  /** Also records the id of each row's node. */
  join(): void {
    const { work, records } = this;
    records.join((wanted, stored) => {
      if (wanted.length === 0) return;
      let nodes = stored.map((record) => candidateAt(work, records, record));
      // A node may have been read more than once.
      if (nodes.length > 1) nodes = [...new Map(nodes.map((node) => [node.id, node])).values()];
      const rows = wanted.map((record) => wantedAt(records, record));
      if (isKeyless(work.shape, at(rows, 0).group)) this.matchKeyless(rows, nodes);
      else for (const row of rows) this.matchByKey(row, nodes);
    });
    this.changed.finish();
  }

  /** Once all rows are matched, finds the stored nodes that must go. */
  sweep(): void {
    const { work, records } = this;
    const [matched, stale] = [new IdSet(work.job.matched), new IdSet(work.job.stale)];
    for (const record of records.all()) {
      const row = storedAt(records, record);
      const id = records.reader.integerAt(row.id);
      if (!row.isFirst || matched.has(id) || stale.has(id)) continue;
      const node = candidateAt(work, records, record);
      const [sets, stored] = [this.setsOf(node), decoded(work, records, node)];
      const isOwn = (set: number): boolean => {
        const owned = work.rules.scope?.nodes[set];
        return owned?.deletesRows === true && isOwnNode(owned, node.labels, stored.properties);
      };
      if (work.rules.policy === "exact" || (sets.length > 0 && sets.every(isOwn))) this.delete(stored, sets[0]);
      else
        noteUnfitVectors(work, unchanged(stored), { order: AFTER_ROWS + id, name: () => nameNode(work.shape, stored) });
    }
  }

  private setsOf({ labels, row }: Candidate): number[] {
    return this.identities.setsOf(this.records.reader, labels, row.properties);
  }

  private matchByKey(row: WantedRow, all: Candidate[]): void {
    const { work, records, identities } = this;
    const { group, source: ordinal } = row;
    let nodes = all.filter(({ labels }) => identities.fits(group, ordinal, labels));
    if (nodes.length < all.length && nodes.length === 0)
      nodes = all.filter((node) => identities.isRelabelled(group, records.reader, node.labels, node.row.properties));
    if (this.isGone(row)) {
      // A sweep finds these by itself, and leaves one that is also another set's.
      for (const node of sweeps(work.rules) ? [] : nodes)
        this.delete(decoded(work, records, node), at(work.shape.nodeGroups, group).set);
      nodes = [];
    }
    this.settle(row, nodes.length > 1 ? this.likeliest(row, nodes) : nodes[0]);
  }

  private likeliest(row: WantedRow, nodes: Candidate[]): Candidate | undefined {
    const { work, records } = this;
    const subject = subjectOf(work, records, row);
    work.note(
      "refusal",
      row.number,
      () => `The database holds ${subject.name()} more than once. Remove the duplicate.`,
    );
    // Two identity spaces may share their labels and a key, and then only the values tell their nodes apart.
    const isEqual = (node: Candidate): boolean => {
      const differing = differingBytes(records.reader, row.properties, node.row.properties, () => true);
      return !differing || !keepUnequal(work, differing, node.labels);
    };
    return nodes.sort((a, b) => a.id - b.id).find(isEqual) ?? nodes[0];
  }

  /** Whether the row's stored node is deleted first. A sync deletes a missing node even if an input edge refers to it. */
  private isGone({ group, source: ordinal }: WantedRow): boolean {
    const { rules, job, graph, shape } = this.work;
    const mark = job.marks?.[ordinal] ?? 0;
    const isPhantom = ordinal >= graph.vertexCount;
    if (!sweeps(rules)) return (mark & DELETED) !== 0 && (isPhantom || !rules.isAfterLoad);
    const isOwned = rules.scope?.nodes[at(shape.nodeGroups, group).set]?.deletesRows ?? true;
    return isPhantom && isOwned && !(mark & SPARED);
  }

  /**
   * Nodes that agree in all their labels and values can stand for each other until they have relationships. So each row
   * takes the node that it had before, as far as the ids tell, and otherwise the next that is free.
   */
  private matchKeyless(rows: WantedRow[], nodes: Candidate[]): void {
    const free = new Map(nodes.sort((a, b) => a.id - b.id).map((node) => [node.id, node]));
    const hinted = rows
      .sort((a, b) => a.source - b.source)
      .map(({ source }) => {
        const node = free.get(this.work.ids.get(source) ?? -1);
        if (node) free.delete(node.id);
        return node;
      });
    const rest = free.values();
    for (const [index, row] of rows.entries()) this.settle(row, hinted[index] ?? rest.next().value);
  }

  private settle(row: WantedRow, node: Candidate | undefined): void {
    const { work, records } = this;
    const { findings, rules, job, graph } = work;
    work.ids.set(row.source, node?.id);
    const isRow = row.source < graph.vertexCount;
    if (!node && isRow) this.create(row);
    if (!node) return;
    if (sweeps(rules) || (isRow && checksEveryRow(rules))) findings.matchedNodes.push(node.id);
    if (!isRow) return;
    count(findings, "matched", row.group);
    if (rules.policy === "fail") work.note("match", row.number, subjectOf(work, records, row).name);
    const isProtected = rules.scope && (job.marks?.[row.source] ?? 0) & PROTECTED;
    const update = isProtected ? undefined : updateOfNode(work, records, row, node);
    if (update) this.changed.add(row, node.row, update);
    if (update || checksEveryRow(rules))
      noteUnfitVectors(work, update ?? unchanged(decoded(work, records, node)), subjectOf(work, records, row));
  }

  private create(row: WantedRow): void {
    const { work, records } = this;
    const [{ labels }, subject] = [at(work.shape.nodeGroups, row.group), subjectOf(work, records, row)];
    const properties = (): Properties => readProperties(records.reader, row.properties);
    this.missing.add(row.number);
    count(work.findings, "created", row.group);
    noteRequired(work, labels, properties, subject);
    const node = (): StoredNode => ({
      id: -1,
      labels,
      properties: readWanted(work, records.reader, row.properties, labels),
    });
    noteClaims(work, keyNames(work.shape, row.group), node, labels);
    work.note("difference", row.number, () => `${subject.name()} is missing`);
    work.note("created", row.number, () => shortened(formatNode(labels, properties()), LONGEST_EXAMPLE));
  }

  private delete(node: StoredNode, set: number | undefined): void {
    const { work } = this;
    const [{ shape }, order] = [work, AFTER_ROWS + node.id];
    const { pruned, foreign } = othersOf(shape, "nodes");
    // A set's own group has the set's number, and stands for the labels that no row has now.
    const own = shape.nodeGroups.findIndex((each) => each.set === set && hasLabels(node.labels, each.labels));
    const group = set === undefined ? foreign : own >= 0 ? own : set < shape.vertexSets.length ? set : pruned;
    work.findings.staleNodes.push(node.id, group);
    const gap = gapAgainstDeleting(work.rules.scope?.nodes[set ?? -1]?.gaps, (name) => node.properties.has(name));
    if (gap) work.note("refusal", order, () => describeGap(gap, shortened(nameNode(shape, node), LONGEST_EXAMPLE)));
    work.note("difference", order, () => `${shortened(nameNode(shape, node), LONGEST_EXAMPLE)} ${UNACCOUNTED}`);
    work.note("deleted", order, () => shortened(formatNode(node.labels, node.properties), LONGEST_EXAMPLE));
  }
}
