/** A dump as staged rows. A node's key is that of its first uniqueness constraint, and without one it has none. */
import type { Duck } from "../../duckdb/duck.js";
import { allOf, literal } from "../../duckdb/sql.js";
import { isGraphFile } from "../../plan/dump.js";
import {
  type Column,
  DEFAULT_RELATION,
  type EdgeSet,
  type Index,
  type InputFile,
  LABELS,
  TYPE,
  type VertexSet,
} from "../../plan/plan.js";
import type { FileSpan, Staged, StagedSet, StagedVertexSet } from "../../staging/staged.js";
import { refuse } from "../../util/errors.js";
import { at, groupBy } from "../../util/lists.js";
import type { Progress } from "../../util/progress.js";
import { quoted } from "../../util/wording.js";
import { untagged } from "../../values/encoding.js";
import type { FixedType } from "../../values/types.js";
import { MOST_COLUMNS } from "../formats/format.js";
import { joinEnds, refuseRepeatedIds } from "./ends.js";
import { HELPERS } from "./graph.js";
import { DumpReading } from "./reading.js";
import type { Kind } from "./rows.js";
import { among, DumpTables, POSITION, pointer } from "./tables.js";
import { settleVectors } from "./vectors.js";

const HIDDEN_KEY: Column = { name: "\0key", type: "INT", hidden: true };

function columnsIn(kinds: Kind[], { helpers, widensIntegers }: DumpTables): Column[] {
  const properties = groupBy(
    kinds.flatMap((kind) => [...kind.properties]),
    ([name]) => name,
  );
  if (properties.size > MOST_COLUMNS)
    refuse(`${quoted(`${kinds[0]?.names}`)} has over ${MOST_COLUMNS} different properties, the limit.`);
  return [...properties].flatMap(([name, found]) => {
    const seen = new Set(found.flatMap(([, types]) => [...types]));
    for (const list of widensIntegers ? ["", "[]"] : [])
      if (seen.has(`FLOAT${list}` as FixedType)) seen.delete(`INT${list}` as FixedType);
    const [type, other] = seen;
    return helpers.properties.has(name) ? [] : { name, type: other ? "ANY" : (type as FixedType) };
  });
}

/** Makes a table of these rows, with `p0`… for the columns. Each row's JSON is parsed once. */
async function spread(
  duck: Duck,
  table: string,
  rows: string,
  columns: Column[],
  own: (column: Column) => string | undefined,
): Promise<void> {
  const stored = columns.filter((column) => own(column) === undefined);
  const values = columns.map((column, index) => {
    const value = `found[${stored.indexOf(column) + 1}]`;
    return `${own(column) ?? (column.type === "ANY" ? `${value}::VARCHAR` : untagged(value, column.type as FixedType))} AS p${index}`;
  });
  const found = stored.length > 0 ? `json_extract(own, [${stored.map(({ name }) => pointer(name))}])` : "NULL";
  await duck.run(
    `CREATE TABLE ${table} AS SELECT ${["* EXCLUDE (own, found)", ...values]} FROM (SELECT *, ${found} AS found FROM (${rows}))`,
  );
}

/** Makes `members`, which has each node's set. Returns the sets, each with the table `set0`… of its rows. */
async function stageNodes(duck: Duck, tables: DumpTables, indexes: Index[]): Promise<VertexSet<Column>[]> {
  const kinds = [...tables.kinds.nodes.values()];
  const labelsOf = ({ names }: Kind): string[] => names.filter((name) => !tables.helpers.labels.has(name));
  const keyed = indexes
    .filter(({ on, unique }) => on === "label" && unique)
    .map(({ name, properties }) => {
      // A list, the empty text and NaN cannot be found by.
      const isUsable = (property: string): string =>
        String.raw`NOT regexp_matches(json_extract(own, ${pointer(property)})::VARCHAR, '^\["(\w+\[|FLOAT","nan)')`;
      return {
        label: name,
        key: properties,
        test: allOf([among(kinds.filter(({ names }) => names.includes(name))), ...properties.map(isUsable)]),
      };
    });
  const keyless = [...groupBy(kinds, (kind) => labelsOf(kind)[0])].map(([label, own]) => ({
    label,
    key: [],
    test: among(own),
  }));
  const rules = [...keyed, ...keyless];
  await duck.run(
    `CREATE TABLE members AS SELECT *, ${POSITION} AS pos, CASE WHEN false THEN 0 ${rules.map(({ test }, rule) => `WHEN ${test} THEN ${rule}`).join(" ")} END AS rule FROM nodes; DROP TABLE nodes`,
  );
  const used = await duck.rows<{ rule: number; kinds: number[] }>(
    "SELECT rule, list(DISTINCT kind) AS kinds FROM members GROUP BY rule ORDER BY rule",
  );
  await duck.run(`UPDATE members SET rule = list_position([${used.map(({ rule }) => rule)}]::INTEGER[], rule) - 1`);
  const sets: VertexSet<Column>[] = [];
  for (const { rule, kinds: numbers } of used) {
    const [{ label, key: names }, own] = [at(rules, rule), kinds.filter(({ number }) => numbers.includes(number))];
    const all = columnsIn(own, tables);
    const key =
      names.length > 0 ? names.map((name) => all.find((column) => column.name === name) as Column) : [HIDDEN_KEY];
    const properties = [
      ...all.filter((column) => !key.includes(column)),
      ...(own.some((kind) => labelsOf(kind).length > 1) ? [LABELS] : []),
    ];
    const labels = `CASE kind ${own.map((kind) => `WHEN ${kind.number} THEN [${labelsOf(kind).map(literal)}]::VARCHAR[]`).join(" ")} END`;
    const rows = `SELECT pos, kind, own FROM members WHERE rule = ${sets.length}`;
    await spread(duck, `set${sets.length}`, rows, [...key, ...properties], (column) =>
      column === LABELS ? labels : column === HIDDEN_KEY ? "pos" : undefined,
    );
    sets.push({
      name: label ?? "node",
      label,
      key,
      properties,
      indexes: [],
      isKeyless: names.length === 0 || undefined,
    });
  }
  return sets;
}

