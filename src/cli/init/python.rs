//! The proposal for a Python project: with uv, Poetry or pip.

use super::tool::{Files, Tool};
use crate::environment::{active_virtualenvs, is_virtualenv};
use crate::protocol::Env;
use crate::wording::text::shell_line;
use toml::Table;

const REQUIREMENTS: [&str; 8] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
];
/// The first of these extras that a project has is installed.
const EXTRAS: [&str; 4] = ["test", "tests", "testing", "dev"];
const SCRIPTS: &str = if cfg!(windows) { "\\Scripts\\" } else { "/bin/" };

pub fn propose(files: Files, env: &Env) -> Option<Tool> {
    let project: Table = files.text("pyproject.toml").parse().unwrap_or_default();
    let find = |keys: [&str; 2]| project.get(keys[0])?.get(keys[1]);
    let extra = find(["project", "optional-dependencies"])
        .and_then(|all| EXTRAS.into_iter().find(|name| all.get(name).is_some()));
    let is_poetry = files.has("poetry.lock") || find(["tool", "poetry"]).is_some();
    let is_package = files.has("setup.py") || project.contains_key("project") || project.contains_key("build-system");
    if !is_package && !is_poetry && !REQUIREMENTS.iter().any(|name| files.has(name)) {
        return None;
    }
    let (runner, own) = (test_runner(files), own_virtualenv(files, env));
    // An install there would lead the user's own imports to a worktree. Conda's base is active in every shell.
    let has_conda = env.has("CONDA_PREFIX") && env.get("CONDA_DEFAULT_ENV") != Some("base");
    let is_shared = own.is_none() && (env.has("VIRTUAL_ENV") || has_conda);
    let copy = vec![format!("{}/", files.pattern(own.as_deref().unwrap_or(".venv")))];
    let tool = |setup, python: &str, copy| Some(Tool { setup, check: Some(format!("{python} -m {runner}")), copy });

    if files.has("uv.lock") || !is_poetry && find(["tool", "uv"]).is_some() {
        // uv fills a virtualenv as fast as it can be copied.
        let sync = extra.map_or("uv sync".into(), |extra| format!("uv sync --extra {extra}"));
        return tool(Some(sync), "uv run python", Vec::new());
    }
    if is_shared {
        return tool(None, if is_poetry { "poetry run python" } else { "python" }, Vec::new());
    }
    if is_poetry {
        // Otherwise each worktree would leave a virtualenv behind in Poetry's cache.
        let in_project = "POETRY_VIRTUALENVS_IN_PROJECT=true";
        let prefix = if cfg!(windows) { format!("set {in_project}&&") } else { in_project.into() };
        return tool(Some(format!("{prefix} poetry install")), "poetry run python", copy);
    }
    let folder = shell_line([own.as_deref().unwrap_or(".venv")]);
    let python = format!("{folder}{SCRIPTS}python");
    let has_pip = |own: &str| ["pip", "pip.exe"].iter().any(|pip| files.has(&format!("{own}{SCRIPTS}{pip}")));
    let installer = match own.as_deref() {
        Some(own) if has_pip(own) => format!("{python} -m pip install"),
        Some(_) => format!("uv pip install --python {python}"),
        None => format!("{} -m venv .venv && {python} -m pip install", if cfg!(windows) { "py" } else { "python3" }),
    };
    let mut wanted: Vec<_> =
        REQUIREMENTS.iter().filter(|name| files.has(name)).map(|name| format!("-r {name}")).collect();
    let quote = if cfg!(windows) { '"' } else { '\'' };
    wanted.extend(is_package.then(|| extra.map_or("-e .".into(), |extra| format!("-e {quote}.[{extra}]{quote}"))));
    let in_extra = extra.and_then(|extra| find(["project", "optional-dependencies"])?.get(extra)?.as_array());
    let lists_pytest =
        in_extra.into_iter().flatten().filter_map(|name| name.as_str()).any(|name| name.contains("pytest"))
            || REQUIREMENTS.iter().any(|name| files.text(name).contains("pytest"));
    wanted.extend((runner == "pytest" && !lists_pytest).then(|| "pytest".into()));
    tool(Some(format!("{installer} -q {}", wanted.join(" "))), &python, copy)
}

/// As seen from the project's folder.
fn own_virtualenv(files: Files, env: &Env) -> Option<String> {
    let active = active_virtualenvs(&files.0.top, env);
    let active = active.iter().filter_map(|path| path.strip_prefix(&files.0.subfolder).ok()?.to_str());
    active.chain([".venv", "venv", "env"]).find(|name| is_virtualenv(&files.0.path().join(name))).map(String::from)
}

/// pytest, unless the project's tests use unittest and nothing names pytest.
fn test_runner(files: Files) -> String {
    let mut settings = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "pytest.ini"].iter().chain(&REQUIREMENTS);
    let uses_unittest = |folder: &&str| {
        let entries = files.0.path().join(folder).read_dir().into_iter().flatten().flatten();
        let mut names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        names
            .any(|name| name.starts_with("test") && files.text(&format!("{folder}/{name}")).contains("import unittest"))
    };
    match ["tests", "test", "."].into_iter().find(uses_unittest) {
        Some(folder) if !settings.any(|name| files.text(name).contains("pytest")) => {
            let is_found = folder == "." || files.has(&format!("{folder}/__init__.py"));
            if is_found { "unittest".into() } else { format!("unittest discover -s {folder}") }
        }
        _ => "pytest".into(),
    }
}
