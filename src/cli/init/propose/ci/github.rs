//! The jobs of a GitHub workflow, with its matrix, variables, conditions and actions worked in.

use super::super::shell::{self, Command, Variables};
use super::super::words::{is_among, is_named};
use super::{FOR_TESTS, Job, entries, is_special, items, text_of};
use crate::home::read_text;
use serde_json::Value;
use std::path::Path;

/// What well-known actions run. A variable is one of the action's inputs.
const ACTIONS: [(&str, &str); 12] = [
    ("golangci/golangci-lint-action", "golangci-lint run"),
    ("dominikh/staticcheck-action", "staticcheck ./..."),
    ("pre-commit/action", "pre-commit run --all-files"),
    ("j178/prek-action", "pre-commit run --all-files"),
    ("astral-sh/ruff-action", "ruff ${args:-check}"),
    ("jakebailey/pyright-action", "pyright"),
    ("psf/black", "black --check ${src:-.}"),
    ("actions-rs/cargo", "cargo ${command} ${args}"),
    ("gradle/gradle-build-action", "./gradlew ${arguments}"),
    ("nick-fields/retry", "${command}"),
    ("nick-invision/retry", "${command}"),
    ("coactions/setup-xvfb", "${run}"),
];
/// A step under a condition with one of these does not run for an ordinary change on Linux.
const UNUSUAL: &str = "windows macos darwin nightly failure tags schedule release";
/// An action may use another, and so in the end itself.
const DEEPEST_ACTION: usize = 2;

pub fn jobs(top: &Path, name: &str, workflow: &Value) -> Vec<Job> {
    if !judges_changes(&workflow["on"]) {
        return Vec::new();
    }
    let runs_only_on = |names: &str, job: &Value| {
        let systems = Scope::of_job(top, workflow, job).variables.values(&as_shell(&text_of(&job["runs-on"])));
        systems.is_some_and(|systems| systems.iter().all(|system| is_named(names, system)))
    };
    let is_all_on_macos = entries(&workflow["jobs"]).all(|(_, job)| runs_only_on("macos", job));
    let read = |(id, job): (&String, &Value)| {
        let scope = Scope::of_job(top, workflow, job);
        let is_elsewhere = !is_all_on_macos && runs_only_on("windows macos", job);
        let steps = steps_of(workflow, job);
        let has_nightly = steps.iter().any(|step| step["with"]["toolchain"] == "nightly" || uses(step, "@nightly"));
        let is_unusual = has_nightly || !job["services"].is_null() || job["continue-on-error"] == true;
        Job {
            name: id.to_lowercase(),
            is_special: is_special(name) || is_special(id) || is_unusual || is_elsewhere || is_skipped(job),
            commands: steps.iter().flat_map(|step| scope.commands(step, DEEPEST_ACTION)).collect(),
        }
    };
    entries(&workflow["jobs"]).map(read).collect()
}

fn judges_changes(triggers: &Value) -> bool {
    let is_for_tags = !triggers["push"]["tags"].is_null() && triggers["push"]["branches"].is_null();
    let listed = items(triggers).iter().filter_map(Value::as_str);
    let mut names = listed.chain(entries(triggers).map(|(name, _)| name.as_str()));
    names.any(|name| is_among("pull_request merge_group workflow_call", name) || name == "push" && !is_for_tags)
}

fn uses(step: &Value, action: &str) -> bool {
    step["uses"].as_str().is_some_and(|used| used.contains(action))
}

/// A job that waits for a build mostly fetches its files, so it begins with the steps of that build.
fn steps_of<'a>(workflow: &'a Value, job: &'a Value) -> Vec<&'a Value> {
    let builds = items(&job["needs"]).iter().filter_map(Value::as_str).filter(|id| is_named("build", id));
    builds.flat_map(|id| items(&workflow["jobs"][id]["steps"])).chain(items(&job["steps"])).collect()
}

fn is_skipped(step: &Value) -> bool {
    let condition = text_of(&step["if"]);
    let rules_out = |part: &str| match part.contains('!') {
        true => is_named("linux ubuntu", part),
        false => is_named(UNUSUAL, part),
    };
    condition == "false" || condition.split("||").all(|choice| choice.split("&&").any(rules_out))
}

/// Writes each `${{ expression }}` as a variable of the shell's. One that computes something stays unknown.
fn as_shell(text: &str) -> String {
    let Some((before, rest)) = text.split_once("${{") else { return text.to_owned() };
    let (expression, after) = rest.split_once("}}").unwrap_or((rest, ""));
    let name = expression.trim().trim_start_matches("env.");
    let is_name = name.chars().all(|letter| letter.is_alphanumeric() || "._-".contains(letter));
    format!("{before}${{{}}}{}", if is_name { name } else { "computed_flags" }, as_shell(after))
}

