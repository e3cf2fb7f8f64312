import { packWindow } from "../src/shard/packwindow.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ pack: packWindow });
