//! The part for a Python project: with uv, Poetry, Pipenv or pip, alone or in a uv workspace.

use super::part::{Extra, Part, Step, quoted, way_between, with_variable};
use super::pre_commit;
use super::project::Folder;
use super::python_needs::{Kind, List, MANIFEST, find, lists_of, manifest, to_install};
use crate::environment::{active_virtualenvs, is_virtualenv};
use std::path::{Path, PathBuf};

const SCRIPTS: &str = if cfg!(windows) { "\\Scripts\\" } else { "/bin/" };
const SETTINGS: [&str; 5] = [MANIFEST, "setup.py", "setup.cfg", "tox.ini", "pytest.ini"];
/// The first pip that can install a dependency group.
const PIP_WITH_GROUPS: &str = "pip>=25.1";

/// A tool counts if the project installs it, and either has settings for it or runs it in CI.
struct Tool {
    kind: Extra,
    package: &'static str,
    /// What marks its settings in a shared file.
    section: &'static str,
    files: &'static [&'static str],
}

const TOOLS: [Tool; 6] = [
    Tool { kind: Extra::Types, package: "mypy", section: "mypy]", files: &["mypy.ini", ".mypy.ini"] },
    Tool { kind: Extra::Types, package: "pyright", section: "tool.pyright", files: &["pyrightconfig.json"] },
    Tool { kind: Extra::Types, package: "basedpyright", section: "tool.basedpyright", files: &[] },
    Tool { kind: Extra::Types, package: "ty", section: "[tool.ty.", files: &["ty.toml"] },
    Tool { kind: Extra::Lint, package: "ruff", section: "tool.ruff", files: &["ruff.toml", ".ruff.toml"] },
    Tool { kind: Extra::Lint, package: "flake8", section: "[flake8]", files: &[".flake8"] },
];

/// One virtualenv serves a project, or all members of a workspace.
struct Workspace<'a> {
    root: Folder<'a>,
    /// With the root.
    projects: Vec<Folder<'a>>,
    installed: Vec<List<'a>>,
    /// The tests need pytest, and no list names it.
    lacks_pytest: bool,
}

/// How a virtualenv is filled and used.
#[derive(Default)]
struct Installer {
    setup: Option<String>,
    /// Goes before a program to run it in the virtualenv.
    prefix: String,
    python: String,
    /// The virtualenv to copy, relative to the root.
    copy: Option<String>,
}

pub fn part(folder: Folder) -> Part {
    let root = folder.workspace_root(members_of);
    let projects = [vec![root], members_of(root)].concat();
    let lists: Vec<_> = projects.iter().flat_map(|project| lists_of(*project)).collect();
    let runner = test_runner(folder, &lists);
    // Such a manifest only holds the settings of a tool, or the members of a workspace.
    if runner.is_none() && !is_package(folder) && (lists.is_empty() || projects.len() > 1) {
        return Part::default();
    }
    let tools = tools_of(folder, root, &lists);
    let packages: Vec<_> = tools.iter().map(|tool| tool.package).chain(["pytest"]).collect();
    let installed = to_install(&lists, &packages);
    let lacks_pytest = runner.as_deref() == Some("-m pytest") && !installed.iter().any(|list| list.has("pytest"));
    let installer = Workspace { root, projects, installed, lacks_pytest }.installer(folder);
    let python = |arguments: &str| folder.step(format!("{} {arguments}", installer.python));
    let mut extras: Vec<_> =
        tools.iter().map(|tool| (tool.kind, python(&arguments_of(tool, folder, &installer.python)))).collect();
    let checks_format = folder.project.ci_says("ruff format") || folder.project.ci_says("ruff-format");
    extras.extend(
        (checks_format && packages.contains(&"ruff")).then(|| (Extra::Format, python("-m ruff format --check"))),
    );
    let is_lacking = |kind: &Extra| runner.is_some() && tools.iter().all(|tool| tool.kind != *kind);
    let lacking = [Extra::Types, Extra::Lint].into_iter().filter(is_lacking);
    extras.extend(lacking.filter_map(|kind| hooked_tool(folder, kind)));
    Part {
        setup: installer.setup.as_ref().map(|line| root.step(line)),
        tests: runner.as_deref().map(python),
        extras,
        copy: installer.copy.iter().map(|name| root.pattern(&format!("{name}/"))).collect(),
        runner_prefix: installer.prefix.clone(),
        covers_below: runner.is_some(),
        ..Part::default()
    }
}

