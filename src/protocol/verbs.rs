//! What the internal verbs read and write.

use crate::model::Installation;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What `offshoot load` tells a session that starts.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Loaded {
    pub template_list: String,
    pub warnings: Vec<String>,
    pub activity: Activity,
    pub viewer: Viewer,
    pub notify: bool,
    pub news: Vec<super::News>,
    /// Whether the session has runs or results that need a supervisor.
    pub outstanding: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Activity {
    #[default]
    Rail,
    Line,
    Off,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Viewer {
    #[default]
    Overlay,
    Inline,
}

/// What `offshoot pane` reads. It answers with the name of the host that it used, or `null` if none applies.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PaneRequest {
    pub pi: Installation,
    pub pi_args: Vec<String>,
    pub cwd: PathBuf,
    pub question: String,
    pub session_id: String,
    /// The fork's session, which is moved to `session_file` once a host applies.
    pub snapshot: PathBuf,
    pub session_file: PathBuf,
}

/// The content of `live/<parent>.json`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Endpoint {
    pub socket: PathBuf,
    pub folder: PathBuf,
    /// Those of the supervisor's process.
    #[serde(default)]
    #[cfg_attr(test, ts(skip))]
    pub limits: super::ProcessLimits,
}

/// For a Pi, a failed `offshoot init` ends in a line with this and a JSON list: the paths that its commands were denied.
pub const NEEDS_WRITABLE: &str = "needs-writable:";

/// The advice when a hook or a signing key has a question that nobody could answer. The Control Tower offers to follow it.
pub const USE_A_TERMINAL: &str = "run `offshoot apply` in a terminal, where you can answer it";

/// What `offshoot propose` suggests for a project. An empty command is none.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Proposal {
    pub setup: String,
    pub check: String,
    pub copy: Vec<String>,
    pub notes: Vec<String>,
}
