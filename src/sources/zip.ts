import { on } from "node:events";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import type { Entry, Options, ZipFile } from "yauzl";

/** Folders, hidden files and what macOS adds. */
const NO_DATA = /\/$|^__MACOSX|(^|\/)\./;

/** The bytes of the one file in an archive. */
export async function* readZipped(path: string): AsyncGenerator<Buffer> {
  const [{ default: yauzl }, { default: crc32 }] = await Promise.all([import("yauzl"), import("crc-32")]);
  const zip = await promisify<string, Options, ZipFile>(yauzl.open)(path, { autoClose: false });
  try {
    const entries: Entry[] = [];
    for await (const [entry] of on(zip, "entry", { close: ["end"] }))
      if (!NO_DATA.test(entry.fileName)) entries.push(entry);
    const [entry, other] = entries;
    if (!entry || other) throw new Error(`it holds ${entries.length} files, and only one can be read`);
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
