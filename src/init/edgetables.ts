/** Which tables hold edges and not vertices. */
import type { Duck } from "../duckdb/duck.js";
import { literal } from "../duckdb/sql.js";
import { at } from "../util/lists.js";
import { mapAtOnce } from "../util/schedule.js";
import { listed, quoted } from "../util/wording.js";
import {
  type ColumnProfile,
  canBeKey,
  type Dataset,
  isList,
  isNumbered,
  type Reference,
  withoutFile,
} from "./dataset.js";
import { overlapOf } from "./evidence.js";
import { countDistinct } from "./keys.js";
import {
  endPairOf,
  endsInName,
  isEnd,
  isNamedEdges,
  isOwnId,
  isTriples,
  nounOfPair,
  type Pair,
  sharedWords,
} from "./names.js";
import { ACTOR, hasWord, KEY_WORD, labelOf, NODE_WORD, roleOf, stemOf, TYPE_WORDS, VERBS, wordsOf } from "./words.js";

/** A table of edges may lack an end in a few of its rows. */
const LEAST_FILLED = 0.95;
/** Well within what the embedded database holds. */
const MOST_TYPES = 200;
/** An end of which this share are keys of some table is no chance match. */
const SOME_OVERLAP = 0.2;

const isFilled = ({ records }: Dataset, { filled }: ColumnProfile): boolean => filled >= LEAST_FILLED * records;
const single = ({ references }: Dataset): Reference[] => references.filter(({ column }) => !isList(column));
const referenceOf = ({ references }: Dataset, column: ColumnProfile): Reference | undefined =>
  references.find((each) => each.column === column);

export const endsOf = ({ references }: Dataset): string => JSON.stringify(references.map(({ target }) => target.name));

export async function arePairsUnique(duck: Duck, dataset: Dataset, typeColumn?: ColumnProfile): Promise<boolean> {
  const identity = [...dataset.references.map(({ column }) => column), typeColumn ?? []].flat();
  return (await countDistinct(duck, dataset, identity)) === dataset.records;
}

export class EdgeTables {
  /** `all` gains the vertices that only edges name. */
  constructor(
    private readonly duck: Duck,
    private readonly all: Dataset[],
  ) {}

  async decide(dataset: Dataset): Promise<void> {
    if (await this.isMatrix(dataset)) {
      const question = `${dataset.name} looks like an adjacency matrix, since its columns are named after vertices. To load its edges, save it with one row for each.`;
      dataset.choices.push({ question, options: [] });
      return;
    }
    const pair = endPairOf(dataset);
    const ends =
      (pair && (await this.byEndNames(dataset, pair))) ?? this.byForeignKeys(dataset) ?? (await this.byIds(dataset));
    if (!ends || ends.length === 0) return;
    for (const { column } of dataset.references.filter((each) => !ends.includes(each)))
      dataset.remarks.push(`${quoted(column.name)} stays a property, since no edge can start at an edge.`);
    for (const other of this.all) {
      for (const { column } of other.references.filter(({ target }) => target === dataset))
        other.remarks.push(`${quoted(column.name)} stays a property, since the rows of ${dataset.name} are edges.`);
      other.references = other.references.filter(({ target }) => target !== dataset);
      other.doubts = other.doubts.filter(({ target }) => target !== dataset);
    }
    Object.assign(dataset, { references: ends, doubts: [], choices: [] });
    const typeColumn = pair?.includes(at(ends, 0).column) ? await this.typeColumnOf(dataset) : undefined;
    const verb = VERBS.get(stemOf(dataset.name));
    dataset.edges = { arePairsUnique: await arePairsUnique(this.duck, dataset, typeColumn), typeColumn, verb };
  }

  /** A column of names, and then columns of numbers whose own names are all keys of one table. */
  private async isMatrix({ columns: [first, ...rest] }: Dataset): Promise<boolean> {
    if (first?.type !== "STRING" || rest.length < 3 || !rest.every(({ type }) => type === "INT" || type === "FLOAT"))
      return false;
    for (const { table, key } of this.all.filter((each) => each.key.length === 1)) {
      const { sql } = at(key, 0);
      const named = `SELECT count(DISTINCT ${sql}) FROM ${table} WHERE ${sql} IN (${rest.map(({ name }) => literal(name))})`;
      if ((await this.duck.number(named)) === rest.length) return true;
    }
    return false;
  }

