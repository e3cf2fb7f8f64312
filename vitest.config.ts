import { defineConfig } from "vitest/config";

const timeouts = { testTimeout: 300_000, hookTimeout: 300_000 };

export default defineConfig({
  test: {
    reporters: ["default", "./test/support/tally.ts"],
    projects: [
      { test: { name: "local", include: ["test/local/**/*.test.ts"], ...timeouts } },
      {
        test: {
          name: "server",
          include: ["test/server/**/*.test.ts"],
          globalSetup: "test/support/setup.ts",
          // They share one database.
          fileParallelism: false,
          ...timeouts,
        },
      },
    ],
  },
});
