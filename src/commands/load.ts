import { EmbeddedDestination } from "../destinations/embedded.js";
import { embeddedPath, embeddedState } from "../destinations/embeddedfile.js";
import { OfflineDestination } from "../destinations/offline.js";
import { ServerDestination } from "../destinations/server.js";
import { SnapshotDestination } from "../destinations/snapshot.js";
import type { RunContext } from "../run/context.js";
import type { LoadOptions } from "../run/options.js";
import { MemgraphTarget } from "../targets/memgraph/memgraph.js";
import { Neo4jTarget } from "../targets/neo4j/neo4j.js";
import { refuse } from "../util/errors.js";
import { type Input, type Request, requestFor } from "./input.js";
import { runPipeline } from "./pipeline.js";
import { reported } from "./report.js";
import { runWithInput, type Use } from "./run.js";
import { checkDestination, finishOnServer, withServer } from "./server.js";
import type { Summary } from "./summary.js";
import { tieOffsetsTo } from "./topics.js";

const NEEDS_MEMGRAPH = "--via snapshot is for Memgraph, and --to does not name one.";

/** Folds the input, writes each row once, and checks the result. Called again, it resumes. */
export async function load(input: Input, options: LoadOptions = {}): Promise<Summary> {
  return loadRequest(requestFor(input), options);
}

export function loadRequest(request: Request, options: LoadOptions, loads: Use["loads"] = "input"): Promise<Summary> {
  const work = (run: RunContext): Promise<Summary> =>
    reported(run, () => {
      if (run.settings.offline)
        return runPipeline(run, new OfflineDestination(run, run.settings.offline, finishOnServer(run)));
      const path = embeddedPath(run.settings);
      const isViaSnapshot = run.settings.via === "snapshot";
      if (path && isViaSnapshot) refuse(NEEDS_MEMGRAPH);
      if (path)
        return tieOffsetsTo(embeddedState(run, path), run).then(() =>
          runPipeline(run, new EmbeddedDestination(run, path)),
        );
      return withServer(run, async (context, target) => {
        await tieOffsetsTo(target, run, (work) => context.session.retry(work));
        const stopPlanning = target instanceof Neo4jTarget && !isViaSnapshot ? target.planAhead() : undefined;
        if (!isViaSnapshot) return runPipeline(run, new ServerDestination(context)).finally(stopPlanning);
        if (!(target instanceof MemgraphTarget)) refuse(NEEDS_MEMGRAPH);
        return runPipeline(run, new SnapshotDestination(context, run, target));
      });
    });
  return runWithInput(request, options, work, { checkDestination, loads });
}