fn members_of(folder: Folder) -> Vec<Folder> {
    let manifest = manifest(folder);
    let patterns = |path: &str, sign: &str| -> Vec<String> {
        let listed = find(&manifest, path).and_then(toml::Value::as_array).into_iter().flatten();
        listed.filter_map(|pattern| Some(format!("{sign}{}", pattern.as_str()?))).collect()
    };
    folder.members(
        &[patterns("tool.uv.workspace.members", ""), patterns("tool.uv.workspace.exclude", "!")].concat(),
        MANIFEST,
    )
}

fn is_package(folder: Folder) -> bool {
    let manifest = manifest(folder);
    let is_excused = ["tool.uv.package", "tool.poetry.package-mode"]
        .iter()
        .any(|path| find(&manifest, path).and_then(toml::Value::as_bool) == Some(false));
    !is_excused
        && (folder.has("setup.py") || manifest.get("project").is_some() || manifest.get("build-system").is_some())
}

/// The first tool of each kind.
fn tools_of(folder: Folder, root: Folder, lists: &[List]) -> Vec<&'static Tool> {
    let has_settings = |tool: &Tool, place: Folder| {
        tool.files.iter().any(|file| place.has(file))
            || SETTINGS.iter().any(|file| place.text(file).contains(tool.section))
    };
    let counts = |tool: &&Tool| {
        let is_used = has_settings(tool, folder) || has_settings(tool, root) || folder.project.ci_says(tool.package);
        is_used && lists.iter().any(|list| list.has(tool.package))
    };
    let first = |kind| TOOLS.iter().filter(counts).find(|tool| tool.kind == kind);
    [Extra::Types, Extra::Lint].into_iter().filter_map(first).collect()
}

fn hooked_tool(folder: Folder, kind: Extra) -> Option<(Extra, Step)> {
    TOOLS.iter().filter(|tool| tool.kind == kind).find_map(|tool| {
        let prefix = pre_commit::prefix_for(folder.project, tool.package)?;
        // As a module, Ruff would not find its program in such an environment.
        let command = arguments_of(tool, folder, "python").replacen("-m ", "", 1);
        Some((kind, folder.step(format!("{prefix} {command}"))))
    })
}

fn arguments_of(tool: &Tool, folder: Folder, python: &str) -> String {
    match tool.package {
        "ruff" => "-m ruff check --no-fix".into(),
        // Unlike the others, it would read the virtualenv too.
        "flake8" => "-m flake8 --extend-exclude .venv,venv".into(),
        "ty" => "-m ty check".into(),
        "mypy" => format!("-m mypy {}", mypy_target(folder)).trim_end().into(),
        // It would look for packages where the Python on the PATH has them.
        name @ ("pyright" | "basedpyright") if python.contains(SCRIPTS) => format!("-m {name} --pythonpath {python}"),
        other => format!("-m {other}"),
    }
}

/// mypy must be told what to check, unless its settings say.
fn mypy_target(folder: Folder) -> String {
    let manifest = manifest(folder);
    if ["tool.mypy.files", "tool.mypy.packages"].iter().any(|path| find(&manifest, path).is_some()) {
        return String::new();
    }
    let name = ["project.name", "tool.poetry.name"].iter().find_map(|path| find(&manifest, path)?.as_str());
    let package = name.map(|name| name.to_lowercase().replace('-', "_"));
    let found = package.into_iter().chain(["src".into(), "app".into()]).find(|name| folder.has(name));
    found.map_or(".".into(), |name| quoted(&name))
}

/// The test files that belong to this project, and not to another one below it.
fn test_files(folder: Folder) -> Vec<PathBuf> {
    let is_test = |file: &&PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.ends_with(".py") && name.starts_with("test") || name.ends_with("_test.py")
    };
    let is_other_project = |above: &Path| {
        [MANIFEST, "setup.py"].iter().any(|manifest| folder.project.top.join(above).join(manifest).exists())
    };
    let is_own =
        |file: &&PathBuf| !file.ancestors().skip(1).take_while(|above| *above != folder.path).any(is_other_project);
    let own = folder.files_below().filter(is_test).filter(is_own);
    own.filter_map(|file| file.strip_prefix(folder.path).ok()).map(Path::to_owned).collect()
}

