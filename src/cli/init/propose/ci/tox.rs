//! The environments of a `tox.ini`, as jobs. tox itself would install all packages anew for each check.

use super::super::shell::{self, Variables};
use super::{FOR_TESTS, Job, is_special};
use crate::wording::text::shell_line;
use std::path::Path;

pub fn jobs(text: &str) -> Vec<Job> {
    let text = format!("\n{}", text.replace("\\\n", " "));
    let sections = text.split("\n[").filter_map(|section| section.strip_prefix("testenv")?.split_once(']'));
    sections.map(|(name, body)| job(name.strip_prefix(':').unwrap_or("test"), body)).collect()
}

fn job(name: &str, body: &str) -> Job {
    let mut script = Vec::new();
    script.extend(lines_of(body, "deps").map(|requirement| format!("pip install {}", as_arguments(requirement))));
    script.extend(lines_of(body, "extras").map(|extra| format!("pip install .[{extra}]")));
    script.extend(lines_of(body, "dependency_groups").map(|group| format!("pip install --group {group}")));
    let settings = lines_of(body, "setenv").chain(lines_of(body, "set_env")).filter_map(|line| line.split_once('='));
    let for_tests = settings.filter(|(name, _)| FOR_TESTS.contains(&name.trim()));
    let assignments: String = for_tests.map(|(name, value)| format!("{}={} ", name.trim(), value.trim())).collect();
    // A command that begins with a dash may fail.
    let commands = lines_of(body, "commands").filter(|line| !line.starts_with('-'));
    script.extend(commands.map(|line| format!("{assignments}{line}")));

    let mut variables = Variables::default();
    for (name, value) in [("envpython", "python"), ("env_python", "python"), ("toxinidir", "."), ("tox_root", ".")] {
        variables.set(name, value);
    }
    let script = script.join("\n").replace("{posargs:", "{posargs:-").replace('{', "${");
    let is_elsewhere = ["changedir", "change_dir"].iter().any(|key| lines_of(body, key).next().is_some());
    let commands = if is_elsewhere { Vec::new() } else { shell::commands(&script, Path::new(""), &variables) };
    Job { name: name.to_lowercase(), is_special: is_special(name), commands }
}

/// The lines of a key's value, without those that are only for some environments, such as `py39: old`.
fn lines_of<'a>(body: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let mut lines = body.lines();
    let first = lines.find_map(|line| line.split_once('=').filter(|(name, _)| name.trim_end() == key));
    let further = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '#']));
    let is_conditional = |line: &str| line.split(' ').next().is_some_and(|word| word.ends_with(':'));
    let all = first.map(|(_, value)| value).into_iter().chain(further).map(str::trim);
    all.filter(move |line| !line.is_empty() && !line.starts_with(['#', ';']) && !is_conditional(line))
}

fn as_arguments(requirement: &str) -> String {
    match requirement.strip_prefix("-r") {
        Some(file) => format!("-r {file}"),
        None => shell_line([requirement.split(" #").next().unwrap_or_default()]),
    }
}
