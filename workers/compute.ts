import { serveTasks } from "../src/util/pool.js";

export default serveTasks({});
