//! Where a Python project lists what its tests need, and which of those lists to install.

use super::project::Folder;
use toml::{Table, Value};

pub const MANIFEST: &str = "pyproject.toml";
/// Always installed. An empty name stands for the project's own dependencies.
const FOR_RUNNING: [&str; 2] = ["", "dev"];
/// Of each kind of list, the first with one of these names is installed.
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

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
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
    pub kind: Kind,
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

pub fn lists_of(folder: Folder) -> Vec<List> {
    let manifest = manifest(folder);
    let list = |kind, name: &str, packages| List { folder, kind, name: name.to_owned(), packages };
    let named = |path| find(&manifest, path).and_then(Value::as_table).into_iter().flatten();
    let mut lists = Vec::new();
    for path in ["project.dependencies", "tool.poetry.dependencies"] {
        lists.extend(find(&manifest, path).map(|own| list(Kind::Own, "", packages_in(own))));
    }
    let poetry_groups = named("tool.poetry.group").filter_map(|(_, group)| group.get("dependencies"));
    let older = ["tool.poetry.dev-dependencies", "tool.uv.dev-dependencies"].map(|path| find(&manifest, path));
    lists.extend(
        poetry_groups.chain(older.into_iter().flatten()).map(|group| list(Kind::Foreign, "", packages_in(group))),
    );
    lists.extend(named("dependency-groups").map(|(name, group)| list(Kind::Group, name, packages_in(group))));
    lists.extend(
        named("project.optional-dependencies").map(|(name, extra)| list(Kind::Extra, name, packages_in(extra))),
    );
    for name in REQUIREMENTS.into_iter().filter(|name| folder.has(name)) {
        lists.push(list(Kind::File, name, folder.text(name).lines().map(package_name).collect()));
    }
    let pipfile = folder.text("Pipfile").parse::<Table>().unwrap_or_default();
    let for_pipenv = ["packages", "dev-packages"].into_iter().filter_map(|key| pipfile.get(key));
    lists.extend(for_pipenv.map(|packages| list(Kind::Foreign, "", packages_in(packages))));
    lists
}

/// The lists for running and testing, and for each of these tools the smallest list that has it.
pub fn to_install<'a>(lists: &[List<'a>], tools: &[&str]) -> Vec<List<'a>> {
    let is_for_tests = |list: &List| {
        let is_sibling = |other: &&List| other.kind == list.kind && other.folder.path == list.folder.path;
        let exists = |name: &&str| lists.iter().filter(is_sibling).any(|other| other.name == *name);
        FOR_TESTS.into_iter().find(exists) == Some(&list.name)
    };
    let is_basic = |list: &&List| match list.kind {
        Kind::File => true,
        Kind::Extra => is_for_tests(list),
        _ => FOR_RUNNING.contains(&list.name.as_str()) || is_for_tests(list),
    };
    let mut chosen: Vec<_> = lists.iter().filter(is_basic).cloned().collect();
    for tool in tools {
        if !chosen.iter().any(|list| list.has(tool)) {
            chosen.extend(lists.iter().filter(|list| list.has(tool)).min_by_key(|list| list.packages.len()).cloned());
        }
    }
    chosen
}
