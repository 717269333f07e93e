mod from_ci;
mod toolchains;

use super::*;
use std::os::unix::fs::PermissionsExt;

type Files<'a> = &'a [(&'a str, &'a str)];

const NPM: &str = r#"{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "4"}}"#;
const PYPROJECT: &str = "[project]\nname = 'a'\n[project.optional-dependencies]\ntest = ['pytest']\ndocs = []";
const GROUPS: &str = "[project]\nname = 'a'\n[dependency-groups]\ndocs = ['sphinx']\ntests = ['pytest>=8']\n\
                      typing = ['mypy']\n[tool.mypy]\nfiles = ['src']";
const A_TEST: (&str, &str) = ("tests/test_a.py", "");
const CI: &str = ".github/workflows/ci.yml";
const PROGRAMS: &str = "npm npx pnpm yarn bun deno uv poetry pipenv python python3 cargo go mvn bundle composer mix \
                        cmake make just task bash test";

/// A job with a step for each line. An empty line begins the next job.
fn workflow_of(script: &str) -> String {
    let job = |(number, lines): (usize, &str)| {
        let steps: String = lines.lines().map(|line| format!("    - run: |\n        {line}\n")).collect();
        format!("  job{number}:\n    runs-on: ubuntu-latest\n    steps:\n{steps}")
    };
    format!("on: push\njobs:\n{}", script.split("\n\n").enumerate().map(job).collect::<String>())
}

/// As `set-up | check | copy`, for someone in `subfolder` who has these programs.
fn proposal_with(files: Files, subfolder: &str, programs: &str, mut env: Env) -> (String, Proposed) {
    let root = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let file = root.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, text).unwrap();
        std::fs::set_permissions(file, std::fs::Permissions::from_mode(0o755)).unwrap();
    };
    for (path, text) in files.iter().chain(&[(".git/HEAD", "")]) {
        let is_script = *path == CI && !text.starts_with("on:");
        write(&format!("project/{path}"), &if is_script { workflow_of(text) } else { text.to_string() });
    }
    programs.split_whitespace().for_each(|program| write(&format!("bin/{program}"), ""));
    env.set("PATH", root.path().join("bin").to_str().unwrap());
    let proposed = propose(&ProjectFolder::of(&root.path().join("project").join(subfolder)).unwrap(), &env);
    (format!("{} | {} | {}", proposed.setup, proposed.check.line(), proposed.copy.join(" ")), proposed)
}

fn proposal(files: Files, subfolder: &str) -> String {
    proposal_with(files, subfolder, PROGRAMS, Env::default()).0
}

#[track_caller]
fn assert_each(cases: &[(Files, &str)]) {
    let differs = |(files, expected): &(Files, &str)| {
        let found = proposal(files, "");
        (!found.contains(expected)).then(|| format!("{files:?}\n   found: {found}\nexpected: {expected}\n"))
    };
    let differences: String = cases.iter().filter_map(differs).collect();
    assert!(differences.is_empty(), "{differences}");
}
