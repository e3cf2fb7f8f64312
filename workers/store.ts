import { workerData } from "piscina";
import { type StoreTask, StoreWorker } from "../src/targets/neo4j/store/tasks.js";

const worker = new StoreWorker(workerData);

export default (task: StoreTask): string | undefined => worker.run(task);
