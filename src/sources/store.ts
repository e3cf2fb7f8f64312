import { setMaxListeners } from "node:events";
import { mkdir, rm } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { digest } from "../util/digest.js";
import { GraphfoldError, messageOf, refuse } from "../util/errors.js";
import { remember } from "../util/lists.js";
import { withSlashes } from "../util/paths.js";
import type { Progress } from "../util/progress.js";
import { inOrder, runSchedule } from "../util/schedule.js";
import { download, extract, findCopy, type Receipt, removeCopy, spool } from "./copies.js";
import { byPath, checkUrl, type FoundFile, isListed, isUrl, isWebUrl, type StorageOptions, shownUrl } from "./found.js";
import { isDescriptor, isFifo, listLocal } from "./local.js";
import { type OffsetSettings, Offsets } from "./offsets.js";
import { type Remote, type RemoteContext, type RemoteObject, withRetries } from "./remote.js";
import { type AddFile, findSpool, makeSpool, type Spool } from "./spool.js";
import { stampOf } from "./stamp.js";
import { namesInZip } from "./zip.js";

/**
 * What is left of a first load that was stopped, and that this run goes on with. "unwritten": none of its rows are in
 * this run's destination.
 */
export type StoppedLoad = "none" | "unwritten" | "partly written";

export interface StoreSettings {
  signal: AbortSignal;
  storage: StorageOptions;
  /** Where copies go. */
  folder: string;
  /** Called once, before the first copy is made. */
  beginCopying?(): Promise<StoppedLoad>;
  sourcePassword?: string;
  /** What the input lacks stays in the database. */
  isDelta?: boolean;
  offsets?: OffsetSettings;
}

interface Copy {
  make(): Promise<Receipt>;
  made?: Promise<Receipt>;
  /** The checksum, or the version, that the fingerprint names. */
  pinned?: string;
}

const COPIES_AT_ONCE = 8;
const MASKED = /^masked:\/\/([\da-f]{64})\/(.*)$/s;

/** A form of a location that is safe to store. In place of a URL's query, it holds the name of that URL's download. */
export function mask(location: string): string {
  return isWebUrl(location) && shownUrl(location) !== location
    ? `masked://${digest(location)}/${shownUrl(location)}`
    : location;
}

/** As `shownUrl`, for a location that may be masked. */
export function shownMasked(location: string): string {
  return shownUrl(location.replace(MASKED, "$2"));
}

/** Finds input files wherever they are, and copies URLs and pipes to this machine, each once in a run. */
export class Store {
  private readonly remotes = new Map<string, Promise<Remote>>();
  /** By the id of the URL. */
  private readonly webFiles = new Map<string, Promise<FoundFile>>();
  /** How many URLs have each name. */
  private readonly nameCounts = new Map<string, number>();
  /** By path. Queries stay inside these functions, and out of the files that are handed on. */
  private readonly copies = new Map<string, Copy>();
  private readonly zips = new Map<string, Promise<string[] | undefined>>();
  private readonly spools: string[] = [];
  private readonly spoolFolders: string[] = [];
  private beginning?: Promise<StoppedLoad>;
  readonly context: StoreSettings & RemoteContext;
  readonly offsets: Offsets;

  constructor(
    settings: StoreSettings,
    private readonly progress: Progress,
  ) {
    // Each copy listens to the signal, and Node would warn of a leak on the caller's.
    const signal = AbortSignal.any([settings.signal]);
    setMaxListeners(0, signal);
    this.context = { ...settings, signal, notice: (message) => progress.notice(message) };
    this.offsets = new Offsets(settings.offsets);
  }

