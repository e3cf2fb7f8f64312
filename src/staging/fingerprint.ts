import { filesOf, type InputFile, type LoadPlan } from "../plan/plan.js";
import type { Store } from "../sources/store.js";
import { digest, digestFiles } from "../util/digest.js";
import { messageOf, refuse } from "../util/errors.js";
import { at } from "../util/lists.js";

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
  const local = others.filter(({ path }) => !receipts.has(path));
  const digests = await digestFiles(
    local.map(({ path }) => path),
    signal,
    (error, index) => refuse(`Cannot read ${at(local, index).name}: ${messageOf(error)}.`),
  );
  const byPath = new Map(local.map(({ path }, index) => [path, at(digests, index)]));
  for (const file of others) {
    const { version, checksum = byPath.get(file.path) } = receipts.get(file.path) ?? {};
    if (version) fingerprint[VERSION + file.name] = version;
    fingerprint[partFor(file)] ??= checksum as string;
  }
  return fingerprint;
}

export function firstChange(before: Fingerprint, now: Fingerprint): string | undefined {
  return Object.keys({ ...before, ...now }).find((part) => !part.startsWith(VERSION) && before[part] !== now[part]);
}
