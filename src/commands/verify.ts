import { EmbeddedDestination, embeddedPath } from "../destinations/embedded.js";
import { ServerReader } from "../destinations/serverreader.js";
import type { RunContext } from "../run/context.js";
import type { VerifyOptions } from "../run/options.js";
import { type Input, requestFor } from "./input.js";
import { embeddedSync } from "./owning.js";
import { runVerification } from "./pipeline.js";
import { runWithInput } from "./run.js";
import { checkDestination, withServer } from "./server.js";
import type { Summary } from "./summary.js";

/** Reads the graph back, and compares every label, type, endpoint and value with the fold. It writes nothing. */
export async function verify(input: Input, options: VerifyOptions = {}): Promise<Summary> {
  const work = async (run: RunContext): Promise<Summary> => {
    const path = embeddedPath(run.settings);
    const file = path && (await EmbeddedDestination.existing(run, path));
    if (path && file) return runVerification(run, run.settings.sync ? embeddedSync(run, path) : file);
    return withServer(run, (context) => runVerification(run, new ServerReader(context)), "verify");
  };
  return runWithInput(requestFor(input), options, work, { checkDestination });
}
