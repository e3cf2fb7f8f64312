import { packEdges } from "../src/shard/packedges.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ pack: packEdges });
