//! The pipelines of GitLab, CircleCI, Travis, Azure and Buildkite, which are alike enough to be read as one.

use super::super::shell::{self, Variables};
use super::{Job, entries, is_special, items, text_of};
use serde_json::Value;
use std::path::Path;

/// These hold commands, in the order in which they run.
const SCRIPT_KEYS: [&str; 8] = ["install", "before_script", "script", "steps", "run", "bash", "command", "commands"];

/// A job is whatever has a script or steps, however deep it lies.
pub fn jobs(name: &str, value: &Value) -> Vec<Job> {
    if let Value::Array(items) = value {
        return items.iter().flat_map(|item| jobs(name, item)).collect();
    }
    if value["script"].is_null() && value["steps"].is_null() {
        return entries(value).flat_map(|(name, inner)| jobs(name, inner)).collect();
    }
    let mut variables = Variables::default();
    entries(&value["variables"]).for_each(|(name, text)| variables.set(name, &text_of(text)));
    let has_service = !value["services"].is_null() || items(&value["docker"]).len() > 1;
    let is_special = is_special(name) || has_service || value["allow_failure"] == true || value["when"] == "manual";
    // The lines of a script share one shell, but each step has its own.
    let scripts = match &value["steps"] {
        Value::Null => vec![script_in(value)],
        steps => items(steps).iter().map(script_in).collect(),
    };
    let commands = scripts.iter().flat_map(|script| shell::commands(script, Path::new(""), &variables)).collect();
    vec![Job { name: name.to_lowercase(), is_special, commands }]
}

fn script_in(value: &Value) -> String {
    if !value.is_object() {
        return text_of(value);
    }
    let folder = ["working_directory", "workingDirectory"].iter().find_map(|key| value[key].as_str());
    let entering = folder.filter(|folder| !folder.starts_with(['~', '/'])).map(|folder| format!("cd {folder}"));
    let lines = SCRIPT_KEYS.iter().flat_map(|key| items(&value[key])).map(script_in);
    entering.into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}
