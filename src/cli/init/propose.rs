//! Proposes a set-up, a check and what to copy, from a project's own files. Installing is the slow part of a start,
//! so a worktree copies what the checkout has installed or built, and its set-up only brings that up to date.

use super::python;
use super::tool::{Files, Tool};
use crate::home::projects::ProjectFolder;
use crate::protocol::{Env, Proposal};
use serde_json::Value;

pub fn propose(folder: &ProjectFolder, env: &Env) -> Proposal {
    let files = Files(folder);
    let tools: Vec<_> =
        [node(files), python::propose(files, env), cargo(files), go(files)].into_iter().flatten().collect();
    let join = |command: fn(&Tool) -> &Option<String>| {
        tools.iter().filter_map(|tool| command(tool).as_deref()).collect::<Vec<_>>().join(" && ")
    };
    let mut check = join(|tool| &tool.check);
    if check.is_empty() && has_make_test(files) {
        check = "make test".into();
    }
    let mut copy: Vec<_> = tools.iter().flat_map(|tool| tool.copy.clone()).collect();
    if [".env", ".env.local", ".env.test"].iter().any(|name| folder.path().join(name).is_file()) {
        copy.push(format!("{}*", files.pattern(".env")));
    }
    Proposal { setup: join(|tool| &tool.setup), check, copy, notes: Vec::new() }
}

fn has_make_test(files: Files) -> bool {
    let is_test = |line: &str| {
        let rule = line.split_once(':').filter(|(_, rest)| !line.starts_with(['\t', '#']) && !rest.starts_with('='));
        rule.is_some_and(|(targets, _)| targets.split_whitespace().any(|target| target == "test"))
    };
    ["GNUmakefile", "makefile", "Makefile"].iter().any(|name| files.text(name).lines().any(is_test))
}

fn node(files: Files) -> Option<Tool> {
    let package: Value = serde_json::from_str(&files.text("package.json")).ok()?;
    let named = package["packageManager"].as_str().and_then(|name| name.split('@').next());
    let locks = [("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock"), ("bun", "bun.lockb")];
    let locked = locks.into_iter().find(|(_, lock)| files.has(lock)).map(|(name, _)| name);
    // pnpm and Bun would otherwise make hard links, through which an edit reaches the checkout.
    let (install, test) = match named.or(locked) {
        Some("pnpm") => ("pnpm install --prefer-offline --package-import-method clone-or-copy", "pnpm test"),
        Some("yarn") if files.has(".yarnrc.yml") => ("yarn install", "yarn test"),
        Some("yarn") => ("yarn install --prefer-offline --pure-lockfile", "yarn test"),
        Some("bun") if cfg!(target_os = "macos") => ("bun install --no-save", "bun run test"),
        Some("bun") => ("bun install --no-save --backend copyfile", "bun run test"),
        // `npm ci` would delete the copy.
        _ => ("npm install --no-save --prefer-offline --no-audit --no-fund", "npm test"),
    };
    let has_script = package["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let check = if has_script { Some(test) } else { install.starts_with("bun").then_some("bun test") };
    let lists = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
    let installs = files.has("pnpm-workspace.yaml") || lists.iter().any(|list| !package[list].is_null());
    let copy = ["node_modules/", "!**/node_modules/.cache/"].map(String::from).into_iter().filter(|_| installs);
    Some(Tool { setup: installs.then(|| install.into()), check: check.map(Into::into), copy: copy.collect() })
}

fn cargo(files: Files) -> Option<Tool> {
    let check = if files.text("Cargo.toml").contains("[workspace]") { "cargo test --workspace" } else { "cargo test" };
    // The project's own crates are built again anyway, and that folder is the largest.
    let copy = vec![format!("{}/", files.pattern("target")), format!("!{}/*/incremental/", files.pattern("target"))];
    files.has("Cargo.toml").then(|| Tool { setup: None, check: Some(check.into()), copy })
}

fn go(files: Files) -> Option<Tool> {
    files.has("go.mod").then(|| Tool { check: Some("go test ./...".into()), ..Tool::default() })
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const NPM: &str = r#"{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "4"}}"#;
    const PYPROJECT: &str = "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = ['pytest']\ndocs = []";

    fn proposal(files: &[(&str, &str)], env: &Env) -> String {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in files.iter().chain(&[(".git/HEAD", "")]) {
            let file = folder.path().join(path);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        let Proposal { setup, check, copy, .. } = propose(&ProjectFolder::of(folder.path()).unwrap(), env);
        format!("{setup} | {check} | {}", copy.join(" "))
    }

    #[test]
    fn each_kind_of_project_gets_its_own_commands() {
        let cases: &[(&[(&str, &str)], &str)] = &[
            (&[("package.json", NPM)], "--no-fund | npm test | node_modules/"),
            (&[("package.json", NPM), ("pnpm-lock.yaml", "")], "clone-or-copy | pnpm test"),
            (&[("package.json", NPM), ("yarn.lock", "")], "--pure-lockfile | yarn test"),
            (&[("package.json", NPM), ("bun.lock", "")], "| bun run test"),
            (&[("package.json", "\u{feff}{\"scripts\": {\"test\": \"x\"}}"), (".env", "")], " | npm test | /.env*"),
            (&[("pyproject.toml", PYPROJECT), ("uv.lock", "")], "uv sync --extra test | uv run python -m pytest"),
            (&[("pyproject.toml", "[tool.poetry]")], "poetry install | poetry run python -m pytest"),
            (
                &[("pyproject.toml", PYPROJECT), ("venv/pyvenv.cfg", ""), ("venv/bin/pip", "")],
                "venv/bin/python -m pip install -q -e '.[test]' | venv/bin/python -m pytest | /venv/",
            ),
            (
                &[("requirements.txt", "flask"), ("tests/test_a.py", "import unittest")],
                "python3 -m venv .venv && .venv/bin/python -m pip install -q -r requirements.txt | \
                 .venv/bin/python -m unittest discover -s tests | /.venv/",
            ),
            (&[("setup.py", ""), ("requirements/tests.txt", "pytest")], "-q -r requirements/tests.txt -e . | "),
            (&[("Cargo.toml", "[workspace]"), ("go.mod", "")], " | cargo test --workspace && go test ./... | /target/"),
            (&[("Makefile", "all:\n\tcc\nlint test: all\r\n\t./t")], " | make test | "),
            (&[("Makefile", "test:=1\n# test: no"), ("pyproject.toml", "[tool.ruff]")], " |  | "),
        ];
        for (files, expected) in cases {
            let found = proposal(files, &Env::default());
            assert!(found.contains(expected), "{files:?}: {found}");
        }
    }

    #[test]
    fn nothing_is_installed_into_an_environment_that_the_user_shares() {
        let mut env = Env::default();
        env.set("VIRTUAL_ENV", "/elsewhere");
        assert_eq!(proposal(&[("pyproject.toml", PYPROJECT)], &env), " | python -m pytest | ");
        assert_eq!(proposal(&[("pyproject.toml", "[tool.poetry]")], &env), " | poetry run python -m pytest | ");
    }
}
