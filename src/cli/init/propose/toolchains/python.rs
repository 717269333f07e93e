//! The part for a Python project: with uv, Poetry, Pipenv or pip, alone or in a uv workspace.

use super::super::part::{Kind, Part, quoted, way_between, with_variable};
use super::super::project::Folder;
use super::python_needs::{List, MANIFEST, Needs, Source, find, lists_of, manifest};
use crate::environment::{active_virtualenvs, is_virtualenv};
use std::path::{Path, PathBuf};

const SCRIPTS: &str = if cfg!(windows) { "\\Scripts\\" } else { "/bin/" };
const SETTINGS: [&str; 5] = [MANIFEST, "setup.py", "setup.cfg", "tox.ini", "pytest.ini"];
/// The first pip that can install a dependency group.
const PIP_WITH_GROUPS: &str = "pip>=25.1";

/// A tool counts if the project installs it, and either has settings for it or runs it in CI.
struct Tool {
    kind: Kind,
    package: &'static str,
    /// What marks its settings, or a task that runs it, in a shared file.
    section: &'static str,
    files: &'static [&'static str],
}

const TOOLS: [Tool; 7] = [
    Tool { kind: Kind::Types, package: "mypy", section: "mypy]", files: &["mypy.ini", ".mypy.ini"] },
    Tool { kind: Kind::Types, package: "pyright", section: "tool.pyright", files: &["pyrightconfig.json"] },
    Tool { kind: Kind::Types, package: "basedpyright", section: "tool.basedpyright", files: &[] },
    Tool { kind: Kind::Types, package: "ty", section: "[tool.ty", files: &["ty.toml"] },
    Tool { kind: Kind::Lint, package: "ruff", section: "tool.ruff", files: &["ruff.toml", ".ruff.toml"] },
    Tool { kind: Kind::Lint, package: "flake8", section: "[flake8]", files: &[".flake8"] },
    Tool { kind: Kind::Format, package: "ruff", section: "ruff format", files: &[] },
];

/// One virtualenv serves a project, or all members of a workspace.
struct Workspace<'a> {
    root: Folder<'a>,
    /// With the root.
    projects: Vec<Folder<'a>>,
    installed: Vec<List<'a>>,
    /// What the check needs, and no list names.
    unlisted: Vec<String>,
}

/// How a virtualenv is filled and used.
#[derive(Default)]
struct Installer {
    setup: Option<String>,
    /// Goes before a program to run it in the virtualenv.
    prefix: String,
    python: String,
    /// Whether that Python starts without the virtualenv on its PATH.
    is_python_bare: bool,
    /// The virtualenv to copy, relative to the root.
    copy: Option<String>,
}

