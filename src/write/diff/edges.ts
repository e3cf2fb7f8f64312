import { type Column, columnsOf, type EdgeSet, IS_NEW } from "../../plan/plan.js";
import type { Owned } from "../../staging/owned.js";
import { isProtected } from "../../staging/protectedrows.js";
import type { EarlierEdges, EdgeRow } from "../../staging/shards.js";
import type { ChangeSet, StoredEdge } from "../../targets/store.js";
import { formatName, formatProperties, formatValue, type Properties } from "../../targets/values.js";
import { at, groupBy } from "../../util/lists.js";
import { shortened } from "../../util/wording.js";
import { IdSet } from "../ids.js";
import { contentHash } from "../keyless.js";
import { addCount, type Batch, LONGEST_EXAMPLE, type Policy } from "../task.js";
import { baselineCount } from "./baseline.js";
import { nameNode } from "./lookup.js";
import { diffProperties, ownedBy, wantedOf } from "./properties.js";
import { noteUnfitVectors } from "./vectors.js";

/** A row, and the stored edges that are taken to be it. */
interface Candidate {
  row: EdgeRow;
  set: EdgeSet<Column>;
  wanted: Properties;
  owned?: Owned;
  matches: StoredEdge[];
}

export function pairOf({ source, target }: { source: number; target: number }): string {
  return `${source},${target}`;
}

/** `ends` are ids. Only the server knows the nodes' keys. */
export async function nameEdge<T>(
  { graph, shape }: Batch<T>,
  ends: (number | undefined)[],
  type: string,
): Promise<string> {
  const nodes = await graph.readNodes(ends.filter((id) => id !== undefined));
  const [source, target] = ends.map((id) =>
    nodes.filter((node) => node.id === id).map((node) => nameNode(shape, node)),
  );
  return `${source?.[0] ?? "()"}-[:${formatName(type)}]->${target?.[0] ?? "()"}`;
}

/** Gives each row that has none a stored edge that agrees with it on these names, or on all. `takesAll`: every one. */
function matchOn(
  candidates: Candidate[],
  unmatched: Set<StoredEdge>,
  namesOf: (candidate: Candidate) => string[] | undefined,
  takesAll = false,
): void {
  if (unmatched.size === 0) return;
  const open = candidates.filter(({ matches }) => matches.length === 0);
  // The rows that ask for most go first, since fewer edges will do for them.
  open.sort((a, b) => b.wanted.size - a.wanted.size);
  for (const alike of groupBy(open, (candidate) => JSON.stringify(namesOf(candidate))).values()) {
    const names = namesOf(at(alike, 0));
    const byValues = groupBy(unmatched, ({ properties }) => formatProperties(properties, names));
    for (const candidate of alike) {
      candidate.matches = byValues.get(formatProperties(candidate.wanted, names))?.splice(takesAll ? 0 : -1) ?? [];
      for (const edge of candidate.matches) unmatched.delete(edge);
    }
  }
}

/** A statement that fails without rollback can leave an edge with only some of its properties. */
function matchTorn(candidates: Candidate[], unmatched: Set<StoredEdge>): void {
  for (const edge of unmatched) {
    const fits = ({ wanted, matches }: Candidate): boolean =>
      matches.length === 0 &&
      [...edge.properties].every(([name, value]) => formatValue(value) === formatValue(wanted.get(name)));
    candidates.find(fits)?.matches.push(edge);
  }
}

const isMerging = (policy: Policy): boolean => policy !== "repair" && policy !== "exact" && policy !== "sync";

