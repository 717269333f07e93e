// `npm start`: the development Pi with Offshoot loaded, on your own settings and models, or else the offline tour.
import { type SpawnOptions, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { PI_SCRIPT, REPOSITORY } from "./scratch-home.ts";
import { startTour } from "./tour/index.ts";

async function runPi(args: string[], options: SpawnOptions): Promise<void> {
  const pi = spawn(process.execPath, [PI_SCRIPT, "--extension", REPOSITORY, ...args], { ...options, stdio: "inherit" });
  // Pi gets the terminal's signals too, and the tour is cleaned up after it has ended.
  for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
  process.on("SIGTERM", () => pi.kill());
  const [code] = (await once(pi, "exit")) as [number | null];
  process.exitCode = code ?? 1;
}

function hasModel(args: string[]): boolean {
  if (args.includes("--api-key")) return true;
  const { stdout } = spawnSync(process.execPath, [PI_SCRIPT, ...args, "--list-models"], { encoding: "utf8" });
  return !stdout.includes("No models available");
}

const args = process.argv.slice(2);
if (!args.includes("--demo") && hasModel(args)) {
  await runPi(args, { cwd: process.env.INIT_CWD });
} else {
  const tour = await startTour();
  await runPi([...tour.args, ...args.filter((arg) => arg !== "--demo")], {
    cwd: tour.home.project,
    env: tour.home.env,
  });
  await tour.close();
}