pub fn part(folder: Folder, commands: &[Vec<String>]) -> Part {
    let root = folder.workspace_root(members_of);
    let projects = [vec![root], members_of(root)].concat();
    let lists: Vec<_> = projects.iter().flat_map(|project| lists_of(*project)).collect();
    let runner = test_runner(folder, &lists);
    let Needs { installed, unlisted } = Needs::of(root, &lists, commands);
    let installer = Workspace { root, projects: projects.clone(), installed, unlisted }.installer(folder);
    let python = |arguments: &str| folder.step(format!("{} {arguments}", installer.python));
    // Such a manifest only holds the settings of a tool, or the members of a workspace.
    let is_bare = runner.is_none() && !is_package(folder) && (lists.is_empty() || projects.len() > 1);
    let tools = tools_of(folder, root, &lists).into_iter().filter(|_| !is_bare);
    let mut extras: Vec<_> =
        tools.map(|tool| (tool.kind, python(&arguments_of(tool, folder, &installer.python)))).collect();
    // The hooks then run on a service of their own, which no workflow shows.
    if runner.is_some() && folder.has(".pre-commit-config.yaml") && !folder.project.ci.says("pre-commit") {
        extras.push((Kind::Lint, python("-m pre_commit run --all-files")));
    }
    let needs_path = installer.is_python_bare && has_commands(folder);
    let tests_prefix = if needs_path { installer.prefix.clone() } else { String::new() };
    let tests = runner.iter().map(|arguments| folder.step(format!("{tests_prefix}{} {arguments}", installer.python)));
    Part {
        setup: installer.setup.as_ref().map(|line| root.step(line)),
        tests: tests.collect(),
        tests_prefix,
        tests_are_a_guess: runner.as_deref() == Some("-m pytest") && !lists.iter().any(|list| list.has("pytest")),
        extras,
        copy: installer.copy.iter().map(|name| root.pattern(&format!("{name}/"))).collect(),
        runner_prefix: installer.prefix.clone(),
        spellings: ["python", "python3"].map(|name| (name, installer.python.clone())).into(),
        covers_below: runner.is_some(),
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

/// Its tests may then start those commands, which must be on the PATH.
fn has_commands(folder: Folder) -> bool {
    let is_declared = |text: String| text.contains("console_scripts") || text.contains(".scripts]");
    [MANIFEST, "setup.py", "setup.cfg"].iter().any(|file| is_declared(folder.text(file)))
}

/// The first tool of each kind.
fn tools_of(folder: Folder, root: Folder, lists: &[List]) -> Vec<&'static Tool> {
    let has_settings = |tool: &Tool, place: Folder| {
        tool.files.iter().any(|file| place.has(file))
            || SETTINGS.iter().any(|file| place.text(file).contains(tool.section))
    };
    let counts = |tool: &&Tool| {
        let is_set_up = has_settings(tool, folder) || has_settings(tool, root);
        // Many projects use ruff only as a linter.
        let is_in_ci = tool.kind != Kind::Format && folder.project.ci.says(tool.package);
        (is_set_up || is_in_ci) && lists.iter().any(|list| list.has(tool.package))
    };
    let first = |kind| TOOLS.iter().filter(counts).find(|tool| tool.kind == kind);
    [Kind::Types, Kind::Lint, Kind::Format].into_iter().filter_map(first).collect()
}

fn arguments_of(tool: &Tool, folder: Folder, python: &str) -> String {
    match tool.package {
        "ruff" if tool.kind == Kind::Format => "-m ruff format --check".into(),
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
        let suits_uv = root.has("uv.lock") || find(&settings, "tool.uv").is_some();
        let is_uv = suits_uv && (!is_poetry || settings.get("project").is_some() && !root.has("poetry.lock"));
        if is_uv && project.has_program("uv") {
            return self.uv();
        }
        let own = own_virtualenv(root);
        // An install there would lead the user's own imports to a worktree. Conda's base is active in every shell.
        let has_conda = project.env.has("CONDA_PREFIX") && project.env.get("CONDA_DEFAULT_ENV") != Some("base");
        let is_shared = own.is_none() && (project.env.has("VIRTUAL_ENV") || has_conda);
        // Without these variables, each worktree would leave a virtualenv behind in the tool's cache.
        let (prefix, setup) = if is_poetry && project.has_program("poetry") {
            let extras = self.flags(Source::Extra, "--extras");
            ("poetry run ", format!("{}poetry install{extras}", with_variable("POETRY_VIRTUALENVS_IN_PROJECT=true")))
        } else if root.has("Pipfile") && project.has_program("pipenv") {
            ("pipenv run ", format!("{}pipenv install --dev", with_variable("PIPENV_VENV_IN_PROJECT=1")))
        } else if is_shared {
            ("", String::new())
        } else {
            return self.pip(own, folder);
        };
        Installer {
            setup: (!is_shared).then(|| setup + &self.and_unlisted(&format!("{prefix}pip install -q"))),
            prefix: prefix.into(),
            python: format!("{prefix}python"),
            copy: (!is_shared).then(|| own.unwrap_or(".venv".into())),
            is_python_bare: false,
        }
    }

    fn installed_from(&self, source: Source) -> impl Iterator<Item = &List<'_>> {
        self.installed.iter().filter(move |list| list.source == source)
    }

    fn flags(&self, source: Source, flag: &str) -> String {
        let names: std::collections::BTreeSet<_> = self.installed_from(source).map(|list| list.name.as_str()).collect();
        names.into_iter().map(|name| format!(" {flag} {}", quoted(name))).collect()
    }

    fn and_unlisted(&self, install: &str) -> String {
        let packages: String = self.unlisted.iter().map(|package| format!(" {}", quoted(package))).collect();
        if packages.is_empty() { packages } else { format!(" && {install}{packages}") }
    }

    /// uv fills a virtualenv as fast as it can be copied.
    fn uv(&self) -> Installer {
        Installer {
            setup: Some(format!("uv {}{}", self.uv_arguments(), self.and_unlisted("uv pip install -q"))),
            prefix: "uv run ".into(),
            python: "uv run python".into(),
            ..Installer::default()
        }
    }

    fn uv_arguments(&self) -> String {
        let members = if self.projects.len() > 1 { " --all-packages" } else { "" };
        let lists = self.projects.iter().flat_map(|project| lists_of(*project));
        let extras = lists.filter(|list| list.source == Source::Extra).count();
        let has_all = extras > 2 && extras == self.installed_from(Source::Extra).count();
        let extras = if has_all { " --all-extras".into() } else { self.flags(Source::Extra, "--extra") };
        format!("sync{members}{}{extras}", self.flags(Source::Group, "--group"))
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
        if own.is_none() && self.root.has("uv.lock") && !self.root.has("poetry.lock") {
            // pip would take the newest versions, and not the locked ones.
            steps.push(format!("{python} -m pip install -q uv"));
            let more = self.and_unlisted(&format!("{python} -m pip install -q"));
            steps.push(format!("{python} -m uv {} --inexact --python {python}{more}", self.uv_arguments()));
        } else if lacks_pip && self.root.project.has_program("uv") {
            steps.push(format!("uv pip install --python {python} -q {}", self.pip_arguments()));
        } else {
            steps.extend(lacks_pip.then(|| format!("{python} -m ensurepip")));
            let has_groups = self.installed_from(Source::Group).next().is_some();
            steps.extend(has_groups.then(|| format!("{python} -m pip install -q {}", quoted(PIP_WITH_GROUPS))));
            steps.push(format!("{python} -m pip install -q {}", self.pip_arguments()));
        }
        let scripts = scripts_from(folder);
        let first = scripts.trim_end_matches(['/', '\\']);
        let path =
            if cfg!(windows) { format!("PATH={first};%PATH%") } else { format!("PATH=\"$PWD\"/{first}:\"$PATH\"") };
        let prefix = with_variable(&path);
        let python = format!("{scripts}python");
        Installer { setup: Some(steps.join(" && ")), prefix, python, is_python_bare: true, copy: Some(name) }
    }

    fn pip_arguments(&self) -> String {
        let way_to = |folder: Folder| way_between(self.root.path, folder.path);
        let in_folder = |list: &List, name: &str| match way_to(list.folder).as_str() {
            "." => name.to_owned(),
            way => format!("{way}/{name}"),
        };
        let mut arguments: Vec<_> = self
            .installed_from(Source::File)
            .map(|list| format!("-r {}", quoted(&in_folder(list, &list.name))))
            .collect();
        for project in self.projects.iter().filter(|project| is_package(**project)) {
            let own = self.installed_from(Source::Extra).filter(|list| list.folder.path == project.path);
            let extras = own.map(|list| list.name.as_str()).collect::<Vec<_>>().join(",");
            let suffix = if extras.is_empty() { String::new() } else { format!("[{extras}]") };
            arguments.push(format!("-e {}", quoted(&format!("{}{suffix}", way_to(*project)))));
        }
        for list in self.installed_from(Source::Group) {
            let file = if list.folder.path == self.root.path { String::new() } else { in_folder(list, MANIFEST) + ":" };
            arguments.push(format!("--group {}", quoted(&(file + &list.name))));
        }
        // pip cannot read these lists, so it gets their names, without the versions.
        let is_unread =
            |list: &&List| list.source == Source::Foreign || list.source == Source::Own && !is_package(list.folder);
        let unread = self.installed.iter().filter(is_unread).flat_map(|list| &list.packages);
        arguments.extend(unread.filter(|name| !["", "python"].contains(&name.as_str())).cloned());
        arguments.extend(self.unlisted.iter().map(|package| quoted(package)));
        // pip refuses to install nothing.
        arguments.extend(arguments.is_empty().then(|| "pip".into()));
        arguments.join(" ")
    }
}

/// Relative to the folder.
fn own_virtualenv(folder: Folder) -> Option<String> {
    let active = active_virtualenvs(folder.project.top, folder.project.env);
    let active = active.iter().filter_map(|path| path.strip_prefix(folder.path).ok()?.to_str());
    active.chain([".venv", "venv", "env"]).find(|name| is_virtualenv(&folder.absolute().join(name))).map(String::from)
}
