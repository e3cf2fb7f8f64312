import { at } from "../../util/lists.js";
import { counted, quoted } from "../../util/wording.js";
import { typesByName } from "../../values/types.js";
import { all, type Expr, first, NOTHING, not, partsOf, present, text, when } from "../expr.js";
import { type BuiltinFunction, builtinsOf } from "./builtins.js";
import type { Call, Transform } from "./grammar/ingestion.js";
import type { Scope, SourceDraft } from "./resource.js";
import type { YamlPath } from "./yaml.js";

const MOST_PARTS = 200;
const PYTHON_TYPES = typesByName("python");

/** The resource's `types`. */
export function applyTypes({ resource, notices }: SourceDraft, scope: Scope): void {
  const types = new Map(Object.entries(resource.types));
  for (const [column, type] of types) {
    if (!PYTHON_TYPES.has(type))
      notices.push(`The type ${quoted(type)} of ${quoted(column)} is not int, float, str or bool, so it is ignored.`);
  }
  scope.redefine((before, name, ...rest) => {
    const type = PYTHON_TYPES.get(types.get(name) ?? "");
    return type && { op: "cast", value: before(name, ...rest), to: { name, type } };
  });
}

function rename(scope: Scope, names: Record<string, string>): void {
  for (const name of Object.values(names)) scope.renamed.add(name);
  scope.redefine((before, name, required, orSelf) => {
    const old = Object.keys(names).filter((each) => names[each] === name);
    const own = Object.hasOwn(names, name) ? NOTHING : before(name);
    if (old.length === 0) return own === NOTHING ? own : undefined;
    return first([...old.map((each) => before(each, required && old.length === 1, orSelf)), own]);
  });
}

function renameKeys(scope: Scope, { keys }: Call, earlierNames: BuiltinFunction["earlierNames"], path: YamlPath): void {
  if (!earlierNames) path.fail("target: keys needs camel_to_snake, snake_to_camel, remove_prefix or remove_suffix.");
  const isChosen = (name: string): boolean =>
    !keys || keys.mode === "all" || keys.names.includes(name) === (keys.mode === "include");
  scope.redefine((before, name) => {
    const names = new Set([...earlierNames(name).filter(isChosen), name]);
    return names.size > 1 ? first([...names].map((each) => before(each))) : undefined;
  });
}

/** Each input with the names of its results. */
function groupsOf(call: Call, results: number, path: YamlPath): [input: string, outputs: string[]][] {
  const lists = (fields: (string | string[])[]): string[][] => fields.map((each) => [each].flat());
  const [input, output] = [[call.input ?? []].flat(), call.output === undefined ? undefined : [call.output].flat()];
  const isEach = call.strategy === "each" || call.input_groups !== undefined;
  const inputs = lists(call.input_groups ?? (isEach ? input : [input]));
  const outputs = lists(call.output_groups ?? (output && (isEach ? output : [output])) ?? inputs);
  if (call.strategy === "all" || inputs.length === 0 || inputs.some((group) => group.length !== 1))
    path.fail("a built-in transform takes one input. For several, use strategy: each.");
  if (!call.dress && (outputs.length !== inputs.length || outputs.some((group) => group.length !== results)))
    path.fail(`this transform needs ${counted(results, "output")} for each input.`);
  return inputs.map((group, index) => [at(group, 0), outputs[index] ?? []]);
}

function applyCall({ resource, checks }: SourceDraft, scope: Scope, path: YamlPath, call: Call): void {
  const transforms = builtinsOf(call, path);
  if (call.target === "keys") {
    renameKeys(scope, call, transforms?.[0]?.earlierNames, path);
    return;
  }
  const builtins = transforms?.map(({ earlierNames: _, ...builtin }) => builtin);
  const [before, dress] = [scope.read, call.dress];
  const results = new Map<string, (required?: boolean) => Expr>();
  for (const [input, outputs] of groupsOf(call, builtins?.length ?? 1, path)) {
    const value = before(input, resource.fail_fast, true);
    if (partsOf(value).length > MOST_PARTS)
      path.fail(`too many transforms in a row work on ${quoted(input)}. Do some beforehand.`);
    const result = (index: number, of = value): Expr =>
      builtins ? { op: "call", value: of, builtin: at(builtins, index) } : of;
    const fails = all([present(value), not(present(result(0)))]);
    const [message, rejects] = [`${call.foo} fails on ${quoted(input)}`, !resource.tolerate_transform_errors];
    if (builtins) checks.push({ level: scope.level, when: fails, value, message, rejects });
    if (dress) {
      const values = new Map<string, Expr>().set(dress.key, text(input)).set(dress.value, result(0));
      scope.unpivoted.push({ values, when: present(value) });
      continue;
    }
    for (const [index, output] of outputs.entries()) {
      const untouched = output === input ? NOTHING : when(not(present(value)), before(output));
      results.set(output, (required) => first([result(index, before(input, required, true)), untouched]));
    }
  }
  scope.redefine((_, name, required) => results.get(name)?.(required));
}

/** Fills in a call from the named transform that it may `use`. */
function withNamed({ transforms }: SourceDraft, path: YamlPath, call: Call): Call {
  if (call.use === undefined) return call;
  const names = transforms.map(({ name }) => name);
  const named = at(transforms, path.find(call.use, names, `no transform is named ${quoted(call.use)}.`));
  // An input of the step's own does not go to the named transform's output.
  const inherited =
    (call.input ?? call.input_groups) ? { ...named, output: undefined, input_groups: undefined } : named;
  return { ...inherited, ...call, params: { ...named.params, ...call.params } };
}

export function applyTransform(draft: SourceDraft, scope: Scope, path: YamlPath, transform: Transform): void {
  if (!transform.rename === !transform.call) path.fail("a transform has either rename or call.");
  if (transform.rename) rename(scope, transform.rename);
  if (transform.call) applyCall(draft, scope, path, withNamed(draft, path, transform.call));
}
