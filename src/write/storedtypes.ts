/** One odd value, or another file format, can change the type that is inferred for a column. The stored graph must not follow. */
import type { Column } from "../plan/plan.js";
import type { InferredColumn } from "../staging/evidence.js";
import { endsOf, type Folded } from "../staging/folded.js";
import { keyLabels } from "../targets/schema.js";
import type { CountQuery, Target } from "../targets/target.js";
import { canonical, formatValue } from "../targets/values.js";
import { at, groupBy } from "../util/lists.js";
import { quoted, shortened } from "../util/wording.js";

/** An ID space of typed headers may have any number of labels. A few tell its type. */
const MOST_LABELS = 20;

const PRIMITIVES: Record<string, string> = { string: "STRING", bigint: "INT", number: "FLOAT", boolean: "BOOL" };

/** Nothing, for an empty list or a value that graphfold has no type for. */
function typeOfStored(value: unknown): string | undefined {
  if (!Array.isArray(value)) return PRIMITIVES[typeof value] ?? (value ? canonical(value)?.[0] : undefined);
  const item = typeOfStored(value[0]);
  return item && `${item}[]`;
}

function rowsToSample(folded: Folded, { kind, set }: InferredColumn): CountQuery[] {
  if (kind === "edges") {
    const [source, target] = endsOf(folded, set).map(({ label }) => label);
    const types = folded.edgeGroups.flatMap((group) => (group.set === set ? group.type : []));
    return types.slice(0, MOST_LABELS).map((type) => ({ of: "relationships", type, source, target }));
  }
  const { label } = at(folded.vertexSets, set);
  const labels = label
    ? [label]
    : keyLabels(folded).filter((each, group) => each && at(folded.nodeGroups, group).set === set);
  return [...new Set(labels)].slice(0, MOST_LABELS).map((each) => ({ of: "nodes", label: each }));
}

function declaration({ name, declaredIn }: InferredColumn, stored: string, given: string): string {
  if (declaredIn === "statement") return `Cast its column to the type that you want, as in $0::INT`;
  if (declaredIn === "--id-type") return `Give --id-type ${stored === "STRING" ? "string" : "integer"}`;
  const [kept, changed] = [stored, given].map((type) =>
    type.endsWith("[]") ? `type: LIST, item_type: ${type.slice(0, -2)}` : `type: ${type}`,
  );
  return (
    `Declare { name: ${quoted(name)}, ${kept} } to keep the stored type, or ${changed} to change it. ` +
    "If there is no manifest yet, graphfold init drafts one"
  );
}

/**
 * The input's type that none of the stored values has. A property whose values each bring their own type may mix types.
 * In a key, each one counts, since "5" would be another node than 5.
 */
function newType(column: Column, { isByValue, types }: InferredColumn, stored: unknown[]): string | undefined {
  // An empty list is a list of any type.
  if (`${types}` === "[]" && stored.some(Array.isArray)) return undefined;
  const alike = (type = ""): string => (isByValue ? type.replace("INT", "FLOAT") : type);
  const known = new Set(stored.map((value) => alike(typeOfStored(value))));
  return (column.type === "ANY" ? types : [column.type]).find((type) => !known.has(alike(type)));
}

/** Describes the first inferred column whose stored values are of another type, as far as a sample of them shows. */
export async function findChangedType(target: Target, folded: Folded): Promise<string | undefined> {
  for (const inferred of groupBy(folded.evidence?.inferred ?? [], ({ kind, set }) => `${kind} ${set}`).values()) {
    const first = at(inferred, 0);
    const rowSet = first.kind === "nodes" ? at(folded.vertexSets, first.set) : at(folded.edgeSets, first.set);
    const byName = new Map(inferred.map((each) => [each.name, each]));
    const columns = [...rowSet.key, ...rowSet.properties.filter(({ type }) => type !== "ANY")].filter(({ name }) =>
      byName.has(name),
    );
    for (const rows of columns.length > 0 ? rowsToSample(folded, first) : []) {
      const samples = await target.sample?.(
        rows,
        columns.map(({ name }) => name),
      );
      for (const column of columns) {
        const [{ name }, evidence] = [column, byName.get(column.name) as InferredColumn];
        const values = samples?.get(name)?.filter((value) => typeOfStored(value) !== undefined) ?? [];
        const type = values.length > 0 && newType(column, evidence, values);
        if (!type) continue;
        const [stored, title] = [`${typeOfStored(values[0])}`, rows.of === "nodes" ? rows.label : rows.type];
        return (
          `${quoted(name)} of ${quoted(`${title}`)} is stored as ${stored}, such as ${shortened(formatValue(values[0]))}, ` +
          `and the input has ${type}. ${declaration(evidence, stored, type)}.`
        );
      }
    }
  }
  return undefined;
}
