/** What a topic's tombstones delete. One that does not name it beyond doubt is a reject. */
import { literal } from "../../duckdb/sql.js";
import { at } from "../../util/lists.js";
import { quoted } from "../../util/wording.js";
import { all, any, type Expr, field, fieldsIn, first, NOTHING, not, partsOf, present, type Test } from "../expr.js";
import { type Check, type EdgeStep, type LoadPlan, type RowSet, type Source, type Step, TYPE } from "../plan.js";
import { KEYS_DIFFER_IN, MESSAGE_KEY, TOMBSTONE } from "../topickeys.js";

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

/** `others` also tell one vertex or edge from another, as a relation's field or a condition does. */
function checksOf(
  identity: Expr[],
  applies: Test,
  others: (Expr | Test | undefined)[],
  subject: string,
  advice: string,
): Check[] {
  const read = fieldsIn([...identity, applies, ...others]).map(({ name }) => literal(name.toLowerCase()));
  const sql = `list_filter(string_split(given, chr(10)), lambda name: NOT list_contains(['', ${read}], lower(name)))[1]`;
  const unread: Expr = { op: "call", value: field(KEYS_DIFFER_IN, false), builtin: { sql, gives: "STRING" } };
  const check = (doubt: Test, value: Expr, message: string): Check => ({
    level: 0,
    when: all([isTombstone, applies, doubt]),
    value,
    message: `a tombstone deletes ${subject}, but ${message}`,
    rejects: true,
  });
  return [
    check(
      not(all(identity.map(present))),
      field(TOMBSTONE, false),
      `its key does not hold that identity. ${advice}, or load with --sync. Its key is`,
    ),
    check(
      present(unread),
      unread,
      "several keys may supply that. Load with --sync, or add to the identity the field that tells the keys apart",
    ),
  ];
}

/** A tombstone deletes the vertex of the first step that makes one. Where no step does, it deletes the edges. */
export function addTombstones(
  { vertices, edges, checks }: Pick<Source, "vertices" | "edges" | "checks">,
  { vertexSets, edgeSets }: Pick<LoadPlan, "vertexSets" | "edgeSets">,
  connectorsWhere: (Test | undefined)[],
): void {
  const own = vertices.find(({ lookupOnly, level }) => !lookupOnly && level === 0);
  const router = own && routerOf(own);
  const owners = vertices.filter((step) => step === own || (router && routerOf(step) === router));
  const deleting: Step[] = own ? owners : edges;
  for (const step of [...vertices, ...edges]) {
    step.where = passingTombstones(step.where);
    if (deleting.includes(step)) step.deletes = any([isTombstone, step.deletes ?? []].flat());
    else if (own) step.when = all([not(isTombstone), step.when]);
  }
  for (const step of owners) {
    const set = at(vertexSets, step.set);
    // With no message to compare it with, a bare key is only bytes, so a declared type must say whether 7 is a number.
    const [key, other] = set.key;
    if (key?.type && !other && !key.hidden)
      step.values.set(key.name, first([step.values.get(key.name) ?? NOTHING, field(MESSAGE_KEY, false)]));
    const advice = "Put first the step whose identity the key is";
    checks.push(
      ...checksOf(
        set.isKeyless ? [NOTHING] : identityOf(step, set),
        all([step.when, step.where]),
        connectorsWhere,
        `the first step's ${quoted(set.name)}`,
        advice,
      ),
    );
  }
  const endsOf = ({ from, to }: EdgeStep): Step[] => [at(vertices, from), at(vertices, to)];
  for (const step of own ? [] : edges.filter(({ level }) => level === 0)) {
    const [set, ends] = [at(edgeSets, step.set), endsOf(step)];
    const identity = [...ends.flatMap((end) => identityOf(end, at(vertexSets, end.set))), ...identityOf(step, set)];
    const applies = all([step.when, step.where, ...ends.map(({ where }) => where)]);
    const advice = "Key the messages by a JSON object of its ends and its identity";
    checks.push(
      ...checksOf(
        identity,
        applies,
        [...connectorsWhere, step.values.get(TYPE.name)],
        `an edge ${quoted(set.relation)}`,
        advice,
      ),
    );
  }
}
