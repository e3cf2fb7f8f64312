/** Lays the fold out as a table for each label and each type. */
import { unionAll } from "../../duckdb/sql.js";
import { keyOf } from "../../staging/folded.js";
import type { FoldReader, FoldTable } from "../../staging/foldreader.js";
import type { Restore } from "../../staging/overflow.js";
import { at, groupBy } from "../../util/lists.js";
import { figure, listed, quoted } from "../../util/wording.js";
import { ROW_NUMBER } from "./catalog.js";
import { cannotHold, refuseAlikeNames, selectList, type TableColumn, tableColumns } from "./tablecolumns.js";

/** Each takes megabytes of memory, however few its rows. */
const MOST_TABLES = 500;

export interface Table {
  name: string;
  columns: TableColumn[];
  /** SQL for all of the fold's rows for it, with the columns as `c0`…. A node has its `ordinal`. */
  rows: string;
}

export interface NodeTable extends Table {
  set: number;
  /** Of the columns. */
  key: number;
}

export interface EdgeTable extends Table {
  /** The same for the edges to create, which also have `s` and `t`. */
  created: string;
  /** The vertex sets that its edges join. */
  ends: [source: number, target: number][];
}

export interface Tables {
  nodes: NodeTable[];
  edges: EdgeTable[];
}

const onlyGroup = ({ from, columns }: FoldTable, group: number): FoldTable => ({
  from: `(FROM ${from} WHERE grp = ${group})`,
  columns,
});

async function nodeTable(reader: FoldReader, group: number, restore?: Restore): Promise<NodeTable> {
  const { set, labels } = at(reader.folded.nodeGroups, group);
  const [name = cannotHold("a node without a label")] = labels;
  const rows = onlyGroup(reader.vertices(set), group);
  const columns = await tableColumns(reader.duck, name, [rows]);
  if (labels.length > 1) cannotHold(`a node with several labels, such as ${listed(labels)}`);
  const [first, second] = keyOf(reader.folded, group);
  let key = columns.findIndex(
    (column) => !second && column.name === first?.name && /^(STRING|INT64|DOUBLE|DATE)$/.test(column.type),
  );
  if (key < 0)
    key = columns.push({ name: ROW_NUMBER, type: "INT64", duckType: "BIGINT", sql: new Map([[rows, "ordinal"]]) }) - 1;
  return { name, set, key, columns, rows: `(SELECT ordinal, ${selectList(columns, rows, restore)} FROM ${rows.from})` };
}

async function edgeTable(reader: FoldReader, name: string, groups: number[], restore?: Restore): Promise<EdgeTable> {
  const { edgeGroups, edgeSets } = reader.folded;
  const sets = groups.map((group) => at(edgeGroups, group).set);
  const all = groups.map((group, index) => onlyGroup(reader.allEdges(at(sets, index)), group));
  const columns = await tableColumns(reader.duck, name, all);
  for (const column of columns)
    if (/^(from|to)$/i.test(column.name))
      cannotHold(`${quoted(column.name)} of ${quoted(name)}, a name that it reserves`);
  const select = (from: (rows: FoldTable, index: number) => string): string =>
    `(${unionAll(all.map((rows, index) => `SELECT ${["s", "t", ...selectList(columns, rows, restore)]} FROM ${from(rows, index)}`))})`;
  return {
    name,
    columns,
    rows: select(({ from }) => from),
    created: select((_, index) => onlyGroup(reader.edges(at(sets, index)), at(groups, index)).from),
    ends: sets.map((set) => [at(edgeSets, set).source, at(edgeSets, set).target]),
  };
}

export async function tablesOf(reader: FoldReader): Promise<Tables> {
  const { nodeGroups, edgeGroups, edgeSets } = (await reader.unpack()).folded;
  const restore = reader.overflow?.restoreIn(reader.duck);
  const groups = [...nodeGroups.entries()].filter(([, { folded, labels }]) => folded > 0 || labels.length > 0);
  const isUsed = ({ folded, set }: (typeof edgeGroups)[0]): boolean =>
    folded > 0 ||
    [at(edgeSets, set).source, at(edgeSets, set).target].every(
      (end) => groups.filter(([, group]) => group.set === end).length === 1,
    );
  const types = groupBy(
    edgeGroups.flatMap((each, group) => (isUsed(each) ? group : [])),
    (group) => at(edgeGroups, group).type,
  );
  if (groups.length + types.size > MOST_TABLES)
    cannotHold(`${figure(groups.length + types.size)} labels and types, since its limit is ${MOST_TABLES}`);
  const tables: Tables = { nodes: [], edges: [] };
  for (const [group] of groups) tables.nodes.push(await nodeTable(reader, group, restore));
  for (const [type, alike] of types) tables.edges.push(await edgeTable(reader, type, alike, restore));
  refuseAlikeNames(
    [...tables.nodes, ...tables.edges].map(({ name }) => name),
    "among the labels and types",
  );
  return tables;
}
