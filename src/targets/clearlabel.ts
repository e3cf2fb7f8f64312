import { ask } from "./bolt/server.js";
import type { BoltTarget } from "./connect.js";
import { MemgraphTarget } from "./memgraph/memgraph.js";
import { indexStatement } from "./memgraph/schema.js";

/** Durably deletes the rows of one label and one type, and the label's indexes. A node with other relationships stays. */
export async function clearLabel(target: BoltTarget, label: string, type: string): Promise<void> {
  await target.clearOnly(label, type);
  await target.changeIndexes({ drop: (await target.indexes()).filter(({ name }) => name === label) });
  if (!(target instanceof MemgraphTarget)) return;
  // `indexes` lists only those with properties.
  await ask(target.context, indexStatement("DROP", { on: "label", name: label, properties: [] }));
  // The deleted rows would otherwise come back after a restart.
  await target.finish([]);
}
