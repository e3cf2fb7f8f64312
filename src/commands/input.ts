import { statSync } from "node:fs";
import { parse, resolve } from "node:path";
import { FEEDS, planFromDatabase } from "../feeds/plans.js";
import { CYPHER_ENDINGS, type DumpFormat, dumpFormatOf, planFromDump } from "../plan/dump.js";
import { planFromEdgeLists } from "../plan/edgelist.js";
import { planFromHeaders } from "../plan/headers/headers.js";
import { type EdgeListInput, edgeListOptions, type HeaderInput, headerOptions } from "../plan/headers/options.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import { type LoadPlan, saying } from "../plan/plan.js";
import { planFromRdf, RDF_ENDINGS } from "../plan/rdf.js";
import { textOptionsOf, toReadOptions } from "../plan/textoptions.js";
import { openEdgeList } from "../read/formats/csvheader.js";
import { isCompanion, leftOut, refuseNonTable } from "../read/formats/nontables.js";
import { findHeader, isData } from "../read/formats/registry.js";
import type { Settings } from "../run/options.js";
import { extensionOf, readBytes } from "../sources/bytes.js";
import { isDatabase } from "../sources/databases/connect.js";
import { type FoundFile, isTopic, isUrl, shownUrl } from "../sources/found.js";
import type { Store } from "../sources/store.js";
import { readRange } from "../staging/files.js";
import { checkOptions } from "../util/check.js";
import { refuse } from "../util/errors.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";
import { isServer, planFromServer } from "./copy.js";

/** A manifest as its YAML would parse. Its paths start from the working directory. */
export interface ManifestObject {
  schema: object;
  ingestion_model?: object;
  bindings?: object;
}

/** A manifest, a folder of tables, a database, one or more graph dumps or RDF files, files with typed headers, or edge lists. */
export type Input = string | string[] | ManifestObject | HeaderInput | EdgeListInput;

/** A way of asking, before any file is read. */
export interface Request {
  /** With `origin`, it names the default staging directory. */
  name: string;
  origin: string;
  plan(store: Store, settings: Settings, draftPath: string): Promise<LoadPlan>;
}

const OPENING_BYTES = 1 << 16;

function named(locations: string[], plan: Request["plan"]): Request {
  const name = parse(shownUrl(locations[0] ?? ""))
    .name.replace(/[^\w.-]+/g, "-")
    .slice(0, 40);
  return { name, origin: locations.map((each) => (isUrl(each) ? shownUrl(each) : resolve(each))).join("\n"), plan };
}

function refuseData(location: string): never {
  return refuse(
    `${shownUrl(location)} is data. Draft a manifest for it with graphfold init, give typed headers to --nodes, ` +
      "or give an edge list to --edges.",
  );
}

