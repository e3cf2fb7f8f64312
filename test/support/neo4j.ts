import { beforeEach, inject } from "vitest";
import { isRunning, launch } from "../../scripts/neo4j/server.js";
import { emptyNeo4j } from "./graph.js";
import { startProxy } from "./proxy.js";

/** This worker's own, so that test files can run side by side. */
export const server = inject("servers")[Number(process.env.VITEST_POOL_ID) - 1];
if (!(await isRunning(server))) await launch(server);
export const to = server.uri;

export function startEachTestEmpty() {
  beforeEach(() => emptyNeo4j(to));
}

export const proxyTo = (uri = to) => startProxy(uri);
