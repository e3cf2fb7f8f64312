import { parse, resolve } from "node:path";
import { quoted } from "../../wording.js";
import type { DuplicatePolicy, LoadPlan, Source } from "../plan.js";
import { checkBindings, filesOf } from "./connectors.js";
import { YamlFile } from "./document.js";
import { Pipeline } from "./pipeline.js";
import { manifestSchema } from "./schema.js";
import { toSets } from "./sets.js";

export async function planFromManifest(file: string, onDuplicate: DuplicatePolicy): Promise<LoadPlan> {
  const yaml = await YamlFile.read(file);
  const manifest = yaml.parse(manifestSchema);
  const sets = toSets(yaml, manifest);
  checkBindings(yaml, manifest);
  const sources: Source[] = [];
  const notices: string[] = [];
  const { resources } = manifest.ingestion_model;
  for (const [index, resource] of resources.entries()) {
    const path = ["ingestion_model", "resources", index];
    if (resources.findIndex(({ name }) => name === resource.name) < index) {
      yaml.fail(path, `two resources are named ${quoted(resource.name)}. Rename one.`);
    }
    const pipeline = new Pipeline(yaml, sets, resource, path);
    const files = await filesOf(yaml, manifest, resource);
    notices.push(...pipeline.notices);
    if (files.length === 0)
      notices.push(`The resource ${quoted(resource.name)} has no connector, so it loads nothing.`);
    else sources.push({ name: resource.name, files, vertices: pipeline.vertices, edges: pipeline.edges });
  }
  const request = yaml.contents();
  return { name: parse(file).name, origin: resolve(file), request, onDuplicate, ...sets, sources, notices };
}
