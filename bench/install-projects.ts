// Three small projects with real dependencies.

export interface InstallProject {
  name: "npm" | "pip" | "cargo";
  files: Record<string, string>;
  /** Makes its lock file. */
  lock?: string;
  /** From a fresh checkout until the tests can run. */
  install: string;
  /** The part of that which Offshoot leaves to the first check. */
  build?: string;
}

const lines = (...all: string[]): string => `${all.join("\n")}\n`;

const NPM: InstallProject = {
  name: "npm",
  files: {
    ".gitignore": "node_modules/\n",
    "package.json": JSON.stringify({
      type: "module",
      scripts: { test: "vitest run" },
      dependencies: { express: "^5", zod: "^4" },
      devDependencies: { eslint: "^9", typescript: "^5", vitest: "^3" },
    }),
    "shop.js": lines('import express from "express";', "export const app = express();"),
    "shop.test.js": lines(
      'import { expect, test } from "vitest";',
      'import { app } from "./shop.js";',
      'test("app", () => expect(app.listen).toBeDefined());',
    ),
  },
  lock: "npm install --package-lock-only --no-audit --no-fund",
  install: "npm ci --prefer-offline --no-audit --no-fund",
};

const PIP: InstallProject = {
  name: "pip",
  files: {
    ".gitignore": lines(".venv/", "__pycache__/", "*.egg-info/"),
    "pyproject.toml": lines(
      "[project]",
      'name = "shop"',
      'version = "1"',
      'dependencies = ["flask", "requests", "sqlalchemy"]',
      'optional-dependencies = { test = ["pytest"] }',
    ),
    "src/shop/__init__.py": lines("import flask", "app = flask.Flask('shop')"),
    "tests/test_shop.py": lines("import shop", "def test_app(): assert shop.app.name == 'shop'"),
  },
  install: "python3 -m venv .venv; .venv/bin/pip install -q -e '.[test]'",
};

const CARGO: InstallProject = {
  name: "cargo",
  files: {
    ".gitignore": "/target/\n",
    "Cargo.toml": lines(
      "[package]",
      'name = "shop"',
      'edition = "2024"',
      "[dependencies]",
      'anyhow = "1"',
      'serde = { version = "1", features = ["derive"] }',
      'serde_json = "1"',
    ),
    "src/lib.rs": lines(
      "#[derive(serde::Serialize)]",
      "pub struct Cart(pub u32);",
      "#[test]",
      'fn json() { assert_eq!(serde_json::to_string(&Cart(1)).unwrap(), "1"); }',
    ),
  },
  lock: "cargo generate-lockfile -q",
  install: "cargo test -q --no-run",
  build: "cargo test -q --no-run",
};

export const INSTALL_PROJECTS = [NPM, PIP, CARGO];
