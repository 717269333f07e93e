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
const UNFIT: [&str; 9] = ["docker", "docker-compose", "sudo", "curl", "install", "watch", "--fix", "--write", "-w"];

pub struct Task {
    /// Such as `make test`.
    pub step: Step,
    pub is_in_ci: bool,
}

pub fn tests(folder: Folder) -> Option<Task> {
    let script = || {
        let name = TEST_SCRIPTS.into_iter().find(|name| cfg!(unix) && folder.absolute().join(name).is_file())?;
        Some(Task { step: folder.step(format!("./{name}")), is_in_ci: false })
    };
    find(folder, &["test", "tests"]).or_else(|| find(folder, &["check"])).or_else(script)
}

pub fn extras(folder: Folder) -> Vec<(Extra, Task)> {
    EXTRAS.into_iter().filter_map(|(kind, names)| Some((kind, find(folder, names)?))).collect()
}

fn find(folder: Folder, names: &[&str]) -> Option<Task> {
    RUNNERS.into_iter().find_map(|(program, files)| {
        let text = folder.text(files.iter().find(|file| folder.has(file))?);
        let is_fit = |body: String| !UNFIT.iter().any(|word| mentions(&body, word));
        let name = names.iter().find(|name| body_of(&text, name, program == "task").is_some_and(is_fit))?;
        let line = format!("{program} {name}");
        Some(Task { is_in_ci: folder.project.ci_says(&line), step: folder.step(line) })
    })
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
