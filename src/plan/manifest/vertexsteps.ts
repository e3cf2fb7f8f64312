import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { itemType } from "../../values/types.js";
import { all, any, type Expr, isIn, NOTHING, not, type Test, text } from "../expr.js";
import { columnsOf, LABELS, type Property, ROW_NUMBER } from "../plan.js";
import { type Filter, OPERATORS } from "./grammar/graph.js";
import type { DeclaredVertexStep, Router } from "./grammar/ingestion.js";
import { HASH_KEY, hashedIdentity, hashedNames } from "./identity.js";
import type { End, Scope, SourceDraft, Unpivoted } from "./resource.js";
import { findVertexSet } from "./sets.js";
import type { YamlPath } from "./yaml.js";

/** A step that a router made applies only `when` the record names its type. */
type VertexStep = DeclaredVertexStep & { router?: Router; when?: Test; match?: string[] };

function toTest(filter: Filter, read: (name: string) => Expr, path: YamlPath): Test {
  const each = (filters: Filter[]): Test[] => filters.map((inner) => toTest(inner, read, path));
  const { field, foo, operator = foo, value, ...groups } = filter;
  const keyCount = Object.keys(filter).length;
  if (keyCount === 3 && field !== undefined && operator !== undefined && value !== undefined)
    return { op: "compare", value: read(field), operator: OPERATORS[operator], operand: value };
  if (keyCount !== 1 || Object.keys(groups).length !== 1)
    path.fail("a filter has a field, an operator and a value, or else one of and, or, not and if_then.");
  if (groups.if_then) return any(each(groups.if_then).map((test, index) => (index === 0 ? not(test) : test)));
  if (groups.not) return not(all(each([groups.not].flat())));
  return groups.or ? any(each(groups.or)) : all(each(groups.and ?? []));
}

/** The LIST property that an earlier step fills from this column. Nothing else says that a cell of text is a list. */
function declaredList({ vertices, vertexSets }: SourceDraft, column: string): Property | undefined {
  const readsColumn = (value?: Expr): boolean => value?.op === "field" && value.level === 0 && value.name === column;
  return vertices
    .flatMap(({ set, values }) => at(vertexSets, set).properties.filter(({ name }) => readsColumn(values.get(name))))
    .find(({ type }) => type && itemType(type));
}

