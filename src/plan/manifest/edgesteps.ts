import { at } from "../../util/lists.js";
import { listed, quoted, suggestion } from "../../util/wording.js";
import { all, any, type Expr, first, isIn, NOTHING, not, type Test, text, when } from "../expr.js";
import { columnsOf, DEFAULT_RELATION, type EdgeSet, type Property, TYPE } from "../plan.js";
import type { Link } from "./grammar/ingestion.js";
import { addEdge, deeperOf, type EdgeChoice, type Pair, pairUp } from "./pairing.js";
import type { End, Scope, SourceDraft } from "./resource.js";
import { matchedFields } from "./secondary.js";
import { findVertexSet, toProperty } from "./sets.js";
import { textsFor } from "./vertexsteps.js";
import type { YamlPath } from "./yaml.js";

/** An edge step, or one of its `links`, and where it stands. */
interface EdgeStep extends Link {
  draft: SourceDraft;
  scope: Scope;
  path: YamlPath;
}

/** Whether an end has this role or sits under this key. Under `any_key`, only the record can tell. */
function isNamed({ role, scope }: End, name: string): boolean | Test {
  const keys = scope.chain.flatMap(({ key }) => key ?? []);
  if (role === name || keys.some((key) => key.op === "text" && key.text === name)) return true;
  const open = keys.filter(({ op }) => op !== "text");
  return open.length > 0 && any(open.map((key) => isIn(key, [name])));
}

/** The vertex steps that can be one end of the edge, each with what must hold of the record. */
function findEnds(step: EdgeStep, side: "source" | "target"): Map<End, Test[]> {
  const { draft, path } = step;
  const type = (side === "target" ? step.to : typeof step.from === "string" ? step.from : undefined) ?? step[side];
  const role = step[`${side}_role`] ?? step[`${side}_type_field`];
  const [match, exclude] = [step[`match_${side}`] ?? step.match, step[`exclude_${side}`]];
  const name =
    role ?? match ?? type ?? path.fail(`this edge step has no ${side}. Give ${side} (a vertex) or ${side}_role.`);
  const set = type === undefined ? undefined : findVertexSet(path, draft.vertexSets, type);
  const fitting = draft.ends.flatMap((end): [End, Test[]][] => {
    const matches = match === undefined || isNamed(end, match);
    const isExcluded = exclude !== undefined && isNamed(end, exclude);
    if ((set ?? end.set) !== end.set || (role ?? end.role) !== end.role || !matches || isExcluded === true) return [];
    return [[end, [matches, isExcluded && not(isExcluded)].filter((test) => typeof test === "object")]];
  });
  const nested = fitting.filter(([{ scope }]) => step.scope.holds(scope));
  if (fitting.length > 0) return new Map(nested.length > 0 ? nested : fitting);
  if ((role ?? match) === undefined) path.fail(`this resource has no vertex step for ${quoted(name)}.`);
  const roles = draft.ends.flatMap((end) => end.role ?? []);
  return path.fail(`this resource has no vertex step with the role ${quoted(name)}.${suggestion(name, roles)}`);
}

/** Where the relation comes from the record, its text there. */
function relationOf({ relation_field, relation_from_key, scope: own, path }: EdgeStep, pair: Pair): Expr | undefined {
  const { scope } = deeperOf(pair);
  if (relation_from_key) return scope.key ?? path.fail("relation_from_key needs an end that is inside a descend step.");
  if (relation_field === undefined) return undefined;
  return first([...new Set([scope, own])].map(({ read }) => read(relation_field, scope === own)));
}

/** The declared edges that the pair can be, each with when it is. */
function choicesFor(step: EdgeStep, [from, to]: Pair): EdgeChoice[] {
  const { draft, path, relation, relation_map: map = {}, relation_map_only: isMapOnly = false } = step;
  const declared = draft.edgeSets.flatMap(({ source, target, relation: name }, set) =>
    source === from.set && target === to.set ? { set, name } : [],
  );
  // A declaration without a relation admits every relation between its types.
  const open = declared.find(({ name }) => name === DEFAULT_RELATION);
  const admit = (set: number, type: Expr): EdgeChoice => {
    const { key } = at(draft.edgeSets, set);
    if (!key.includes(TYPE)) key.push(TYPE);
    return { set, values: [[TYPE.name, type]] };
  };
  const found = relationOf(step, [from, to]);
  if (!found) {
    const named = relation
      ? declared.find(({ name }) => name === relation)
      : declared.length === 1
        ? declared[0]
        : open;
    if (named) return [{ set: named.set }];
    if (open && relation) return [admit(open.set, text(relation))];
    if (from.router || to.router) return [];
    const ends = `from ${[from, to].map(({ set }) => quoted(at(draft.vertexSets, set).name)).join(" to ")}`;
    if (declared.length === 0) path.fail(`no edge ${ends} is declared. Add it to edge_config.`);
    return path.fail(
      `give this step a relation that is declared ${ends}: ${listed(declared.map(({ name }) => name))}.`,
    );
  }
  const value = relation ? first([found, text(relation)]) : found;
  const named = declared.flatMap(({ set, name }) =>
    set === open?.set ? [] : { set, texts: textsFor(name, map, isMapOnly) },
  );
  const choices = named.flatMap(({ set, texts }) => (texts.length > 0 ? { set, when: isIn(value, texts) } : []));
  if (!open) return choices;
  const mapped = Object.entries(map).map(([key, name]) => when(isIn(value, [key]), text(name)));
  const taken = named.flatMap(({ texts }) => texts);
  const isOther = all([not(isIn(value, taken)), isMapOnly ? isIn(value, Object.keys(map)) : undefined]);
  return [...choices, { ...admit(open.set, first([...mapped, value])), when: isOther }];
}

