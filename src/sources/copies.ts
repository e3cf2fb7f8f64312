/** Local copies of URLs and pipes. Beside each lies a receipt, so that a later run can tell whether to trust it. */
import { createReadStream, statSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { addAbortSignal, Readable } from "node:stream";
import { digestFile } from "../util/digest.js";
import { refuse } from "../util/errors.js";
import { PARTIAL_SUFFIX, replaceFile } from "../util/replace.js";
import { compressionOf, readBytes } from "./bytes.js";
import type { FoundFile } from "./found.js";
import { openPipe } from "./local.js";
import { type Body, type Remote, type RemoteContext, type RemoteObject, withRetries } from "./remote.js";
import { readZipped } from "./zip.js";

export interface Receipt extends Pick<RemoteObject, "version" | "servedAs"> {
  checksum: string;
}

const CONTENT_ENCODINGS = ["gzip", "zstd", "br", "deflate"] as const;
const GZIP_MAGIC = "\x1f\x8b";
/** A tag, but not an IRI, with which RDF begins. */
const PAGE_START = /^(\xef\xbb\xbf)?\s*<([!?]|[a-z][a-z\d]*[\s>])/i;

const receiptPath = (path: string): string => `${path}.json`;
const partialPath = (path: string): string => path + PARTIAL_SUFFIX;
const sizeOf = (path: string): number => statSync(path, { throwIfNoEntry: false })?.size ?? 0;

/** The receipt of a copy that is there and undamaged. */
export async function findCopy(path: string, signal: AbortSignal): Promise<Receipt | undefined> {
  try {
    const receipt: Receipt = JSON.parse(await readFile(receiptPath(path), "utf8"));
    return receipt.checksum === (await digestFile(path, signal)) ? receipt : undefined;
  } catch {
    signal.throwIfAborted();
    return undefined;
  }
}

export async function removeCopy(path: string): Promise<void> {
  for (const each of [path, receiptPath(path)]) await rm(each, { force: true });
}

function receive(path: string, stream: Readable, flag: "w" | "a", signal: AbortSignal): Promise<void> {
  return writeFile(partialPath(path), addAbortSignal(signal, stream), { flag, flush: true });
}

async function keep({ path, servedAs }: FoundFile, version: string | undefined, signal: AbortSignal): Promise<Receipt> {
  await rename(partialPath(path), path);
  const receipt: Receipt = { version, servedAs, checksum: await digestFile(path, signal) };
  await replaceFile(receiptPath(path), JSON.stringify(receipt));
  return receipt;
}

async function startOf(pieces: AsyncIterable<Buffer>): Promise<string> {
  for await (const bytes of pieces) return bytes.toString("latin1", 0, 1024);
  return "";
}

/** Undoes a Content-Encoding, unless it only repeats the compression that the file's name tells of. */
async function decode(file: FoundFile, contentEncoding: string, signal: AbortSignal): Promise<void> {
  const encoding = CONTENT_ENCODINGS.find((name) => contentEncoding.toLowerCase().includes(name));
  if (!encoding) return;
  const sent = partialPath(file.path);
  const read = (): AsyncIterable<Buffer> => readBytes({ ...file, path: sent }, undefined, encoding);
  // Some servers do compress a .gz a second time.
  if (compressionOf(file) === encoding && !(await startOf(read())).startsWith(GZIP_MAGIC)) return;
  await replaceFile(sent, read(), { signal });
}

/** Fetches an object, unless the copy from an earlier run is of the same version. */
export async function download(
  file: FoundFile,
  remote: Remote,
  object: RemoteObject,
  context: RemoteContext,
): Promise<Receipt> {
  const { path, name } = file;
  const { signal } = context;
  const earlier = await findCopy(path, signal);
  if (earlier?.version && earlier.version === object.version) return earlier;
  let body: Body | undefined;
  const received = (): number => (body ? sizeOf(partialPath(path)) : 0);
  const attempt = async (): Promise<Body> => {
    const rest = received() > 0 ? await body?.resume?.(received()) : undefined;
    if (!body || !rest) body = await remote.open(object);
    await receive(path, rest ?? body.stream, rest ? "a" : "w", signal);
    return body;
  };
  const { version, contentEncoding = "", contentType } = await withRetries(name, context, attempt, received);
  await decode(file, contentEncoding, signal);
  if (contentType?.startsWith("text/html") && PAGE_START.test(await startOf(createReadStream(partialPath(path)))))
    refuse(`${name} answers with a web page, not a data file. Check the address, and that it needs no sign-in.`);
  return keep(file, version, signal);
}

/** Copies one file out of a zip. */
export async function extract(file: FoundFile, zip: string, entry: string, signal: AbortSignal): Promise<Receipt> {
  await receive(file.path, Readable.from(readZipped(zip, entry)), "w", signal).catch((error: NodeJS.ErrnoException) =>
    error.syscall || signal.aborted
      ? Promise.reject(error)
      : refuse(`Cannot unpack ${file.name}: ${error.message}. Fetch the zip again.`),
  );
  return keep(file, undefined, signal);
}

/**
 * Reads a pipe to its end. If it gives nothing and `resumes` is set, the copy that a stopped load left is kept.
 * The pipe is read even then, since its writer may have newer rows.
 */
export async function spool(file: FoundFile, pipe: string, resumes: boolean, context: RemoteContext): Promise<Receipt> {
  const { signal, notice } = context;
  const earlier = resumes && sizeOf(file.path) > 0 && (await findCopy(file.path, signal));
  if (earlier) notice(`Reading ${file.name}. If it gives nothing, what it gave to the unfinished load is used.`);
  await receive(file.path, openPipe(pipe), "w", signal);
  return earlier && sizeOf(partialPath(file.path)) === 0 ? earlier : keep(file, undefined, signal);
}
