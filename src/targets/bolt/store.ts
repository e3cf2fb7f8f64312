import { columnsOf } from "../../plan/plan.js";
import { keyOf, type Shape } from "../../staging/folded.js";
import type { EdgeRow, NodeRow, Row } from "../../staging/shards.js";
import { at, groupBy } from "../../util/lists.js";
import { roundVectors } from "../simplified.js";
import type { EdgePlace, GraphStore, GraphTransaction, StoredEdge, StoredNode, Update } from "../store.js";
import type { Capabilities } from "../target.js";
import { storedProperties } from "../values.js";
import { Columnar } from "./columnar.js";
import type { Connection, Run } from "./connection.js";
import { labelled } from "./cypher.js";
import { takeEarly } from "./earlytimes.js";

/** Up to this many groups get a statement each, which plans better than names that come from the rows. */
const MOST_NAMED_GROUPS = 4;
/** It makes Neo4j find both ends first. Otherwise it goes through all edges of one, which for a hub is quadratic. */
const FROM_THE_SMALLER_END = "SKIP 0";
const EDGE_OF_ROW = `MATCH (a), (b) WHERE id(a) = row.a AND id(b) = row.b WITH row, a, b ${FROM_THE_SMALLER_END} MATCH (a)-[r]->(b) WHERE id(r) = row.id`;

const BARE: Omit<StoredNode, "id"> = { labels: [], properties: new Map() };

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

/**
 * Node ids come back as floats, and results as one row of lists, since the driver unpacks those several times faster.
 * A relationship's id stays an integer: it may need all 64 bits.
 */
