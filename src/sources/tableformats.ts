/**
 * Delta Lake, Iceberg and Hudi keep the files of deleted and outdated rows beside the current files. Only the table's
 * log tells them apart, and graphfold does not read the log, so it must not read the files either.
 */
import { refuse } from "../util/errors.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";

/** `log` is a folder in the table's own, and `entry` fits the name of some file in it. */
const TABLE_FORMATS = [
  { name: "a Delta Lake table", log: "_delta_log", entry: /./, reader: "deltalake" },
  { name: "an Iceberg table", log: "metadata", entry: /\.metadata\.json(\.gz)?$|-m\d+\.avro$/, reader: "pyiceberg" },
  { name: "a Hudi table", log: ".hoodie", entry: /./, reader: "hudi" },
];
const TABLE_FILE = /\.(parquet|orc|avro)$/i;

/** Folders are written with `/`, and end in one. */
export interface FolderTree {
  /** Nothing, for a folder that is not there or may not be listed. */
  namesIn(folder: string): Promise<string[]>;
  nameOf(folder: string): string;
}

export const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

/**
 * The folders to look for a table from. Other files, such as a CSV file that was saved there, are no part of a table.
 * A table's own folder may hold no file at all, so the folder that was `listed` stands in for an empty listing.
 */
export function foldersToCheck(files: string[], listed: string): string[] {
  return files.length === 0 ? [listed] : [...new Set(files.filter((file) => TABLE_FILE.test(file)).map(folderOf))];
}

/** Refuses a folder that is a table, or lies at any depth in one. */
export async function refuseTables(folders: string[], tree: FolderTree): Promise<void> {
  const withParents = new Set<string>();
  for (let folder of folders)
    for (; !withParents.has(folder); folder = folderOf(folder.slice(0, -1))) withParents.add(folder);
  await mapAtOnce([...withParents], FILES_AT_ONCE, async (folder) => {
    for (const { name, log, entry, reader } of TABLE_FORMATS) {
      if (!(await tree.namesIn(`${folder}${log}/`)).some((each) => entry.test(each))) continue;
      refuse(
        `${tree.nameOf(folder)} is ${name}, whose files also hold deleted and outdated rows. Write its current rows ` +
          `to Parquet in another folder, with Spark or Python's ${reader} package, and load that.`,
      );
    }
  });
}
