import { serve } from "../src/targets/pool.js";
import type { Findings, Mission, Task } from "../src/write/mission.js";
import { Writer } from "../src/write/writer.js";

export default serve<Mission, Task, Findings>((mission, connection) => {
  const writer = new Writer(mission, connection);
  return (task) => writer.perform(task);
});
