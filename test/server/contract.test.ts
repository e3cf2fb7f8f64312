import { describe } from "vitest";
import { emptyNeo4j } from "../support/graph.js";
import { loadContract } from "../support/loads.js";
import { to } from "../support/neo4j.js";
import { overBolt, storeContract } from "../support/stores.js";

const open = () => emptyNeo4j(to).then(() => to);

describe("the store of Neo4j", () => storeContract(async () => overBolt(await open())));
describe("a load into Neo4j", () => loadContract(open, 8));