  private isReferredTo(dataset: Dataset): boolean {
    return this.all.some((other) => single(other).some(({ target }) => target === dataset));
  }

  /** Two foreign keys, and no key of its own or a name such as `person_knows_person`. */
  private byForeignKeys(dataset: Dataset): Reference[] | undefined {
    const ends = single(dataset);
    const columns = ends.map(({ column }) => column);
    const hasNoKey = dataset.key.every((column) => columns.includes(column));
    const isJoin = hasNoKey || columns.every(isEnd) || endsInName(dataset, this.all) !== undefined;
    const isFit = ends.length === 2 && isJoin && columns.every((column) => isFilled(dataset, column));
    if (!isFit || this.isReferredTo(dataset)) return undefined;
    const [first, second] = [at(columns, 0), at(columns, 1)];
    return second === endPairOf(dataset)?.[0] || sharedWords(second, first) ? ends.reverse() : ends;
  }

  /** Columns such as `source` and `target`. No ends at all, where the user must choose. */
  private async byEndNames(dataset: Dataset, pair: Pair): Promise<Reference[] | undefined> {
    const ends = pair.flatMap((column) => referenceOf(dataset, column) ?? []);
    const isSure =
      isNamedEdges(dataset) || dataset.columns.some(({ name }) => at(TYPE_WORDS, 0).test(wordsOf(name).join("")));
    if (ends.length === 2) return isSure || isTriples(dataset) ? ends : undefined;
    const isLeading = pair.every((column) => dataset.columns.indexOf(column) < 4 && isFilled(dataset, column));
    const namesSource = /source|src|node|idx?\b/.test(wordsOf(pair[0].name).join(" "));
    // Years, times of day and measures also come as from and to, or as twins.
    const mayBeRange = !pair[0].hasWords && !isNumbered(pair[0]) && !namesSource;
    const isLikely =
      isSure || (isLeading && dataset.key.length === 0 && !mayBeRange && single(dataset).length === ends.length);
    const tied = dataset.choices.flatMap(({ options }) => options.flat()).filter(({ column }) => pair.includes(column));
    if (!isLikely && (!isEnd(pair[0]) || ends.length + tied.length === 0)) return undefined;
    const near = [...ends, ...tied];
    const noun = nounOfPair(pair);
    const hasOwnKind =
      noun !== "" &&
      near.length === 0 &&
      !this.all.some((other) => !other.isImplied && stemOf(other.name) === stemOf(noun));
    const reason = "No table has such keys, so each value is a vertex";
    if (hasOwnKind) return mapAtOnce(pair, 1, (column) => this.impliedEnd(dataset, column, noun, "id", reason));
    for (const column of pair.filter((each) => !near.some((reference) => reference.column === each)))
      near.push(...(await this.partialMatches(dataset, column)));
    const isPlain =
      near.length === 2 && near.every(({ column, unknown }, side) => column === pair[side] && unknown === 0);
    if (isPlain && isNumbered(pair[0]) && pair[0].type === "INT" && !(await this.isDense(dataset, pair))) return near;
    const hasNodeTable = this.all.some((other) => other.files.length > 0 && hasWord(other.name, NODE_WORD));
    if (near.length > 0 || hasNodeTable) return this.askAbout(dataset, pair, near);
    // As with two lines of an address, only shared values say that such columns name the same things.
    if (!isSure && pair[0].type !== pair[1].type) return undefined;
    if (!isSure && !namesSource && !(await this.shareValues(dataset, pair))) return undefined;
    if (!isSure && isNumbered(pair[0]) && pair[0].type === "INT" && (await this.isDense(dataset, pair))) {
      const question = `${dataset.name} has no header, and may be an edge list or a table of numbers. If it is an edge list, give it to --edges.`;
      dataset.choices.push({ question, options: [] });
      return [];
    }
    // Small numbers in two files need not be the same things.
    const earlier = this.all.find(
      (other) => other.edges && other.references.some(({ target }) => target.isImplied && target.name === "node"),
    );
    if (earlier && !isSure && pair[0].type === "INT") {
      const question = `${earlier.name} and ${dataset.name} look like edges between numbers that no table has. If those are all of one kind, give the files to --edges.`;
      dataset.choices.push({ question, options: [] });
      return [];
    }
    return mapAtOnce(pair, 1, (column) => this.impliedEnd(dataset, column, "node", "id", reason));
  }

