import { workerData } from "piscina";
import { type StoreTask, StoreWorker } from "../src/targets/neo4j/store/tasks.js";
import { serveTasks } from "../src/util/pool.js";

const worker = new StoreWorker(workerData);

export default serveTasks({ store: (task: StoreTask) => worker.run(task) });