/** Declares the step's own properties. Returns the values of its `vertex_weights`. */
function addProperties(step: EdgeStep, set: EdgeSet, pair: Pair): [string, Expr][] {
  const { draft, path, properties = [], vertex_weights = [] } = step;
  const declare = (property: Property): void => {
    const known = columnsOf(set).find(({ name }) => name === property.name);
    if (!known) set.properties.push(property);
    else if (!known.type) Object.assign(known, property);
  };
  for (const declared of properties) declare(toProperty(path, declared));
  const inReach = draft.ends.filter(({ scope }) => scope.holds(deeperOf(pair).scope));
  return vertex_weights.flatMap(({ name, fields }) => {
    const owner = findVertexSet(path, draft.vertexSets, name);
    const end =
      [...pair, ...inReach].find((each) => each.set === owner) ??
      path.fail(`no ${quoted(name)} is at hand for vertex_weights.`);
    return fields.map((field): [string, Expr] => {
      const { type, only, format } =
        columnsOf(at(draft.vertexSets, owner)).find((each) => each.name === field) ??
        path.fail(`${quoted(name)} has no property ${quoted(field)}.`);
      if (!inReach.includes(end))
        path.fail(`vertex_weights cannot reach ${quoted(name)} in another branch of the record.`);
      declare({ name: `${name}@${field}`, type, only, format });
      return [`${name}@${field}`, at(draft.vertices, end.step).values.get(field) ?? NOTHING];
    });
  });
}

/** As a map, `from` gives the columns and the expressions that fill the edge's properties. */
function mappedValues({ draft, path, from }: EdgeStep, set: EdgeSet, read: Scope["read"]): [string, Expr][] {
  const names = columnsOf(set).map(({ name }) => name);
  return Object.entries(typeof from === "object" ? from : {}).map(([name, source]) => {
    path.at("from", name).find(name, names, `${quoted(set.relation)} has no property ${quoted(name)}.`);
    return [
      name,
      typeof source === "string"
        ? read(source, true)
        : draft.expressions.value(source.sql, path.at("from", name), read),
    ];
  });
}

function asMatched(step: EdgeStep, end: End, key: "source_match" | "target_match"): End {
  const fields = matchedFields(step.path.at(key), at(step.draft.declared, end.set), step[key]);
  return fields ? end.matching(fields) : end;
}

export function addEdgeStep(step: EdgeStep): void {
  const { draft, path, strict_edge_types: rejects = false } = step;
  const [sources, targets] = [findEnds(step, "source"), findEnds(step, "target")];
  const pairs = pairUp([...sources.keys()], [...targets.keys()]);
  if (pairs.length === 0) path.fail("this edge step needs two vertex steps, one for each end.");
  const before = draft.edges.length;
  const undeclared = new Map<Scope, { value: Expr; tests: Test[] }>();
  for (const pair of pairs) {
    const applies = all([...(sources.get(pair[0]) ?? []), ...(targets.get(pair[1]) ?? [])]);
    const choices = choicesFor(step, pair);
    for (const { set, when, values = [] } of choices) {
      const weights = addProperties(step, at(draft.edgeSets, set), pair);
      const { read } = deeperOf(pair).scope;
      const where = draft.expressions.condition(step.where, path, read);
      const mapped = mappedValues(step, at(draft.edgeSets, set), read);
      const deletes = draft.expressions.condition(step.delete_when, path, read, "delete_when");
      addEdge(draft, [asMatched(step, pair[0], "source_match"), asMatched(step, pair[1], "target_match")], {
        set,
        values: [...values, ...weights, ...mapped],
        when: all([when, applies]),
        where,
        deletes,
      });
    }
    const { scope } = deeperOf(pair);
    if (choices.some(({ when }) => !when) || !pair.every((end) => end.scope.holds(scope))) continue;
    const routed = pair.map((end) => at(draft.vertices, end.step).when);
    const isUndeclared = all([...routed, applies, not(any(choices.flatMap(({ when }) => when ?? [])))]);
    const value = relationOf(step, pair) ?? text(step.relation ?? "");
    const earlier = undeclared.get(scope);
    undeclared.set(scope, { value, ...earlier, tests: [...(earlier?.tests ?? []), isUndeclared] });
  }
  if (draft.edges.length === before) path.fail("no edge that this step can make is declared. Add one to edge_config.");
  const message = "no declared edge has these ends and the relation";
  for (const [{ level }, { value, tests }] of undeclared)
    draft.checks.push({ level, when: any(tests), value, message, rejects });
}