/// Each value in a matrix's entry, under a name such as `matrix.job.target`.
fn add_leaves(variables: &mut Variables, name: &str, value: &Value) {
    match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(key, inner)| add_leaves(variables, &format!("{name}.{key}"), inner));
        }
        leaf => variables.add(name, &as_shell(&text_of(leaf))),
    }
}

fn add_matrix(variables: &mut Variables, matrix: &Value) {
    let axes: Vec<_> = entries(matrix).filter(|(key, _)| !is_among("include exclude", key)).collect();
    for (key, values) in &axes {
        items(values).iter().for_each(|value| add_leaves(variables, &format!("matrix.{key}"), value));
    }
    let included = items(&matrix["include"]);
    for (key, value) in included.iter().flat_map(entries) {
        // Some combinations do without a value that only an included one has.
        let is_everywhere = axes.is_empty() && included.iter().all(|other| !other[key].is_null());
        if !is_everywhere && matrix[key].is_null() {
            variables.add(&format!("matrix.{key}"), "");
        }
        add_leaves(variables, &format!("matrix.{key}"), value);
    }
}

/// What a step has from the workflow and the job around it.
#[derive(Clone)]
struct Scope<'a> {
    top: &'a Path,
    variables: Variables,
    folder: String,
}

impl<'a> Scope<'a> {
    fn of_job(top: &'a Path, workflow: &Value, job: &Value) -> Scope<'a> {
        let folder = [job, workflow].iter().find_map(|outer| outer["defaults"]["run"]["working-directory"].as_str());
        let mut scope = Scope { top, variables: Variables::default(), folder: folder.unwrap_or(".").to_owned() };
        scope.add_defaults(&workflow["on"]["workflow_call"]["inputs"]);
        scope.add("", &workflow["env"]);
        scope.add("", &job["env"]);
        add_matrix(&mut scope.variables, &job["strategy"]["matrix"]);
        scope
    }

    fn add(&mut self, prefix: &str, values: &Value) {
        for (name, value) in entries(values) {
            self.variables.set(&format!("{prefix}{name}"), &as_shell(&text_of(value)));
        }
    }

    fn add_defaults(&mut self, inputs: &Value) {
        for (name, input) in entries(inputs).filter(|(_, input)| !input["default"].is_null()) {
            self.variables.set(&format!("inputs.{name}"), &as_shell(&text_of(&input["default"])));
        }
    }

    fn commands(&self, step: &Value, depth: usize) -> Vec<Command> {
        if is_skipped(step) || step["continue-on-error"] == true {
            return Vec::new();
        }
        let mut scope = self.clone();
        scope.add("", &step["env"]);
        let folder =
            [&step["working-directory"], &step["with"]["working-directory"]].into_iter().find_map(Value::as_str);
        scope.folder = folder.map_or(scope.folder, String::from);
        let Some(action) = step["uses"].as_str() else { return scope.run(&as_shell(&text_of(&step["run"]))) };
        if let Some((_, script)) = ACTIONS.iter().find(|(name, _)| action.split('@').next() == Some(name)) {
            scope.add("", &step["with"]);
            return scope.run(script);
        }
        let definition = self.local_action(action).filter(|_| depth > 0).unwrap_or_default();
        scope.add_defaults(&definition["inputs"]);
        scope.add("inputs.", &step["with"]);
        items(&definition["runs"]["steps"]).iter().flat_map(|inner| scope.commands(inner, depth - 1)).collect()
    }

    fn local_action(&self, action: &str) -> Option<Value> {
        let folder = self.top.join(shell::within(Path::new(""), action.strip_prefix("./")?)?);
        let text = ["action.yml", "action.yaml"].iter().find_map(|name| read_text(&folder.join(name)).ok())?;
        serde_saphyr::from_str(&text).ok()
    }

    /// In each folder that the matrix names.
    fn run(&self, script: &str) -> Vec<Command> {
        let assigned = |name: &str| match self.variables.values(&format!("${name}"))?.as_slice() {
            [value] => Some(format!("{name}={}", shlex::try_quote(value).ok()?)),
            _ => None,
        };
        let assignments: Vec<_> = FOR_TESTS.into_iter().filter_map(assigned).collect();
        let named = self.folder.replace("${{ github.workspace }}", ".");
        let ways = self.variables.values(&as_shell(&named)).unwrap_or_default();
        let folders = ways.iter().filter_map(|way| shell::within(Path::new(""), way));
        let commands = folders.flat_map(|folder| shell::commands(script, &folder, &self.variables));
        commands.map(|command| Command { words: [assignments.clone(), command.words].concat(), ..command }).collect()
    }
}
