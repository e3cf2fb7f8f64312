/** The statements that read stored rows back for a comparison. Their replies stay bytes. */
import type { Column } from "../../plan/plan.js";
import type { NodeRow } from "../../staging/shards.js";
import type { GraphReader, Reading } from "../store.js";
import type { Capabilities } from "../target.js";
import { Columnar } from "./columnar.js";
import type { Run } from "./connection.js";
import { anyLabel, labelled, name } from "./cypher.js";

/**
 * It makes Neo4j find the nodes first, and go from those to their edges. Otherwise, where it counts on few edges, it
 * scans them all for each node. And between two nodes it then starts at the one with fewer edges, which matters for a hub.
 */
export const NODES_FIRST = "SKIP 0";

const NODE = "[id(x), labels(x), properties(x)]";
const EDGE = "[id(startNode(x)), id(endNode(x)), id(x), type(x), properties(x)]";

const typed = (types?: string[]): string => (types ? `:${types.map(name).join("|")}` : "");
const having = (variable: string, labels?: string[]): string => (labels ? ` WHERE ${anyLabel(variable, labels)}` : "");

export class BoltReader implements GraphReader {
  constructor(
    protected readonly capabilities: Capabilities,
    protected readonly run: Run,
  ) {}

  readNodes(ids: ArrayLike<number>, reading: Reading): Promise<void> {
    const columnar = new Columnar(Array.from(ids), this.capabilities);
    const match = `MATCH (x) WHERE id(x) = ${columnar.integers((id) => id)} WITH x ${NODES_FIRST}`;
    return this.read(columnar, match + having("x", reading.labels), NODE, reading);
  }

  seekNodes(label: string, key: Column[], rows: NodeRow[], reading: Reading): Promise<void> {
    const columnar = new Columnar(rows, this.capabilities);
    return this.read(columnar, `MATCH (x${labelled([label])}${columnar.properties(key)})`, NODE, reading);
  }

  readEdges(ids: ArrayLike<number>, way: "out" | "in", reading: Reading): Promise<void> {
    const columnar = new Columnar(Array.from(ids), this.capabilities);
    const nodes = `MATCH (a) WHERE id(a) = ${columnar.integers((id) => id)} WITH a ${NODES_FIRST}`;
    const edge = `[x${typed(reading.types)}]`;
    const match = `${nodes}${having("a", reading.labels)} MATCH (a)${way === "out" ? `-${edge}->` : `<-${edge}-`}()`;
    return this.read(columnar, match, EDGE, reading);
  }

  seekEdges(links: [source: number, target: number][], reading: Reading): Promise<void> {
    const columnar = new Columnar(links, this.capabilities);
    const ends = `id(a) = ${columnar.integers(([source]) => source)} AND id(b) = ${columnar.integers(([, target]) => target)}`;
    const match = `MATCH (a), (b) WHERE ${ends} WITH a, b ${NODES_FIRST} MATCH (a)-[x${typed(reading.types)}]->(b)`;
    return this.read(columnar, match, EDGE, reading);
  }

  /**
   * A record costs Neo4j three times what its row does, so many rows share one. It then holds only a reference to each,
   * and reads the values a record at a time. One node's edges come singly, since even the references may be too many.
   */
  private async read<Row>(
    columnar: Columnar<Row>,
    match: string,
    row: string,
    { onRows, atOnce }: Reading,
  ): Promise<void> {
    const areSingle = this.capabilities.copiesParameters || columnar.size === 1;
    const result = areSingle
      ? `RETURN [${row}] AS found`
      : `WITH collect(x) AS every UNWIND range(0, size(every) - 1, $step) AS k RETURN [x IN every[k..k + $step] | ${row}] AS found`;
    const { text, parameters } = columnar.statement(`${match} ${result}`);
    await this.run({ text, parameters: { ...parameters, ...(!areSingle && { step: BigInt(atOnce) }) } }, onRows);
  }
}
