import { filesOf, type InputFile, type LoadPlan } from "../plan/plan.js";
import type { Store } from "../sources/store.js";
import { digest, digestFile } from "../util/digest.js";
import { messageOf, refuse } from "../util/errors.js";
import { at } from "../util/lists.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";

/** Digests by what they cover, so that a difference can be named. */
export type Fingerprint = Record<string, string>;

/** Starts the key of a remote file's ETag. It only spares a download, and a new one is no change by itself. */
const VERSION = "the version of ";

export function partFor({ name }: InputFile): string {
  return `the file ${name}`;
}

/**
 * Contents count, not times: a copied or touched file is the same input. A remote file is downloaded and digested,
 * unless the server still gives the version that the `earlier` fingerprint has.
 */
export async function fingerprintOf(
  plan: LoadPlan,
  store: Store,
  signal: AbortSignal,
  earlier: Fingerprint = {},
): Promise<Fingerprint> {
  const fingerprint: Fingerprint = {
    "the mapping": digest(JSON.stringify(plan.request)),
    "--on-duplicate": plan.onDuplicate,
    ...(plan.startOffsets !== undefined && { "the part of the topic that is read": JSON.stringify(plan.startOffsets) }),
    ...(plan.syncs && { "--sync": "given" }),
  };
  for (const file of filesOf(plan)) {
    const [version, known] = [file.remote?.version, earlier[partFor(file)]];
    // A fold of format 2 has the version in place of the digest.
    if (!known || version !== (earlier[VERSION + file.name] ?? known)) continue;
    Object.assign(fingerprint, { [partFor(file)]: known, [VERSION + file.name]: version });
    store.pin(file, known);
  }
  const others = filesOf(plan).filter((file) => !fingerprint[partFor(file)]);
  const receipts = await store.fetch(others);
  const digests = await mapAtOnce(
    others,
    FILES_AT_ONCE,
    async (file) =>
      receipts.get(file.path)?.checksum ??
      digestFile(file.path, signal).catch((error: unknown) => {
        signal.throwIfAborted();
        return refuse(`Cannot read ${file.name}: ${messageOf(error)}.`);
      }),
  );
  for (const [index, file] of others.entries()) {
    const version = receipts.get(file.path)?.version;
    if (version) fingerprint[VERSION + file.name] = version;
    fingerprint[partFor(file)] ??= at(digests, index);
  }
  return fingerprint;
}

export function firstChange(before: Fingerprint, now: Fingerprint): string | undefined {
  return Object.keys({ ...before, ...now }).find((part) => !part.startsWith(VERSION) && before[part] !== now[part]);
}