/** Matches the rows of one pair and type with what is stored there, as multisets. */
function match({ task }: Batch, candidates: Candidate[], unmatched: Set<StoredEdge>): void {
  const keyed = candidates.filter(({ set }) => !set.parallel);
  const identity = ({ set }: Candidate): string[] => set.key.map(({ name }) => name);
  const { policy } = task;
  if (isMerging(policy)) matchOn(keyed, unmatched, identity, true);
  matchOn(candidates, unmatched, () => undefined);
  if (policy === "repair") matchOn(candidates, unmatched, ({ wanted }) => [...wanted.keys()]);
  if (policy === "sync")
    matchOn(
      candidates,
      unmatched,
      ({ set, owned }) => owned && [...new Set([...columnsOf(set).map(({ name }) => name), ...owned.properties])],
    );
  matchOn(keyed, unmatched, identity);
  if (policy === "repair" && task.capabilities.tearsRows) matchTorn(candidates, unmatched);
  // Naming the values that differ says more than naming one edge as missing and another as surplus.
  if (policy === "exact") matchOn(candidates, unmatched, () => []);
}

const markOf = ({ row, set }: Candidate): unknown =>
  row.values[columnsOf(set).findIndex(({ name }) => name === IS_NEW.name)];
const isNew = (candidate: Candidate): boolean => markOf(candidate) === true;
const wasLoaded = (candidate: Candidate): boolean => markOf(candidate) === false;

const REMAPPED =
  "comes from a message that was read before, and no stored edge equals it. If it has an edge in another form, a merge would make " +
  "a second edge of that message. Undo the change to the manifest, or give the new form another relation. --sync replaces the edges, " +
  "within --max-deletes, and deletes those of messages that retention has removed. If the edge is meant to be added, as after a " +
  "wider filter, first merge the new messages with the manifest as it was, and then add --restart.";

/** To a merge, a property that the input does not declare, such as another client's score, does not tell keyless edges apart. */
function withDeclaredOnly({ task }: Batch, candidates: Candidate[], stored: StoredEdge[]): StoredEdge[] {
  if (stored.length === 0 || !isMerging(task.policy) || task.appends) return stored;
  const sets = [...new Set(candidates.map(({ set }) => set))];
  const columns = sets.flatMap((set) => columnsOf(set));
  if (sets.some(({ parallel }) => !parallel) || columns.some(({ type }) => type === "MAP")) return stored;
  const isDeclared = ([name]: [string, unknown]): boolean => columns.some((column) => column.name === name);
  return stored.map((edge) => ({ ...edge, properties: new Map([...edge.properties].filter(isDeclared)) }));
}

/** How many of the `stored` edges, which equal these rows, must stand for none of them. */
function countEarlier({ shape, task, result }: Batch, equal: Candidate[], stored: number): number {
  if (task.appends) return stored;
  const [first] = equal.filter(isNew);
  if (!first || !task.baseline) return 0;
  const { row, wanted } = first;
  const { keyHashes } = task.baseline;
  const place = `${keyHashes[row.source]},${keyHashes[row.target]},${at(shape.edgeGroups, row.group).type}`;
  const hash = contentHash([place], wanted);
  // Some of those that the stopped merge counted may have been deleted since.
  const before = Math.min(stored, baselineCount(task.baseline, hash) ?? stored);
  result.numbers.push(hash, before);
  // A row from a file may be one of them.
  return Math.max(0, before - equal.filter((each) => !isNew(each)).length);
}

/** A diff counts the equal edges that are not this load's, and from then on that many are left out. */
function withoutEarlier(
  batch: Batch,
  candidates: Candidate[],
  stored: StoredEdge[],
  earlier: EarlierEdges,
): StoredEdge[] {
  const { row } = at(candidates, 0);
  const placeOf = (values: string): string => `${pairOf(row)},${row.group},${values}`;
  const byValues = groupBy(stored, ({ properties }) => formatProperties(properties));
  if (batch.task.action === "diff")
    for (const [values, equal] of groupBy(candidates, ({ wanted }) => formatProperties(wanted))) {
      const count = countEarlier(batch, equal, byValues.get(values)?.length ?? 0);
      if (count > 0) earlier[placeOf(values)] = count;
    }
  return [...byValues].flatMap(([values, edges]) => edges.slice(earlier[placeOf(values)] ?? 0));
}

