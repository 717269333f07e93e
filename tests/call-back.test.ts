// When the person is called back, and with which bytes. That they reach a terminal is in tower.test.ts.
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { CallBack, notification } from "../extension/ui/call-back.ts";
import { Landings } from "../extension/ui/landings.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const agent = (name, status = "running", more = {}) => ({
  ...{ id: name, name, run: name, status, question: null, check: null, dialogs: [], offers: [] },
  ...more,
});
const asking = (name) => agent(name, "completed", { question: "Why?" });

/** What is sent for these rosters. A number among them is a pause in seconds. */
function callsFor(...steps) {
  const calls = [];
  const callBack = new CallBack((text) => calls.push(text));
  for (const step of steps) {
    if (step === "key") callBack.noteKey();
    else if (typeof step === "number") vi.advanceTimersByTime(step * 1000);
    else callBack.look(step);
  }
  return calls;
}

test("a question, a dialog and the end of the last agent each call once", () => {
  const [a, b] = [agent("a"), agent("b")];
  const blocked = agent("b", "running", { dialogs: [{ id: "1", title: "Proceed?" }] });
  const failed = agent("b", "completed", { check: { passed: false } });
  const later = (...agents) => [60, agents, 60, agents];
  expect(
    callsFor([a, b], ...later(asking("a"), b), ...later(asking("a"), blocked), ...later(asking("a"), failed)),
  ).toEqual(["a asks: Why?", "b needs you: Proceed?", "The last agent has finished. b: check failed."]);
});

test("nothing calls for old news, for one agent among several, or for a stop that somebody asked for", () => {
  const stopped = (wake) => agent("a", "interrupted", { offers: [{ run: "a", wake }] });
  expect(callsFor([asking("a"), agent("b", "completed")])).toEqual([]);
  expect(callsFor([agent("a"), agent("b")], [agent("a", "completed"), agent("b")])).toEqual([]);
  expect(callsFor([agent("a")], [stopped(false)])).toEqual([]);
  expect(callsFor([agent("a")], [stopped(true)])).toEqual(["The last agent has finished. a: interrupted."]);
});

test("a burst is one call, and it ends sooner once the person has come", () => {
  const burst = (...between) =>
    callsFor([agent("a"), agent("b")], [asking("a"), agent("b")], ...between, [asking("a"), asking("b")]).length;
  expect([burst(), burst(20), burst("key", 1), burst("key", 5), burst(40)]).toEqual([1, 1, 1, 2, 2]);
});

test("a landing calls only if it took long, and was not cancelled", async () => {
  const calls = [];
  const session = { ifOpen() {}, notify() {} };
  async function land(text, seconds, isCancelled = false) {
    const reply = Promise.withResolvers();
    const landings = new Landings(session, { land: () => reply.promise }, (said) => calls.push(said));
    const ended = landings.run({ agents: [agent("a")], action: "apply" }, async () => {});
    vi.advanceTimersByTime(seconds * 1000);
    if (isCancelled) landings.underWay[0].cancel();
    reply.resolve({ text, outcome: "done", agents: [] });
    await ended;
  }
  await land("quick", 2);
  await land("long", 60);
  await land("cancelled", 60, true);
  expect(calls).toEqual(["long"]);
});

test.each([
  [{ TERM: "xterm-kitty" }, "\x1b]99;;Offshoot: a, b c\x1b\\"],
  [{ LC_TERMINAL: "iTerm2" }, "\x1b]9;Offshoot: a, b c\x07"],
  [{ TERM_PROGRAM: "WezTerm" }, "\x1b]777;notify;Offshoot;a, b c\x07"],
  [{ TERM: "xterm-ghostty", TMUX: "/tmp/socket" }, "\x07"],
  [{ TERM: "xterm-256color" }, "\x07"],
])("a child's text stays text for %j", (env, bytes) => {
  expect(notification("a; \x1b]0;title\x07b\x9c\x1b[2J\n\x07c", env)).toBe(bytes);
});
