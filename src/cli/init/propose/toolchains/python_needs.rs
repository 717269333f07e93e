//! Where a Python project lists what its tests need, and which of those lists to install.

use super::super::project::Folder;
use super::super::words::{has_any, is_among, operands, program_name, values_of};
use toml::{Table, Value};

pub const MANIFEST: &str = "pyproject.toml";
/// Always installed. An empty name stands for the project's own dependencies.
const FOR_RUNNING: [&str; 2] = ["", "dev"];
/// From each source, the first with one of these names is installed.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];
const REQUIREMENTS: [&str; 10] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "requirements/dev.txt",
];
/// The programs that come from packages of the same name.
const PROGRAMS: &str = "pytest nose2 coverage mypy pyright basedpyright ty pyrefly ruff flake8 pylint black isort tox nox \
    hatch pre-commit invoke";
/// CI installs these for itself.
const FOR_CI: &str = "pip setuptools wheel uv poetry pipenv pdm build twine virtualenv coveralls codecov tox tox-gh \
    tox-gh-actions tox-uv nox hatch";
const PIP_VALUES: &str = "-r --requirement -c --constraint -e --editable --group -i --index-url --extra-index-url -f \
    --python --resolution --only-binary --no-binary --upgrade-strategy --extra";

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// What the project's installer brings without being asked.
    Own,
    /// A list of Poetry's or Pipenv's, or uv's older one. pip cannot read these.
    Foreign,
    Group,
    Extra,
    File,
}

#[derive(Clone)]
pub struct List<'a> {
    pub folder: Folder<'a>,
    pub source: Source,
    pub name: String,
    /// The names of its packages.
    pub packages: Vec<String>,
}

impl List<'_> {
    pub fn has(&self, package: &str) -> bool {
        self.packages.iter().any(|listed| listed == package)
    }
}

pub fn manifest(folder: Folder) -> Value {
    Value::Table(folder.text(MANIFEST).parse::<Table>().unwrap_or_default())
}

/// `path` has a dot between its keys.
pub fn find<'a>(manifest: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(manifest, |table, key| table.get(key))
}

fn package_name(requirement: &str) -> String {
    let is_in_name = |letter: &char| letter.is_alphanumeric() || "-_.".contains(*letter);
    requirement.trim().chars().take_while(is_in_name).collect::<String>().to_lowercase()
}

/// Poetry has a table where the standard has a list.
fn packages_in(list: &Value) -> Vec<String> {
    match list {
        Value::Array(items) => items.iter().filter_map(Value::as_str).map(package_name).collect(),
        Value::Table(table) => table.keys().map(|name| package_name(name)).collect(),
        _ => Vec::new(),
    }
}

fn list_in_file<'a>(folder: Folder<'a>, name: &str) -> List<'a> {
    let packages = folder.text(name).lines().map(package_name).collect();
    List { folder, source: Source::File, name: name.to_owned(), packages }
}

/// `setup.py` is a program, so it only tells which of the usual extras it has.
fn extras_in_setup(folder: Folder) -> Vec<&'static str> {
    let setup = folder.text("setup.cfg") + &folder.text("setup.py").replace('\'', "\"");
    let is_key = |name: &&str| setup.contains(&format!("\n{name} =")) || setup.contains(&format!("\"{name}\":"));
    FOR_TESTS.into_iter().filter(|_| setup.contains("extras_require")).filter(is_key).collect()
}

pub fn lists_of(folder: Folder) -> Vec<List> {
    let manifest = manifest(folder);
    let list = |source, name: &str, packages| List { folder, source, name: name.to_owned(), packages };
    let named = |path| find(&manifest, path).and_then(Value::as_table).into_iter().flatten();
    let mut lists = Vec::new();
    for path in ["project.dependencies", "tool.poetry.dependencies"] {
        lists.extend(find(&manifest, path).map(|own| list(Source::Own, "", packages_in(own))));
    }
    let poetry_groups = named("tool.poetry.group").filter_map(|(_, group)| group.get("dependencies"));
    let older = ["tool.poetry.dev-dependencies", "tool.uv.dev-dependencies"].map(|path| find(&manifest, path));
    lists.extend(
        poetry_groups.chain(older.into_iter().flatten()).map(|group| list(Source::Foreign, "", packages_in(group))),
    );
    lists.extend(named("dependency-groups").map(|(name, group)| list(Source::Group, name, packages_in(group))));
    lists.extend(
        named("project.optional-dependencies").map(|(name, extra)| list(Source::Extra, name, packages_in(extra))),
    );
    lists.extend(named("tool.poetry.extras").map(|(name, extra)| list(Source::Extra, name, packages_in(extra))));
    lists.extend(extras_in_setup(folder).into_iter().map(|name| list(Source::Extra, name, Vec::new())));
    lists.extend(REQUIREMENTS.into_iter().filter(|name| folder.has(name)).map(|name| list_in_file(folder, name)));
    let pipfile = folder.text("Pipfile").parse::<Table>().unwrap_or_default();
    let for_pipenv = ["packages", "dev-packages"].into_iter().filter_map(|key| pipfile.get(key));
    lists.extend(for_pipenv.map(|packages| list(Source::Foreign, "", packages_in(packages))));
    lists
}