  private async shareValues(dataset: Dataset, [source, target]: Pair): Promise<boolean> {
    const { known } = await overlapOf(this.duck, dataset, target, dataset, source);
    return known >= SOME_OVERLAP * Math.min(source.distinct, target.distinct);
  }

  /** Small numbers are shared by chance, as those of users and of films are. */
  private async isDense({ table }: Dataset, pair: Pair): Promise<boolean> {
    const ids = `SELECT unnest([${pair.map(({ sql }) => sql)}])::DOUBLE AS id FROM ${table}`;
    return (await this.duck.number(`SELECT (max(id) - min(id) < 20 * count(DISTINCT id))::INT FROM (${ids})`)) === 1;
  }

  private async partialMatches(dataset: Dataset, column: ColumnProfile): Promise<Reference[]> {
    const found: Reference[] = [];
    for (const target of this.all.filter((each) => each !== dataset && each.key.length === 1 && !isNamedEdges(each))) {
      const overlap = await overlapOf(this.duck, dataset, column, target);
      const share = overlap.known / (overlap.known + overlap.unknown);
      const reason = `${Math.floor(100 * share)}% of the values of ${quoted(column.name)} are keys of ${target.name}`;
      if (share >= SOME_OVERLAP) found.push({ column, target, ...overlap, reason });
    }
    return found;
  }

  /** Half an edge is no answer, so the dataset loses the end that it has. */
  private askAbout(dataset: Dataset, pair: Pair, near: Reference[]): [] {
    const [sources = [], targets = []] = pair.map((column) => near.filter((each) => each.column === column));
    const fits = [sources, targets].map((own, side) => {
      const [name, whole] = [quoted(at(pair, side).name), own.every(({ unknown }) => unknown === 0) ? "" : " in part"];
      return own.length > 0
        ? `${name} fits ${listed(own.map(({ target, by }) => (by ? `${target.name}.${by.name}` : target.name)))}${whole}`
        : `${name} fits no table's key`;
    });
    dataset.references = dataset.references.filter(({ column }) => !pair.includes(column));
    dataset.doubts = dataset.doubts.filter(({ column }) => !pair.includes(column));
    dataset.choices = [
      ...dataset.choices.filter(({ options }) => !options.flat().some(({ column }) => pair.includes(column))),
      {
        question: `The rows of ${dataset.name} look like edges, where ${fits.join(", and ")}. Which tables do they join?`,
        options: sources.flatMap((source) => targets.map((target) => [source, target])),
      },
    ];
    return [];
  }

  /** Two ids, as in `userId,movieId,rating`, of which one or both have no table. */
  private async byIds(dataset: Dataset): Promise<Reference[] | undefined> {
    const hasOwnKey = dataset.key.some(
      (column) => (isOwnId(dataset, column) && hasWord(column.name, KEY_WORD)) || !VERBS.has(stemOf(dataset.name)),
    );
    if (hasOwnKey || dataset.choices.length > 0 || this.isReferredTo(dataset)) return undefined;
    const nounOf = ({ name }: ColumnProfile): string => (wordsOf(name).at(-1) === "id" ? roleOf(name).join("_") : "");
    const ids = dataset.columns.filter(
      (column) => referenceOf(dataset, column) ?? (nounOf(column) && column.filled > 0),
    );
    const isFit = (column: ColumnProfile): boolean =>
      canBeKey(column) &&
      isFilled(dataset, column) &&
      dataset.columns.indexOf(column) < 3 &&
      (referenceOf(dataset, column) !== undefined ||
        !this.all.some((other) => !other.isImplied && stemOf(other.name) === stemOf(nounOf(column))));
    if (ids.length !== 2 || !ids.every(isFit) || (await this.numbersLines(dataset, ids))) return undefined;
    const near: Reference[] = [];
    for (const column of ids.filter((each) => !referenceOf(dataset, each) && !ACTOR.test(nounOf(each))))
      near.push(...(await this.partialMatches(dataset, column)).filter(({ unknown }) => unknown === 0));
    for (const column of new Set(near.map((each) => each.column))) {
      const own = near.filter((each) => each.column === column);
      const question = `All values of ${quoted(column.name)} in ${dataset.name} are keys of ${listed(own.map(({ target }) => target.name))}. Are they those, or things with no table?`;
      dataset.choices.push({ question, options: own.map((each) => [each]) });
    }
    if (near.length > 0) return undefined;
    const ends: Reference[] = [];
    for (const column of ids) {
      const reason = `${quoted(column.name)} has no table, so each of its values is a vertex`;
      ends.push(
        referenceOf(dataset, column) ?? (await this.impliedEnd(dataset, column, nounOf(column), column.name, reason)),
      );
    }
    return ends;
  }

