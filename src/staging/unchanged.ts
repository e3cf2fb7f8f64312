import { filesOf, type LoadPlan } from "../plan/plan.js";
import { stampOf } from "../sources/stamp.js";
import { digestFile } from "../util/digest.js";
import { GraphfoldError } from "../util/errors.js";
import { type Fingerprint, partFor } from "./fingerprint.js";

/**
 * Planning, the fingerprint, the fold and the search for rejects' lines each read the input. This stops the run unless
 * they all saw the same bytes. With the fingerprint, it also reads the files whose stamps are too recent to prove that.
 */
export async function checkUnchanged(plan: LoadPlan, signal: AbortSignal, fingerprint?: Fingerprint): Promise<void> {
  for (const file of filesOf(plan)) {
    const { path, stamp } = file;
    if (!stamp) continue;
    const isSame =
      stampOf(path)?.state === stamp.state &&
      (!fingerprint || !stamp.isRecent || (await digestFile(path, signal)) === fingerprint[partFor(file)]);
    if (!isSame) throw new GraphfoldError("stopped", `${file.name} changed while it was read. Let its writer finish.`);
  }
}
