/** What a topic's tombstones delete. One that does not name it beyond doubt is a reject. */
import { literal } from "../../duckdb/sql.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { all, any, type Expr, field, fieldsIn, NOTHING, not, partsOf, present, type Test } from "../expr.js";
import { type Check, type EdgeStep, type LoadPlan, type RowSet, type Source, type Step, TYPE } from "../plan.js";

/** The field that marks a tombstone's row. It has the key as written. */
export const TOMBSTONE = "__tombstone";
/** What alone tells two keys apart, one to a line. A line is a field and its other names, with tabs between them. */
export const KEYS_DIFFER_IN = "__keys_differ_in";
/** The key's fields that some message has with another value, one to a line. */
export const VALUES_DIFFER_IN = "__values_differ_in";
/** Keys can differ in these too. An expression such as `lower(id)` may drop the first, and every identity drops the second. */
export const [LETTER_CASE, NOTATION] = ["(letter case or spaces)", "(how the same JSON is written)"];

const isTombstone = present(field(TOMBSTONE, false));

/** A tombstone has no value for a `where` to read, so only its key can rule it out. */
export function passingTombstones(where: Test | undefined): Test | undefined {
  if (where?.op === "all") return all(where.tests.map(passingTombstones));
  if (where?.op !== "holds") return where;
  const readsKey = any(fieldsIn([where]).map(present));
  return any([where, all([isTombstone, not(all([readsKey, present(where.value)]))])]);
}

function identityOf({ values }: Step, { key }: RowSet): Expr[] {
  return key.flatMap(({ name, role, hidden }) =>
    role || (hidden && !values.has(name)) ? [] : (values.get(name) ?? NOTHING),
  );
}

/** The steps of one router test the same field. */
const routerOf = ({ when }: Step): Expr | undefined => partsOf(when).find((part) => part.op === "in")?.value;

const isComputed = (value: Expr): boolean => partsOf(value).some(({ op }) => op === "sql" || op === "call");

/** `concat(a, b)` and a hash have a value without `b` too, but not the one that the message gave them. */
function isNamedByKey(value: Expr): Test {
  if (value.op !== "first") return all([value, ...fieldsIn([value])].map(present));
  const fieldsUpTo = (index: number): Expr[] => fieldsIn(value.values.slice(0, index + 1));
  return any(value.values.map((each, index) => all([each, ...fieldsUpTo(index)].map(present))));
}

/** The first line of this field of a tombstone's row that has one of the names, or that has none of them. */
function lineOf(list: string, names: string[], hasOne: boolean): Expr {
  const has = `list_has_any([${names.map((name) => literal(name.toLowerCase()))}]::VARCHAR[], string_split(lower(line), chr(9)))`;
  const lines = `list_filter(string_split(given, chr(10)), lambda line: line <> '' AND ${has} = ${hasOne})`;
  return {
    op: "call",
    value: field(list, false),
    builtin: { sql: `split_part(${lines}[1], chr(9), 1)`, gives: "STRING" },
  };
}

interface Deletion {
  subject: string;
  identity: Expr[];
  /** The identities of the message's other vertices. A key that holds one of them too may be an edge's, or theirs. */
  rivals?: Expr[];
  applies: Test;
  /** These also tell one vertex or edge from another, as a relation's field or a condition does. */
  others: (Expr | Test | undefined)[];
  /** True where the tombstone passes another step that its message may have been for. */
  fitsAnother?: Test;
  advice: string;
}

