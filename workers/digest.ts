import { digestOnThisThread } from "../src/util/digest.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ digest: digestOnThisThread });
