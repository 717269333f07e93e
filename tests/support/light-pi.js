// Plays Pi at a tenth of its cost, in tests whose subject is the parent, the supervisor, the command line or git.
// For whatever it cannot play, such as a fork or an agent with extensions, it becomes the real Pi.
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { serveAgent } from "./light/agent.js";
import { answerProbe } from "./light/probe.js";

const { argv, env, stdin, stdout } = process;
const flag = (name) => (argv.includes(name) ? argv[argv.indexOf(name) + 1] : undefined);
const extensions = argv.filter((_, at) => argv[at - 1] === "--extension");
const loads = (file) => extensions.some((path) => path.endsWith(file));
const agentDir = env.PI_CODING_AGENT_DIR ?? join(env.HOME, ".pi/agent");

const isPlainAgent =
  flag("--mode") === "rpc" &&
  flag("--provider") === "scripted" &&
  extensions.every((path) => /child\/(stand-by|equip)\.ts$/.test(path)) &&
  !/"(canAsk|hasGitTool)":true/.test(env.OFFSHOOT_EQUIPMENT ?? "");
const settingUp = ["extensions", "skills", "mcp.json", "trust.json"].map((name) => join(agentDir, name));
const hasPlainSetup = ![...settingUp, ".pi", ".agents"].some((path) => existsSync(path));

if (isPlainAgent) {
  process.title = "pi";
  const spec = { sessionFile: flag("--session"), promptFile: flag("--system-prompt"), model: flag("--model") };
  await serveAgent(agentDir, stdin, stdout, { ...spec, cwd: process.cwd() });
  process.exit(0);
} else if (loads("host/probe.ts") && hasPlainSetup) {
  await answerProbe(agentDir, extensions[0]);
} else if (loads("child/worker.ts") && env.LIGHT_WORKER) {
  process.title = "pi";
  const serve = (socket) => serveAgent(agentDir, socket, socket).finally(() => socket.end());
  createServer(serve).listen(JSON.parse(env.OFFSHOOT_CHILD).socket, () => console.log("offshoot-worker-listening"));
  stdin.on("end", () => process.exit(0)).resume();
} else {
  argv[1] = join(import.meta.dirname, "../../node_modules/@earendil-works/pi-coding-agent/dist/bundle/cli.js");
  await import(argv[1]);
}
