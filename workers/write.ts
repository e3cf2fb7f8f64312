import { SHARD_FILES } from "../src/staging/shards.js";
import { serve } from "../src/targets/bolt/executor.js";
import { boltStore } from "../src/targets/bolt/store.js";
import { SYSTEM_CLOCK } from "../src/util/clock.js";
import { serveTasks } from "../src/util/pool.js";
import type { Task, TaskResult, WriterConfig } from "../src/write/task.js";
import { Writer } from "../src/write/writer.js";

const write = serve<WriterConfig, Task, TaskResult>((config, connection) => {
  const writer = new Writer(config, boltStore(connection, config.shape), SHARD_FILES, SYSTEM_CLOCK);
  return (task, isHeld) => writer.perform(task, isHeld);
});

export default serveTasks({ write });
