import { scan } from "../src/read/scan/task.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ scan });
