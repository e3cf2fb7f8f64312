/** The plan for files and folders that have no manifest, by what they hold. */
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { FEEDS } from "../feeds/plans.js";
import { CYPHER_ENDINGS, type DumpFormat, dumpFormatOf, planFromDump } from "../plan/dump.js";
import { EDGE_LIST_ENDINGS } from "../plan/edgelist.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import { DEFAULT_RELATION, type LoadPlan, saying } from "../plan/plan.js";
import { planFromRdf, RDF_ENDINGS } from "../plan/rdf.js";
import { readOptionsOf } from "../plan/textoptions.js";
import { isCompanion, leftOut, refuseNonTable, refuseOtherDump } from "../read/formats/nontables.js";
import { isData } from "../read/formats/registry.js";
import type { Settings } from "../run/options.js";
import { extensionOf, readBytes } from "../sources/bytes.js";
import { type FoundFile, shownUrl } from "../sources/found.js";
import type { Store } from "../sources/store.js";
import { refuse } from "../util/errors.js";
import { FILES_AT_ONCE, mapAtOnce } from "../util/schedule.js";
import { planFromLists } from "./edgelists.js";
import { filesInFolder, isFolder } from "./folderfiles.js";
import { refuseFilter, refuseTextFlags } from "./misplaced.js";

const isRdf = (file: FoundFile): boolean => RDF_ENDINGS.test(extensionOf(file));

const isEdgeList = (file: FoundFile): boolean => EDGE_LIST_ENDINGS.test(extensionOf(file));

function planFromEdgeFiles(locations: string[], store: Store, settings: Settings): Promise<LoadPlan> {
  const edges = locations.map((location) => `${DEFAULT_RELATION}=${location}`);
  return planFromLists({ edges, options: readOptionsOf(settings) }, store, settings);
}

function refuseData(location: string): never {
  return refuse(
    `${shownUrl(location)} is data. Draft a manifest for it with graphfold init, give typed headers to --nodes, ` +
      "or give an edge list to --edges.",
  );
}

/** By its ending, or by how it starts. Nothing, for a file that holds no whole graph. */
async function formatIn(file: FoundFile, { encoding }: Settings): Promise<DumpFormat | undefined> {
  if (CYPHER_ENDINGS.test(extensionOf(file))) return "cypher";
  if (extensionOf(file) === "graphml") return "graphml";
  for await (const bytes of readBytes(file)) {
    const start = new TextDecoder(encoding).decode(bytes);
    refuseOtherDump(file, start);
    const format = dumpFormatOf(start);
    // A table's first column may be named begin or create, and its records may have lists of nodes.
    return /^(cypher|node-link)$/.test(`${format}`) && isData(file.servedAs ?? file.name) ? undefined : format;
  }
  return undefined;
}

async function dumpFormatIn(file: FoundFile, settings: Settings): Promise<DumpFormat> {
  const format = await formatIn(file, settings);
  if (!format || isCompanion(file)) refuseNonTable(file);
  return format ?? (statSync(file.path).size > 0 ? refuseData(file.name) : refuse(`${file.name} is empty.`));
}

async function planFromDumps(found: FoundFile[], store: Store, settings: Settings): Promise<LoadPlan> {
  refuseTextFlags({ ...settings, encoding: undefined }, "a file that holds a whole graph");
  await store.fetch(found);
  const files: [FoundFile, DumpFormat][] = [];
  for (const file of found) files.push([file, await dumpFormatIn(file, settings)]);
  return planFromDump(files, settings.onDuplicate, [], settings.encoding);
}

/** Of these files, it takes those that are RDF. */
async function planFromRdfFiles(
  locations: string[],
  found: FoundFile[],
  store: Store,
  settings: Settings,
): Promise<LoadPlan> {
  refuseTextFlags(settings, "RDF");
  return saying(await planFromRdf(locations, settings, store), ...leftOut(found.filter((file) => !isRdf(file))));
}

/** By the folder's RDF or its manifest, or else as dumps if it has any, or else as tables. */
async function planFromFolder(folder: string, store: Store, settings: Settings, draftPath: string): Promise<LoadPlan> {
  const { found, notices } = await filesInFolder(folder, store, settings);
  if (found.some(isRdf)) {
    const locations = found.filter(isRdf).map(({ name }) => name);
    return saying(await planFromRdfFiles(locations, found, store, settings), ...notices);
  }
  const manifest = found.find(
    ({ path }) => /[\\/]manifest\.ya?ml$/.test(path) && resolve(path, "..") === resolve(folder),
  );
  if (manifest) {
    for (const check of [refuseFilter, refuseTextFlags]) check(settings, `the folder's ${manifest.name}`);
    const plan = await planFromManifest(manifest.path, settings, store, FEEDS);
    return saying(plan, `The folder is loaded by its ${manifest.name}.`);
  }
  const data = found.filter((file) => !isCompanion(file));
  const [only, other] = data;
  if (only && !other && isEdgeList(only))
    return saying(
      await planFromEdgeFiles([only.name], store, settings),
      ...notices,
      ...leftOut(found.filter(isCompanion)),
    );
  await store.fetch(data);
  const formats = await mapAtOnce(data, FILES_AT_ONCE, (file) => formatIn(file, settings));
  const [dump, table] = [data.find((_, index) => formats[index]), data.find((_, index) => !formats[index])];
  if (!dump)
    return (await import("./folder.js")).planFromTables(folder, { found, notices }, store, settings, draftPath);
  if (table && isData(table.name))
    refuse(
      `${folder} holds both a table, ${table.name}, and a whole graph, ${dump.name}. ` +
        "Name the graph to load, or leave it out with --exclude.",
    );
  return saying(await planFromDumps(data, store, settings), ...notices, ...leftOut(found.filter(isCompanion)));
}

/** A folder, or else files that hold a graph as it is: RDF, if any is, and otherwise dumps. */
export async function planFromFiles(
  locations: string[],
  store: Store,
  settings: Settings,
  draftPath: string,
): Promise<LoadPlan> {
  const [first = "", other] = locations;
  if (!other && (await isFolder(first))) return planFromFolder(first, store, settings, draftPath);
  refuseFilter(settings, "files that are named");
  const found = await store.expect(locations);
  if (found.every(isEdgeList)) return planFromEdgeFiles(locations, store, settings);
  if (!found.some(isRdf)) return planFromDumps(found, store, settings);
  for (const location of locations.filter(isData)) refuseData(location);
  return planFromRdfFiles(locations, found, store, settings);
}
