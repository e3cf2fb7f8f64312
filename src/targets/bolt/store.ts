import { columnsOf } from "../../plan/plan.js";
import type { Shape } from "../../staging/folded.js";
import type { EdgeRow, NodeRow, Row } from "../../staging/shards.js";
import { at, groupBy } from "../../util/lists.js";
import type { EdgePlace, GraphStore, GraphTransaction, StoredEdge, StoredNode, Update } from "../store.js";
import type { Capabilities } from "../target.js";
import { Columnar } from "./columnar.js";
import type { Connection, Run } from "./connection.js";
import { labelled } from "./cypher.js";
import { takeEarly } from "./earlytimes.js";
import { BoltReader, NODES_FIRST } from "./scan.js";

/** Up to this many groups get a statement each, which plans better than names that come from the rows. */
const MOST_NAMED_GROUPS = 4;

/** Cypher for each edge `r` with its `row`, and the parameters for that. */
function edgesOf<Row extends object>(
  { findsEdgesById }: Capabilities,
  edges: EdgePlace[],
  rows: Row[] = [],
): [match: string, parameters: Record<string, unknown>] {
  if (findsEdgesById) {
    // With a seek for each row, Neo4j would scan all edges for each wherever it counts on few of them.
    const byId = Object.fromEntries(rows.map((row, index) => [at(edges, index).id, row]));
    const match = "MATCH ()-[r]->() WHERE id(r) IN $ids WITH r, $rows[toString(id(r))] AS row";
    return [match, { ids: edges.map(({ id }) => id), rows: byId }];
  }
  const ends = `MATCH (a), (b) WHERE id(a) = row.a AND id(b) = row.b WITH row, a, b ${NODES_FIRST}`;
  const all = edges.map(({ id, source, target }, index) => ({
    id,
    a: BigInt(source),
    b: BigInt(target),
    ...rows[index],
  }));
  return [`UNWIND $rows AS row ${ends} MATCH (a)-[r]->(b) WHERE id(r) = row.id`, { rows: all }];
}

/**
 * A null for each property whose new value may compare equal to the stored one, so that the server sees a change. Neo4j
 * would keep 0.0 for -0.0, and Memgraph would neither log nor undo a change from 5 to 5.0.
 */
function clearedFirst({ stored, changes }: Update<StoredNode | StoredEdge>): Record<string, null> {
  const mayBeEqual = (before: unknown, after: unknown): boolean =>
    typeof after === "object" ? typeof before === "object" && after !== null : Number(before) === Number(after);
  const names = [...changes].filter(([name, value]) => mayBeEqual(stored.properties.get(name), value));
  return Object.fromEntries(names.map(([name]) => [name, null]));
}

class BoltTransaction extends BoltReader implements GraphTransaction {
  constructor(
    private readonly shape: Shape,
    /** By edge group. Those with the same number can share a statement. */
    private readonly layouts: number[],
    capabilities: Capabilities,
    run: Run,
  ) {
    super(capabilities, run);
  }

  async createNodes(all: NodeRow[], onCreated: (row: NodeRow, id: number) => void): Promise<number> {
    const { nodeGroups, vertexSets } = this.shape;
    const labelsOf = (group: number): string[] => at(nodeGroups, group).labels;
    let count = 0;
    for (const { rows, group } of this.byStatement(all)) {
      const columns = columnsOf(at(vertexSets, at(nodeGroups, at(rows, 0).group).set));
      const columnar = new Columnar(rows, this.capabilities);
      const labels =
        group === undefined ? `:$(${columnar.shared((row) => row.group, labelsOf)})` : labelled(labelsOf(group));
      const create = `CREATE (n${labels}${columnar.properties(columns)})`;
      const spread = columnar.spread("n", columns);
      const created = await this.idsOf(columnar, create + spread);
      for (const [place, id] of created) onCreated(at(rows, place), id);
      count += created.length;
    }
    return count;
  }

  async createEdges(all: EdgeRow[], idOf: (ordinal: number) => number | undefined): Promise<number> {
    const { edgeGroups, edgeSets } = this.shape;
    const typeOf = (group: number): string => at(edgeGroups, group).type;
    let count = 0;
    const parts = [...groupBy(all, ({ group }) => this.layouts[group]).values()];
    for (const { rows, group } of parts.flatMap((part) => this.byStatement(part))) {
      const { set } = at(edgeGroups, at(rows, 0).group);
      const columns = columnsOf(at(edgeSets, set));
      const columnar = new Columnar(rows, this.capabilities);
      const [source, target] = [
        columnar.integers((row) => idOf(row.source)),
        columnar.integers((row) => idOf(row.target)),
      ];
      const match = `MATCH (a), (b) WHERE id(a) = ${source} AND id(b) = ${target}`;
      const type =
        group === undefined ? `:$(${columnar.shared((row) => row.group, typeOf)})` : labelled([typeOf(group)]);
      const create = `CREATE (a)-[r${type}${columnar.properties(columns)}]->(b)`;
      const spread = columnar.spread("r", columns);
      const [created] = await this.run<{ count: bigint }>(
        columnar.statement(`${match} ${create}${spread} RETURN count(*) AS count`),
      );
      count += Number(created?.count ?? 0);
    }
    return count;
  }

