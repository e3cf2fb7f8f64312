/** A topic's saved offsets hold only while the database still has what was loaded up to them. */
import type { RunContext } from "../run/context.js";
import type { DatabaseState } from "../sources/offsets.js";
import { type CountQuery, isBehind, type Target as WholeTarget } from "../targets/target.js";
import { refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";

type Target = Pick<WholeTarget, "uri" | "identity" | "bookmarks" | "count">;
type Names = Pick<DatabaseState, "labels" | "types">;

function namesWrittenBy({ plan }: RunContext, resource: string): Names {
  const { vertices = [], edges = [] } = plan.sources.find(({ name }) => name === resource) ?? {};
  return {
    labels: vertices.flatMap(({ set, lookupOnly }) => (lookupOnly ? [] : (at(plan.vertexSets, set).label ?? []))),
    types: edges.map(({ set }) => at(plan.edgeSets, set).type),
  };
}

async function namesInUse(target: Target, { labels, types }: Names): Promise<Names> {
  const counts = await target.count([
    ...labels.map((label): CountQuery => ({ of: "nodes", label })),
    ...types.map((type): CountQuery => ({ of: "relationships", type })),
  ]);
  return {
    labels: labels.filter((_, index) => at(counts, index) > 0),
    types: types.filter((_, index) => at(counts, labels.length + index) > 0),
  };
}

/** How the database shows that it lost what it held in that state. */
async function findLoss(target: Target, before: DatabaseState): Promise<string | undefined> {
  if (!(await target.identity()).some((entry) => before.identity.includes(entry))) return "has become another database";
  if (await isBehind(target, before.bookmarks)) return "has been restored from an older backup";
  const now = await namesInUse(target, before);
  const gone =
    before.labels.find((label) => !now.labels.includes(label)) ??
    before.types.find((type) => !now.types.includes(type));
  return gone === undefined ? undefined : `has lost every ${quoted(gone)}`;
}

/** Refuses to go on from offsets that do not fit this database, and has its state saved with the new offsets. */
export async function tieOffsetsTo(
  target: Target,
  run: RunContext,
  retry: <T>(work: () => Promise<T>) => Promise<T> = (work) => work(),
): Promise<void> {
  const { offsets } = run.store;
  for (const { topic, database } of offsets.continued) {
    const loss = database && (await retry(() => findLoss(target, database)));
    if (loss) refuse(`Since the last load of ${topic}, ${target.uri} ${loss}. Add --restart to read all of the topic.`);
  }
  offsets.describeDatabase = (resource) =>
    retry(async () => ({
      identity: await target.identity(),
      bookmarks: (await target.bookmarks?.()) ?? [],
      ...(await namesInUse(target, namesWrittenBy(run, resource))),
    }));
}
