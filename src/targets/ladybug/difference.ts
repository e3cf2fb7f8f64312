/** How an embedded database differs from the fold, as the statements that would make it equal. */

import { join } from "node:path";
import { allOf, anyOf, literal, parquet, withoutPatterns } from "../../duckdb/sql.js";
import { keyOf } from "../../staging/folded.js";
import type { FoldReader } from "../../staging/foldreader.js";
import type { Owned, Ownership } from "../../staging/owned.js";
import { type RowCounts, zeroCounts } from "../../staging/rowcounts.js";
import { refuse } from "../../util/errors.js";
import { at } from "../../util/lists.js";
import { quoted, shortened, shortenedBeside } from "../../util/wording.js";
import { name } from "../bolt/cypher.js";
import { EXAMPLES } from "../counts.js";
import { formatName } from "../values.js";
import { dropNodeTable, type StoredTable } from "./catalog.js";
import { findRefusal } from "./gaps.js";
import { type Ladybug, textLiteral } from "./ladybug.js";
import {
  type EdgeTable,
  type NodeTable,
  plainName,
  ROW_NUMBER,
  TableMaker,
  tableName,
  type WantedRows,
} from "./tables.js";

const OUTCOMES = ["created", "changed", "deleted", "matched"] as const;
type Outcome = (typeof OUTCOMES)[number];
type Kind = "nodes" | "edges";

/** In the order that they run. */
const STAGES = ["schema", "edges", "nodes", "new nodes", "new edges"] as const;

/** A column that is compared. One that no row fills has no `wanted`, and is only cleared. */
interface Compared {
  name: string;
  wanted?: { duckType: string; sql: string };
  isStored: boolean;
  isOwned: boolean;
}

/** Rows of the fold beside stored ones, in a table with `outcome`, `w0`… and `s0`…. */
interface Pairing {
  table: string;
  title: string;
  compared: Compared[];
}

/** `wanted` is the input's side of a row that changes. */
function describeRow(row: string, values: string, wanted?: string): string {
  if (wanted === undefined) return shortened(`${row} ${values}`, 300);
  const [before, after] = [shortenedBeside(values, [wanted], 160), shortenedBeside(wanted, [values], 160)];
  return `${shortened(row, 160)} has ${before} where the input has ${after}`;
}

export class Difference {
  readonly counts: Record<Outcome, RowCounts>;
  readonly examples: Record<Outcome, string[]> = { created: [], changed: [], deleted: [], matched: [] };
  /** The ordinals that the database has and keeps. */
  readonly stored: number[] = [];
  /** Why the input is no safe ground for the first change that is in doubt. */
  refusal?: string;
  private readonly statements = new Map(STAGES.map((stage): [string, string[]] => [stage, []]));
  /** By label: its primary key, and the table that pairs its rows. */
  private readonly nodes = new Map<string, { key: string; table: string; set?: number }>();
  private serial = 0;

  constructor(
    private readonly database: Ladybug,
    private readonly catalog: Map<string, StoredTable>,
    private readonly reader: FoldReader,
    private readonly owned: Ownership,
    private readonly folder: string,
  ) {
    const zeros = OUTCOMES.map((outcome) => [outcome, zeroCounts(reader.folded)]);
    this.counts = Object.fromEntries(zeros);
  }

  async find(): Promise<this> {
    const maker = new TableMaker(this.reader);
    await maker.make();
    const marks = this.reader.marksTable();
    await this.reader.duck.run(`CREATE TABLE spared AS FROM ${marks} WHERE NOT deletes`);
    const wanted = [...maker.nodeTables.values()];
    for (const rows of wanted) await this.dropIfMistyped(rows);
    const stored = [...this.catalog].flatMap(([label, { key }]) => (key === undefined ? [] : label));
    for (const label of new Set([...wanted.map((each) => each.label), ...stored]))
      await this.compareNodes(
        label,
        wanted.find((each) => each.label === label),
      );
    const joins = new Map<string, EdgeTable | undefined>();
    for (const [type, { pairs }] of this.catalog)
      for (const pair of pairs) joins.set(JSON.stringify([type, ...pair]), undefined);
    for (const table of maker.edgeTables) {
      const { source, target } = at(this.reader.folded.edgeSets, table.set);
      for (const from of wanted.filter(({ set }) => set === source))
        for (const to of wanted.filter(({ set }) => set === target))
          joins.set(JSON.stringify([table.type, from.label, to.label]), table);
    }
    for (const [ends, table] of joins) await this.compareEdges(JSON.parse(ends), table);
    return this;
  }