/** `rows` must hold every row of each pair that it touches. */
export async function diffEdges(
  batch: Batch,
  rows: EdgeRow[],
  earlier: EarlierEdges,
): Promise<ChangeSet<EdgeRow, StoredEdge>> {
  const { shape, task, ids, graph, result, note } = batch;
  const typeOf = ({ group }: EdgeRow): string => at(shape.edgeGroups, group).type;
  const endsOf = ({ source, target }: EdgeRow): (number | undefined)[] => [ids.get(source), ids.get(target)];
  const sought = rows.filter((row) => !task.absent?.has(row.group) && !endsOf(row).includes(undefined));
  const pairs = [...groupBy(sought, pairOf).values()].map((pair) => endsOf(at(pair, 0)) as number[]);
  const [type, otherType] = new Set(sought.map(typeOf));
  const column = (end: number): number[] => pairs.map((pair) => at(pair, end));
  const found = pairs.length > 0 ? await graph.readEdges(column(0), column(1), otherType ? undefined : type) : [];
  const gone = new IdSet(task.gone);
  const byPlace = groupBy(
    found.filter(({ id }) => !gone.has(id)),
    (edge) => `${pairOf(edge)},${edge.type}`,
  );
  const { missing, updates }: ChangeSet<EdgeRow, StoredEdge> = { missing: [], updates: [] };
  for (const alike of groupBy(rows, (row) => `${pairOf(row)},${typeOf(row)}`).values()) {
    const candidates = alike.map((row): Candidate => {
      const index = at(shape.edgeGroups, row.group).set;
      const [set, owned] = [at(shape.edgeSets, index), ownedBy(batch, "edges", index)];
      return { row, set, owned, wanted: wantedOf(batch, columnsOf(set), row.values, [typeOf(row)]), matches: [] };
    });
    const first = at(candidates, 0);
    // Of equal rows, those that were loaded before get the stored edges.
    candidates.sort((a, b) => Number(wasLoaded(b)) - Number(wasLoaded(a)));
    const stored = withDeclaredOnly(batch, candidates, byPlace.get(`${endsOf(first.row)},${typeOf(first.row)}`) ?? []);
    const appends = task.appends ? first.set.parallel : candidates.some(isNew);
    match(batch, candidates, new Set(appends ? withoutEarlier(batch, candidates, stored, earlier) : stored));
    const subject = (): Promise<string> => nameEdge(batch, endsOf(first.row), typeOf(first.row));
    for (const candidate of candidates) {
      const { row, set, wanted, owned, matches } = candidate;
      if (matches.length === 0) {
        missing.push(row);
        if (task.policy === "sync") result.differing.push(row.source);
        if (task.action !== "diff") continue;
        note("difference", async () => `${await subject()} is missing`);
        const example = async (): Promise<string> =>
          shortened(`${await subject()} ${formatProperties(wanted)}`, LONGEST_EXAMPLE);
        note("created", example);
        if (wasLoaded(candidate)) note("refusal", async () => `${await example()} ${REMAPPED}`);
        continue;
      }
      addCount(result.matched, row.group);
      if (!set.parallel) note("match", subject);
      for (const edge of matches) {
        if (task.policy === "exact" || task.policy === "sync") result.matchedIds.push(edge.id);
        if (isProtected(owned?.protectedRows, row.source, row.target)) continue;
        const changes = diffProperties(batch, {
          columns: columnsOf(set),
          wanted,
          stored: edge.properties,
          owned,
          subject,
        });
        if (changes.size === 0) continue;
        if (task.action === "diff") noteUnfitVectors(batch, { stored: edge, changes }, [edge.type], subject);
        updates.push({ stored: edge, changes, labels: [] });
        if (task.policy === "sync") result.differing.push(row.source);
        addCount(result.changed, row.group);
      }
    }
  }
  return { missing, updates };
}
