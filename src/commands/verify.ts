import { EmbeddedDestination } from "../destinations/embedded.js";
import { embeddedPath } from "../destinations/embeddedfile.js";
import { ServerDestination } from "../destinations/server.js";
import type { RunContext } from "../run/context.js";
import type { VerifyOptions } from "../run/options.js";
import { type Input, requestFor } from "./input.js";
import { runPipeline } from "./pipeline.js";
import { runWithInput } from "./run.js";
import { checkDestination, withServer } from "./server.js";
import type { Summary } from "./summary.js";

/** Reads the graph back, and compares every label, type, endpoint and value with the fold. It writes nothing. */
export async function verify(input: Input, options: VerifyOptions = {}): Promise<Summary> {
  const work = (run: RunContext): Promise<Summary> => {
    const path = embeddedPath(run.settings);
    if (path) return runPipeline(run, new EmbeddedDestination(run, path));
    return withServer(run, (context) => runPipeline(run, new ServerDestination(context)));
  };
  return runWithInput(requestFor(input), options, work, { checkDestination, verifies: true });
}