  async apply(database: Ladybug): Promise<void> {
    for (const statement of [...this.statements.values()].flat()) await database.rows(statement);
  }

  /** A table that was made with no rows has only guesses for its types, so its first rows make it anew. */
  private async dropIfMistyped({ label, columns, query }: NodeTable): Promise<void> {
    const stored = this.catalog.get(label)?.columns;
    if (!columns.some((column) => (stored?.get(column.name) ?? column.type) !== column.type)) return;
    if ((await this.database.count(`(:${tableName(label)})`)) > 0) return;
    if ((await this.reader.duck.number(`SELECT count(*) FROM (${query})`)) === 0) return;
    for (const statement of dropNodeTable(this.catalog, label)) this.add("schema", statement);
  }

  private add(stage: (typeof STAGES)[number], statement: string): void {
    if (!this.statements.get(stage)?.includes(statement)) this.statements.get(stage)?.push(statement);
  }

  private async saved(query: string): Promise<string> {
    const path = join(this.folder, `${this.serial++}.parquet`);
    await this.reader.duck.run(`COPY (${query}) TO ${literal(path)} (FORMAT parquet)`);
    return textLiteral(withoutPatterns(path));
  }

  /** The compared columns become `s0`…, after the `fixed` columns. */
  private async readBack(
    match: string,
    variable: string,
    fixed: Record<string, string>,
    compared: Compared[],
  ): Promise<string> {
    const path = join(this.folder, `${this.serial++}.parquet`);
    const cypherOf = (column: Compared): string => `${variable}.${name(column.name)}`;
    // LadybugDB writes a value only once, however often it is returned.
    const all = [...new Set([...Object.values(fixed), ...compared.filter(({ isStored }) => isStored).map(cypherOf)])];
    await this.database.rows(
      `COPY (${match} RETURN ${all.map((value, index) => `${value} AS v${index}`)}) TO ${textLiteral(path)}`,
    );
    const values = compared.map((column, index) => {
      const value = column.isStored ? `v${all.indexOf(cypherOf(column))}` : "NULL";
      return `${column.wanted ? `try_cast(${value} AS ${column.wanted.duckType})` : value} AS s${index}`;
    });
    const ends = Object.entries(fixed).map(([alias, value]) => `v${all.indexOf(value)} AS ${alias}`);
    return `SELECT ${[...ends, ...values]} FROM ${parquet(path)} AS stored(${all.map((_, index) => `v${index}`)})`;
  }

  /** A column that has never had a value got its type by default, and may take another. */
  private async dropIfUnused(table: string, column: string): Promise<void> {
    const { key, columns } = this.catalog.get(table) as StoredTable;
    const pattern = key === undefined ? `()-[x:${tableName(table)}]->()` : `(x:${tableName(table)})`;
    const used = await this.database.rows(`MATCH ${pattern} WHERE x.${name(column)} IS NOT NULL RETURN 1 LIMIT 1`);
    if (used.length > 0 || column === key) return;
    columns.delete(column);
    this.add("schema", `ALTER TABLE ${tableName(table)} DROP ${name(column)}`);
  }

