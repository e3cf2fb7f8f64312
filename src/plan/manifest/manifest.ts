import { dirname } from "node:path";
import { isTopic, shownUrl } from "../../sources/found.js";
import type { Rows } from "../../sources/rows.js";
import type { Store } from "../../sources/store.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted, suggestion } from "../../util/wording.js";
import { field, fieldsIn, partsOf } from "../expr.js";
import { type DuplicatePolicy, type LoadPlan, nodesOf, type Source } from "../plan.js";
import { bindConnectors, filesFor } from "./connectors.js";
import { applyProfile } from "./dbprofile.js";
import { markEvents } from "./events.js";
import { type Feeds, locationOf, type Snapshot, snapshotsFor, spoolRows } from "./feeds.js";
import { manifestSchema } from "./grammar/root.js";
import { chooseResources, withPath } from "./only.js";
import { addPipeline } from "./pipeline.js";
import { indexSecondaryKeys } from "./secondary.js";
import { toSets } from "./sets.js";
import { impliedResources } from "./shortform.js";
import { Expressions } from "./sql.js";
import { addTombstones } from "./tombstones.js";
import { readYaml } from "./yaml.js";

export interface ManifestSettings {
  onDuplicate: DuplicatePolicy;
  rows: Record<string, Rows>;
  only?: string[];
}

/** `taken` has a database's snapshot, where the manifest was made from that. */
export async function planFromManifest(
  source: string | object,
  { onDuplicate, rows, only }: ManifestSettings,
  store: Store,
  feeds: Feeds,
  taken?: Map<string, Snapshot>,
): Promise<LoadPlan> {
  const { data: manifest, contents, root } = await readYaml(source, manifestSchema);
  const file = typeof source === "string" ? source : "./\0";
  const sets = toSets(root, manifest.schema);
  const implied = impliedResources(sets);
  const connectors = [
    ...implied.flatMap(({ resource, connectors, path }) =>
      connectors.map((each) => ({ ...each, path: path.at("file"), resources: [resource.name] })),
    ),
    ...bindConnectors(manifest, root),
  ];
  const expressions = await Expressions.of(manifest);
  const notices: string[] = [];
  const { transforms, resources: written } = manifest.ingestion_model;
  const resources = [...implied.map(({ resource }) => resource), ...written];
  if (resources.length === 0) root.at("ingestion_model").fail("resources is missing, and no vertex has a file.");
  const names = resources.map(({ name }) => name);
  for (const name of Object.keys(rows).filter((each) => !names.includes(each)))
    refuse(`The option rows names ${quoted(name)}, which is no resource.${suggestion(name, names)}`);
  if (connectors.length + Object.keys(rows).length === 0) root.at("bindings").fail("connectors is missing.");
  // All of the manifest is checked before any source is read.
  const chosen = chooseResources(only, names);
  const all = resources.map((resource, index) => {
    const path = implied[index]?.path ?? root.at("ingestion_model", "resources", index - implied.length);
    if (names.indexOf(resource.name) < index)
      path.fail(`two resources are named ${quoted(resource.name)}. Rename one.`);
    const bound = connectors.filter((each) => each.resources.includes(resource.name));
    const own = Object.hasOwn(rows, resource.name) ? [] : withPath(bound, resource.name, chosen.get(resource.name));
    const steps: Pick<Source, "vertices" | "edges" | "levels" | "checks"> = {
      vertices: [],
      edges: [],
      levels: [],
      checks: [],
    };
    const kept = own.some(({ where }) => where !== undefined) ? ({ op: "kept" } as const) : undefined;
    addPipeline({ ...steps, ...sets, transforms, resource, expressions, kept, ends: [], notices }, path);
    const topics = own.filter((connector) => isTopic(locationOf(connector)));
    const conditions = topics.map(({ where, path: place }) => expressions.condition(where, place, field));
    if (topics.length > 0) addTombstones(steps, sets, conditions);
    return { resource, own, topics, steps };
  });
  const drafts = all.filter(({ resource }) => chosen.has(resource.name));
  applyProfile(root, sets, manifest.schema.db_profile);
  indexSecondaryKeys(sets.declared, sets.vertexSets);
  const reading = drafts.flatMap(({ own, steps }) =>
    own.map((connector) => {
      const nodes = [...nodesOf(steps), expressions.condition(connector.where, connector.path, field)];
      const readsWhole = nodes.flatMap(partsOf).some(({ op }) => op === "element");
      return { ...connector, fields: readsWhole ? undefined : fieldsIn(nodes).filter(({ level }) => level === 0) };
    }),
  );
  const snapshots = taken ?? (await snapshotsFor(reading, dirname(file), store, feeds));
  const sources: Source[] = [];
  for (const { resource, own, topics, steps } of drafts) {
    const { name } = resource;
    const reader = {
      resource: name,
      resources: names,
      edgeSets: steps.edges.map(({ set }) => at(sets.edgeSets, set)),
      mapping: [manifest.schema, transforms, resource, topics.map(({ path: _, ...rest }) => rest)],
    };
    const files = Object.hasOwn(rows, name)
      ? [await spoolRows(store, name, rows[name] as Rows)]
      : await filesFor(own, resource, { manifest: file, store, feeds, expressions, snapshots, reader });
    if (files.length > 0) sources.push({ name, files, ...steps, mayBeEmpty: taken && true });
    else notices.push(`The resource ${quoted(name)} has no connector, so it loads nothing.`);
  }
  for (const { resource, topics } of all.filter((draft) => !drafts.includes(draft)))
    for (const connector of topics)
      await store.offsets.leaveOut({ topic: shownUrl(locationOf(connector)), resource: resource.name }, names);
  const { vertexSets, edgeSets } = sets;
  const hasEvents = markEvents(sources, edgeSets);
  if (hasEvents) await store.offsets.refuseStoppedMerge(names.filter((name) => !chosen.has(name)));
  return {
    request: only ? [contents, only] : contents,
    startOffsets: hasEvents ? store.offsets.continued.map(({ position }) => position.ends) : undefined,
    leftOut: only && all.filter((draft) => !drafts.includes(draft)).map(({ steps }) => steps),
    onDuplicate,
    vertexSets,
    edgeSets,
    sources,
    notices,
    isSequel: store.offsets.isContinued,
  };
}
