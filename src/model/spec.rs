//! How an agent's child is launched.

use super::{LimitOverrides, Origins, Routes, WorktreePlan};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Offshoot's own tool for a repository's diff and history.
pub const GIT_TOOL: &str = "git_read";
/// Pi's own extension for MCP servers.
pub const MCP: &str = "builtin:mcp";
pub const READ_ONLY_TOOLS: [&str; 5] = ["read", "grep", "find", "ls", GIT_TOOL];

/// How to start the parent's own Pi, and where Offshoot's extension is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub program: PathBuf,
    /// Set when `program` is Node.
    pub script: Option<PathBuf>,
    pub extension_folder: PathBuf,
}

/// Whether the project's own extensions and settings may load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Given,
    #[default]
    Withheld,
    /// The project had nothing that Pi guards, so nobody was asked. That vouches for nothing that is added later.
    Unasked,
}

/// Everything that decides how an agent's child is launched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The parent's working folder.
    pub cwd: PathBuf,
    pub trust: Trust,
    pub template: Option<String>,
    pub provider: String,
    pub model: String,
    pub thinking: String,
    /// `None` leaves the choice to Pi's normal activation.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    pub skills: Vec<PathBuf>,
    pub extensions: Vec<String>,
    pub context_files: bool,
    pub launcher: Vec<String>,
    pub shared: bool,
    /// The template's limits. The configuration supplies the rest at each run.
    pub limits: LimitOverrides,
    pub worktree: Option<WorktreePlan>,
    pub fork: Option<Fork>,
    /// The likely reason, should the child be unable to use its model.
    pub model_hint: Option<String>,
    /// Whether it may end a run with a question to its parent.
    #[serde(default)]
    pub ask: bool,
    /// The user's shell command that readies a new worktree.
    #[serde(default)]
    pub setup: Option<String>,
    /// The user's shell command that judges the work.
    #[serde(default)]
    pub check: Option<String>,
    /// The user's shell command that runs before a worktree is removed.
    #[serde(default)]
    pub teardown: Option<String>,
    /// Whether the user has set `checkMerged` to false.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skips_merged_check: bool,
    #[serde(default)]
    pub origins: Origins,
    /// Ignored files that a worktree gets besides those of `.worktreeinclude`, in that file's syntax.
    #[serde(default)]
    pub copy: Vec<String>,
    /// The JSON Schema that its answer must fit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<serde_json::Value>,
    /// The parent's flags for the extensions that are inherited from it. A value may be a key, so a flag that
    /// has one ends at its `=`, and the environment carries the rest.
    #[serde(default)]
    pub extension_flags: Vec<String>,
    /// Leaves out the context file of Pi's agent folder.
    #[serde(default)]
    pub omits_global_context: bool,
    #[serde(default)]
    pub call_rules: CallRules,
    /// What the parent's extensions did to the way to each model, without the values.
    #[serde(default)]
    pub routes: Routes,
    #[serde(default)]
    pub confinement: super::Confinement,
}

/// What the child checks before each call of a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct CallRules {
    /// Tools whose every call needs the user's yes. `*` matches any characters.
    pub asked: Vec<String>,
    /// For a path outside the working folder.
    pub outside: Permission,
    /// For the third call in a row with the same arguments.
    pub repeated: Permission,
    pub max_calls: Option<u32>,
    /// The longest that a shell command may take.
    pub command_seconds: Option<f64>,
}

/// From lenient to strict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[default]
    Allow,
    Ask,
    Deny,
}

/// What the parent has loaded, for an agent to inherit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ParentSetup {
    /// Paths, without Offshoot and Pi's built-in ones.
    pub extensions: Vec<String>,
    /// Without their values.
    pub extension_flags: Vec<String>,
    pub has_context_files: bool,
    pub has_mcp: bool,
    /// Names and patterns of the tools that it can reach besides its active ones: by search, by script, or once
    /// their server has connected.
    pub indirect_tools: Vec<String>,
    /// From `--exclude-tools`.
    pub excluded_tools: Vec<String>,
}

impl Spec {
    pub fn model_name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    pub fn is_read_only(&self) -> bool {
        self.tools.as_ref().is_some_and(|tools| tools.iter().all(|tool| READ_ONLY_TOOLS.contains(&tool.as_str())))
    }

    /// Whether it loads this file, by itself or as part of a package or folder.
    pub fn loads_extension(&self, file: &str) -> bool {
        self.extensions.iter().any(|own| Path::new(file).starts_with(own))
    }

    /// Whether the user has said what a worktree needs, so that what it lacks is no news.
    pub fn is_set_up(&self) -> bool {
        self.setup.is_some() || matches!(self.origins.check, Some(super::Origin::Init(_)))
    }

    /// Whether a landing runs the check on what it has merged.
    pub fn checks_merged(&self) -> bool {
        self.check.is_some() && !self.skips_merged_check
    }

    pub fn is_private(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.kind == ForkKind::Private)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub kind: ForkKind,
    /// Pi's own flags that load it as the parent did.
    pub pi_args: Vec<String>,
    /// The parent's template list, which is part of the cached prefix.
    pub template_list: String,
    /// How many session entries came from the parent.
    pub inherited: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum ForkKind {
    Full,
    ReadOnly,
    /// Read-only, and for the user's eyes alone.
    Private,
}
