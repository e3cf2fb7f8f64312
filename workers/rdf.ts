import { TASKS } from "../src/read/rdf/rdfthreads.js";
import { serveTasks } from "../src/util/pool.js";

export default serveTasks(TASKS);