class BoltTransaction implements GraphTransaction {
  constructor(
    private readonly shape: Shape,
    /** By edge group. Those with the same number can share a statement. */
    private readonly layouts: number[],
    private readonly capabilities: Capabilities,
    private readonly run: Run,
  ) {}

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
    const removing = ({ lostLabels = [] }: Update<StoredNode>): string =>
      lostLabels.length > 0 ? ` REMOVE n${labelled(lostLabels)}` : "";
    const adding = ({ labels }: Update<StoredNode>): string => (labels.length > 0 ? ` SET n${labelled(labels)}` : "");
    for (const alike of groupBy(updates, (update) => removing(update) + adding(update)).values()) {
      const first = at(alike, 0);
      count += await this.update(alike, "n", `MATCH (n) WHERE id(n) = row.id${removing(first)}`, adding(first));
    }
    return count;
  }

  updateEdges(updates: Update<StoredEdge>[]): Promise<number> {
    return this.update(updates, "r", EDGE_OF_ROW);
  }

  async seekNodes(label: string, rows: NodeRow[], idsOnly: boolean): Promise<StoredNode[][]> {
    const columnar = new Columnar(rows, this.capabilities);
    const key = columnar.properties(keyOf(this.shape, at(rows, 0).group));
    const matches = rows.map((): StoredNode[] => []);
    const match = `MATCH (n${labelled([label])}${key})`;
    if (idsOnly) for (const [place, id] of await this.idsOf(columnar, match)) at(matches, place).push({ ...BARE, id });
    else for (const [place, node] of await this.nodesOf(columnar, match)) at(matches, place).push(node);
    return matches;
  }

  async readNodes(ids: number[]): Promise<StoredNode[]> {
    const columnar = new Columnar(ids);
    const found = await this.nodesOf(columnar, `MATCH (n) WHERE id(n) = ${columnar.integers((id) => id)}`);
    return found.map(([, node]) => node);
  }

  async readEdges(sources: number[], targets?: number[], type?: string): Promise<StoredEdge[]> {
    const columnar = new Columnar([...sources.keys()]);
    const source = `id(a) = ${columnar.integers((place) => sources[place])}`;
    const ends = targets
      ? `MATCH (a), (b) WHERE ${source} AND id(b) = ${columnar.integers((place) => targets[place])} WITH i, a, b ${FROM_THE_SMALLER_END}`
      : `MATCH (a) WHERE ${source} WITH i, a`;
    return this.edgesOf(columnar, `${ends} MATCH (a)-[r${labelled([type])}]->(b)`);
  }

  findEqualNodes(
    label: string,
    rows: NodeRow[],
    lacking: string[],
  ): Promise<[place: number, id: number][]> | undefined {
    const { group } = at(rows, 0);
    const [{ set, labels }, columnar] = [at(this.shape.nodeGroups, group), new Columnar(rows)];
    const isEqual =
      this.capabilities.namesFromData && columnar.equality("n", columnsOf(at(this.shape.vertexSets, set)));
    if (!isEqual) return undefined;
    const match = `MATCH (n${labelled([label])}${columnar.properties(keyOf(this.shape, group))})`;
    const tests = [`n${labelled(labels)}`, ...lacking.map((other) => `NOT n${labelled([other])}`), isEqual];
    // A key that is stored twice must be found to be so.
    return this.idsOf(
      columnar,
      `${match} WITH i, collect(n) AS found WHERE size(found) = 1 WITH i, found[0] AS n WHERE ${tests.join(" AND ")}`,
    );
  }

  findEqualEdges(
    rows: EdgeRow[],
    idOf: (ordinal: number) => number | undefined,
  ): Promise<[place: number, id: bigint][]> | undefined {
    const [{ set, type }, columnar] = [at(this.shape.edgeGroups, at(rows, 0).group), new Columnar(rows)];
    const isEqual = this.capabilities.namesFromData && columnar.equality("r", columnsOf(at(this.shape.edgeSets, set)));
    if (!isEqual) return undefined;
    const ends = `id(a) = ${columnar.integers((row) => idOf(row.source))} AND id(b) = ${columnar.integers((row) => idOf(row.target))}`;
    return this.idsOf<EdgeRow, bigint>(
      columnar,
      `MATCH (a), (b) WHERE ${ends} WITH i, a, b ${FROM_THE_SMALLER_END} MATCH (a)-[r${labelled([type])}]->(b) WHERE ${isEqual}`,
      "id(r)",
    );
  }

  listEdges(sources: number[]): Promise<[id: bigint, source: number][]> {
    const columnar = new Columnar(sources);
    const match = `MATCH (a) WHERE id(a) = ${columnar.integers((id) => id)} WITH a MATCH (a)-[r]->()`;
    return this.collect(columnar, match, "id(r)", "toFloat(id(a))");
  }

  readAttached(ids: number[]): Promise<StoredEdge[]> {
    const columnar = new Columnar(ids);
    const match = `MATCH (n) WHERE id(n) = ${columnar.integers((id) => id)} WITH n MATCH (n)-[r]-()`;
    return this.edgesOf(columnar, `${match} WITH r, startNode(r) AS a, endNode(r) AS b`);
  }

  async deleteNodes(ids: number[]): Promise<void> {
    const columnar = new Columnar(ids);
    await this.run(columnar.statement(`MATCH (n) WHERE id(n) = ${columnar.integers((id) => id)} DETACH DELETE n`));
  }

  async deleteEdges(edges: EdgePlace[]): Promise<void> {
    const rows = edges.map(({ id, source, target }) => ({ id, a: BigInt(source), b: BigInt(target) }));
    await this.run({ text: `UNWIND $rows AS row ${EDGE_OF_ROW} DELETE r`, parameters: { rows } });
  }

  private async edgesOf(columnar: Columnar<number>, match: string): Promise<StoredEdge[]> {
    const found = await this.collect<[bigint, number, number, string, object]>(
      columnar,
      match,
      "id(r)",
      "toFloat(id(a))",
      "toFloat(id(b))",
      "type(r)",
      "properties(r)",
    );
    return found.map(([id, source, target, type, stored]) => ({
      id,
      source,
      target,
      type,
      properties: roundVectors(storedProperties(stored), this.capabilities.simplifies, "type", [type]),
    }));
  }

  /** The rows, in parts that one statement can create. Without a group, the names come from the rows. */
  private byStatement<R extends Row>(rows: R[]): { rows: R[]; group?: number }[] {
    const groups = groupBy(rows, ({ group }) => group);
    if (!this.capabilities.namesFromData || groups.size <= MOST_NAMED_GROUPS)
      return [...groups].map(([group, rows]) => ({ rows, group }));
    // Neighbouring ids of one label or type share an entry of Neo4j's lookup index.
    return [{ rows: [...groups.values()].flat() }];
  }

  /** The id of each node `n`, or another `id`, with its row's place. The places travel only if they are not simply 0, 1, 2…. */
  private async idsOf<R, Id = number>(
    columnar: Columnar<R>,
    body: string,
    id = "toFloat(id(n))",
  ): Promise<[place: number, id: Id][]> {
    const [{ places = [], ids = [] } = {}] = await this.run<{ places?: bigint[]; ids?: Id[] }>(
      columnar.statement(
        `${body} WITH collect(i) AS places, collect(${id}) AS ids ` +
          "RETURN CASE WHEN places = range(0, size(ids) - 1) THEN [] ELSE places END AS places, ids",
      ),
    );
    return ids.map((each, index) => [Number(places[index] ?? index), each]);
  }

  private async nodesOf<R>(columnar: Columnar<R>, match: string): Promise<[place: number, StoredNode][]> {
    const values = ["toFloat(i)", "toFloat(id(n))", "labels(n)", "properties(n)"];
    const found = await this.collect<[number, number, string[], object]>(columnar, match, ...values);
    return found.map(([place, id, labels, stored]) => {
      const properties = roundVectors(storedProperties(stored), this.capabilities.simplifies, "label", labels);
      return [place, { id, labels, properties }];
    });
  }

  /** The values for each row of the statement's result. None may be null. */
  private async collect<Values>(
    columnar: Pick<Columnar<unknown>, "statement">,
    body: string,
    ...values: string[]
  ): Promise<Values[]> {
    const lists = values.map((value, index) => `collect(${value}) AS v${index}`);
    const [result = {}] = await this.run<Record<string, unknown[]>>(
      columnar.statement(`${body} RETURN ${lists.join(", ")}`),
    );
    const columns = Object.values(result);
    return (columns[0] ?? []).map((_, row) => columns.map((column) => column[row]) as Values);
  }

  private async update(
    updates: Update<StoredNode | StoredEdge>[],
    variable: string,
    match: string,
    last = "",
  ): Promise<number> {
    const changes = updates.map((update) => Object.fromEntries(update.changes));
    const { early, set } = takeEarly(this.capabilities.dropsEarlyTimes ? changes : []);
    const cleared = updates.map(clearedFirst);
    const clears = cleared.some((each) => Object.keys(each).length > 0);
    const rows = updates.map(({ stored }, index) => ({
      id: BigInt(stored.id),
      ...("type" in stored && { a: BigInt(stored.source), b: BigInt(stored.target) }),
      changes: changes[index],
      early: early[index],
      ...(clears && { cleared: cleared[index] }),
    }));
    const clear = clears ? ` SET ${variable} += row.cleared` : "";
    const body = `${match}${clear} SET ${variable} += row.changes${set(variable, "row.early")}${last}`;
    const text = `UNWIND $rows AS row ${body} RETURN count(*) AS count`;
    const [result] = await this.run<{ count: bigint }>({ text, parameters: { rows } });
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
