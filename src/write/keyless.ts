/**
 * A node with no key is known by its labels and values. Nodes that agree in all of those can stand for each other until
 * they have relationships, so their ids are written down before the first of these.
 */

import { createHash } from "node:crypto";
import type { Shape } from "../staging/folded.js";
import { fitsPattern, type Owned, type Ownership } from "../staging/owned.js";
import type { StoredNode } from "../targets/store.js";
import { formatNode, type Properties } from "../targets/values.js";
import { refuse } from "../util/errors.js";
import { sortedPairs } from "../util/lists.js";
import { NodeIds } from "./ids.js";

export function isKeyless({ vertexSets, nodeGroups }: Shape, group: number): boolean {
  return vertexSets[nodeGroups[group]?.set ?? -1]?.isKeyless === true;
}

export function hasKeyless(shape: Shape): boolean {
  return shape.nodeGroups.some(({ folded }, group) => folded > 0 && isKeyless(shape, group));
}

/** What a stored node is matched by. A sync leaves out the labels and properties that other clients have added. */
export function ownedContent(shape: Shape, owned: Ownership | undefined, node: StoredNode): [string[], Properties] {
  const ownsValues = ({ names, properties }: Owned): boolean => names.length + properties.length > 0;
  const sets = owned?.hasEverything
    ? []
    : owned?.nodes.filter(
        (each, set) => shape.vertexSets[set]?.isKeyless && ownsValues(each) && fitsPattern(each, node),
      );
  if (!sets?.length) return [node.labels, node.properties];
  return [
    node.labels.filter((label) => sets.some(({ names }) => names.includes(label))),
    new Map([...node.properties].filter(([name]) => sets.some(({ properties }) => properties.includes(name)))),
  ];
}

/** 53 bits. */
export function contentHash(labels: string[], properties: Properties): number {
  return Number(createHash("sha1").update(formatNode(labels, properties)).digest().readBigUInt64BE() >> 11n);
}

/** Each part is hashes and numbers in turn. Gives the numbers of each hash, all in rising order. */
function* runsOf(parts: Float64Array[]): Generator<[hash: number, numbers: number[]], undefined> {
  const pairs = sortedPairs(parts);
  let numbers: number[] = [];
  for (let place = 0; place < pairs.length; place += 2) {
    numbers.push(pairs[place + 1] as number);
    if (pairs[place + 2] === pairs[place]) continue;
    yield [pairs[place] as number, numbers];
    numbers = [];
  }
}

/** Gives each ordinal a stored node with its hash: the first of its `hints` that is one, or else the next that is free. */
export function matchKeyless(rows: Float64Array[], stored: Float64Array[], hints: NodeIds[], count: number): NodeIds {
  const [matched, candidates] = [NodeIds.forOrdinals(count), runsOf(stored)];
  let next = candidates.next().value;
  for (const [hash, ordinals] of runsOf(rows)) {
    while (next && next[0] < hash) next = candidates.next().value;
    const free = new Set(next?.[0] === hash ? next[1] : []);
    const assign = (idOf: (ordinal: number) => number | undefined): void => {
      for (const ordinal of ordinals) {
        const id = matched.get(ordinal) === undefined ? idOf(ordinal) : undefined;
        if (id !== undefined && free.delete(id)) matched.set(ordinal, id);
      }
    };
    for (const hint of hints) assign((ordinal) => hint.get(ordinal));
    const rest = free.values();
    assign(() => rest.next().value);
  }
  return matched;
}

export function refuseKeyless(shape: Shape): void {
  if (hasKeyless(shape))
    refuse(
      "Some of the input's nodes have no key, so they cannot be matched with stored ones. Load with --replace or --sync.",
    );
}