function checksOf({ subject, identity, rivals = [], applies, others, fitsAnother, advice }: Deletion): Check[] {
  const read = fieldsIn([...identity, applies, ...others]).map(({ name }) => name);
  const unread = lineOf(KEYS_DIFFER_IN, identity.some(isComputed) ? read : [...read, LETTER_CASE], false);
  const contradicted = lineOf(VALUES_DIFFER_IN, read, true);
  const check = (doubt: Test, value: Expr, message: string): Check => ({
    level: 0,
    when: all([isTombstone, applies, doubt]),
    value,
    message: `a tombstone deletes ${subject}, but ${message}`,
    rejects: true,
  });
  return [
    check(
      fitsAnother ?? any([]),
      field(TOMBSTONE, false),
      "its key fits a later step too. Put in the key the field that where reads, or load with --sync. Its key is",
    ),
    check(present(contradicted), contradicted, "messages differ from their keys. Load with --sync. They differ in"),
    check(
      not(all(identity.map(isNamedByKey))),
      field(TOMBSTONE, false),
      `its key does not hold that identity. ${advice}, or load with --sync. Its key is`,
    ),
    check(
      any(
        fieldsIn(rivals)
          .filter(({ name, level }) => level === 0 && !read.includes(name))
          .map(present),
      ),
      field(TOMBSTONE, false),
      "its key also names another vertex. To delete an edge, make its ends lookup_only, or load with --sync. Its key is",
    ),
    check(
      present(unread),
      unread,
      "several keys may supply that. Load with --sync, or add to the identity the field that tells the keys apart",
    ),
  ];
}

/** Steps whose conditions differ and read the same field share out the messages, as a router does. */
function isAlternative(step: Step, own: Step): boolean {
  const conditionOf = ({ where }: Step): string =>
    `${partsOf(where).flatMap((part) => (part.op === "sql" ? part.text : []))}`;
  const read = fieldsIn([own.where]).map(({ name }) => name);
  return conditionOf(step) !== conditionOf(own) && fieldsIn([step.where]).some(({ name }) => read.includes(name));
}

/** A tombstone deletes the vertex of the first step that makes one. Where no step does, it deletes the edges. */
export function addTombstones(
  { vertices, edges, checks }: Pick<Source, "vertices" | "edges" | "checks">,
  { vertexSets, edgeSets }: Pick<LoadPlan, "vertexSets" | "edgeSets">,
  connectorsWhere: (Test | undefined)[],
): void {
  const making = vertices.filter(({ lookupOnly, level }) => !lookupOnly && level === 0);
  const [own] = making;
  const router = own && routerOf(own);
  const owners = making.filter(
    (step) => step === own || (router && routerOf(step) === router) || (own && isAlternative(step, own)),
  );
  const deleting: Step[] = own ? owners : edges;
  for (const step of [...vertices, ...edges]) {
    step.where = passingTombstones(step.where);
    if (deleting.includes(step)) step.deletes = any([isTombstone, step.deletes ?? []].flat());
    else if (own) step.when = all([not(isTombstone), step.when]);
  }
  const appliesTo = (step: Step): Test => all([step.when, step.where]);
  for (const [index, step] of owners.entries()) {
    const set = at(vertexSets, step.set);
    const identity = set.isKeyless ? [NOTHING] : identityOf(step, set);
    checks.push(
      ...checksOf({
        subject: `${index === 0 ? "the first step's " : ""}${quoted(set.name)}`,
        identity,
        rivals: vertices.flatMap((other) =>
          owners.includes(other) ? [] : identityOf(other, at(vertexSets, other.set)),
        ),
        applies: appliesTo(step),
        others: connectorsWhere,
        fitsAnother: any(owners.slice(index + 1).map(appliesTo)),
        advice:
          making.length > 1 ? "Put first the step whose identity the key is" : "Key the messages by that identity",
      }),
    );
  }
  if (!own && edges.every(({ level }) => level > 0))
    checks.push({
      level: 0,
      when: all([isTombstone, ...connectorsWhere.map(passingTombstones)]),
      value: field(TOMBSTONE, false),
      message:
        "a tombstone has only a key, and every step is nested. Map with paths such as from: {id: after.id}, or load with --sync. Its key is",
      rejects: true,
    });
  const endsOf = ({ from, to }: EdgeStep): Step[] => [at(vertices, from), at(vertices, to)];
  for (const step of own ? [] : edges.filter(({ level }) => level === 0)) {
    const [set, ends] = [at(edgeSets, step.set), endsOf(step)];
    const identity = [...ends.flatMap((end) => identityOf(end, at(vertexSets, end.set))), ...identityOf(step, set)];
    const applies = all([step.when, step.where, ...ends.map(({ where }) => where)]);
    const advice = "Key the messages by a JSON object of its ends and its identity";
    checks.push(
      ...checksOf({
        subject: `an edge ${quoted(set.relation)}`,
        identity,
        applies,
        others: [...connectorsWhere, step.values.get(TYPE.name)],
        advice,
      }),
    );
  }
}