  async updateNodes(updates: Update<StoredNode>[]): Promise<number> {
    let count = 0;
    // A label's indexes must see only the values that go with it, so labels go before the values change and come after.
    const removing = ({ lostLabels }: Update<StoredNode>): string =>
      lostLabels.length > 0 ? ` REMOVE n${labelled(lostLabels)}` : "";
    const adding = ({ labels }: Update<StoredNode>): string => (labels.length > 0 ? ` SET n${labelled(labels)}` : "");
    for (const alike of groupBy(updates, (update) => removing(update) + adding(update)).values()) {
      const first = at(alike, 0);
      const match = (rows: object[]): [string, Record<string, unknown>] => [
        `UNWIND $rows AS row MATCH (n) WHERE id(n) = row.id${removing(first)}`,
        { rows: rows.map((row, index) => ({ id: BigInt(at(alike, index).stored.id), ...row })) },
      ];
      count += await this.update(alike, "n", match, adding(first));
    }
    return count;
  }

  updateEdges(updates: Update<StoredEdge>[]): Promise<number> {
    const edges = updates.map(({ stored }) => stored);
    return this.update(updates, "r", (rows) => edgesOf(this.capabilities, edges, rows));
  }

  async deleteNodes(ids: number[]): Promise<void> {
    const columnar = new Columnar(ids, this.capabilities);
    await this.run(columnar.statement(`MATCH (n) WHERE id(n) = ${columnar.integers((id) => id)} DETACH DELETE n`));
  }

  async deleteEdges(edges: EdgePlace[]): Promise<void> {
    const [match, parameters] = edgesOf(this.capabilities, edges);
    await this.run({ text: `${match} DELETE r`, parameters });
  }

  /** The rows, in parts that one statement can create. Without a group, the names come from the rows. */
  private byStatement<R extends Row>(rows: R[]): { rows: R[]; group?: number }[] {
    const groups = groupBy(rows, ({ group }) => group);
    if (!this.capabilities.namesFromData || groups.size <= MOST_NAMED_GROUPS)
      return [...groups].map(([group, rows]) => ({ rows, group }));
    // Neighbouring ids of one label or type share an entry of Neo4j's lookup index.
    return [{ rows: [...groups.values()].flat() }];
  }

  /**
   * The id of each node `n`, with its row's place. The places travel only if they are not simply 0, 1, 2…. Ids come back
   * as floats, in one row of lists, since the driver unpacks those several times faster.
   */
  private async idsOf(columnar: Columnar<NodeRow>, body: string): Promise<[place: number, id: number][]> {
    const [{ places = [], ids = [] } = {}] = await this.run<{ places?: bigint[]; ids?: number[] }>(
      columnar.statement(
        `${body} WITH collect(i) AS places, collect(toFloat(id(n))) AS ids ` +
          "RETURN CASE WHEN places = range(0, size(ids) - 1) THEN [] ELSE places END AS places, ids",
      ),
    );
    return ids.map((each, index) => [Number(places[index] ?? index), each]);
  }

  private async update(
    updates: Update<StoredNode | StoredEdge>[],
    variable: string,
    matching: (rows: object[]) => [match: string, parameters: Record<string, unknown>],
    last = "",
  ): Promise<number> {
    const changes = updates.map((update) => Object.fromEntries(update.changes));
    const { early, set } = takeEarly(this.capabilities.dropsEarlyTimes ? changes : []);
    const cleared = updates.map(clearedFirst);
    const clears = cleared.some((each) => Object.keys(each).length > 0);
    const [match, parameters] = matching(
      changes.map((own, index) => ({ changes: own, early: early[index], ...(clears && { cleared: cleared[index] }) })),
    );
    const clear = clears ? ` SET ${variable} += row.cleared` : "";
    const body = `${match}${clear} SET ${variable} += row.changes${set(variable, "row.early")}${last}`;
    const [result] = await this.run<{ count: bigint }>({ text: `${body} RETURN count(*) AS count`, parameters });
    return Number(result?.count ?? 0);
  }
}

export function boltStore(connection: Connection, shape: Shape): GraphStore {
  const columns = shape.edgeSets.map((set) => JSON.stringify(columnsOf(set)));
  const sets = new Map(columns.map((text, set) => [text, set]));
  const layouts = shape.edgeGroups.map(({ set }) => sets.get(at(columns, set)) ?? set);
  return {
    transaction: ({ capabilities, tags }, work) =>
      connection.transaction((run) => work(new BoltTransaction(shape, layouts, capabilities, run)), { tags }),
  };
}
