import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    // `--mode slow` and `--mode soak` run the folder of that name.
    include: [mode === "test" ? "tests/*.test.ts" : `tests/${mode}/*.test.ts`],
    globalSetup: "tests/support/bundle.ts",
    // So that one Pi can serve the tests of many files.
    isolate: false,
    // More than there are cores, since a test also waits.
    maxWorkers: availableParallelism() + 2,
    // The limits only end a test that hangs: no test measures time.
    testTimeout: mode === "slow" ? 600_000 : 120_000,
    hookTimeout: 60_000,
  },
}));
