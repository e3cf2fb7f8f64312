import { serveJob } from "../src/queue/detach.js";

await serveJob();
process.exit();
