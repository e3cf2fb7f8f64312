import { at } from "../../lists.js";
import { quoted, suggestion } from "../../wording.js";
import { columnsOf, DEFAULT_RELATION, type EdgeSet, type EdgeStep, type Expr, type VertexStep } from "../plan.js";
import type { Path, YamlFile } from "./document.js";
import type { DeclaredVertexStep, Link, Resource } from "./schema.js";
import { findVertexSet, type Sets } from "./sets.js";

/** A vertex step as edge steps refer to it. */
interface End {
  step: number;
  set: number;
  role?: string;
}

/** Turns one resource's pipeline into steps, adding the edges that GraFlo would infer. */
export class Pipeline {
  readonly vertices: VertexStep[] = [];
  readonly edges: EdgeStep[] = [];
  readonly notices: string[] = [];
  private readonly ends: End[] = [];

  constructor(
    private readonly yaml: YamlFile,
    private readonly sets: Sets,
    private readonly resource: Resource,
    path: Path,
  ) {
    if (resource.pipeline && resource.apply) yaml.fail(path, "pipeline and apply are one thing. Keep one.");
    const list = [...path, resource.apply ? "apply" : "pipeline"];
    const steps = resource.pipeline ?? resource.apply ?? [];
    for (const [index, step] of steps.entries()) if ("vertex" in step) this.addVertex([...list, index], step);
    if (this.vertices.length === 0) yaml.fail(list, `the resource ${quoted(resource.name)} needs a vertex step.`);
    for (const [index, step] of steps.entries()) {
      if (!("vertex" in step)) this.addLink([...list, index], "edge" in step ? step.edge : step);
    }
    if (resource.infer_edges) this.inferEdges();
  }

  private addVertex(path: Path, step: DeclaredVertexStep): void {
    const set = findVertexSet(this.yaml, [...path, "vertex"], this.sets.vertexSets, step.vertex);
    const declared = at(this.sets.vertexSets, set);
    const names = columnsOf(declared).map(({ name }) => name);
    const mapped = new Map(Object.entries(step.from));
    for (const name of [...mapped.keys(), ...(step.keep_fields ?? [])].filter((name) => !names.includes(name))) {
      const problem = `${quoted(step.vertex)} has no property ${quoted(name)}.${suggestion(name, names)}`;
      this.yaml.fail(mapped.has(name) ? [...path, "from", name] : [...path, "keep_fields"], problem);
    }
    const values = names.map((name, column): Expr | undefined => {
      const isKey = column < declared.key.length;
      if (step.lookup_only && !isKey) return undefined;
      const field = mapped.get(name);
      if (field !== undefined) return { op: "field", name: field, required: true };
      const passes = step.extraction_scope === "full" && (step.keep_fields?.includes(name) ?? true);
      return passes || isKey ? { op: "field", name, required: isKey } : undefined;
    });
    this.ends.push({ step: this.vertices.length, set, role: step.role });
    this.vertices.push({ set, values, lookupOnly: step.lookup_only });
  }

  private findEnds(path: Path, side: string, type: string | undefined, role: string | undefined): End[] {
    if (type === undefined && role === undefined) {
      this.yaml.fail(path, `this edge step has no ${side}. Give ${side} (a vertex) or ${side}_role.`);
    }
    const set = type === undefined ? undefined : findVertexSet(this.yaml, path, this.sets.vertexSets, type);
    const ends = this.ends.filter((end) => (set ?? end.set) === end.set && (role ?? end.role) === end.role);
    if (ends.length > 0) return ends;
    const roles = this.ends.flatMap((end) => end.role ?? []);
    const wanted = role === undefined ? `for ${quoted(type ?? "")}.` : `with the role ${quoted(role)}.`;
    return this.yaml.fail(path, `this resource has no vertex step ${wanted}${role ? suggestion(role, roles) : ""}`);
  }

  private findEdgeSet(path: Path, from: End, to: End, relation: string | undefined): number {
    const { edgeSets, vertexSets } = this.sets;
    const declared = edgeSets.filter(({ source, target }) => source === from.set && target === to.set);
    const only = relation === undefined && declared.length === 1 ? declared[0] : undefined;
    const match = only ?? declared.find((set) => set.relation === (relation ?? DEFAULT_RELATION));
    if (match) return edgeSets.indexOf(match);
    // A declaration without a relation admits every relation between its types.
    const open = declared.find((set) => set.relation === DEFAULT_RELATION);
    if (open && relation) return edgeSets.push({ ...open, relation, type: relation }) - 1;
    const pair = `from ${quoted(at(vertexSets, from.set).name)} to ${quoted(at(vertexSets, to.set).name)}`;
    if (declared.length === 0) return this.yaml.fail(path, `no edge ${pair} is declared. Add it to edge_config.`);
    const relations = declared.map((set) => quoted(set.relation)).join(", ");
    return this.yaml.fail(path, `give this step a relation that is declared ${pair}: ${relations}.`);
  }

  private addLink(path: Path, link: Link): void {
    const sources = this.findEnds(path, "source", link.from ?? link.source, link.source_role ?? link.match_source);
    const targets = this.findEnds(path, "target", link.to ?? link.target, link.target_role ?? link.match_target);
    const pairs = pairUp(sources, targets);
    if (pairs.length === 0) this.yaml.fail(path, "this edge step needs two vertex steps, one for each end.");
    for (const [from, to] of pairs) this.addEdge(this.findEdgeSet(path, from, to, link.relation), from, to, false);
  }

  private addEdge(set: number, from: End, to: End, dropsLoops: boolean): void {
    const columns = columnsOf(at(this.sets.edgeSets, set));
    const values = columns.map(({ name }): Expr => ({ op: "field", name, required: false }));
    this.edges.push({ set, values, from: from.step, to: to.step, dropsLoops });
  }

  private inferEdges(): void {
    const explicit = this.edges.map(({ set }) => at(this.sets.edgeSets, set));
    const isHandled = (from: number, to: number): boolean =>
      explicit.some(({ source, target }) => source === from && target === to);
    const endsOf = (set: number): End[] => this.ends.filter((end) => end.set === set);
    for (const [index, set] of this.sets.edgeSets.entries()) {
      if (isHandled(set.source, set.target)) continue;
      const pairs = pairUp(endsOf(set.source), endsOf(set.target));
      for (const [from, to] of pairs) this.addEdge(index, from, to, from.set === to.set && !from.role && !to.role);
      if (pairs.length > 0 && explicit.length > 0) this.noteInferred(set);
    }
  }

  private noteInferred({ source, target, relation }: EdgeSet): void {
    const [from, to] = [source, target].map((set) => at(this.sets.vertexSets, set).name);
    this.notices.push(
      `The resource ${quoted(this.resource.name)} has edge steps, and also infers (${from})-[${relation}]->(${to}) ` +
        "from each row. Set infer_edges: false on it if that is not meant.",
    );
  }
}

/** Different steps pair as a cross product. Among the same steps, earlier links to later; with roles, only the first. */
function pairUp(sources: End[], targets: End[]): [End, End][] {
  const isSame = sources.length === targets.length && sources.every((end, index) => end === targets[index]);
  const starts = isSame && sources.some(({ role }) => role) ? sources.slice(0, 1) : sources;
  return starts.flatMap((from) =>
    targets.filter((to) => (isSame ? from.step < to.step : from !== to)).map((to): [End, End] => [from, to]),
  );
}
