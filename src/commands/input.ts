import { statSync } from "node:fs";
import { parse, resolve } from "node:path";
import { planFromEdgeLists } from "../plan/edgelist.js";
import { planFromHeaders } from "../plan/headers/headers.js";
import { type EdgeListInput, edgeListOptions, type HeaderInput, headerOptions } from "../plan/headers/options.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import type { LoadPlan } from "../plan/plan.js";
import { planFromRdf, RDF_ENDINGS } from "../plan/rdf.js";
import { textOptionsOf, toReadOptions } from "../plan/textoptions.js";
import { openEdgeList } from "../read/formats/csvheader.js";
import { findHeader, isData } from "../read/formats/registry.js";
import type { Settings } from "../run/options.js";
import { extensionOf } from "../sources/bytes.js";
import { isUrl, shownUrl } from "../sources/found.js";
import type { Store } from "../sources/store.js";
import { readRange } from "../staging/files.js";
import { checkOptions } from "../util/check.js";
import { refuse } from "../util/errors.js";

/** The path of a manifest, one or more RDF files, files with typed headers, or edge lists. */
export type Input = string | string[] | HeaderInput | EdgeListInput;

/** A way of asking, before any file is read. */
export interface Request {
  /** With `origin`, it names the default staging directory. */
  name: string;
  origin: string;
  plan(store: Store, settings: Settings): Promise<LoadPlan>;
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
  if (isData(location)) refuseData(location);
  if (/\.ya?ml$/i.test(shownUrl(location)))
    return !isUrl(location) || refuse(`${shownUrl(location)} is a manifest, which must be a local file. Download it.`);
  const stats = isUrl(location) ? undefined : statSync(location, { throwIfNoEntry: false });
  if (!stats?.isFile() || RDF_ENDINGS.test(extensionOf({ name: location }))) return false;
  const opening = `${readRange(location, 0, Math.min(stats.size, OPENING_BYTES))}`;
  return /\b(schema|ingestion_model|bindings)["']?\s*:/.test(opening) || refuseData(location);
}

export function requestFor(input: Input): Request {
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
  const [manifest] = all.filter(isManifest);
  if (all.length === 0) refuse("Give a manifest, RDF files, --nodes and --relationships, or --edges.");
  if (manifest === undefined) return named(all, (store, settings) => planFromRdf(all, settings, store));
  if (all.length > 1) refuse(`${manifest} is not RDF, and a manifest is loaded on its own.`);
  return named(all, (store, { onDuplicate }) => planFromManifest(manifest, onDuplicate, store));
}
