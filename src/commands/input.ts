import { existsSync, statSync } from "node:fs";
import { parse, resolve } from "node:path";
import { FEEDS } from "../feeds/plans.js";
import { CYPHER_ENDINGS, dumpFormatOf } from "../plan/dump.js";
import { planFromHeaders } from "../plan/headers/headers.js";
import { type EdgeListInput, edgeListOptions, type HeaderInput, headerOptions } from "../plan/headers/options.js";
import { planFromManifest } from "../plan/manifest/manifest.js";
import type { LoadPlan } from "../plan/plan.js";
import { RDF_ENDINGS } from "../plan/rdf.js";
import { readOptionsOf } from "../plan/textoptions.js";
import { findHeader, isData } from "../read/formats/registry.js";
import type { Settings } from "../run/options.js";
import { extensionOf } from "../sources/bytes.js";
import { isDatabase } from "../sources/databases/connect.js";
import { isTopic, isUrl, shownUrl } from "../sources/found.js";
import type { Store } from "../sources/store.js";
import { readRange } from "../staging/files.js";
import { checkOptions } from "../util/check.js";
import { refuse } from "../util/errors.js";
import { isServer, planFromServer } from "./copy.js";
import { planFromLists } from "./edgelists.js";
import { planFromFiles } from "./files.js";
import { refuseFilter, refuseTextFlags } from "./misplaced.js";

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

function isManifest(location: string): boolean {
  if (isData(location)) return false;
  if (/\.ya?ml$/i.test(shownUrl(location)))
    return !isUrl(location) || refuse(`${shownUrl(location)} is a manifest, which must be a local file. Download it.`);
  const stats = existsSync(location) ? statSync(location) : undefined;
  const ending = extensionOf({ name: location });
  if (!stats?.isFile() || RDF_ENDINGS.test(ending) || CYPHER_ENDINGS.test(ending)) return false;
  const opening = `${readRange(location, 0, Math.min(stats.size, OPENING_BYTES))}`;
  return /\b(schema|ingestion_model|bindings)["']?\s*:/.test(opening) && !dumpFormatOf(opening);
}

/** For an input that says itself what to read, and how. */
function selfContained(input: string, plan: Request["plan"]): Request["plan"] {
  return (store, settings, draftPath) => {
    for (const check of [refuseFilter, refuseTextFlags]) check(settings, input);
    return plan(store, settings, draftPath);
  };
}

export function requestFor(input: Input): Request {
  if (typeof input === "object" && "schema" in input)
    return {
      name: "manifest",
      origin: JSON.stringify(input),
      plan: selfContained("a manifest", (store, settings) => planFromManifest(input, settings, store, FEEDS)),
    };
  if (typeof input === "object" && "edges" in input) {
    const { edges, idType, hasHeader, ...text } = checkOptions(edgeListOptions, input);
    const lists = { edges, idType, hasHeader, options: readOptionsOf(text) };
    return named(
      edges,
      selfContained("--edges", (store, settings) => planFromLists(lists, store, settings)),
    );
  }
  if (typeof input === "object" && !Array.isArray(input)) {
    const headers = checkOptions(headerOptions, input);
    const all = [...(headers.nodes ?? []), ...(headers.relationships ?? [])];
    return all.length > 0
      ? named(
          all,
          selfContained("--nodes", (store, { onDuplicate }) =>
            planFromHeaders(headers, onDuplicate, store, findHeader),
          ),
        )
      : requestFor([]);
  }
  const all = [input ?? []].flat();
  const [first = refuse("Give a manifest, a database, a dump, RDF files, --nodes and --relationships, or --edges.")] =
    all;
  const alone = all.find((each) => isServer(each) || isDatabase(each) || isManifest(each));
  if (all.some(isTopic)) refuse("A topic needs a manifest, with its URL as a connector's sub_path.");
  if (alone === undefined) return named(all, (...given) => planFromFiles(all, ...given));
  if (all.length > 1) refuse(`${shownUrl(alone)} is not RDF or a dump, so it is loaded on its own.`);
  if (isServer(first))
    return named(
      all,
      selfContained("a graph server", (store, settings) => planFromServer(first, store, settings)),
    );
  if (isDatabase(first))
    return named(all, async (store, settings) =>
      (await import("./database.js")).planFromDatabase(first, settings, store),
    );
  return named(
    all,
    selfContained("a manifest", (store, settings) => planFromManifest(first, settings, store, FEEDS)),
  );
}
