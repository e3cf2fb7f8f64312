import type { Store } from "../../sources/store.js";
import { at, groupBy } from "../../util/lists.js";
import { type Expr, field, first, given, not, text, when } from "../expr.js";
import type { Check, DuplicatePolicy, EdgeSet, LoadPlan, ReadOptions, Source, VertexStep } from "../plan.js";
import { DEFAULT_RELATION, TYPE } from "../plan.js";
import { textOptionsOf, toReadOptions } from "../textoptions.js";
import type { HeaderField, Kind } from "./fields.js";
import { idSpace, spaceOf } from "./idspaces.js";
import type { HeaderOptions } from "./options.js";
import { columnsMarked, type HeaderFinder, type Part, partsOf } from "./parts.js";
import { booleanChecks, propertyValues } from "./properties.js";

const ENDS = ["START_ID", "END_ID"] as const;
/** As TinkerPop has it. */
const DEFAULT_GREMLIN_TYPE = "edge";

function single(part: Part, marker: HeaderField["marker"]): HeaderField | undefined {
  const [found, other] = columnsMarked(part, marker);
  return other ? part.fail(`the header has several :${marker} columns. Keep one.`) : found;
}

function sourceOf(part: Part, vertices: VertexStep[], edges: Source["edges"] = [], checks: Check[] = []): Source {
  const { files } = part;
  return { name: at(files, 0).name, files, vertices, edges, levels: [], checks: [...checks, ...booleanChecks(part)] };
}

const typeOf = ({ names, isGremlin }: Part): string =>
  names[0] ?? (isGremlin ? DEFAULT_GREMLIN_TYPE : DEFAULT_RELATION);

/** An ID without a name gives way to a column named id. */
function edgeIdName(part: Part): string | undefined {
  const id = single(part, "ID");
  return id && (id.name || (part.fields.some(({ name }) => name === "id") ? "_id" : "id"));
}

/** Its parts are between the same ID spaces, and have the same `edgeIdName`. */
function edgeSetOf(parts: Part[], source: number, target: number): EdgeSet {
  const [name = DEFAULT_RELATION, ...others] = new Set(parts.map(typeOf));
  const varies = others.length > 0 || parts.some((part) => single(part, "TYPE"));
  const [type, id] = [varies ? DEFAULT_RELATION : name, edgeIdName(at(parts, 0))];
  const key = [varies ? TYPE : [], id ? { name: id, type: "STRING" as const } : []].flat();
  return {
    source,
    target,
    relation: type,
    type,
    parallel: !id,
    hasIds: id ? true : undefined,
    key,
    properties: [],
    indexes: [],
  };
}

function relationOf(part: Part): Expr {
  const column = single(part, "TYPE")?.column;
  if (column === undefined) return text(typeOf(part));
  return first([when(given(field(column)), field(column)), ...part.names.map(text)]);
}

function readOptionsOf(input: HeaderOptions): ReadOptions {
  const { arrayDelimiter, inputEncoding, legacyStyleQuoting } = input;
  const options = toReadOptions(
    textOptionsOf({
      ...input,
      listDelimiter: input.listDelimiter ?? arrayDelimiter,
      encoding: input.encoding ?? inputEncoding,
      escape: input.escape ?? (legacyStyleQuoting ? "\\" : undefined),
    }),
  );
  return {
    ...options,
    format: input.inputType,
    takesCypherForms: true,
    keepsBrackets: input.asNeo4jAdmin,
    trims: input.trimStrings,
    dropsEmptyTexts: input.ignoreEmptyStrings,
    dropsExtraFields: input.ignoreExtraColumns,
  };
}