  private async columnsOf(
    table: string,
    rows: WantedRows | undefined,
    owned: Owned | undefined,
    always: string[],
  ): Promise<Compared[]> {
    const { columns: stored = new Map<string, string>() } = this.catalog.get(table) ?? {};
    const wanted = new Map<string, Compared["wanted"]>();
    for (const [index, column] of rows?.columns.entries() ?? []) {
      const hasValues = (await this.reader.duck.number(`SELECT count(c${index}) FROM (${rows?.query})`)) > 0;
      const isFilled = hasValues || always.includes(column.name);
      if (hasValues && (stored.get(column.name) ?? column.type) !== column.type)
        await this.dropIfUnused(table, column.name);
      const type = stored.get(column.name);
      if (column.name === ROW_NUMBER || (!isFilled && (this.catalog.has(table) || type))) continue;
      // The key of a set with no rows has no type of its own, unless an edge refers to a stored node by that key.
      const isTyped = hasValues || this.reader.folded.phantomCount > 0;
      if (isTyped && type && type !== column.type && !this.owned.hasEverything)
        refuse(
          `${quoted(column.name)} of ${quoted(table)} is stored as ${type}, and the input has ${column.type}. Declare the stored type, or change it with --replace.`,
        );
      if (!type && this.catalog.has(table))
        this.add("schema", `ALTER TABLE ${tableName(table)} ADD ${name(column.name)} ${column.type}`);
      wanted.set(column.name, { duckType: column.duckType, sql: `c${index}` });
    }
    const isOwned = (column: string): boolean =>
      column !== ROW_NUMBER && (this.owned.hasEverything || owned?.properties.includes(column) === true);
    const names = new Set([...wanted.keys(), ...[...stored.keys()].filter(isOwned)]);
    return [...names].map((column) => ({
      name: column,
      wanted: wanted.get(column),
      isStored: stored.has(column),
      isOwned: isOwned(column) && (this.owned.hasEverything || owned?.deletesRows === true),
    }));
  }

  /** Rows pair up one to one where `identity` agrees. `isGone` is SQL for a stored row that has no partner, and
   * `isProtected` for one that a rejected record also describes. */
  private async pair(
    title: string,
    compared: Compared[],
    wanted: string,
    stored: string,
    identity: [string, string][],
    isGone: string,
    isProtected: string,
  ): Promise<Pairing> {
    const table = `pairs${this.serial++}`;
    const ranked = (query: string, side: 0 | 1): string =>
      `(SELECT *, row_number() OVER (PARTITION BY ${["1", ...identity.map((parts) => parts[side])]}) AS rank${side} FROM (${query}))`;
    const differs = compared.map(
      ({ isOwned }, index) => `(w${index} IS DISTINCT FROM s${index} AND (${isOwned} OR w${index} IS NOT NULL))`,
    );
    await this.reader.duck.run(
      `CREATE TABLE ${table} AS SELECT *, CASE WHEN rank1 IS NULL THEN CASE WHEN is_row THEN 'created' END
         WHEN is_row THEN CASE WHEN ${anyOf(differs)} AND NOT ${this.owned.hasEverything ? false : isProtected} THEN 'changed' ELSE 'matched' END WHEN ${isGone} THEN 'deleted' ELSE 'kept' END AS outcome
       FROM ${ranked(wanted, 0)} FULL JOIN ${ranked(stored, 1)} ON ${allOf(["rank0 = rank1", ...identity.map(([w, s]) => `${w} IS NOT DISTINCT FROM ${s}`)])}`,
    );
    return { table, title, compared };
  }