/// Python's arguments. It is pytest, unless nothing names that and the tests are Django's or use unittest.
fn test_runner(folder: Folder, lists: &[List]) -> Option<String> {
    let files = test_files(folder);
    let has_settings = folder.has("pytest.ini") || folder.text(MANIFEST).contains("tool.pytest");
    if files.is_empty() && !has_settings {
        return None;
    }
    let in_settings = has_settings || SETTINGS.iter().any(|file| folder.text(file).contains("pytest"));
    if in_settings || folder.has("conftest.py") || lists.iter().any(|list| list.has("pytest")) {
        return Some("-m pytest".into());
    }
    if folder.has("manage.py") {
        return Some("manage.py test".into());
    }
    let uses_unittest = |file: &&PathBuf| folder.text(&file.to_string_lossy()).contains("unittest");
    let Some(start) = files.iter().filter(uses_unittest).find_map(|file| file.parent()) else {
        return Some("-m pytest".into());
    };
    let is_found = start == Path::new("") || folder.absolute().join(start).join("__init__.py").exists();
    Some(if is_found {
        "-m unittest".into()
    } else {
        format!("-m unittest discover -s {}", quoted(&start.to_string_lossy()))
    })
}

impl Workspace<'_> {
    /// The project's own installer if that is installed, and otherwise pip. Python is run from `folder`.
    fn installer(&self, folder: Folder) -> Installer {
        let root = self.root;
        let project = root.project;
        let settings = manifest(root);
        let is_poetry = root.has("poetry.lock") || find(&settings, "tool.poetry").is_some();
        let is_uv = root.has("uv.lock") || !is_poetry && find(&settings, "tool.uv").is_some();
        if is_uv && project.has_program("uv") {
            return self.uv();
        }
        let own = own_virtualenv(root);
        // An install there would lead the user's own imports to a worktree. Conda's base is active in every shell.
        let has_conda = project.env.has("CONDA_PREFIX") && project.env.get("CONDA_DEFAULT_ENV") != Some("base");
        let is_shared = own.is_none() && (project.env.has("VIRTUAL_ENV") || has_conda);
        // Without these variables, each worktree would leave a virtualenv behind in the tool's cache.
        let (prefix, setup) = if is_poetry && project.has_program("poetry") {
            let extras = self.flags(Kind::Extra, "--extras");
            ("poetry run ", format!("{}poetry install{extras}", with_variable("POETRY_VIRTUALENVS_IN_PROJECT=true")))
        } else if root.has("Pipfile") && project.has_program("pipenv") {
            ("pipenv run ", format!("{}pipenv install --dev", with_variable("PIPENV_VENV_IN_PROJECT=1")))
        } else if is_shared {
            ("", String::new())
        } else {
            return self.pip(own, folder);
        };
        Installer {
            setup: (!is_shared).then_some(setup),
            prefix: prefix.into(),
            python: format!("{prefix}python"),
            copy: (!is_shared).then(|| own.unwrap_or(".venv".into())),
        }
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &List<'_>> {
        self.installed.iter().filter(move |list| list.kind == kind)
    }

    fn flags(&self, kind: Kind, flag: &str) -> String {
        let names: std::collections::BTreeSet<_> = self.of_kind(kind).map(|list| list.name.as_str()).collect();
        names.into_iter().map(|name| format!(" {flag} {}", quoted(name))).collect()
    }

    /// uv fills a virtualenv as fast as it can be copied.
    fn uv(&self) -> Installer {
        let prefix = if self.lacks_pytest { "uv run --with pytest " } else { "uv run " };
        Installer {
            setup: Some(format!("uv {}", self.uv_arguments())),
            prefix: prefix.into(),
            python: format!("{prefix}python"),
            copy: None,
        }
    }

    fn uv_arguments(&self) -> String {
        let members = if self.projects.len() > 1 { " --all-packages" } else { "" };
        let extras = self.all_extras().unwrap_or_else(|| self.flags(Kind::Extra, "--extra"));
        format!("sync{members}{}{extras}", self.flags(Kind::Group, "--group"))
    }

    /// The flags for all extras, if CI installs them. Of those that conflict, it must leave some out.
    fn all_extras(&self) -> Option<String> {
        let line = self.root.project.ci_jobs().flat_map(str::lines).find(|line| line.contains("--all-extras"))?;
        let names = line.split("--no-extra ").skip(1).filter_map(|rest| rest.split_whitespace().next());
        let left_out: String = names.map(|name| format!(" --no-extra {}", quoted(name))).collect();
        let has_conflicts = find(&manifest(self.root), "tool.uv.conflicts").is_some();
        (!has_conflicts || !left_out.is_empty()).then(|| format!(" --all-extras{left_out}"))
    }

    fn pip(&self, own: Option<String>, folder: Folder) -> Installer {
        let name = own.clone().unwrap_or(".venv".into());
        let scripts_from = |from: Folder| {
            let way = way_between(from.path, &self.root.path.join(&name));
            format!("{}{SCRIPTS}", if cfg!(windows) { way.replace('/', "\\") } else { quoted(&way) })
        };
        let python = format!("{}python", scripts_from(self.root));
        let has_pip = ["pip", "pip.exe"].iter().any(|pip| self.root.has(&format!("{name}{SCRIPTS}{pip}")));
        let mut steps = Vec::new();
        if own.is_none() {
            steps.push(format!("{} -m venv .venv", if cfg!(windows) { "py" } else { "python3" }));
        }
        let lacks_pip = own.is_some() && !has_pip;
        if own.is_none() && self.root.has("uv.lock") && !self.lacks_pytest {
            // pip would take the newest versions, and not the locked ones.
            steps.push(format!("{python} -m pip install -q uv"));
            steps.push(format!("{python} -m uv {} --inexact --python {python}", self.uv_arguments()));
        } else if lacks_pip && self.root.project.has_program("uv") {
            steps.push(format!("uv pip install --python {python} -q {}", self.pip_arguments()));
        } else {
            steps.extend(lacks_pip.then(|| format!("{python} -m ensurepip")));
            let has_groups = self.of_kind(Kind::Group).next().is_some();
            steps.extend(has_groups.then(|| format!("{python} -m pip install -q {}", quoted(PIP_WITH_GROUPS))));
            steps.push(format!("{python} -m pip install -q {}", self.pip_arguments()));
        }
        let scripts = scripts_from(folder);
        let first = scripts.trim_end_matches(['/', '\\']);
        let path =
            if cfg!(windows) { format!("PATH={first};%PATH%") } else { format!("PATH=\"$PWD\"/{first}:\"$PATH\"") };
        Installer {
            setup: Some(steps.join(" && ")),
            prefix: with_variable(&path),
            python: format!("{scripts}python"),
            copy: Some(name),
        }
    }

    fn pip_arguments(&self) -> String {
        let way_to = |folder: Folder| way_between(self.root.path, folder.path);
        let in_folder = |list: &List, name: &str| match way_to(list.folder).as_str() {
            "." => name.to_owned(),
            way => format!("{way}/{name}"),
        };
        let mut arguments: Vec<_> =
            self.of_kind(Kind::File).map(|list| format!("-r {}", quoted(&in_folder(list, &list.name)))).collect();
        for project in self.projects.iter().filter(|project| is_package(**project)) {
            let own = self.of_kind(Kind::Extra).filter(|list| list.folder.path == project.path);
            let extras = own.map(|list| list.name.as_str()).collect::<Vec<_>>().join(",");
            let suffix = if extras.is_empty() { String::new() } else { format!("[{extras}]") };
            arguments.push(format!("-e {}", quoted(&format!("{}{suffix}", way_to(*project)))));
        }
        for list in self.of_kind(Kind::Group) {
            let file = if list.folder.path == self.root.path { String::new() } else { in_folder(list, MANIFEST) + ":" };
            arguments.push(format!("--group {}", quoted(&(file + &list.name))));
        }
        // pip cannot read these lists, so it gets their names, without the versions.
        let is_unread = |list: &&List| list.kind == Kind::Foreign || list.kind == Kind::Own && !is_package(list.folder);
        let unread = self.installed.iter().filter(is_unread).flat_map(|list| &list.packages);
        arguments.extend(unread.filter(|name| !["", "python"].contains(&name.as_str())).cloned());
        arguments.extend((self.lacks_pytest || arguments.is_empty()).then(|| "pytest".into()));
        arguments.join(" ")
    }
}

/// Relative to the folder.
fn own_virtualenv(folder: Folder) -> Option<String> {
    let active = active_virtualenvs(folder.project.top, folder.project.env);
    let active = active.iter().filter_map(|path| path.strip_prefix(folder.path).ok()?.to_str());
    active.chain([".venv", "venv", "env"]).find(|name| is_virtualenv(&folder.absolute().join(name))).map(String::from)
}
