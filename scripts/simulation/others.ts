import type { StoredNode } from "../../src/targets/store.js";
import type { Data, MemoryDatabase, Transaction } from "./database.js";
import { ALTERED, FOREIGN, nodeText, storedTexts, without } from "./model.js";
import type { Graph } from "./scenario.js";
import type { World } from "./world.js";

export const OTHER_CLIENT_FAULTS = ["add node", "add edge", "add property", "alter", "delete"] as const;

const propertiesOf = (values: object): Map<string, unknown> =>
  new Map(Object.entries(values).map(([name, value]) => [name, typeof value === "number" ? BigInt(value) : value]));

/** Someone else, who writes to the database during the load. */
export class OtherClient {
  hasAdded = false;
  /** The texts of the rows that it has deleted. */
  readonly deleted = new Set<string>();
  private readonly work = new Map<string, (data: Data) => boolean>();
  private serial = FOREIGN;

  constructor(
    private readonly world: World,
    private readonly database: MemoryDatabase,
  ) {}

  store({ nodes, edges, things = [] }: Graph): void {
    const { database } = this;
    database.change((transaction) => {
      const ids = new Map(
        nodes.map((node) => [
          node.id,
          database.createNode(transaction, { labels: ["P"], properties: propertiesOf(node) }),
        ]),
      );
      for (const { from, to, type, ...values } of edges)
        database.createEdge(transaction, {
          source: ids.get(from) as number,
          target: ids.get(to) as number,
          type,
          properties: propertiesOf(values),
        });
      for (const { name, owners } of things) {
        const target = database.createNode(transaction, { labels: ["K"], properties: propertiesOf({ name }) });
        for (const source of owners.map((id) => ids.get(id) as number))
          database.createEdge(transaction, { source, target, type: "OWNS", properties: new Map() });
      }
    });
  }

  /** Returns whether there was anything to do it to. It touches only nodes that are the input's, and have a key. */
  strike(fault: (typeof OTHER_CLIENT_FAULTS)[number], input: Graph): boolean {
    const { world, database } = this;
    const own = input.nodes.length > 0 ? input.nodes.map(({ id }) => id) : input.edges.map(({ from }) => from);
    const loaded = [...database.data.nodes.values()].filter(({ properties }) =>
      own.includes(Number(properties.get("id"))),
    );
    if (loaded.length === 0) return false;
    const [node, mark] = [world.pick(loaded), this.serial++];
    const isMarked = ({ properties }: { properties: Map<string, unknown> }): boolean =>
      [...properties.values()].includes(BigInt(mark));
    const before = storedTexts(database.data, input);
    database.change((transaction) => {
      if (fault === "add node")
        database.createNode(transaction, {
          labels: [world.pick(["P", "Other"])],
          properties: propertiesOf({ id: mark }),
        });
      if (fault === "add edge") {
        const type = world.pick(input.edges).type;
        database.createEdge(transaction, {
          source: node.id,
          target: world.pick(loaded).id,
          type,
          properties: propertiesOf({ k: mark }),
        });
      }
      if (fault === "add property") this.set(transaction, node, { [`note${mark}`]: mark });
      if (fault === "alter") this.set(transaction, node, { name: ALTERED });
      const edges = [...database.data.edges.keys()];
      if (fault === "delete" && (edges.length === 0 || world.chance(0.6))) database.deleteNode(transaction, node.id);
      else if (fault === "delete") database.write(transaction, (data) => data.edges.delete(world.pick(edges)));
    });
    if (fault.startsWith("add"))
      this.work.set(`${fault.slice(4)} ${mark}`, ({ nodes, edges }) =>
        [...nodes.values(), ...edges.values()].some(isMarked),
      );
    this.hasAdded ||= fault.startsWith("add");
    if (fault !== "delete") return true;
    for (const text of without(before, storedTexts(database.data, input))) this.deleted.add(text);
    // Its altered name hid the one that a merge would have left.
    for (const name of node.properties.get("name") === ALTERED && !database.data.nodes.has(node.id)
      ? ["old", "same"]
      : [])
      this.deleted.add(nodeText(node.properties.get("id"), name));
    for (const [name, isThere] of this.work) if (!isThere(database.data)) this.work.delete(name);
    return true;
  }

  /** A merge may be asked to overwrite a node's properties. */
  findLostWork(mayOverwrite: boolean): string | undefined {
    return [...this.work].find(
      ([name, isThere]) => !isThere(this.database.data) && !(mayOverwrite && name.startsWith("property")),
    )?.[0];
  }

  private set(transaction: Transaction, node: StoredNode, values: object): void {
    const properties = new Map([...node.properties, ...propertiesOf(values)]);
    this.database.write(transaction, ({ nodes }) => nodes.set(node.id, { ...node, properties }));
  }
}
