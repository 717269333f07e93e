import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === "soak" ? "tests/soak/*.test.ts" : "tests/*.test.ts"],
    globalSetup: "tests/support/bundle.ts",
    // So that one Pi can serve the tests of many files.
    isolate: false,
    // One more than there are cores, since a test also waits.
    maxWorkers: availableParallelism() + 1,
    // The limits only end a test that hangs: no test measures time.
    testTimeout: 120_000,
    hookTimeout: 60_000,
  },
}));
