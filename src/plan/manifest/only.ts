import { resolve } from "node:path";
import { isUrl, shownUrl } from "../../sources/found.js";
import { refuse } from "../../util/errors.js";
import { quoted, suggestion } from "../../util/wording.js";
import type { BoundConnector } from "./connectors.js";

/** The resources to load, each with the path that `--only RESOURCE=PATH` gives it. */
export function chooseResources(only: string[] | undefined, names: string[]): Map<string, string | undefined> {
  const chosen = new Map<string, string | undefined>();
  for (const entry of only ?? names) {
    const [name = "", path] = names.includes(entry) ? [entry] : entry.split(/=(.*)/s);
    if (!names.includes(name))
      refuse(
        `--only names ${quoted(isUrl(name) ? shownUrl(entry) : name)}, which is no resource.${suggestion(name, names)}`,
      );
    if (only && chosen.has(name))
      refuse(`--only names ${quoted(name)} twice. For several files, give a folder or a pattern.`);
    chosen.set(name, path);
  }
  return chosen;
}

/** Another path is read with the options of the resource's first connector, and starts from the working directory. */
export function withPath(connectors: BoundConnector[], resource: string, path: string | undefined): BoundConnector[] {
  if (path === undefined) return connectors;
  const [
    first = refuse(`The resource ${quoted(resource)} has no connector, whose options would say how to read that.`),
  ] = connectors;
  return [{ ...first, sub_path: isUrl(path) || path === "-" ? path : resolve(path), regex: undefined }];
}
