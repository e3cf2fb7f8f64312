import { on } from "node:events";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import type { Entry, Options, ZipFile } from "yauzl";

/** Folders, hidden files and what macOS adds. */
const NO_DATA = /\/$|^__MACOSX|(^|\/)\./;

/** The caller closes it. */
async function openZip(path: string): Promise<[ZipFile, Entry[]]> {
  const { default: yauzl } = await import("yauzl");
  const [zip, entries] = [
    await promisify<string, Options, ZipFile>(yauzl.open)(path, { autoClose: false }),
    [] as Entry[],
  ];
  try {
    for await (const [entry] of on(zip, "entry", { close: ["end"] }))
      if (!NO_DATA.test(entry.fileName)) entries.push(entry);
  } catch (error) {
    zip.close();
    throw error;
  }
  return [zip, entries];
}

/** The paths inside an archive of several files. Nothing for any other file, whose reader will say what is wrong. */
export async function namesInZip(path: string): Promise<string[] | undefined> {
  const [zip, entries = []] = /\.zip$/i.test(path) ? await openZip(path).catch(() => []) : [];
  zip?.close();
  return entries.length > 1 ? entries.map(({ fileName }) => fileName).sort() : undefined;
}

/** The bytes of the file with this path in an archive, or of its only file. */
export async function* readZipped(path: string, name?: string): AsyncGenerator<Buffer> {
  const [[zip, entries], { default: crc32 }] = await Promise.all([openZip(path), import("crc-32")]);
  try {
    const [entry, other] = entries.filter(({ fileName }) => fileName === (name ?? fileName));
    if (!entry || other)
      throw new Error(`it holds ${entries.length} files. Only a zip on this machine, named in full, can be a folder`);
    let checksum = 0;
    for await (const bytes of await promisify<Entry, Readable>(zip.openReadStream.bind(zip))(entry)) {
      checksum = crc32.buf(bytes, checksum);
      yield bytes;
    }
    if (checksum >>> 0 !== entry.crc32) throw new Error("its checksum does not match");
  } finally {
    zip.close();
  }
}