  /** Counts the outcomes, and returns those that some row has. `subject` is SQL that names a row. */
  private async countOutcomes(
    { table, title, compared }: Pairing,
    kind: Kind,
    group: number | undefined,
    subject: string,
  ): Promise<Set<string>> {
    const side = (prefix: string, isShown = (_: number): string => "true"): string =>
      `'{' || concat_ws(', ', ${[...compared.map((column, index) => `CASE WHEN ${isShown(index)} THEN ${literal(`${formatName(column.name)}: `)} || to_json(${prefix}${index}) END`), "NULL"]}) || '}'`;
    const differs = (index: number): string => `w${index} IS DISTINCT FROM s${index}`;
    const sides = { created: [side("w")], changed: [side("s", differs), side("w", differs)], deleted: [side("s")] };
    const { duck } = this.reader;
    const found = await duck.rows<{ outcome: Outcome; rows: number }>(
      `SELECT outcome, count(*) AS rows FROM ${table} WHERE outcome <> 'kept' GROUP BY ALL`,
    );
    for (const { outcome, rows } of found) {
      const counts = this.counts[outcome];
      if (group === undefined) counts.others[kind] += rows;
      else counts[kind][group] = at(counts[kind], group) + rows;
      if (outcome === "matched" || this.examples[outcome].length >= 2 * EXAMPLES) continue;
      const examples = await duck.rows<{ row: string; sides: [string, string?] }>(
        `SELECT concat(${literal(title)}, ' ', ${subject}) AS row, [${sides[outcome]}] AS sides
         FROM ${table} WHERE outcome = '${outcome}' LIMIT ${EXAMPLES}`,
      );
      this.examples[outcome].push(...examples.map(({ row, sides }) => describeRow(row, ...sides)));
    }
    return new Set(found.map(({ outcome }) => outcome));
  }

  private async update(
    { table, compared }: Pairing,
    match: string,
    variable: string,
    keys: string,
    fixed: string[],
  ): Promise<string> {
    const set = [...compared.entries()].filter(([, column]) => !fixed.includes(column.name));
    const values = set.flatMap(([index, { wanted, isOwned }]) =>
      wanted ? `${isOwned ? `w${index}` : `coalesce(w${index}, s${index})`} AS w${index}` : [],
    );
    const file = await this.saved(`SELECT ${[keys, ...values]} FROM ${table} WHERE outcome = 'changed'`);
    return `LOAD FROM ${file} ${match} SET ${set.map(([index, column]) => `${variable}.${name(column.name)} = ${column.wanted ? `w${index}` : "NULL"}`)}`;
  }

