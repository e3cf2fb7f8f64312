import { serve } from "../src/targets/pool.js";
import { Dumper, type DumpMission, type DumpTask } from "../src/verify/dump.js";

export default serve<DumpMission, DumpTask, number>((mission, connection) => {
  const dumper = new Dumper(mission, connection);
  return (task) => dumper.dump(task);
});