/// What to install for a check.
pub struct Needs<'a> {
    pub installed: Vec<List<'a>>,
    /// As pip takes them.
    pub unlisted: Vec<String>,
}

impl<'a> Needs<'a> {
    /// The lists for running and testing, those that the commands install, and whatever has the programs that they start.
    pub fn of(root: Folder<'a>, lists: &[List<'a>], commands: &[Vec<String>]) -> Needs<'a> {
        let is_install = |words: &&Vec<String>| has_any("pip pip3 poetry pdm", words) && has_any("install", words);
        let installs: Vec<_> = commands.iter().filter(|words| is_install(words) || has_any("uv", words)).collect();
        let settings = manifest(root);
        let has_conflicts = find(&settings, "tool.uv.conflicts").is_some();
        let own_name = find(&settings, "project.name").and_then(Value::as_str);
        let is_wanted =
            |list: &&List| is_basic(list, lists) || installs.iter().any(|words| names(words, list, has_conflicts));
        let mut needs = Needs { installed: lists.iter().filter(is_wanted).cloned().collect(), unlisted: Vec::new() };
        for file in installs.iter().flat_map(|words| values_of("-r --requirement", words)) {
            let file = file.trim_start_matches("./");
            if root.has(file) && needs.installed.iter().all(|list| list.name != file) {
                needs.installed.push(list_in_file(root, file));
            }
        }
        let through_pip = commands.iter().filter(is_install).filter(|words| has_any("pip pip3", words));
        let named = through_pip
            .flat_map(|words| operands(PIP_VALUES, words).into_iter().skip_while(|word| *word != "install").skip(1));
        let is_package = |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '@']);
        for requirement in named.filter(is_package).filter(|word| !is_among(FOR_CI, &package_name(word))) {
            needs.add(requirement, &[]);
        }
        let others = commands.iter().filter(|words| !is_install(words) && !has_any("sync", words));
        for word in others.flat_map(|words| operands("--group --extra --only-group", words)) {
            let program = program_name(word).replace('_', "-");
            if is_among(PROGRAMS, &program) && own_name != Some(&program) {
                needs.add(&program, lists);
            }
        }
        needs
    }

    /// Through the smallest of these lists that has it, since that knows its version and its plugins.
    fn add(&mut self, requirement: &str, lists: &[List<'a>]) {
        let name = package_name(requirement);
        if self.installed.iter().any(|list| list.has(&name))
            || self.unlisted.iter().any(|one| package_name(one) == name)
        {
            return;
        }
        match lists.iter().filter(|list| list.has(&name)).min_by_key(|list| list.packages.len()) {
            Some(list) => self.installed.push(list.clone()),
            None => self.unlisted.push(requirement.to_owned()),
        }
    }
}

fn is_basic(list: &List, all: &[List]) -> bool {
    let is_sibling = |other: &&List| other.source == list.source && other.folder.path == list.folder.path;
    let exists = |name: &&str| all.iter().filter(is_sibling).any(|other| other.name == *name);
    let is_for_tests = FOR_TESTS.into_iter().find(exists) == Some(&list.name);
    match list.source {
        Source::File => true,
        Source::Extra => is_for_tests,
        _ => FOR_RUNNING.contains(&list.name.as_str()) || is_for_tests,
    }
}

/// Whether an install names this list. Of extras that conflict, it must leave some out.
fn names(install: &[String], list: &List, has_conflicts: bool) -> bool {
    let is_listed =
        |values: Vec<&str>| values.iter().flat_map(|value| value.split([',', ' '])).any(|name| name == list.name);
    let in_brackets = install.iter().filter_map(|word| word.strip_prefix('.')?.split(['[', ']']).nth(1)).collect();
    let left_out = values_of("--no-extra", install);
    let takes_all = has_any("--all-extras", install) && (!has_conflicts || !left_out.is_empty());
    match list.source {
        Source::Group => is_listed(values_of("--group --only-group", install)),
        Source::Extra if takes_all => !is_listed(left_out),
        Source::Extra => is_listed(in_brackets) || is_listed(values_of("--extra --extras -E", install)),
        _ => false,
    }
}
