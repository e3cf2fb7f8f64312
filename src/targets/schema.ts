import type { Index } from "../plan/plan.js";
import { keyOf, type NodeGroup, type Shape } from "../staging/folded.js";
import { at, groupBy } from "../util/lists.js";
import { listed, quoted } from "../util/wording.js";

export type { Index };

const definitionOf = ({ on, name, properties, kind }: Index): string => JSON.stringify([on, name, properties, kind]);

export function isSameIndex(a: Index, b: Index): boolean {
  return definitionOf(a) === definitionOf(b);
}

/** For an index that queries ask for by name. */
export function searchTitle({ title, name, properties, kind }: Index): string {
  return title ?? [name, ...properties, kind].join("_");
}

export function describeIndex({ name, properties }: Index): string {
  return `${listed(properties)} of ${quoted(name)}`;
}

function distinctIndexes(indexes: Index[]): Index[] {
  const alike = groupBy(indexes, definitionOf);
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
  // A dump may have Memgraph's indexes on a label or a type alone. Neo4j's lookup indexes do that job already.
  const ofDump = (shape.indexes ?? []).filter(({ properties }) => properties.length > 0);
  return distinctIndexes([...identityIndexes(shape), ...onLabels, ...onTypes, ...ofDump]);
}

export function indexesToMake({ settings }: { settings: { noSchema: boolean } }, shape: Shape): Index[] {
  return settings.noSchema ? [] : allIndexes(shape);
}
