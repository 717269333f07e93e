import { defineConfig } from "vitest/config";

export default defineConfig({
  // The limits only end a test that hangs: no test measures time.
  test: { include: ["tests/*.test.ts"], testTimeout: 120_000, hookTimeout: 60_000, maxWorkers: 2 },
});
