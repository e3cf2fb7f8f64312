import * as z from "zod";
import { oneOf } from "../../util/check.js";
import { TEXT_FLAGS } from "../textoptions.js";

const locations = z.array(z.string("text"), "a list of files").optional();
const flag = z.union([z.boolean(), z.stringbool({ truthy: ["true"], falsy: ["false"] })], "true or false").optional();
const choice = <const T extends readonly [string, ...string[]]>(
  values: T,
): z.ZodOptional<z.ZodType<T[number], string>> => z.string("text").toLowerCase().pipe(oneOf(values)).optional();

/** Besides the options of any text file, these have the names and the meanings that neo4j-admin gives them. */
export const headerOptions = z.strictObject({
  /** Each is `[Label[:Label]=]FILE[,FILE…]`. */
  nodes: locations,
  /** Each is `[TYPE=]FILE[,FILE…]`. */
  relationships: locations,
  ...TEXT_FLAGS,
  arrayDelimiter: TEXT_FLAGS.listDelimiter,
  vectorDelimiter: TEXT_FLAGS.listDelimiter,
  inputEncoding: TEXT_FLAGS.encoding,
  inputType: choice(["csv", "parquet"]),
  idType: choice(["string", "integer", "actual"]),
  ignoreEmptyStrings: flag,
  ignoreExtraColumns: flag,
  legacyStyleQuoting: flag,
  normalizeTypes: flag,
  trimStrings: flag,
  skipBadRelationships: flag,
  skipDuplicateNodes: flag,
  badTolerance: z.coerce.number("a whole number").int("a whole number").optional(),
  /** Also where neo4j-admin loses something that graphfold would keep. */
  asNeo4jAdmin: flag,
});

export const edgeListOptions = z.strictObject({
  /** Each is `[TYPE=]FILE[,FILE…]`. */
  edges: z.array(z.string("text"), "a list of files").min(1, "one or more files"),
  ...TEXT_FLAGS,
  idType: headerOptions.shape.idType,
  hasHeader: flag,
});

/** Files with the typed headers of neo4j-admin or Neptune. */
export type HeaderInput = z.input<typeof headerOptions>;
export type HeaderOptions = z.output<typeof headerOptions>;
/** Bare edge lists. */
export type EdgeListInput = z.input<typeof edgeListOptions>;