  /** Whether the second only counts 1, 2, 3 for each value of the first, as the lines of an order do. */
  private async numbersLines(dataset: Dataset, [first, second]: ColumnProfile[]): Promise<boolean> {
    if (!first || second?.type !== "INT" || referenceOf(dataset, second) || VERBS.has(stemOf(dataset.name)))
      return false;
    const gaps = `SELECT 1 FROM ${dataset.table} GROUP BY ${first.sql} HAVING max(${second.sql}::BIGINT) <> count(*)`;
    return (await this.duck.number(`SELECT count(*) FROM (${gaps})`)) === 0;
  }

  private async impliedEnd(
    dataset: Dataset,
    column: ColumnProfile,
    noun: string,
    keyName: string,
    reason: string,
  ): Promise<Reference> {
    let target = this.all.find((other) => other.isImplied && stemOf(other.name) === stemOf(noun));
    if (!target) {
      target = withoutFile(noun, [{ name: keyName, type: column.type }], true);
      target.key = target.columns;
      this.all.push(target);
    }
    if (column.type === "STRING" && !target.isKept) at(target.key, 0).type = "STRING";
    // Among codes of two letters, NA is one more.
    at(target.key, 0).markers.push(
      ...column.markers.filter(({ length }) => length === column.longest && column.type === "STRING"),
    );
    return { column, target, ...(await overlapOf(this.duck, dataset, column, target)), reason };
  }

  /** A manifest has one such edge between two labels, so further tables must be alike, to share it. */
  private async typeColumnOf(dataset: Dataset): Promise<ColumnProfile | undefined> {
    const layoutOf = ({ columns, references }: Dataset): string =>
      JSON.stringify([
        columns.map(({ name, type }) => [name, type]),
        references.map(({ column, by }) => [column.name, by?.name]),
      ]);
    const earlier = this.all.find((other) => other.edges?.typeColumn && endsOf(other) === endsOf(dataset));
    if (earlier && layoutOf(earlier) !== layoutOf(dataset)) return undefined;
    const free = dataset.columns.filter((column) => !referenceOf(dataset, column));
    const named = TYPE_WORDS.slice(0, isNamedEdges(dataset) ? undefined : -1).flatMap((word) =>
      free.filter(({ name }) => word.test(wordsOf(name).join(""))),
    );
    const middle = dataset.columns.length === 3 ? free.filter((column) => column.name === "column2") : [];
    // The embedded database takes names that differ only in case for one, and Gephi's `Type` is no type.
    const taken = ["directed", "undirected", "mutual", ...this.all.map(({ name }) => labelOf(name).toLowerCase())];
    for (const column of [...named, ...middle]) {
      const { sql, type, isComplete, distinct, longest } = column;
      if (type !== "STRING" || !isComplete || distinct > MOST_TYPES || longest > 200) continue;
      const usable = String.raw`SELECT count(DISTINCT lower(${sql})) FROM ${dataset.table}
        WHERE regexp_matches(${sql}, '\pL') AND NOT regexp_matches(${sql}, '\\|\pC|^\s|\s$|^__') AND lower(${sql}) NOT IN (${taken.map(literal)})`;
      if ((await this.duck.number(usable)) === distinct) return column;
    }
    for (const { name } of named.slice(0, 1))
      dataset.remarks.push(
        `${quoted(name)} stays a property, since it has gaps, over ${MOST_TYPES} values, or one that makes no type.`,
      );
    return undefined;
  }
}
