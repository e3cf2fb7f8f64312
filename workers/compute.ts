import { performAlone } from "../src/changes/tasks.js";
import { scanArrow } from "../src/read/scan/arrowtask.js";
import { scan } from "../src/read/scan/task.js";
import { searchBlock } from "../src/read/scan/textsearch.js";
import { mergePart, unpackPart } from "../src/staging/unpacking.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks({ scan, scanArrow, searchBlock, mergePart, unpackPart, compare: performAlone });
