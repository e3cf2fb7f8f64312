import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const common = {
  testTimeout: 300_000,
  hookTimeout: 300_000,
  // A worker loads the sources and the native modules once, not once for each file.
  isolate: false,
  // With this set, each of the many processes that the tests start would first parse every certificate in the file.
  env: { NODE_EXTRA_CA_CERTS: "", OUTER_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? "" },
  // Each worker that runs a server test has a Neo4j of its own.
  maxWorkers: Math.min(availableParallelism(), 4),
};

export default defineConfig({
  test: {
    maxWorkers: common.maxWorkers,
    reporters: ["default", "./test/support/reporter.ts"],
    projects: [
      { test: { ...common, name: "local", include: ["test/local/**/*.test.ts"] } },
      {
        test: {
          ...common,
          name: "memgraph",
          hookTimeout: 20_000,
          include: [`test/memgraph/${process.env.GRAPHFOLD_TEST_MEMGRAPH ? "*" : "recorded"}.test.ts`],
        },
      },
      {
        test: {
          ...common,
          name: "server",
          include: ["test/server/**/*.test.ts"],
          globalSetup: "test/support/setup.ts",
        },
      },
    ],
  },
});