export function addVertex(draft: SourceDraft, scope: Scope, path: YamlPath, step: VertexStep): End[] {
  const set = findVertexSet(path.at("vertex"), draft.vertexSets, step.vertex);
  const [vertexSet, declared] = [at(draft.vertexSets, set), at(draft.declared, set)];
  const columns = columnsOf(vertexSet).filter(({ role }) => !role);
  const names = columns.map(({ name }) => name);
  const find = (where: YamlPath, name: string): Property =>
    at(columns, where.find(name, names, `${quoted(step.vertex)} has no property ${quoted(name)}.`));
  const mapped = new Map(Object.entries(step.from));
  for (const name of mapped.keys()) find(path.at("from", name), name);
  for (const name of step.keep_fields ?? []) find(path.at("keep_fields"), name);
  const hashed = step.match ? [] : hashedNames(declared);
  const key = step.match ?? (hashed.length > 0 ? hashed : vertexSet.key.map(({ name }) => name));
  if (vertexSet.isKeyless && (step.lookup_only || scope.level > 0 || draft.ends.some((end) => end.set === set)))
    path.fail(`${quoted(step.vertex)} is keyless, so a record makes one of it, and no step can refer to another.`);
  const onlyNames =
    step.lookup_only ||
    (step.extraction_scope === "mapped_only" && [...mapped.keys()].every((name) => key.includes(name)));
  const expressionFor = (name: string, unpivoted?: Unpivoted): Expr => {
    if (name === ROW_NUMBER.name) return text("0");
    const [isKey, field] = [key.includes(name), mapped.get(name) ?? name];
    const isKept = step.extraction_scope === "full" && (step.keep_fields?.includes(name) ?? true);
    if (!isKey && (step.lookup_only || !(isKept || mapped.has(name)))) return NOTHING;
    if (typeof field !== "string") return draft.expressions.value(field.sql, path.at("from", name), scope.read);
    // A file that lacks a type's columns may just hold no rows of that type.
    const required = !step.router && (mapped.has(name) || (isKey && !declared.identity_funnel));
    const value =
      unpivoted?.values.get(field) ?? scope.read(field, required, isKey && key.length === 1 && hashed.length === 0);
    const isEnd = onlyNames && isKey && hashed.length === 0 && value.op === "field" && value.level === 0;
    return isEnd ? { ...value, eachItem: { declared: declaredList(draft, value.name) } } : value;
  };
  const fields = names.map((name) => mapped.get(name) ?? name);
  const variants = scope.unpivoted.filter(({ values }) => [...values.keys()].every((name) => fields.includes(name)));
  const labels = (step.lookup_only ? [] : [declared, step]).flatMap(({ labels = [], label_field }) => [
    ...labels.map(text),
    ...(label_field === undefined ? [] : [scope.read(label_field, !step.router && label_field === step.label_field)]),
  ]);
  if (labels.length > 0 && !vertexSet.properties.includes(LABELS)) vertexSet.properties.push(LABELS);
  const where = draft.expressions.condition(step.where, path, scope.read);
  const deletes = draft.expressions.condition(step.delete_when, path, scope.read, "delete_when");
  if (deletes && (step.lookup_only || vertexSet.isKeyless))
    path.at("delete_when").fail("a step that is lookup_only, or whose vertex is keyless, deletes nothing.");
  return (variants.length > 0 ? variants : [undefined]).map((unpivoted, variant) => {
    const plain = (name: string): Expr => expressionFor(name, unpivoted);
    const read = (name: string): Expr =>
      hashed.length > 0 && name === HASH_KEY ? hashedIdentity(declared, plain) : plain(name);
    const filtersPath = draft.verticesPath.at(set, "filters");
    const typed = (name: string): Expr => {
      const to = find(filtersPath, name);
      return to.type ? { op: "cast", value: read(name), to } : read(name);
    };
    const filters = declared.filters.map((filter) => toTest(filter, typed, filtersPath));
    const matching = (match: string[]): End => {
      end.isMatched = true;
      return at(addVertex(draft, scope, path, { ...step, lookup_only: true, delete_when: undefined, match }), variant);
    };
    const end: End = { step: draft.vertices.length, set, scope, role: step.role, router: step.router, matching };
    if (!step.match) draft.ends.push(end);
    draft.vertices.push({
      set,
      level: scope.level,
      values: new Map(
        names.map((name): [string, Expr] => [name, read(name)]).filter(([, value]) => value !== NOTHING),
      ).set(LABELS.name, { op: "names", values: labels }),
      where: where || draft.kept ? all([draft.kept, where]) : undefined,
      deletes,
      lookupOnly: step.lookup_only,
      match: step.match,
      when: all([step.when, unpivoted?.when]),
      filter: filters.length > 0 && !step.lookup_only ? all(filters) : undefined,
    });
    return end;
  });
}

/** Where its edges all name a vertex by other properties, the record need not have its key. */
export function dropUnusedLookups({ ends, vertices, edges }: SourceDraft): void {
  for (const { step } of ends.filter(({ isMatched }) => isMatched))
    if (at(vertices, step).lookupOnly && !edges.some(({ from, to }) => from === step || to === step))
      at(vertices, step).values.clear();
}

/** The texts that a map turns into `name`. One that it does not mention stands for itself. */
export function textsFor(name: string, map: Record<string, string>, isMapOnly: boolean): string[] {
  const mapped = Object.keys(map).filter((key) => map[key] === name);
  return isMapOnly || Object.hasOwn(map, name) ? mapped : [...mapped, name];
}

/** A step for each type that the router can choose. */
export function addRouter(draft: SourceDraft, scope: Scope, path: YamlPath, router: Router): void {
  const { type_field, type_map, type_map_only, vertex_types, vertex_from_map, role = type_field } = router;
  for (const name of [...Object.values(type_map), ...(vertex_types ?? []), ...Object.keys(vertex_from_map)])
    findVertexSet(path, draft.vertexSets, name);
  const type = scope.read(type_field, true);
  const known: string[] = [];
  for (const set of draft.vertexSets.filter(({ name }) => vertex_types?.includes(name) ?? true)) {
    const texts = textsFor(set.name, type_map, type_map_only);
    const has = (name: string): boolean => columnsOf(set).some((column) => column.name === name);
    const shared = Object.fromEntries(Object.entries(router.from).filter(([name]) => has(name)));
    const from = Object.hasOwn(vertex_from_map, set.name) ? { ...vertex_from_map[set.name] } : shared;
    const step = { ...router, vertex: set.name, role, from, keep_fields: router.keep_fields?.filter(has) };
    if (texts.length > 0) addVertex(draft, scope, path, { ...step, router, when: isIn(type, texts) });
    known.push(...texts);
  }
  const message = `${quoted(type_field)} names no vertex type`;
  draft.checks.push({ level: scope.level, when: not(isIn(type, known)), value: type, message, rejects: false });
}