  /** In path order. A local `location` is relative to `base`, and so are the names. */
  async list(
    location: string,
    base: string,
    recursive = false,
    isRead?: (name: string) => boolean,
  ): Promise<FoundFile[]> {
    if (location === "-") return [await this.localFile("/dev/stdin", base)];
    const [, id, shown] = MASKED.exec(location) ?? [];
    if (id && shown) return [await remember(this.webFiles, id, () => this.downloadedFile(id, shown))];
    if (!isUrl(location)) {
      const zipped = await this.zippedFiles(resolve(base, location), base, recursive);
      if (zipped) return zipped;
      const paths = await listLocal(location, base, recursive, isRead).catch((error: unknown) =>
        error instanceof GraphfoldError
          ? Promise.reject(error)
          : refuse(`Cannot read ${location}: ${messageOf(error)}. Check the path, which starts from ${resolve(base)}.`),
      );
      return Promise.all(paths.sort().map((path) => this.localFile(path, base)));
    }
    checkUrl(location);
    if (isWebUrl(location)) return [await remember(this.webFiles, digest(location), () => this.webFile(location))];
    const remote = await this.remoteFor(location);
    const objects = await withRetries(location, this.context, () => remote.list(location, recursive, isRead));
    return objects.map((object) => this.remoteFile(remote, object, object.url, object.url)).sort(byPath);
  }

  /** As `list`, for locations that must each have files. */
  async expect(locations: string[], base: string = process.cwd()): Promise<FoundFile[]> {
    const lists = await Promise.all(locations.map((location) => this.list(location, base)));
    const unmatched = locations.find((_, index) => lists[index]?.length === 0);
    return unmatched === undefined ? lists.flat() : refuse(`No file matches ${shownUrl(unmatched)}. Check the path.`);
  }

  /** Copies those that are not local files, and returns their receipts by path. */
  async fetch(files: FoundFile[]): Promise<Map<string, Receipt>> {
    const receipts = new Map<string, Receipt>();
    await runSchedule(inOrder(files.filter(({ remote }) => remote)), COPIES_AT_ONCE, async ({ path, name }) => {
      const copy = this.copies.get(path) as Copy;
      await this.begin();
      copy.made ??= copy.make();
      const receipt = await copy.made;
      if (copy.pinned && copy.pinned !== receipt.checksum && copy.pinned !== receipt.version)
        throw new GraphfoldError("stopped", `${name} changed while it was read. If this repeats, add --restart.`);
      receipts.set(path, receipt);
    });
    return receipts;
  }

  /** Makes a later `fetch` fail unless it gets the bytes that have this checksum or version. */
  pin({ path }: FoundFile, pinned: string): void {
    (this.copies.get(path) as Copy).pinned = pinned;
  }

  /** For when the run has succeeded. */
  async dropSpools(): Promise<void> {
    for (const path of this.spools) await removeCopy(path);
    for (const folder of this.spoolFolders) await rm(folder, { recursive: true, force: true });
  }

  /**
   * Has `make` read a source from its start, again if it breaks off. A first load that is partly written keeps the copy
   * that it began with. A source that cannot be read twice is treated as a pipe: it is always read, and the copy of a
   * stopped first load serves only if it gives nothing.
   */
  async spool<T>(
    id: string,
    name: string,
    make: (add: AddFile) => Promise<T>,
    { canRepeat = true } = {},
  ): Promise<Spool<T>> {
    const { signal, notice } = this.context;
    const folder = join(this.context.folder, digest(id));
    const stopped = await this.begin();
    this.spoolFolders.push(folder);
    const mayServe = canRepeat ? stopped === "partly written" : stopped !== "none";
    const earlier = mayServe ? await findSpool<T>(folder, signal) : undefined;
    const read = (): Promise<Spool<T>> => makeSpool(folder, signal, make, earlier);
    const spool =
      (canRepeat && earlier) ||
      (await this.progress.during("source", () => (canRepeat ? withRetries(name, this.context, read) : read())));
    if (spool === earlier)
      notice(`The unfinished load goes on with what it read of ${name}. To read that again, add --restart.`);
    return spool;
  }

  spooled({ folder, checksums }: Spool<unknown>, file: string, name: string): FoundFile {
    const path = join(folder, file);
    this.copies.set(path, { make: async () => ({ checksum: `${checksums[file]}` }) });
    return { path, name, servedAs: file, remote: { url: name } };
  }

