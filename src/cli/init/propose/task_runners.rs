//! The tasks that a project has named for itself, in a Makefile or the like.

use super::part::{Extra, Step};
use super::project::{Folder, mentions};

/// Each program, and the names of its file. In all of them a task is a name and a colon, above indented lines.
const RUNNERS: [(&str, &[&str]); 3] = [
    ("make", &["GNUmakefile", "makefile", "Makefile"]),
    ("just", &["justfile", "Justfile", ".justfile"]),
    ("task", &["Taskfile.yml", "Taskfile.yaml"]),
];
const TEST_SCRIPTS: [&str; 4] = ["script/test", "scripts/test", "scripts/test.sh", "bin/test"];
const EXTRAS: [(Extra, &[&str]); 3] = [
    (Extra::Types, &["typecheck", "type-check", "types", "mypy"]),
    (Extra::Lint, &["lint"]),
    (Extra::Format, &["format-check", "fmt-check", "check-format", "check-fmt"]),
];
/// A task with one of these reaches beyond the worktree, rewrites files, or never ends.
#[rustfmt::skip]
const UNFIT: [&str; 12] = [
    "docker", "docker-compose", "sudo", "curl", "install", "get -u", "watch", "--fix", "--write", "-w", "rubocop -a",
    "rubocop -A",
];
/// These rewrite files, unless they are told only to check.
const FORMATTERS: [&str; 5] = ["ruff format", "black", "isort", "cargo fmt", "go fmt"];

pub struct Task {
    /// Such as `make test`.
    pub step: Step,
    pub is_in_ci: bool,
}

pub fn tests(folder: Folder) -> Option<Task> {
    let task = find(folder, &["test", "tests"]).or_else(|| find(folder, &["check"]));
    [task, test_script(folder)].into_iter().flatten().min_by_key(|task| !task.is_in_ci)
}

/// Such a script often sets variables that the tests need.
fn test_script(folder: Folder) -> Option<Task> {
    let name = TEST_SCRIPTS.into_iter().find(|name| cfg!(unix) && folder.absolute().join(name).is_file())?;
    let text = folder.text(name);
    let commands: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    let through_bash = format!("bash {name}");
    let line = if folder.project.ci_says(&through_bash) { through_bash } else { format!("./{name}") };
    is_fit(&commands.join("\n")).then(|| Task { step: folder.step(line), is_in_ci: folder.project.ci_says(name) })
}

pub fn extras(folder: Folder) -> Vec<(Extra, Task)> {
    EXTRAS.into_iter().filter_map(|(kind, names)| Some((kind, find(folder, names)?))).collect()
}

fn find(folder: Folder, names: &[&str]) -> Option<Task> {
    RUNNERS.into_iter().find_map(|(program, files)| {
        let text = folder.text(files.iter().find(|file| folder.has(file))?);
        let can_run = |name: &&&str| with_prerequisites(&text, name, program == "task").is_some_and(|all| is_fit(&all));
        let name = names.iter().find(can_run)?;
        let line = format!("{program} {name}");
        Some(Task { is_in_ci: folder.project.ci_says(&line), step: folder.step(line) })
    })
}

fn is_fit(commands: &str) -> bool {
    let formats = |line: &str| FORMATTERS.iter().any(|name| mentions(line, name));
    let rewrites = |line: &str| formats(line) && !line.contains("--check") && !line.contains("--diff");
    !UNFIT.iter().any(|word| mentions(commands, word)) && !commands.lines().any(rewrites)
}

/// The body of a task, and those of all that run before it.
fn with_prerequisites(text: &str, name: &str, is_yaml: bool) -> Option<String> {
    let mut bodies = vec![body_of(text, name, is_yaml)?];
    let mut next = 0;
    while let Some(body) = bodies.get(next) {
        let named = body.lines().next().and_then(|head| head.split_once(':')).map_or("", |(_, rest)| rest);
        let found: Vec<_> = named.split_whitespace().filter_map(|name| body_of(text, name, is_yaml)).collect();
        for body in found {
            if !bodies.contains(&body) {
                bodies.push(body);
            }
        }
        next += 1;
    }
    Some(bodies.join("\n"))
}

/// What a task depends on and runs. In YAML, the tasks themselves are indented.
fn body_of(text: &str, name: &str, is_yaml: bool) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let head = lines.find(|line| {
        let rule = line.split_once(':').filter(|(before, rest)| !before.contains('=') && !rest.starts_with('='));
        let is_named =
            rule.is_some_and(|(before, _)| before.split_whitespace().any(|word| word.trim_start_matches('@') == name));
        is_named && (indent(line) > 0) == is_yaml
    })?;
    let body = lines.take_while(|line| indent(line) > indent(head));
    let without_comment = |line: &'_ str| line.split('#').next().unwrap_or_default().to_owned();
    Some(std::iter::once(head).chain(body).map(without_comment).collect::<Vec<_>>().join("\n"))
}
