import type { Store } from "../../sources/store.js";
import { quoted } from "../../util/wording.js";
import type { DuplicatePolicy, LoadPlan, Source } from "../plan.js";
import { bindConnectors, filesFor } from "./connectors.js";
import { applyProfile } from "./dbprofile.js";
import { manifestSchema } from "./grammar/root.js";
import { addPipeline } from "./pipeline.js";
import { toSets } from "./sets.js";
import { Expressions } from "./sql.js";
import { readYaml } from "./yaml.js";

export async function planFromManifest(file: string, onDuplicate: DuplicatePolicy, store: Store): Promise<LoadPlan> {
  const { data: manifest, contents, root } = await readYaml(file, manifestSchema);
  const sets = toSets(root, manifest.schema);
  const connectors = bindConnectors(manifest, root);
  const expressions = await Expressions.of(manifest);
  const sources: Source[] = [];
  const notices: string[] = [];
  const { resources, transforms } = manifest.ingestion_model;
  for (const [index, resource] of resources.entries()) {
    const path = root.at("ingestion_model", "resources", index);
    if (resources.findIndex(({ name }) => name === resource.name) < index)
      path.fail(`two resources are named ${quoted(resource.name)}. Rename one.`);
    const steps = { vertices: [], edges: [], levels: [], checks: [] };
    const isFiltered = connectors.some(
      ({ resources, where }) => where !== undefined && resources.includes(resource.name),
    );
    const kept = isFiltered ? ({ op: "kept" } as const) : undefined;
    addPipeline({ ...steps, ...sets, transforms, resource, expressions, kept, ends: [], notices }, path);
    const files = await filesFor(file, connectors, resource, store, expressions);
    if (files.length > 0) sources.push({ name: resource.name, files, ...steps });
    else notices.push(`The resource ${quoted(resource.name)} has no connector, so it loads nothing.`);
  }
  applyProfile(root, sets, manifest.schema.db_profile);
  return { request: contents, onDuplicate, vertexSets: sets.vertexSets, edgeSets: sets.edgeSets, sources, notices };
}
