import { blocksOf } from "../src/read/scan/blocks.js";
import { iterating, serveTasks } from "../src/util/pool.js";

export default serveTasks(iterating(blocksOf));
