import type { Folded } from "../staging/folded.js";
import { addressOf, connect } from "../targets/connect.js";
import type { Target } from "../targets/target.js";
import { Crew } from "../write/crew.js";
import type { Call, Job } from "./job.js";

/** A job with its server and its fold. */
export interface Work extends Job {
  target: Target;
  folded: Folded;
}

export async function withTarget<T>(call: Call | Job, work: (target: Target) => Promise<T>): Promise<T> {
  const { settings, progress } = call;
  const staging = "staging" in call ? call.staging : undefined;
  const context = { settings, progress, statePath: staging?.path("serverState") };
  const target = await connect(addressOf(settings), staging?.id ?? "", context);
  return work(target).finally(() => target.close());
}

export async function withCrew<T>(
  work: Work,
  terms: { folder: string; keepsData: boolean },
  use: (crew: Crew) => Promise<T>,
): Promise<T> {
  const { target, folded, progress, settings, plan } = work;
  const policy = terms.keepsData ? folded.onDuplicate : "exact";
  const addsTwins = terms.keepsData && (plan.addsTwins ?? false);
  const crew = new Crew(target, folded, progress, settings, { folder: terms.folder, policy, addsTwins });
  return use(crew).finally(() => crew.close());
}
