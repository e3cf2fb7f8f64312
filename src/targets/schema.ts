import type { Index } from "../plan/plan.js";
import { keyOf, type NodeGroup, type Shape } from "../staging/folded.js";
import { refuse } from "../util/errors.js";
import { at, groupBy } from "../util/lists.js";
import type { Progress } from "../util/progress.js";
import { listed, quoted } from "../util/wording.js";

export type { Index };

const definitionOf = ({ on, name, properties, kind, memgraphStatement }: Index): string =>
  JSON.stringify([on, name, properties, kind, memgraphStatement]);

export function isSameIndex(a: Index, b: Index): boolean {
  return definitionOf(a) === definitionOf(b);
}

/** For an index that queries ask for by name. */
export function searchTitle({ title, name, properties, kind }: Index): string {
  return title ?? [name, ...properties, kind].join("_");
}

export function describeIndex({ name, properties }: Index): string {
  return `${properties.length > 0 ? listed(properties) : "all"} of ${quoted(name)}`;
}

export function refuseIndexInTheWay(stored: Index, dropStatement: string, asked: Index): never {
  return refuse(
    `The database's index ${quoted(searchTitle(stored))} is in the way of the ${asked.kind} index ` +
      `${quoted(searchTitle(asked))} on ${describeIndex(asked)}. Nothing was changed. ` +
      `Declare the index as it is stored, or run: ${dropStatement}`,
  );
}

/** Only Memgraph has such an index. With no properties, it is on a label or a type alone. */
export function isMemgraphIndex({ properties, memgraphStatement }: Index): boolean {
  return properties.length === 0 || memgraphStatement !== undefined;
}

/** For any other database than Memgraph. A notice names what is left out. */
export function withoutMemgraphIndexes(indexes: Index[], progress: Progress): Index[] {
  const bare: string[] = [];
  for (const { name, memgraphStatement } of indexes.filter(isMemgraphIndex)) {
    if (memgraphStatement) progress.notice(`This is not made, since only Memgraph has it: ${memgraphStatement}`);
    else bare.push(name);
  }
  if (bare.length > 0)
    progress.notice(`Only Memgraph needs an index on a label or a type alone, so none is made for ${listed(bare)}.`);
  return indexes.filter((index) => !isMemgraphIndex(index));
}

function distinctIndexes(indexes: Index[]): Index[] {
  // Two that queries ask for by different names are both wanted.
  const alike = groupBy(indexes, (index) => definitionOf(index) + (index.kind ? searchTitle(index) : ""));
  return [...alike.values()].map((same) => same.find(({ unique }) => unique) ?? at(same, 0));
}

/** For each node group, a label under which its key is unique: one that no other identity space uses with that key. */
export function keyLabels(shape: Shape): (string | undefined)[] {
  const labelsOf = ({ set, labels }: NodeGroup): string[] => (at(shape.vertexSets, set).isKeyless ? [] : labels);
  if (shape.vertexSets.length === 1) return shape.nodeGroups.map((group) => labelsOf(group)[0]);
  const use = (label: string, group: number): string =>
    JSON.stringify([label, keyOf(shape, group).map(({ name }) => name)]);
  const uses = groupBy(
    shape.nodeGroups.flatMap(({ labels, set }, group) => labels.map((label) => ({ label, set, group }))),
    ({ label, group }) => use(label, group),
  );
  const shared = new Set(
    [...uses].filter(([, all]) => all.some(({ set }) => set !== at(all, 0).set)).map(([key]) => key),
  );
  return shape.nodeGroups.map((each, group) => labelsOf(each).find((label) => !shared.has(use(label, group))));
}

/** The unique indexes that nodes are found by. */
export function identityIndexes(shape: Shape): Index[] {
  const indexes = keyLabels(shape).flatMap((name, group): Index[] => {
    const key = keyOf(shape, group);
    return name === undefined
      ? []
      : [{ on: "label", name, properties: key.map((column) => column.name), unique: true }];
  });
  return distinctIndexes(indexes);
}

/** The identities' indexes, then those that the manifest asks for. */
export function allIndexes(shape: Shape): Index[] {
  const onLabels = shape.vertexSets.flatMap(({ label: name, indexes }) =>
    name === undefined ? [] : indexes.map((index): Index => ({ ...index, on: "label", name })),
  );
  const onTypes = shape.edgeGroups.flatMap(({ type: name, set }) =>
    at(shape.edgeSets, set).indexes.map((index): Index => ({ ...index, on: "type", name })),
  );
  return distinctIndexes([...identityIndexes(shape), ...onLabels, ...onTypes, ...(shape.indexes ?? [])]);
}

type SchemaContext = { settings: { noSchema: boolean }; progress: Progress };

export function askedIndexes({ settings }: SchemaContext, shape: Shape): Index[] {
  return settings.noSchema ? [] : allIndexes(shape);
}

/** For any other database than Memgraph. */
export function indexesToMake(context: SchemaContext, shape: Shape): Index[] {
  return withoutMemgraphIndexes(askedIndexes(context, shape), context.progress);
}
