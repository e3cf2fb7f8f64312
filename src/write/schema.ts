import { findRepeat } from "../fold/repeats.js";
import type { Folded } from "../staging/folded.js";
import type { WithReader } from "../staging/foldreader.js";
import { allIndexes, describeIndex, type Index, identityIndexes, isSameIndex } from "../targets/schema.js";
import type { Fit, StoredIndex, Target } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { groupBy } from "../util/lists.js";
import { figure, shortened } from "../util/wording.js";

/** Each takes a server longer to make than the one before. */
const MOST_INDEXES = 1000;

export interface SchemaCheck extends Omit<Fit, "indexes" | "made"> {
  target: Target;
  noSchema: boolean;
}

/** Refuses input that would break one of these constraints. The fold has made keys unique, but only within their set. */
export async function refuseRepeats(folded: Folded, indexes: Index[], withReader: WithReader): Promise<void> {
  const keys = identityIndexes(folded);
  const groupsByLabel = groupBy(
    folded.nodeGroups.flatMap(({ labels, set }) => labels.map((label) => ({ label, set }))),
    ({ label }) => label,
  );
  const isKey = (index: Index): boolean => keys.some((key) => isSameIndex(key, index));
  const isProven = (index: Index): boolean =>
    isKey(index) && new Set(groupsByLabel.get(index.name)?.map(({ set }) => set)).size === 1;
  for (const index of indexes.filter((each) => each.unique && !isProven(each))) {
    const repeat = await withReader((reader) => findRepeat(reader, index));
    if (repeat === undefined) continue;
    const [who, advice] =
      "dropStatement" in index
        ? [
            "A constraint in the database",
            `Correct the input. If the constraint is out of date, run: ${index.dropStatement}`,
          ]
        : [
            "The manifest",
            isKey(index)
              ? "Rename the property where it is not the key."
              : "Correct the input, or give that index unique: false.",
          ];
    refuse(
      `${who} wants ${describeIndex(index)} to be unique, and the input has ${shortened(repeat)} more than once. ` +
        `Nothing was changed. ${advice}`,
    );
  }
}

/**
 * Refuses a load that the account or the stored schema would stop half way, and changes nothing. Returns the indexes to
 * drop: those that graphfold made for a graph that goes, on labels and types that now have other keys.
 */
export async function checkSchema({ target, noSchema, ...fit }: SchemaCheck): Promise<StoredIndex[]> {
  const { folded, keepsData, withReader } = fit;
  const asked = allIndexes(folded);
  const isAsked = (index: Index): boolean =>
    asked.some((other) => isSameIndex(other, index) && (other.unique || !index.unique));
  const names = {
    label: new Set(folded.nodeGroups.flatMap(({ labels }) => labels)),
    type: new Set(folded.edgeGroups.map(({ type }) => type)),
  };
  const stored = (await target.indexes()).filter(({ on, name }) => names[on].has(name));
  const outdated = keepsData || noSchema ? [] : stored.filter((index) => index.isOwn && !isAsked(index));
  const kept = stored.filter((index) => !outdated.includes(index));
  const made = noSchema ? [] : asked;
  if (made.length > MOST_INDEXES) {
    const advice = "Give the nodes one label in common, first, or add --no-schema.";
    refuse(
      `This graph needs ${figure(made.length)} constraints and indexes. The limit is ${figure(MOST_INDEXES)}. ${advice}`,
    );
  }
  const toMake = made.filter((index) => !kept.some((other) => other.unique && isSameIndex(other, index)));
  await refuseRepeats(folded, [...kept, ...toMake], withReader);
  await target.checkFit({ ...fit, indexes: [...made, ...kept], made });
  return outdated;
}
