// The check of imports, on trees that break each of its rules.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";

const CHECK = join(import.meta.dirname, "../scripts/check-imports.ts");

test.each([
  [
    /^$/,
    { "src/cli/a.rs": "use crate::model::B;", "src/model/mod.rs": "", "extension/ui/a.ts": 'import "../link/b.ts";' },
  ],
  [/state\/a.rs imports upward/, { "src/state/a.rs": "use crate::{model::B,\n launch::C};", "src/launch/mod.rs": "" }],
  [/store\/a.rs imports upward/, { "src/store/a.rs": "fn f() { crate::workspace::g() }", "src/workspace/mod.rs": "" }],
  [
    /circle: src\/cli\/[ab].rs/,
    { "src/cli/a.rs": "use super::b::{self, F};", "src/cli/b.rs": "fn f() { super::a::g() }" },
  ],
  [
    /circle: src\/model\/[ab].rs/,
    { "src/model/a.rs": "use super::B;\npub struct A;", "src/model/b.rs": "use super::A;\npub enum B {}" },
  ],
  [
    /circle: src\/\w+ > /,
    {
      "src/os/a.rs": "use crate::home::b::B;",
      "src/home/b.rs": "",
      "src/home/c.rs": "use crate::os::d;",
      "src/os/d.rs": "",
      "src/os/mod.rs": "",
      "src/home/mod.rs": "",
    },
  ],
  [/src\/loose.rs lies outside/, { "src/loose.rs": "" }],
  [/child\/a.ts imports upward/, { "extension/child/a.ts": 'import type { B } from "../host/b.ts";' }],
  [
    /circle: extension\/ui\/[ab].ts/,
    { "extension/ui/a.ts": 'await import("./b.ts");', "extension/ui/b.ts": 'export * from "./a.ts";' },
  ],
])("the check says %s", (verdict, files) => {
  const cwd = mkdtempSync(join(tmpdir(), "imports-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(cwd, name)), { recursive: true });
    writeFileSync(join(cwd, name), text);
  }
  const { status, stderr } = spawnSync(process.execPath, ["--no-warnings", CHECK], { cwd, encoding: "utf8" });
  expect(stderr).toMatch(verdict);
  expect(status).toBe(stderr ? 1 : 0);
});
