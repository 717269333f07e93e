//! A parent, as it describes itself when it asks for an agent.

use super::Runtime;
use crate::model::Trust;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The parent at the moment of a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub runtime: Runtime,
    pub cwd: PathBuf,
    pub trust: Trust,
    pub session_file: Option<PathBuf>,
    pub anchor: Option<String>,
    pub provider: String,
    pub model: String,
    pub thinking: String,
    /// The active tools; for a fresh agent, without Offshoot's own.
    pub tools: Vec<String>,
    /// Every usable model, as `provider/id`.
    pub models: Vec<String>,
    pub skills: BTreeMap<String, PathBuf>,
    /// Providers that an extension registered, and whether it also supplies their models.
    pub extension_providers: BTreeMap<String, bool>,
    /// Providers whose key came from `--api-key`.
    pub transient_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SpawnOptions {
    pub template: Option<String>,
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub worktree: Option<bool>,
}