  private async compareNodes(label: string, rows?: NodeTable): Promise<void> {
    const { folded, duck } = this.reader;
    const stored = this.catalog.get(label);
    const found = rows?.set ?? this.owned.nodes.findIndex(({ names }) => names.includes(label));
    const [set, key] = [found < 0 ? undefined : found, rows?.key ?? `${stored?.key}`];
    const owned = set === undefined ? undefined : at(this.owned.nodes, set);
    if (rows && stored && stored.key !== key)
      refuse(
        `The table ${quoted(label)} has the key ${quoted(`${stored.key}`)}, and the input has ${quoted(key)}. Load with --replace.`,
      );
    const identity = rows ? keyOf(folded, rows.group).map((column) => column.name) : [];
    const compared = await this.columnsOf(label, rows, owned, identity);
    const keyType = rows?.columns.find((column) => column.name === key);
    if (rows && !stored)
      this.add(
        "schema",
        `CREATE NODE TABLE ${tableName(label)} (${rows.columns.map((column) => `${name(column.name)} ${column.type}`)}, PRIMARY KEY (${name(key)}))`,
      );
    const values = compared.map(({ wanted }, index) => `${wanted?.sql ?? "NULL"} AS w${index}`);
    // A phantom has only its key, in the first of the same columns.
    const keys = compared.flatMap((column, index) =>
      identity.includes(column.name)
        ? `(${[...(rows?.columns.find((each) => each.name === column.name)?.sql.values() ?? [])][0]})::${column.wanted?.duckType} AS w${index}`
        : [],
    );
    const hasPhantoms = rows && at(folded.vertexSets, rows.set).key.every(({ hidden }) => !hidden);
    const wanted = [
      rows
        ? `SELECT ${["ordinal", "true AS is_row", ...values]} FROM (${rows.query})`
        : `SELECT ${["0 AS ordinal", "true AS is_row", ...values]} WHERE false`,
      ...(hasPhantoms
        ? [`SELECT ${["ordinal", "false AS is_row", ...keys]} FROM ${this.reader.phantoms(rows.set).from}`]
        : []),
    ].join(" UNION ALL BY NAME ");
    const match = `MATCH (n:${tableName(label)})`;
    const none = `SELECT ${[`NULL::${keyType?.duckType} AS pk`, ...compared.map((column, index) => `NULL::${column.wanted?.duckType} AS s${index}`)]} WHERE false`;
    const before = stored ? await this.readBack(match, "n", { pk: `n.${name(key)}` }, compared) : none;
    const parts = [...compared.keys()].filter(
      (index) => identity.length === 0 || identity.includes(at(compared, index).name),
    );
    const isSpared = (where = "true"): string =>
      `coalesce(ordinal IN (SELECT source FROM spared WHERE target IS NULL AND ${where}), false)`;
    const isGone = this.owned.hasEverything
      ? "true"
      : `${owned?.deletesRows === true && (hasPhantoms || !folded.marks)} AND NOT ${isSpared()}`;
    const pairing = await this.pair(
      `(:${formatName(label)})`,
      compared,
      wanted,
      before,
      parts.map((index) => [`w${index}`, `s${index}`]),
      isGone,
      isSpared("hasValues"),
    );
    const { table } = pairing;
    // A new row's number must be none that a stored row has.
    const newKey =
      key === ROW_NUMBER
        ? `ordinal + (SELECT coalesce(max(pk) + 1, 0) FROM ${table})`
        : `w${compared.findIndex((column) => column.name === key)}`;
    if (rows) await duck.run(`UPDATE ${table} SET pk = ${newKey} WHERE outcome = 'created'`);
    this.nodes.set(label, { key, table, set });
    for await (const { ordinal } of duck.stream<{ ordinal: number }>(
      `SELECT ordinal FROM ${table} WHERE outcome IN ('changed', 'matched', 'kept') AND ordinal IS NOT NULL`,
    ))
      this.stored.push(ordinal);
    this.refusal ??= await findRefusal(duck, pairing, owned, "to_json(pk)");
    const outcomes = await this.countOutcomes(pairing, "nodes", rows?.group ?? set, "to_json(pk)");
    const byKey = `${match} WHERE n.${name(key)} = pk`;
    if (outcomes.has("deleted"))
      this.add(
        "nodes",
        `LOAD FROM ${await this.saved(`SELECT pk FROM ${table} WHERE outcome = 'deleted'`)} ${byKey} DETACH DELETE n`,
      );
    if (outcomes.has("changed")) this.add("nodes", await this.update(pairing, byKey, "n", "pk", identity));
    if (!outcomes.has("created")) return;
    const filled = [...compared.entries()].filter(([, column]) => column.wanted && column.name !== key);
    const file = await this.saved(
      `SELECT ${["pk", ...filled.map(([index]) => `w${index}`)]} FROM ${table} WHERE outcome = 'created' ORDER BY ordinal`,
    );
    this.add(
      "new nodes",
      `COPY ${tableName(label)}(${[key, ...filled.map(([, column]) => column.name)].map(name)}) FROM ${file}`,
    );
  }

