// A worktree of a Python project, with real pip.
import { join } from "node:path";
import { expect } from "vitest";
import { call, newWorld } from "../support/index.ts";
import { testWith } from "../support/needs.ts";
import { commitFiles } from "../support/shell.ts";

/** pip needs the machine's own way to the package index. */
const PIP = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => /^(PIP|PYENV)_|CERT|_PROXY$/i.test(name)),
);

testWith("python3 -m ensurepip --version")(
  "with a virtualenv active, the check tests the agent's code and the user's virtualenv stays theirs",
  async () => {
    const world = await newWorld({ light: true, config: { limits: { checkAttempts: 0 } } });
    commitFiles(world, {
      ".gitignore": ".venv\n__pycache__/\n*.egg-info/\n",
      "pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n',
      "src/shop/__init__.py": "total = 3\n",
      "tests/test_shop.py": "import unittest, shop\nclass T(unittest.TestCase):\n def test(self): assert shop.total\n",
    });
    const venv = join(world.project, ".venv");
    Object.assign(world.env, PIP, { VIRTUAL_ENV: venv, PATH: `${venv}/bin:${world.env.PATH}` });
    expect(await world.run("sh", ["-ec", "python3 -m venv .venv; .venv/bin/pip install -q -e ."])).toMatchObject({
      code: 0,
    });
    const run = (content, ...args) => {
      const task = world.script(call("write", { path: "src/shop/__init__.py", content }));
      return world.cli("run", "--apply", "--check", "python -m unittest discover -s tests", ...args, task);
    };
    expect(await run("def (\n")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/SyntaxError.*from --check/s),
    });

    world.configure({ setup: "pip install -q -e ." });
    expect(await run("total = 4\n")).toMatchObject({ code: 0 });
    const imported = await world.run("python", ["-c", "import shop; print(shop.total, shop.__file__)"]);
    expect(imported.stdout).toBe(`4 ${world.project}/src/shop/__init__.py\n`);
  },
);
