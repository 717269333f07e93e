//! What it takes to start a child, besides its record.

use super::{LIMITS_VARIABLE, ProcessLimits};
use crate::model::{Installation, Routes};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A parent adds its `Routes`, as JSON, to the environment that it sends: they hold keys too. No command gets it.
pub const ROUTES_VARIABLE: &str = "OFFSHOOT_ROUTES";
/// The same for the flags that it was given for its extensions, as a list.
pub const FLAGS_VARIABLE: &str = "OFFSHOOT_FLAGS";
/// The variables by which multiplexers name themselves in their panes.
pub const PANE_NAMES: [&str; 3] = ["TMUX", "STY", "ZELLIJ_SESSION_NAME"];
/// Those that an agent started with, a line each. A process of its that has others came from another multiplexer.
pub const OWN_PANE_VARIABLE: &str = "OFFSHOOT_PANE";
/// These point git at one repository, as in a hook, or change what its paths mean. No git of Offshoot's gets them, and
/// nothing in a worktree.
pub const REPOSITORY_VARIABLES: [&str; 21] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_PREFIX",
    "GIT_CONFIG",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
    "GIT_SHALLOW_FILE",
    "GIT_GRAFT_FILE",
    "GIT_REPLACE_REF_BASE",
    "GIT_ATTR_SOURCE",
    "GIT_LITERAL_PATHSPECS",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_DIFF_OPTS",
    "GIT_REFLOG_ACTION",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Runtime {
    pub env: Env,
    /// Absent from the command line, which uses the agent's last Pi.
    pub pi: Option<Installation>,
    /// The socket on which the command line lends its terminal to a landing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(test, ts(skip))]
    pub terminal: Option<std::path::PathBuf>,
}

/// Environment variables. They hold keys, so they stay in memory, and can be given to a command but not printed.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Env(BTreeMap<String, String>);

impl std::fmt::Debug for Env {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "Env({} variables)", self.0.len())
    }
}

impl Env {
    pub fn of_this_process() -> Env {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Env(std::env::vars_os().filter_map(text).collect()).with_own_limits()
    }

    /// Whatever is started with these variables then has the limits of this process, whoever starts it.
    pub fn with_own_limits(mut self) -> Env {
        self.set(LIMITS_VARIABLE, serde_json::json!(ProcessLimits::of_this_process()).to_string());
        self
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.0.insert(name.to_owned(), value.into());
    }

    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// What makes the other into these variables. One that is to be removed has no value.
    pub fn changes_from(&self, other: &Env) -> BTreeMap<String, Option<String>> {
        let changed = self.0.keys().chain(other.0.keys()).filter(|name| self.get(name) != other.get(name));
        changed.map(|name| (name.clone(), self.0.get(name).cloned())).collect()
    }

    /// These variables, but with the other's for those that describe a terminal or a pane.
    pub fn in_terminal_of(mut self, other: &Env) -> Env {
        let starts = ["TERM", "COLORTERM", "COLUMNS", "LINES", "TMUX", "ZELLIJ", "HERDR_", "REX_"];
        let is_local = |name: &str| starts.iter().any(|start| name.starts_with(start));
        self.0.retain(|name, _| !is_local(name));
        self.0.extend(other.0.clone().into_iter().filter(|(name, _)| is_local(name)));
        self
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn routes(&self) -> Routes {
        self.0.get(ROUTES_VARIABLE).and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
    }

    /// A stored flag with its value, if it takes one and the parent has sent that.
    pub fn whole_flag(&self, stored: &str) -> Option<String> {
        if !matches!(stored.split_once('='), Some((_, ""))) {
            return Some(stored.to_owned());
        }
        let flags: Vec<String> = serde_json::from_str(self.get(FLAGS_VARIABLE)?).ok()?;
        flags.into_iter().find(|flag| flag.starts_with(stored))
    }

    /// The command gets these variables, and no others.
    pub fn apply_to(&self, command: &mut std::process::Command) {
        let panes = PANE_NAMES.iter().filter_map(|name| Some(format!("{name}={}\n", self.get(name)?)));
        command
            .env_clear()
            .envs(&self.0)
            .env_remove(ROUTES_VARIABLE)
            .env_remove(FLAGS_VARIABLE)
            .env(OWN_PANE_VARIABLE, String::from_iter(panes));
    }
}

#[test]
fn a_runtime_prints_no_variable() {
    let mut runtime = Runtime::default();
    runtime.env.set("API_KEY", "sk-secret");
    assert_eq!(format!("{runtime:?}"), "Runtime { env: Env(1 variables), pi: None, terminal: None }");
}
