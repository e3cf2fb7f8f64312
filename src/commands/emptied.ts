import { embeddedPath, embeddedState } from "../destinations/embeddedfile.js";
import type { Source } from "../plan/plan.js";
import type { RunContext } from "../run/context.js";
import { type EmptyPart, endsOf, type Folded, type Group } from "../staging/folded.js";
import { addressOf, connect } from "../targets/connect.js";
import type { CountQuery } from "../targets/target.js";
import { at } from "../util/lists.js";
import { quoted } from "../util/wording.js";

/** What counts the rows that a table stands for in a graph. Nothing, if the fold has such rows. */
function queryIfEmpty(folded: Folded, { vertices, edges }: Source): CountQuery | undefined {
  const hasRows = (groups: Group[], set: number): boolean => groups.some((each) => each.set === set && each.folded > 0);
  const own = vertices.find(({ lookupOnly }) => !lookupOnly);
  if (own)
    return hasRows(folded.nodeGroups, own.set)
      ? undefined
      : { of: "nodes", label: at(folded.vertexSets, own.set).label };
  const { set } = at(edges, 0);
  if (hasRows(folded.edgeGroups, set)) return undefined;
  const [source, target] = endsOf(folded, set).map(({ label }) => label);
  return { of: "relationships", type: at(folded.edgeSets, set).type, source, target };
}

/** Nothing for an offline load, whose store cannot be asked. */
async function countStored({ settings, progress }: RunContext, queries: CountQuery[]): Promise<number[] | undefined> {
  if (settings.offline) return undefined;
  const [run, path] = [{ settings, progress }, embeddedPath(settings)];
  if (!path) {
    const target = await connect(addressOf(settings), { ...run, tag: crypto.randomUUID() });
    return target.count(queries).finally(() => target.connection.close());
  }
  return embeddedState(run, path).count(queries);
}

/**
 * The parts of the input that are empty and should not be. Most databases have tables that are always empty, so an
 * empty table is the sign of a failure upstream only if the graph holds rows for it.
 */
export async function findEmptiedParts(run: RunContext, folded: Folded): Promise<EmptyPart[]> {
  const { plan, settings } = run;
  // A sync finds the ends of edges in the database.
  const noted = folded.emptyParts.filter(({ onlyDangling }) => settings.goal.wipes || !onlyDangling);
  // In a load of a whole database, the fold notes no empty table, since each would be a notice.
  const tables = plan.sources.flatMap((source, emptyTable) =>
    source.mayBeEmpty && queryIfEmpty(folded, source)
      ? { message: `The table ${quoted(source.name)} has no rows.`, emptyTable }
      : [],
  );
  const parts: EmptyPart[] = [...noted, ...tables];
  const asked = parts.flatMap((part) => {
    const query = part.emptyTable !== undefined && queryIfEmpty(folded, at(plan.sources, part.emptyTable));
    return query ? { part, query } : [];
  });
  const stored =
    asked.length > 0
      ? await countStored(
          run,
          asked.map(({ query }) => query),
        )
      : [];
  const neverFilled = new Set(asked.flatMap(({ part }, index) => (stored?.[index] === 0 ? part : [])));
  return parts.filter((part) => !neverFilled.has(part));
}
