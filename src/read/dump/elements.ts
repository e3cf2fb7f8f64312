/** What GraphML and node-link JSON have in common: nodes with ids, and edges that name those. */
import { DEFAULT_RELATION } from "../../plan/plan.js";
import { quoted } from "../../util/wording.js";
import type { GraphSink, Value, Values } from "./graph.js";

const DEFAULT_LABEL = "Node";
export const UNDIRECTED =
  "The graph is undirected. Each edge is stored once, in the direction in which the file gives it.";

export class Elements {
  private readonly keyedLabels = new Set<string>();
  private readonly said = new Set<string>();

  constructor(private readonly sink: GraphSink) {}

  /** `key` is the property that holds the id, and its value. Without one, the id only joins the file's edges. */
  node(line: number, id: string, key: [string, Value] | undefined, values: Values, given: string[] = []): void {
    const labels = given.length > 0 ? given : [DEFAULT_LABEL];
    const [label = DEFAULT_LABEL] = labels;
    if (key && !this.keyedLabels.has(label)) {
      this.keyedLabels.add(label);
      this.sink.event({ kind: "index", index: { on: "label", name: label, properties: [key[0]], unique: true } });
    }
    this.sink.node(line, id, labels, key ? new Map([key, ...values]) : values);
  }

  edge(line: number, source: string, target: string, values: Values, type: string = DEFAULT_RELATION): void {
    this.sink.edge(line, type, source, target, values);
  }

  notice(message: string): void {
    if (this.said.size < this.said.add(message).size) this.sink.event({ kind: "notice", message });
  }

  leaveOut(name: string): void {
    this.notice(`${quoted(name)} is about the graph as a whole, and is left out.`);
  }
}
