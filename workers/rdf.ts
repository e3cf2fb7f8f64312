export { perform as default } from "../src/stage/rdf/tasks.js";
