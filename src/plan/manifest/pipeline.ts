import { quoted } from "../../util/wording.js";
import { all, type Expr, text } from "../expr.js";
import { addEdgeStep } from "./edgesteps.js";
import type { DeclaredEdgeStep, Descent, Split, Step } from "./grammar/ingestion.js";
import { inferEdges } from "./pairing.js";
import { Scope, type SourceDraft } from "./resource.js";
import { applyTransform, applyTypes } from "./transforms.js";
import { addRouter, addVertex, dropUnusedLookups } from "./vertexsteps.js";
import type { YamlPath } from "./yaml.js";

const IMPLICIT_STEP = { from: {}, lookup_only: false, extraction_scope: "full" } as const;

function asDescent(step: Step): Descent | undefined {
  if ("split" in step) return step.split;
  if ("descend" in step) return step.descend;
  return "key" in step || "any_key" in step || "pipeline" in step || "apply" in step ? step : undefined;
}

function scopeInside(draft: SourceDraft, outer: Scope, path: YamlPath, { key, any_key }: Descent): Scope {
  if (key !== undefined && any_key) path.fail("a descend step has key or any_key, not both.");
  if (key === undefined && !any_key) return outer;
  const value: Expr = key === undefined ? { op: "element", level: outer.level } : outer.read(key);
  const level = draft.levels.push({ parent: outer.level, value, key });
  const under: Expr = key === undefined ? { op: "nestingKey", level } : text(key);
  return new Scope(level, draft.resource.drop_trivial_input_fields, outer, under);
}

/** Inside it, one name is the item, and the others mean what they do outside. */
function scopeOfItems(draft: SourceDraft, outer: Scope, { column, on, as = column }: Split): Scope {
  const value = outer.read(column, true);
  const items: Expr = { op: "names", values: [value], delimiter: on };
  const level = draft.levels.push({ parent: outer.level, value: items, isSplit: true, where: draft.kept });
  const [scope, around] = [new Scope(level, false, outer), outer.read];
  scope.read = (name, required) => (name === as ? { op: "item", level, value } : around(name, required));
  return scope;
}

/** Steps run by kind, not as written. Edge steps are returned, since they wait for every level's vertices. */
function addLevel(draft: SourceDraft, scope: Scope, owner: YamlPath, { pipeline, apply }: Descent): (() => void)[] {
  if (pipeline && apply) owner.fail("pipeline and apply are one thing. Keep one.");
  const list = owner.at(apply ? "apply" : "pipeline");
  const steps = (pipeline ?? apply ?? []).map((step, index) => ({ step, path: list.at(index) }));
  const addNested = (isSplit: boolean): (() => void)[] =>
    steps.flatMap(({ step, path }) => {
      const [descent, inner] = [
        asDescent(step),
        "descend" in step ? path.at("descend") : isSplit ? path.at("split") : path,
      ];
      if (!descent || "split" in step !== isSplit) return [];
      return addLevel(
        draft,
        "split" in step ? scopeOfItems(draft, scope, step.split) : scopeInside(draft, scope, inner, descent),
        inner,
        descent,
      );
    });
  const edgeSteps = addNested(false);
  for (const { step, path } of steps) if ("transform" in step) applyTransform(draft, scope, path, step.transform);
  edgeSteps.push(...addNested(true));
  const nestedSteps = draft.vertices.length;
  for (const { step, path } of steps) if ("vertex_router" in step) addRouter(draft, scope, path, step.vertex_router);
  for (const { step, path } of steps) if ("vertex" in step) addVertex(draft, scope, path, step);
  if (draft.vertices.length === nestedSteps) {
    const supplied = draft.vertexSets.filter(({ key }) => key.every(({ name }) => scope.renamed.has(name)));
    for (const { name } of supplied) addVertex(draft, scope, owner, { vertex: name, ...IMPLICIT_STEP });
  }
  for (const { step, path } of steps) {
    if (asDescent(step) || "transform" in step || "vertex_router" in step || "vertex" in step) continue;
    const { links = [{}], ...shared } = "edge" in step ? step.edge : (step as DeclaredEdgeStep);
    for (const link of links)
      edgeSteps.push(() =>
        addEdgeStep({ draft, scope, path: "edge" in step ? path.at("edge") : path, ...shared, ...link }),
      );
  }
  return edgeSteps;
}

/** Fills the draft with the resource's steps, and with the edges that GraFlo would infer. */
export function addPipeline(draft: SourceDraft, path: YamlPath): void {
  const { resource } = draft;
  const scope = new Scope(0, resource.drop_trivial_input_fields);
  applyTypes(draft, scope);
  const edgeSteps = addLevel(draft, scope, path, resource);
  if (draft.vertices.length === 0) path.fail(`the resource ${quoted(resource.name)} needs a vertex step.`);
  for (const add of edgeSteps) add();
  if (resource.infer_edges) inferEdges(draft, path);
  dropUnusedLookups(draft);
  for (const check of draft.kept ? draft.checks : []) check.when = all([draft.kept, check.when]);
}
