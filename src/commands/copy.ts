import { copyLines } from "../feeds/graph/copy.js";
import { planFromDump } from "../plan/dump.js";
import type { LoadPlan } from "../plan/plan.js";
import type { Settings } from "../run/options.js";
import { splitLogin } from "../sources/databases/connect.js";
import { shownUrl } from "../sources/found.js";
import { inPieces } from "../sources/spool.js";
import type { Store } from "../sources/store.js";
import { connect } from "../targets/connect.js";
import { isServerError } from "../targets/errors.js";
import { refuse } from "../util/errors.js";
import { Progress } from "../util/progress.js";

export const isServer = (location: string): boolean => /^(bolt|neo4j)(\+ss?c?)?:\/\//.test(location);

/** The graph of a running server, which is only read. */
export async function planFromServer(location: string, store: Store, settings: Settings): Promise<LoadPlan> {
  const { url, password } = splitLogin(location, settings.sourcePassword);
  const user = settings.sourceUser ?? (decodeURIComponent(url.username) || undefined);
  const address = { uri: shownUrl(location), user, password, database: settings.sourceDatabase, isSource: true };
  const spool = await store.spool(`${address.uri} ${address.database}`, address.uri, async (add) => {
    const target = await connect(address, { settings, progress: new Progress(), tag: crypto.randomUUID() });
    const notices: string[] = [];
    try {
      return { file: await add(inPieces(copyLines(target, notices))), notices };
    } catch (error) {
      throw isServerError(error, "denied", "fatal") ? refuse(`${address.uri}: ${error.message}.`) : error;
    } finally {
      await target.connection.close();
    }
  });
  const { file, notices } = spool.about;
  return planFromDump([[store.spooled(spool, file, address.uri), "records"]], settings.onDuplicate, notices);
}
