import { withOwnDuck } from "../src/duckdb/duckthreads.js";
import { writeRejects } from "../src/fold/rejects.js";
import { scanParquet } from "../src/read/scan/parquettask.js";
import { cutEdges, cutNodes } from "../src/shard/shard.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({
  scanParquet: withOwnDuck(scanParquet),
  writeRejects: withOwnDuck(writeRejects),
  cutNodes: withOwnDuck(cutNodes),
  cutEdges: withOwnDuck(cutEdges),
});