function isManifest(location: string): boolean {
  if (isData(location)) return false;
  if (/\.ya?ml$/i.test(shownUrl(location)))
    return !isUrl(location) || refuse(`${shownUrl(location)} is a manifest, which must be a local file. Download it.`);
  const stats = isUrl(location) ? undefined : statSync(location, { throwIfNoEntry: false });
  const ending = extensionOf({ name: location });
  if (!stats?.isFile() || RDF_ENDINGS.test(ending) || CYPHER_ENDINGS.test(ending)) return false;
  const opening = `${readRange(location, 0, Math.min(stats.size, OPENING_BYTES))}`;
  return /\b(schema|ingestion_model|bindings)["']?\s*:/.test(opening) && !dumpFormatOf(opening);
}

async function openingFormat(file: FoundFile): Promise<DumpFormat | undefined> {
  for await (const bytes of readBytes(file)) {
    const format = dumpFormatOf(new TextDecoder().decode(bytes));
    // A table's first column may be named begin or create.
    return format === "cypher" && isData(file.servedAs ?? file.name) ? undefined : format;
  }
  return undefined;
}

async function dumpFormatIn(file: FoundFile): Promise<DumpFormat> {
  if (CYPHER_ENDINGS.test(extensionOf(file))) return "cypher";
  refuseNonTable(file);
  return (
    (await openingFormat(file)) ??
    (statSync(file.path).size > 0 ? refuseData(file.name) : refuse(`${file.name} is empty.`))
  );
}

async function planFromDumps(found: FoundFile[], store: Store, settings: Settings): Promise<LoadPlan> {
  await store.fetch(found);
  const files: [FoundFile, DumpFormat][] = [];
  for (const file of found) files.push([file, await dumpFormatIn(file)]);
  return planFromDump(files, settings.onDuplicate);
}

/** By the folder's manifest, or else as dumps if it has any, or else as tables. */
async function planFromLocalFolder(
  folder: string,
  found: FoundFile[],
  store: Store,
  settings: Settings,
  draftPath: string,
): Promise<LoadPlan> {
  const manifest = found.find(({ path }) => /[\\/]manifest\.ya?ml$/.test(path));
  if (manifest)
    return saying(
      await planFromManifest(manifest.path, settings, store, FEEDS),
      `The folder is loaded by its ${manifest.name}.`,
    );
  const data = found.filter((file) => !isCompanion(file));
  const formats = await mapAtOnce(data, FILES_AT_ONCE, async (file) =>
    CYPHER_ENDINGS.test(extensionOf(file)) ? "cypher" : openingFormat(file),
  );
  const [dump, table] = [data.find((_, index) => formats[index]), data.find((_, index) => !formats[index])];
  if (!dump) return (await import("./folder.js")).planFromFolder(folder, found, store, settings, draftPath);
  if (table && isData(table.name))
    refuse(
      `${folder} holds both a table, ${table.name}, and a dump or a Cypher script, ${dump.name}. ` +
        "Name the dumps to load, or draft a manifest for the tables with graphfold init.",
    );
  return saying(await planFromDumps(data, store, settings), ...leftOut(found.filter(isCompanion)));
}

/** Files that hold a graph as it is: RDF, if any is, and otherwise dumps. Or else a folder of tables. */
async function planFromGraphFiles(
  locations: string[],
  store: Store,
  settings: Settings,
  draftPath: string,
): Promise<LoadPlan> {
  const found = await store.expect(locations);
  const [folder = "", other] = locations;
  const others = found.filter((file) => !RDF_ENDINGS.test(extensionOf(file)));
  if (others.length < found.length) {
    for (const location of locations.filter(isData)) refuseData(location);
    return saying(await planFromRdf(locations, settings, store), ...leftOut(others));
  }
  const isFolder = !other && !isUrl(folder) && statSync(folder, { throwIfNoEntry: false })?.isDirectory();
  return isFolder
    ? planFromLocalFolder(folder, found, store, settings, draftPath)
    : planFromDumps(found, store, settings);
}

export function requestFor(input: Input): Request {
  if (typeof input === "object" && "schema" in input)
    return {
      name: "manifest",
      origin: JSON.stringify(input),
      plan: (store, settings) => planFromManifest(input, settings, store, FEEDS),
    };
  if (typeof input === "object" && "edges" in input) {
    const { edges, idType, hasHeader, ...text } = checkOptions(edgeListOptions, input);
    const lists = { edges, idType, hasHeader, options: toReadOptions(textOptionsOf(text)) };
    return named(edges, (store, { onDuplicate }) => planFromEdgeLists(lists, onDuplicate, store, openEdgeList));
  }
  if (typeof input === "object" && !Array.isArray(input)) {
    const headers = checkOptions(headerOptions, input);
    const all = [...(headers.nodes ?? []), ...(headers.relationships ?? [])];
    return all.length > 0
      ? named(all, (store, { onDuplicate }) => planFromHeaders(headers, onDuplicate, store, findHeader))
      : requestFor([]);
  }
  const all = [input ?? []].flat();
  const [first = refuse("Give a manifest, a database, a dump, RDF files, --nodes and --relationships, or --edges.")] =
    all;
  const alone = all.find((each) => isServer(each) || isDatabase(each) || isManifest(each));
  if (all.some(isTopic)) refuse("A topic needs a manifest, with its URL as a connector's sub_path.");
  if (alone === undefined) return named(all, (...given) => planFromGraphFiles(all, ...given));
  if (all.length > 1) refuse(`${shownUrl(alone)} is not RDF or a dump, so it is loaded on its own.`);
  if (isServer(first)) return named(all, (store, settings) => planFromServer(first, store, settings));
  return named(all, (store, settings) =>
    isDatabase(first) ? planFromDatabase(first, settings, store) : planFromManifest(first, settings, store, FEEDS),
  );
}
