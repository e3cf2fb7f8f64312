import type { GroupCounts } from "../staging/folded.js";
import type { Index } from "../targets/schema.js";
import type { AcceptedFold } from "./destination.js";
import { ServerReader } from "./serverreader.js";

/** A Neo4j that has been started on a store that was loaded offline. */
export class StartedServer extends ServerReader {
  /** The counts come first, since `--to` may name another database. */
  async finish(graph: AcceptedFold, indexes: Index[]): Promise<GroupCounts> {
    const { session, progress, settings } = this.context;
    const counted = await this.expectCounts(graph);
    const makeIndexes = (): Promise<void> => session.context.target.finish(indexes);
    await progress.during("indexes", () => this.pool(graph.folded).retry(makeIndexes));
    return settings.verify === "counts" ? counted : this.expectValues(graph);
  }
}