export async function planFromHeaders(
  input: HeaderOptions,
  policy: DuplicatePolicy,
  store: Store,
  findHeader: HeaderFinder,
): Promise<LoadPlan> {
  const {
    nodes: nodeArguments,
    relationships: edgeArguments,
    delimiter,
    arrayDelimiter,
    encoding,
    idType = "string",
    ...rest
  } = input;
  const context = { store, findHeader, options: readOptionsOf(input), rules: input };
  const read = async (kind: Kind, all: string[] = []): Promise<Part[]> => {
    const parts: Part[] = [];
    for (const argument of all) parts.push(...(await partsOf(argument, kind, context)));
    return parts;
  };
  const [nodes, relationships] = [await read("nodes", nodeArguments), await read("relationships", edgeArguments)];
  const ends = relationships.flatMap((part) =>
    ENDS.map((marker) => {
      const columns = columnsMarked(part, marker);
      return columns.length > 0
        ? { part, columns, space: spaceOf(part, marker) }
        : part.fail(`the header has no :${marker} column.`);
    }),
  );
  const bySpace = groupBy(nodes, (part) => spaceOf(part));
  const names = [...new Set([...bySpace.keys(), ...ends.map(({ space }) => space)])];
  const spaces = names.map((name) => {
    const references = ends
      .filter(({ space }) => space === name)
      .map(({ part, columns }): [Part, HeaderField[]] => [part, columns]);
    return idSpace(name, bySpace.get(name) ?? [], references, { idType, dropsUnnamed: input.asNeo4jAdmin === true });
  });
  const sources = nodes.map((part) => {
    const set = names.indexOf(spaceOf(part));
    return sourceOf(part, [
      { set, level: 0, values: at(spaces, set).values.get(part) ?? new Map(), lookupOnly: false },
    ]);
  });
  const lookUps = (part: Part): VertexStep[] =>
    ENDS.map((marker) => {
      const set = names.indexOf(spaceOf(part, marker));
      return { set, level: 0, values: at(spaces, set).keyFrom(columnsMarked(part, marker)), lookupOnly: true };
    });
  const setsOf = (part: Part): number[] => lookUps(part).map(({ set }) => set);
  const edgeSets = [...groupBy(relationships, (part) => `${setsOf(part)},${edgeIdName(part)}`).values()].map(
    (parts, set) => {
      const [source = 0, target = 0] = setsOf(at(parts, 0));
      const edgeSet = edgeSetOf(parts, source, target);
      for (const part of parts) {
        const values = new Map(propertyValues(edgeSet, part.fields)).set(TYPE.name, relationOf(part));
        const ids = columnsMarked(part, "ID").map(({ column }) => field(column));
        for (const id of ids) values.set(`${edgeIdName(part)}`, id);
        const checks = ids.map((id) => ({
          level: 0,
          when: not(given(id)),
          value: id,
          message: "the relationship's ID is missing",
          rejects: true,
        }));
        sources.push(sourceOf(part, lookUps(part), [{ set, level: 0, values, from: 0, to: 1 }], checks));
      }
      return edgeSet;
    },
  );
  const files = [...nodes, ...relationships].map((part) => [part.names, part.files.map(({ name }) => name)]);
  const { skipBadRelationships, skipDuplicateNodes, badTolerance, ...reading } = rest;
  const request = {
    names: files,
    delimiter,
    listDelimiter: arrayDelimiter ?? ";",
    encoding: encoding ?? "utf-8",
    idType,
    ...Object.fromEntries(Object.entries(reading).filter(([, value]) => value !== undefined)),
  };
  const notices = (bySpace.get("\0") ?? []).map(
    ({ files }) => `${at(files, 0).name} has no :ID column, so each row is a node of its own.`,
  );
  const onDuplicate = skipDuplicateNodes ? "ignore" : input.asNeo4jAdmin && policy === "merge" ? "fail" : policy;
  const tolerance = {
    skipsDangling: skipBadRelationships === true,
    most: badTolerance === undefined || badTolerance < 0 ? Infinity : badTolerance,
  };
  return { request, onDuplicate, tolerance, vertexSets: spaces.map(({ set }) => set), edgeSets, sources, notices };
}
