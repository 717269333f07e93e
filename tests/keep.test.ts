// /btw --now and /btw --keep, on the real Pi in tmux.
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, gate, RpcPi, readLines, resultsIn, textOf, until } from "./support/index.ts";
import { open } from "./support/screens.ts";

const count = (request, text) => textOf(request).split(text).length - 1;

async function nextRequest(world, terminal) {
  await terminal.run();
  return world.parentRequests.at(-1);
}

test("slow: --now sees the call that has just ended, and --keep and b bring an answer in once, with no request", async () => {
  const { world, terminal } = await open({ config: { btw: { hosts: [] } }, rows: 50 });
  terminal.enter("/btw --keep");
  await terminal.sees("no side question to keep");
  const calls = ["echo FAILED-$((1+1)); exit 1", "until [ -e go ]; do sleep 0.05; done"].flatMap(
    (line) => bash(line).calls,
  );
  terminal.enter(world.script({ calls }, "MAIN DONE"));
  await terminal.sees("FAILED-2", "exited with code 1");
  const hold = gate();
  const why = world.script({ text: "FIRST ANSWER", hold });
  terminal.enter(`/btw --now why? ${why}`);
  const results = (await world.request(why)).messages.filter(({ role }) => role === "tool").map(({ text }) => text);
  expect(results).toEqual([expect.stringContaining("FAILED-2"), "This call had not finished yet."]);
  expect((await world.request(why)).messages.at(-1).text).toMatch(/Task:\nwhy\? \[script/);
  terminal.enter("/btw --keep");
  await terminal.sees("has no answer yet");
  hold.open();
  await terminal.sees("FIRST ANSWER", "Only you see this. /btw --keep");
  const second = world.script("SECOND ANSWER");
  terminal.enter(`/btw --now --keep is what? ${second}`);
  await terminal.sees("SECOND ANSWER");
  world.write("go", "");
  await terminal.sees("MAIN DONE");
  await terminal.loses("Working");
  await world.idle();

  const requests = world.requests.length;
  terminal.enter("/btw --keep");
  await world.acknowledged("btw-keep-is-what-script");
  terminal.enter("/btw --keep");
  await terminal.sees("kept already");
  terminal.enter("/subagents");
  await terminal.sees("Agents ·");
  terminal.type("/btw:why\r");
  await terminal.sees("1 with", "b bring into");
  terminal.press("b");
  await world.acknowledged("btw-why-script-1");
  terminal.press("Escape");
  await terminal.sees("esc close");
  terminal.press("Escape");
  await terminal.loses("esc close");
  expect(world.requests).toHaveLength(requests);
  const request = await nextRequest(world, terminal);
  const kept = [
    "FIRST ANSWER",
    "SECOND ANSWER",
    "kept the answer: why?",
    "kept the answer: --keep is what?",
    "side worker",
  ];
  expect(kept.map((text) => count(request, text))).toEqual([1, 1, 1, 1, 0]);
});

test("slow: --keep in a pane goes to the branch that asked, and the parent's own --keep does not double it", async () => {
  const { world, terminal } = await open({
    columns: 200,
    args: ["-e", join(import.meta.dirname, "support/controls.ts")],
  });
  await terminal.run();
  const [file] = terminal.sessionFiles();
  const trunk = readLines(file).at(-1).id;
  await terminal.run({ text: "ASKING BRANCH", ...bash("true") });
  const asking = readLines(file).at(-1).id;
  const inPane = (text) => terminal.tmux("send-keys", "-t", "%1", "-l", `\x1b[200~${text}\x1b[201~\r`);
  const paneSees = (text) =>
    until(
      () =>
        terminal.tmux("list-panes").includes("%1") &&
        terminal.screen("%1").includes(text) &&
        !terminal.screen("%1").includes("Working"),
    );
  terminal.enter(`/btw keep going? ${world.script("EARLIER ANSWER")}`);
  await paneSees("EARLIER ANSWER");
  inPane(`and then? ${world.script("PANE ANSWER")}`);
  await paneSees("PANE ANSWER");
  terminal.enter(`/test-tree ${trunk}`);
  await terminal.loses("ASKING BRANCH");

  const requests = world.requests.length;
  inPane("/btw --keep");
  await terminal.sees("held for another branch");
  terminal.enter(`/test-tree ${asking}`);
  await until(() => resultsIn(file).length === 1);
  terminal.enter("/btw --keep");
  await terminal.sees("kept already");
  expect(world.requests).toHaveLength(requests);
  const request = await nextRequest(world, terminal);
  expect(["PANE ANSWER", "and then?", "EARLIER ANSWER"].map((text) => count(request, text))).toEqual([1, 1, 0]);
});

test("--keep in a switched session outlasts its Pi, and the kept fork can be resumed", async () => {
  const { world, terminal } = await open({ config: { btw: { hosts: [] } } });
  await terminal.run();
  const [file] = terminal.sessionFiles();
  terminal.enter(`/btw why? ${world.script("SIDE ANSWER")}`);
  await terminal.sees("SIDE ANSWER");
  await terminal.loses("Working");
  terminal.enter("/btw --keep");
  await terminal.sees("Kept.");
  terminal.press("C-d");
  await until(() => !terminal.isRunning());
  await world.idle();

  const requests = world.requests.length;
  const pi = await RpcPi.start(world, { args: ["--session", file] });
  const { name } = world.records()[0];
  await world.acknowledged(name);
  expect(world.requests).toHaveLength(requests);
  expect(count(await pi.run("next"), "SIDE ANSWER")).toBe(1);
  const more = world.script();
  await world.cli("send", name, more);
  expect(count(await world.request(more), "SIDE ANSWER")).toBe(1);
});
