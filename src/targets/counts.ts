import { endsOf, type GroupCounts, type Shape } from "../staging/folded.js";
import { GraphfoldError } from "../util/errors.js";
import { at } from "../util/lists.js";
import { figure } from "../util/wording.js";
import type { CountQuery, Target } from "./target.js";
import { formatName } from "./values.js";

export interface Expectation {
  query: CountQuery;
  count: number;
}

export interface CountAnswer extends Expectation {
  found: number;
}

export const DIFFERENCES_SHOWN = 10;
/** Of each outcome, for nodes and for edges. */
export const EXAMPLES = 3;
export const UNACCOUNTED = "is stored, and the input does not account for it";

/** Whether a node's label tells its set, so that edges can be counted by their ends. */
function labelsTellSets({ vertexSets, nodeGroups }: Shape): boolean {
  const owners = new Map(vertexSets.map(({ label }, set) => [label, set]));
  const isOwn = (label: string, set: number): boolean => (owners.get(label) ?? set) === set;
  return !owners.has(undefined) && nodeGroups.every(({ labels, set }) => labels.every((label) => isOwn(label, set)));
}

/** The queries that each group's rows count towards. The narrowest comes last. */
function queriesOf(shape: Shape): Record<keyof GroupCounts, CountQuery[][]> {
  const byEnds = labelsTellSets(shape);
  return {
    nodes: shape.nodeGroups.map(({ labels }) => [undefined, ...labels].map((label) => ({ of: "nodes", label }))),
    edges: shape.edgeGroups.map(({ set, type }) => {
      const [source, target] = byEnds ? endsOf(shape, set).map(({ label }) => label) : [];
      return [{ of: "relationships" }, { of: "relationships", type, source, target }];
    }),
  };
}

/** The totals, and the counts per label and per (source, type, target), that these rows make. */
export function expectationsFor(shape: Shape, rows: GroupCounts): Expectation[] {
  const totals: CountQuery[] = [{ of: "nodes" }, { of: "relationships" }];
  const expected = new Map(totals.map((query) => [JSON.stringify(query), { query, count: 0 }]));
  const all = queriesOf(shape);
  for (const kind of ["nodes", "edges"] as const) {
    for (const [group, queries] of all[kind].entries()) {
      for (const query of queries) {
        const key = JSON.stringify(query);
        expected.set(key, { query, count: (expected.get(key)?.count ?? 0) + (rows[kind][group] ?? 0) });
      }
    }
  }
  return [...expected.values()];
}

export function foldedCounts({ nodeGroups, edgeGroups }: Shape): GroupCounts {
  return { nodes: nodeGroups.map(({ folded }) => folded), edges: edgeGroups.map(({ folded }) => folded) };
}

export async function askCounts(target: Target, expectations: Expectation[]): Promise<CountAnswer[]> {
  const counts = await target.count(expectations.map(({ query }) => query));
  return expectations.map((expected, index) => ({ ...expected, found: at(counts, index) }));
}

/** How many of each group's rows the answers hold. `asked` gives the queries that were asked in place of one. */
export function answeredCounts(
  shape: Shape,
  answers: CountAnswer[],
  asked: (query: CountQuery) => CountQuery[] = (query) => [query],
): GroupCounts {
  const found = new Map(answers.map((answer) => [JSON.stringify(answer.query), answer.found]));
  const [queries, folded] = [queriesOf(shape), foldedCounts(shape)];
  const answered = (kind: keyof GroupCounts): number[] =>
    queries[kind].map((each, group) =>
      Math.min(at(folded[kind], group), ...each.flatMap(asked).map((query) => found.get(JSON.stringify(query)) ?? 0)),
    );
  return { nodes: answered("nodes"), edges: answered("edges") };
}

export function describeCount({ query, count, found }: CountAnswer): string {
  const part = (name?: string): string => (name === undefined ? "" : `:${formatName(name)}`);
  const pattern =
    query.of === "nodes"
      ? `(${part(query.label)})`
      : `(${part(query.source)})-[${part(query.type)}]->(${part(query.target)})`;
  return `${pattern.includes(":") ? pattern : `all ${query.of}`}: ${figure(found)} stored, ${figure(count)} expected`;
}

export function mismatch(details: string[], total = details.length): GraphfoldError {
  const shown = details.slice(0, DIFFERENCES_SHOWN);
  const lines = [...shown, ...(total > shown.length ? [`and ${figure(total - shown.length)} more`] : [])];
  const advice =
    "If the input is the whole graph, load again with --restart --replace, or with --merge. To check a delta, give verify --merge.";
  return new GraphfoldError(
    "mismatch",
    ["The database does not match the input.", ...lines.map((line) => `  ${line}`), advice].join("\n"),
  );
}
