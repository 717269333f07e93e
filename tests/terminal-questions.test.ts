// Hooks and signing keys that ask the person something.
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, newWorld, Terminal } from "./support/index.ts";
import { commitFiles } from "./support/shell.ts";
import { BINARY } from "./support/world.ts";

const HOOK = '#!/bin/sh\nexec < /dev/tty\nprintf "Which ticket? " >&2\nread ticket\necho "Ticket: $ticket" >> "$1"\n';

/** A project whose agent `asked` has a change waiting. */
async function withChange() {
  const world = await newWorld({ light: "all" });
  const git = commitFiles(world, { a: "1\n" });
  git("config", "user.name", "User");
  git("config", "user.email", "user@example.com");
  await world.cli("run", "-w", "-n", "asked", world.script(bash("echo 2 > a"), "Commit message: Count on"));
  const addHook = () => world.write(".git/hooks/commit-msg", HOOK, 0o755);
  const lockKey = async () => {
    const key = join(world.root, "key");
    await world.run("ssh-keygen", ["-q", "-t", "ed25519", "-N", "open sesame", "-f", key]);
    const settings = { "gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "true" };
    for (const setting of Object.entries(settings)) git("config", ...setting);
  };
  return { world, git, addHook, lockKey };
}

test("with no terminal, a passphrase or a hook's question ends the commit and names the cause", async () => {
  const { world, git, addHook, lockKey } = await withChange();
  await lockKey();
  const locked = await world.cli("apply", "--commit", "asked");
  expect(locked.stderr).toMatch(/could not sign.*passphrase.*in a terminal/s);
  addHook();
  const asking = await world.cli("apply", "--commit", "asked");
  expect(asking.stderr).toMatch(/commit-msg hook refused.*wants a terminal/s);
  expect([locked.code, asking.code]).toEqual([1, 1]);
  expect(git("log", "--format=%s") + git("status", "--short")).toBe("Files\n");
});

test("in a shell the person answers a hook and their key, and Ctrl-C at a question writes nothing", async () => {
  const { world, git, addHook, lockKey } = await withChange();
  await lockKey();
  addHook();
  const apply = `"${BINARY}" apply --commit asked; echo "ended with $?"`;
  const command = ["sh", "-c", `trap : INT; ${apply}; ${apply}; read more`];
  const terminal = await Terminal.start(world, { command, ready: "Which ticket?" });
  terminal.press("C-c");
  await terminal.sees(/Cancelled.*ended with 130\s+Which ticket\?/s);
  expect(git("log", "--format=%s") + git("status", "--short")).toBe("Files\n");

  terminal.type("T-7\r");
  await terminal.sees("Enter passphrase");
  terminal.type("open sesame\r");
  expect(await terminal.sees("Committed the changes of asked", "ended with 0")).not.toContain("sesame");
  expect(git("cat-file", "commit", "HEAD")).toMatch(/BEGIN SSH SIGNATURE.*\n\nCount on\nTicket: T-7\n$/s);
});

test("a confined hook can ask in the terminal", async () => {
  const { world, git } = await withChange();
  const hook = 'echo "Confined: $OFFSHOOT_CONFINED. Ticket?" > /dev/tty; read answer < /dev/tty; echo "$answer" > "$1"';
  world.write(".git/hooks/commit-msg", `#!/bin/sh\n${hook}`, 0o755);
  const command = ["sh", "-c", `"${BINARY}" apply --commit asked; read more`];
  const terminal = await Terminal.start(world, { command, ready: "Confined: 1. Ticket?" });
  terminal.type("T-7\r");
  await terminal.sees("Committed the changes of asked");
  expect(git("log", "-1", "--format=%s")).toBe("T-7\n");
});

test("the Control Tower names the branch before a commit, and lends its terminal to a hook", async () => {
  const { world, git, addHook } = await withChange();
  addHook();
  git("checkout", "--quiet", "-b", "other");
  const terminal = await Terminal.start(world, { columns: 120, ready: "other" });
  terminal.enter("/subagents");
  await terminal.sees("asked", "commit");
  terminal.press("C");
  await terminal.sees("Commit the changes of asked on other (made for main)", "Count on");
  terminal.type(" and on\r");
  await terminal.sees("Answer it in this terminal?");
  terminal.press("y");
  await terminal.sees("Which ticket?");
  terminal.type("T-8\r");
  await terminal.sees("The changes of asked are committed.");
  expect(git("log", "-1", "--format=%B")).toBe("Count on and on\nTicket: T-8\n\n");
});
