import { persevere } from "../targets/persevere.js";
import { runCall } from "./job.js";
import type { ServerOptions } from "./options.js";
import { withTarget } from "./server.js";

export interface ClearSummary {
  status: "finished";
  /** How many were deleted. */
  nodes: number;
  relationships: number;
}

/** Deletes every node and relationship, in bounded batches. Indexes and constraints stay. */
export function clear(options: ServerOptions = {}): Promise<ClearSummary> {
  return runCall(options, (call) =>
    withTarget(call, async (target) => {
      const [nodes = 0, relationships = 0] = await target.count([{ of: "nodes" }, { of: "relationships" }]);
      const deleteAll = (): Promise<void> =>
        persevere({ ...call, target, headway: () => call.progress.done() }, () => target.clear());
      await call.progress.during("clear", deleteAll, nodes + relationships);
      return { status: "finished", nodes, relationships };
    }),
  );
}
