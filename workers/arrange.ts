import { parentPort, workerData } from "node:worker_threads";
import { arrange } from "../src/shard/arrange.js";

parentPort?.postMessage(await arrange(workerData));