async function stageEdges(
  duck: Duck,
  tables: DumpTables,
  vertexSets: VertexSet<Column>[],
): Promise<[EdgeSet<Column>, StagedSet][]> {
  const kinds = [...tables.kinds.edges.values()];
  const pairs = await duck.rows<{ source: number; target: number; kinds: number[] }>(
    "SELECT s_set AS source, t_set AS target, list(DISTINCT kind) AS kinds FROM joined WHERE lacking IS NULL GROUP BY ALL ORDER BY 1, 2",
  );
  const sets: [EdgeSet<Column>, StagedSet][] = [];
  for (const { source, target, kinds: numbers } of pairs) {
    const own = kinds.filter(({ number }) => numbers.includes(number));
    const [key, type] = own.length > 1 ? [[TYPE], DEFAULT_RELATION] : [[], `${own[0]?.names[0]}`];
    const properties = columnsIn(own, tables);
    const keyOf = (end: string, set: number): string[] =>
      at(vertexSets, set).key.map((_, index) => `${end}.p${index} AS ${end}${index}`);
    const rows = `SELECT e.pos, e.kind, e.own, ${[...keyOf("s", source), ...keyOf("t", target)]} FROM joined AS e
      JOIN set${source} AS s ON s.pos = s_node JOIN set${target} AS t ON t.pos = t_node WHERE s_set = ${source} AND t_set = ${target}`;
    const types = `CASE kind ${own.map(({ number, names }) => `WHEN ${number} THEN ${literal(`${names[0]}`)}`).join(" ")} END`;
    const table = `links${sets.length}`;
    await spread(duck, table, rows, [...key, ...properties], (column) => (column === TYPE ? types : undefined));
    const set = { source, target, relation: type, type, parallel: true, key, properties, indexes: [] };
    sets.push([set, { rows: [`SELECT * EXCLUDE (kind) FROM ${table}`], skipped: 0, rejected: 0 }]);
  }
  return sets;
}

export async function stageDump(duck: Duck, files: InputFile[], folder: string, progress: Progress): Promise<Staged> {
  const hasHelpers = files.some(({ options }) => options.format === "cypher");
  const [labels, properties] = [
    new Set(hasHelpers ? HELPERS.labels : []),
    new Set(hasHelpers ? HELPERS.properties : []),
  ];
  const tables = await DumpTables.create(duck, progress, { labels, properties });
  const spans = await new DumpReading(duck, files, tables, folder).run();
  const placeOf = (record: number): string => {
    const { file, firstRecord } = spans.findLast((span) => span.firstRecord <= record) as FileSpan;
    return `${at(files, file).name}:${record - firstRecord + 1}`;
  };
  await refuseRepeatedIds(duck, placeOf);
  await settleVectors(duck, tables);
  // An integer that a float cannot hold is written as text.
  const wide = String.raw`SELECT count(*) FROM (SELECT own FROM nodes UNION ALL SELECT own FROM edges) WHERE regexp_matches(own, '\["INT(\[])?",[^]]*"')`;
  tables.widensIntegers = files.every(({ options }) => isGraphFile(options.format)) && (await duck.number(wide)) === 0;
  const indexes = tables.indexes.filter(
    (index) => !labels.has(index.name) && !index.properties.some((name) => properties.has(name)),
  );
  const vertexSets = await stageNodes(duck, tables, indexes);
  await joinEnds(duck, tables, vertexSets, placeOf);
  const edges = await stageEdges(duck, tables, vertexSets);
  const vertices = vertexSets.map(
    (_, set): StagedVertexSet => ({
      rows: [`SELECT * EXCLUDE (kind) FROM set${set}`],
      references: [],
      skipped: 0,
      rejected: 0,
    }),
  );
  const lost = (isNode: boolean): Promise<number> =>
    duck.number(`SELECT count(*) FROM problems WHERE (id IS NOT NULL) = ${isNode}`);
  // A row that was lost is in no set, so it counts with the first.
  if (vertices[0]) vertices[0].rejected = await lost(true);
  if (edges[0]) edges[0][1].rejected = await lost(false);
  return {
    layout: { vertexSets, edgeSets: edges.map(([set]) => set), indexes },
    vertices,
    edges: edges.map(([, set]) => set),
    problems: "SELECT record, problem ->> '$' AS problem FROM problems",
    spans,
    records: { read: tables.rows, blank: 0, rejected: (await lost(true)) + (await lost(false)) },
  };
}
