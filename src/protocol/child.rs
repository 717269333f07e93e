//! What crosses to a child.

use crate::model::CallRules;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The variable that holds a `ChildRole`, as JSON.
pub const ROLE_VARIABLE: &str = "OFFSHOOT_CHILD";
/// The variable that holds an `Equipment`, as JSON.
pub const EQUIPMENT_VARIABLE: &str = "OFFSHOOT_EQUIPMENT";
/// The variable that holds a `Route`, as JSON.
pub const ROUTE_VARIABLE: &str = "OFFSHOOT_ROUTE";
/// The variable that tells `offshoot confined` its scope.
pub const SCOPE_VARIABLE: &str = "OFFSHOOT_SCOPE";
/// The variable that holds the script for `offshoot confined run`.
pub const SCRIPT_VARIABLE: &str = "OFFSHOOT_SCRIPT";
/// Every confined process has this variable.
pub const CONFINED_VARIABLE: &str = "OFFSHOOT_CONFINED";
/// The notice with which the shared worker says that it listens.
pub const WORKER_LISTENING: &str = "offshoot-worker-listening";

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ChildRole {
    Fresh,
    Fork {
        tools: Vec<String>,
        read_only: bool,
        /// The parent's session id, under which providers have cached the conversation.
        cache_key: String,
        template_list: String,
        worktree: Option<WorktreeBounds>,
    },
    Worker {
        socket: PathBuf,
        /// Variables that are for the worker's own start, and that its agents' commands must not inherit.
        own_variables: Vec<String>,
    },
}

/// Offshoot's own tools and guards inside an agent.
#[derive(Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Equipment {
    pub has_git_tool: bool,
    pub can_ask: bool,
    /// 0 is none.
    pub turn_limit: u32,
    /// For an agent in a worktree: where the parent finds its context files.
    pub parent_context_folder: Option<PathBuf>,
    pub omits_global_context: bool,
    /// Its provider may refuse a user message straight after a tool's result.
    pub keeps_message_order: bool,
    pub call_rules: CallRules,
    /// The agent's name, if the user has opened it.
    pub taken_over: Option<String>,
    pub worktree_bounds: Option<WorktreeBounds>,
    pub worktree_rules: Option<WorktreeRules>,
    pub confined: Option<Confined>,
}

/// How a child reaches its confinement: by running `program confined …`, with `scope` in `SCOPE_VARIABLE`.
#[derive(PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Confined {
    pub program: PathBuf,
    pub scope: String,
}

/// What an agent in a worktree must know in every request.
#[derive(PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WorktreeRules {
    /// Their first sentence. A conversation that has it needs no repetition.
    pub opening: String,
    pub whole: String,
    /// What is known only once the worktree has been set up. It may be empty.
    pub warning: String,
}

/// The user's checkout, which `edit` and `write` must leave alone, and the agent's copy of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct WorktreeBounds {
    pub checkout: PathBuf,
    pub worktree: PathBuf,
}

/// One agent's session in the shared worker.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct SessionSpec {
    /// The variable by which this agent's processes are found and ended.
    pub marker: BTreeMap<String, String>,
    /// Marks them in a second way.
    pub bash_prefix: String,
    /// How its commands' environment differs from the worker's. A variable without a value is removed.
    pub variables: BTreeMap<String, Option<String>>,
    pub cwd: PathBuf,
    pub trusted: bool,
    pub session_file: PathBuf,
    pub prompt_file: PathBuf,
    pub provider: String,
    pub model: String,
    pub thinking: String,
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    pub skills: Vec<PathBuf>,
    pub context_files: bool,
    pub equipment: Option<Equipment>,
    pub route: Option<crate::model::Route>,
}

/// The part of Pi's RPC that the supervisor speaks. The first and the last are for the shared worker alone.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum ChildCommand {
    Open(Box<SessionSpec>),
    GetState,
    Prompt {
        id: String,
        message: String,
        #[cfg_attr(test, ts(type = "\"steer\""))]
        streaming_behavior: &'static str,
    },
    ExtensionUiResponse {
        id: String,
        #[serde(flatten)]
        answer: super::DialogAnswer,
    },
    ClearQueue,
    Abort,
    Close,
}
