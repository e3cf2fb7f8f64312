/** A dataset's `file`, as the manifest has it. */
import { dirname, relative } from "node:path";
import type { InputFile } from "../plan/plan.js";
import { fileNameOf, isUrl } from "../sources/found.js";
import { withSlashes } from "../util/paths.js";
import type { Dataset } from "./dataset.js";

function optionsOf({ options }: InputFile): Record<string, unknown> {
  const orNone = (option?: string): string | undefined => (option === "" ? "none" : option);
  const all = {
    file_type: options.format,
    delimiter: options.delimiter,
    quote: orNone(options.quote),
    escape: options.escape,
    comment: orNone(options.comment),
    has_header: options.hasHeader ? undefined : false,
    columns: options.columns,
    encoding: options.encoding === "utf-8" ? undefined : options.encoding,
    null_value: options.nullValues.length > 0 ? options.nullValues : undefined,
    list_delimiter: options.listDelimiter,
    decimal_separator: options.decimalSeparator,
    date_format: options.dateFormat,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
}

function pathOf({ path, name, remote }: InputFile, base: string): string {
  return remote && isUrl(name) ? remote.url : withSlashes(relative(base, remote ? name : path));
}

/** Above any partitions. */
const folderOf = (file: InputFile, base: string): string =>
  dirname(pathOf(file, base)).replace(/(^|\/)[^/]+=.*/s, "") || ".";

/** Part files get new names each time they are written, so their folder stands for them, unless it holds others too. */
export function fileOf({ files }: Dataset, others: InputFile[] | undefined, base: string): unknown {
  const isPart = (file: InputFile): boolean => fileNameOf(file).startsWith("part-") && !isUrl(file.name);
  const whole = files.map((file) =>
    JSON.stringify({ sub_path: folderOf(file, base), regex: "^part-", ...optionsOf(file) }),
  );
  const [first] = files;
  const isAlone = first && others?.every((other) => !isPart(other) || folderOf(other, base) !== folderOf(first, base));
  if (isAlone && files.every(isPart) && new Set(whole).size === 1) return JSON.parse(`${whole[0]}`);
  const connectors = files.map((file) => {
    const [sub_path, given] = [pathOf(file, base), optionsOf(file)];
    return Object.keys(given).length > 0 ? { sub_path, ...given } : sub_path;
  });
  return connectors.length <= 1 ? connectors[0] : connectors;
}