  private async compareEdges([type, from, to]: [string, string, string], rows?: EdgeTable): Promise<void> {
    const { edgeSets } = this.reader.folded;
    const [a, b] = [this.nodes.get(from), this.nodes.get(to)];
    if (!a || !b) return;
    const found =
      rows?.set ??
      edgeSets.findIndex(
        ({ source, target }, set) =>
          source === a.set && target === b.set && at(this.owned.edges, set).names.includes(type),
      );
    const [set, owned] = found < 0 ? [] : [at(edgeSets, found), at(this.owned.edges, found)];
    const identity = set?.key.flatMap((column) => (column.hidden ? [] : column.name)) ?? [];
    const compared = await this.columnsOf(type, rows, owned, []);
    const values = compared.map(({ wanted }, index) => `${wanted?.sql ?? "NULL"} AS w${index}`);
    const endOf = ({ table }: { table: string }, end: string): string =>
      `JOIN (SELECT ordinal AS ${end}, pk AS ${end}_new FROM ${table} WHERE outcome <> 'deleted') USING (${end})`;
    const wanted = `SELECT ${["s_new", "t_new", "true AS is_row", ...values]} FROM (${rows?.query ?? "SELECT -1 AS s, -1 AS t"}) ${endOf(a, "s")} ${endOf(b, "t")}`;
    const match = `MATCH (a:${tableName(from)})-[r:${tableName(type)}]->(b:${tableName(to)})`;
    const ends = { s_old: `a.${name(a.key)}`, t_old: `b.${name(b.key)}`, edge_id: "offset(id(r))" };
    const isStored = this.catalog.get(type)?.pairs.some((pair) => pair[0] === from && pair[1] === to);
    const none = `SELECT ${["s_new AS s_old", "t_new AS t_old", "0 AS edge_id", ...compared.map((_, index) => `w${index} AS s${index}`)]} FROM (${wanted}) WHERE false`;
    const parts = [...compared.keys()].filter((index) => set?.parallel || identity.includes(at(compared, index).name));
    const isPooled = this.owned.pooled?.edges.includes(type) === true && a.set !== undefined && b.set !== undefined;
    const goes = ({ table }: { table: string }, end: string): string =>
      `${end} IN (SELECT pk FROM ${table} WHERE outcome = 'deleted')`;
    const isSpared = (where = "true"): string =>
      `(s_old, t_old) IN (SELECT (a.pk, b.pk) FROM spared JOIN ${a.table} AS a ON a.ordinal = source JOIN ${b.table} AS b ON b.ordinal = target WHERE set = ${found} AND ${where} AND a.pk IS NOT NULL AND b.pk IS NOT NULL)`;
    const isGone = this.owned.hasEverything
      ? "true"
      : anyOf([goes(a, "s_old"), goes(b, "t_old"), `(${owned?.deletesRows ?? isPooled} AND NOT ${isSpared()})`]);
    const pairing = await this.pair(
      `[:${formatName(type)}]`,
      compared,
      wanted,
      isStored ? await this.readBack(match, "r", ends, compared) : none,
      [["s_new", "s_old"], ["t_new", "t_old"], ...parts.map((index): [string, string] => [`w${index}`, `s${index}`])],
      isGone,
      isSpared("hasValues"),
    );
    const subject = "concat('from ', to_json(coalesce(s_new, s_old)), ' to ', to_json(coalesce(t_new, t_old)))";
    this.refusal ??= await findRefusal(this.reader.duck, pairing, owned, subject);
    const outcomes = await this.countOutcomes(pairing, "edges", rows?.group ?? (set && found), subject);
    const [keys, byId] = [
      `${Object.keys(ends)}`,
      `${match} WHERE ${allOf(Object.entries(ends).map(([alias, value]) => `${value} = ${alias}`))}`,
    ];
    if (outcomes.has("changed")) this.add("edges", await this.update(pairing, byId, "r", keys, []));
    if (outcomes.has("deleted"))
      this.add(
        "edges",
        `LOAD FROM ${await this.saved(`SELECT ${keys} FROM ${pairing.table} WHERE outcome = 'deleted'`)} ${byId} DELETE r`,
      );
    if (!rows || !outcomes.has("created")) return;
    const between = `FROM ${tableName(from)} TO ${tableName(to)}`;
    const definition = [between, ...rows.columns.map((column) => `${name(column.name)} ${column.type}`)];
    if (!this.catalog.has(type))
      this.add("schema", `CREATE REL TABLE IF NOT EXISTS ${tableName(type)} (${definition})`);
    if (!isStored) this.add("schema", `ALTER TABLE ${tableName(type)} ADD IF NOT EXISTS ${between}`);
    const filled = [...compared.entries()].filter(([, column]) => column.wanted);
    const file = await this.saved(
      `SELECT ${["s_new", "t_new", ...filled.map(([index]) => `w${index}`)]} FROM ${pairing.table} WHERE outcome = 'created'`,
    );
    const [source, target] = [from, to].map(plainName).map(textLiteral);
    this.add(
      "new edges",
      `COPY ${tableName(type)}(${filled.map(([, column]) => name(column.name))}) FROM ${file} (from = ${source}, to = ${target})`,
    );
  }
}
