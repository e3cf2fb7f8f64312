import { serveTasks } from "../src/util/pool.js";
import { zstdFrame } from "../src/util/zstdframe.js";

export default serveTasks({ zstdFrame });
