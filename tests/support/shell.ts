// The `offshoot` command as a process that a test watches and signals.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { BINARY } from "./world.ts";

/** `input: null` leaves stdin open. */
export function offshoot(world, args, { input = "", env = {}, cwd = world.project, program = BINARY } = {}) {
  world.shareUnpackedCode();
  const process = spawn(program, args, { cwd, env: { ...world.env, ...env } });
  const seen = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"])
    process[stream].setEncoding("utf8").on("data", (chunk) => {
      seen[stream] += chunk;
    });
  process.stdin.on("error", () => {});
  if (input !== null) process.stdin.end(input);
  const ended = once(process, "close").then(([code, signal]) => world.outcome(args, { code: code ?? signal, ...seen }));
  return Object.assign(ended, { process, seen });
}

export const jsonLines = ({ stdout }) =>
  stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** Answers each request by the text of its latest user message, in place of scripts. */
export function answerBy(world, reply) {
  world.respond = async (request) => {
    request.said = request.messages.findLast(({ role }) => role === "user").text;
    world.requests.push(request);
    const answer = await reply(request.said, request);
    return typeof answer === "string" ? { text: answer } : answer;
  };
}

/** Commits these files in the project, and returns a way to run git there. */
export function commitFiles(world, files) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const git = (...args) =>
    execFileSync("git", [...identity, ...args], { cwd: world.project, env: world.env, encoding: "utf8" });
  git("init", "--quiet", "--initial-branch", "main");
  for (const [path, content] of Object.entries(files)) world.write(path, content);
  git("add", "--all");
  git("commit", "--quiet", "--message", "Files");
  return git;
}
