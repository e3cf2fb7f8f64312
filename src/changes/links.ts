/** Matches the rows of one link and type with the edges that are stored there, as multisets. */
import { type Column, columnsOf, type EdgeSet } from "../plan/plan.js";
import type { StoredEdge } from "../targets/store.js";
import { formatProperties, type Properties } from "../targets/values.js";
import { shortDigest } from "../util/digest.js";
import { at, groupBy } from "../util/lists.js";
import { countEarlier } from "./baseline.js";
import { isEqual } from "./equal.js";
import { LOADED, NEW, type WantedRow } from "./rows.js";
import { isMerging } from "./rules.js";
import type { Owned } from "./scope.js";
import type { Work } from "./work.js";

type Edge = Pick<StoredEdge, "properties">;

/** A row, and the stored edges that are taken to be it. */
export interface Candidate<Stored> {
  row: WantedRow;
  set: EdgeSet<Column>;
  wanted: Properties;
  owned?: Owned;
  matches: Stored[];
}

/** Gives each row that has none a stored edge that agrees with it on these names, or on all. `takesAll`: every one. */
function matchOn<Stored extends Edge>(
  candidates: Candidate<Stored>[],
  unmatched: Set<Stored>,
  namesOf: (candidate: Candidate<Stored>) => string[] | undefined,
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
function matchTorn<Stored extends Edge>(candidates: Candidate<Stored>[], unmatched: Set<Stored>): void {
  for (const edge of unmatched) {
    const fits = ({ wanted, matches }: Candidate<Stored>): boolean =>
      matches.length === 0 && [...edge.properties].every(([name, value]) => isEqual(value, wanted.get(name)));
    candidates.find(fits)?.matches.push(edge);
  }
}

/** To a merge, a property that the input does not declare, such as another client's score, does not tell keyless edges apart. */
function withDeclaredOnly<Stored extends Edge>(candidates: Candidate<Stored>[], stored: Stored[]): Stored[] {
  const sets = [...new Set(candidates.map(({ set }) => set))];
  const columns = sets.flatMap((set) => columnsOf(set));
  if (sets.some(({ parallel }) => !parallel) || columns.some(({ type }) => type === "MAP")) return stored;
  const isDeclared = ([name]: [string, unknown]): boolean => columns.some((column) => column.name === name);
  return stored.map((edge) => ({ ...edge, properties: new Map([...edge.properties].filter(isDeclared)) }));
}

/** Leaves out the equal edges that were stored before the load, and notes their number for the next baseline. */
function withoutEarlier<Stored extends Edge>(work: Work, candidates: Candidate<Stored>[], stored: Stored[]): Stored[] {
  const { baseline, appends } = work.rules;
  const { source, target, group } = at(candidates, 0).row;
  if (!baseline) return stored;
  const { keyHashes } = baseline;
  const link = keyHashes
    ? [keyHashes[source], keyHashes[target], at(work.shape.edgeGroups, group).type]
    : [source, target, group];
  const byValues = groupBy(stored, ({ properties }) => formatProperties(properties));
  for (const [values, equal] of groupBy(candidates, ({ wanted }) => formatProperties(wanted))) {
    const others = appends ? 0 : equal.filter(({ row }) => row.role !== NEW).length;
    if (others === equal.length) continue;
    const [hash, edges = []] = [shortDigest(`${link},${values}`), byValues.get(values)];
    const earlier = countEarlier(baseline, hash, edges.length);
    if (earlier > 0 || !appends) work.findings.baseline.push(hash, earlier);
    // A row from a file may be one of them.
    edges.splice(0, earlier - others);
  }
  return [...byValues.values()].flat();
}

/** Fills in each candidate's matches. */
export function match<Stored extends Edge>(work: Work, candidates: Candidate<Stored>[], all: Stored[]): void {
  const { policy, appends, storage } = work.rules;
  // Of equal rows, those that were loaded before get the stored edges.
  candidates.sort((a, b) => Number(b.row.role === LOADED) - Number(a.row.role === LOADED));
  const stored = isMerging(policy) && !appends ? withDeclaredOnly(candidates, all) : all;
  const unmatched = new Set(withoutEarlier(work, candidates, stored));
  const keyed = candidates.filter(({ set }) => !set.parallel);
  const identity = ({ set }: Candidate<Stored>): string[] => set.key.map(({ name }) => name);
  if (isMerging(policy)) matchOn(keyed, unmatched, identity, true);
  matchOn(candidates, unmatched, () => undefined);
  if (policy === "repair") matchOn(candidates, unmatched, ({ wanted }) => [...wanted.keys()]);
  if (policy === "sync")
    matchOn(candidates, unmatched, ({ set, owned }) => [
      ...new Set([...columnsOf(set).map(({ name }) => name), ...(owned?.properties ?? [])]),
    ]);
  matchOn(keyed, unmatched, identity);
  if (policy === "repair" && storage.tearsRows) matchTorn(candidates, unmatched);
  // Naming the values that differ says more than naming one edge as missing and another as surplus.
  if (policy === "exact") matchOn(candidates, unmatched, () => []);
}
