import { scan } from "../src/read/scan/task.js";
import { mergePart, unpackPart } from "../src/staging/unpacking.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ scan, mergePart, unpackPart });
