import { copyLines } from "../feeds/graph/copy.js";
import { planFromDump } from "../plan/dump.js";
import type { LoadPlan } from "../plan/plan.js";
import type { Settings } from "../run/options.js";
import { splitLogin } from "../sources/databases/connect.js";
import { shownUrl } from "../sources/found.js";
import { inPieces } from "../sources/spool.js";
import type { Store } from "../sources/store.js";
import { type BoltTarget, whileConnected } from "../targets/connect.js";
import { Progress } from "../util/progress.js";

export const isServer = (location: string): boolean => /^(bolt|neo4j)(\+ss?c?)?:\/\//.test(location);

/** The graph of a running server, which is only read. */
export async function planFromServer(location: string, store: Store, settings: Settings): Promise<LoadPlan> {
  const { url, password } = splitLogin(location, settings.sourcePassword);
  const user = settings.sourceUser ?? (decodeURIComponent(url.username) || undefined);
  const address = { uri: shownUrl(location), user, password, database: settings.sourceDatabase, isSource: true };
  const spool = await store.spool(`${address.uri} ${address.database}`, address.uri, async (add) => {
    const notices: string[] = [];
    const copy = (target: BoltTarget): Promise<string> => add(inPieces(copyLines(target, notices)));
    return { file: await whileConnected(address, { settings, progress: new Progress() }, copy), notices };
  });
  const { file, notices } = spool.about;
  return planFromDump([[store.spooled(spool, file, address.uri), "records"]], settings.onDuplicate, notices);
}
