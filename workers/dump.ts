import { batchesOf } from "../src/read/dump/batches.js";
import { parseBatch } from "../src/read/dump/task.js";
import { iterating, serveTasks } from "../src/util/pool.js";

export default serveTasks({ parse: parseBatch, ...iterating(batchesOf) });