  private begin(): Promise<StoppedLoad> {
    this.beginning ??= (async () => {
      const stopped = (await this.context.beginCopying?.()) ?? "none";
      await mkdir(this.context.folder, { recursive: true });
      return stopped;
    })();
    return this.beginning;
  }

  private async localFile(path: string, base: string): Promise<FoundFile> {
    const name = isDescriptor(path) ? path : withSlashes(relative(base, path));
    const stamp = stampOf(path);
    if (!isDescriptor(path) && (stamp || !(await isFifo(path)))) return { path, name, stamp };
    const file = { path: join(this.context.folder, digest(path)), name, remote: { url: pathToFileURL(path).href } };
    remember(this.copies, file.path, () => ({
      make: async () => spool(file, path, (await this.begin()) !== "none", this.context),
    }));
    this.spools.push(file.path);
    return file;
  }

  /** A zip of several files is a folder, so a path may lead into it. Nothing, for any other path. */
  private async zippedFiles(path: string, base: string, recursive: boolean): Promise<FoundFile[] | undefined> {
    const [, zip, inner = ""] = /^(.*?\.zip)(?:\/(.*))?$/is.exec(withSlashes(path)) ?? [];
    const entries = zip && (await remember(this.zips, zip, () => namesInZip(zip)));
    if (!zip || !entries) return undefined;
    const folder = inner && `${inner}/`;
    const isWanted = (entry: string): boolean =>
      entry === inner || (entry.startsWith(folder) && isListed(entry.slice(folder.length), recursive));
    return entries.filter(isWanted).map((entry) => {
      const [whole, copy] = [join(zip, entry), join(this.context.folder, digest(join(zip, entry)))];
      const file = { path: copy, name: withSlashes(relative(base, whole)), remote: { url: pathToFileURL(whole).href } };
      remember(this.copies, copy, () => ({ make: () => extract(file, zip, entry, this.context.signal) }));
      this.spools.push(copy);
      return file;
    });
  }

  /** Called before anything is awaited, so that the numbers follow the order in which the URLs were given. */
  private numbered(shown: string): string {
    const count = (this.nameCounts.get(shown) ?? 0) + 1;
    this.nameCounts.set(shown, count);
    return count > 1 ? `${shown}#${count}` : shown;
  }

  private async webFile(url: string): Promise<FoundFile> {
    const name = this.numbered(shownUrl(url));
    const remote = await this.remoteFor(url);
    const [object] = await withRetries(url, this.context, () => remote.list(url, false));
    return this.remoteFile(remote, object as RemoteObject, name, shownUrl(url));
  }

  private async downloadedFile(id: string, url: string): Promise<FoundFile> {
    const [name, path] = [this.numbered(url), join(this.context.folder, id)];
    const receipt =
      (await findCopy(path, this.context.signal)) ??
      refuse(`A URL's query is not stored, and there is no whole download of ${url}. Submit the statement again.`);
    this.copies.set(path, { make: async () => receipt });
    return { path, name, servedAs: receipt.servedAs, remote: { url } };
  }

  private remoteFile(remote: Remote, object: RemoteObject, name: string, url: string): FoundFile {
    const { version, servedAs } = object;
    const file = { path: join(this.context.folder, digest(object.url)), name, servedAs, remote: { url, version } };
    remember(this.copies, file.path, () => ({ make: () => download(file, remote, object, this.context) }));
    return file;
  }

  /** The clients take long to load, so only those who need one pay. */
  private remoteFor(url: string): Promise<Remote> {
    const { storage, signal } = this.context;
    const scheme = url.slice(0, url.indexOf(":")).toLowerCase();
    return remember(this.remotes, scheme, async () =>
      isWebUrl(url)
        ? new (await import("./web.js")).Web(signal)
        : (await import("./bucket.js")).Buckets.connect(scheme, storage, this.context),
    );
  }
}
