//! A parent, as it describes itself when it asks for an agent.

use super::Runtime;
use crate::model::{ParentSetup, Trust};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::num::NonZeroU32;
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
    /// Every usable model in the user's scope, as `provider/id`.
    pub models: Vec<String>,
    pub has_model_scope: bool,
    /// What Pi's resolver makes of each name of a model that the request involves.
    pub model_meanings: BTreeMap<String, ModelMeaning>,
    pub skills: BTreeMap<String, PathBuf>,
    pub setup: ParentSetup,
    /// Providers whose key came from `--api-key`.
    pub transient_keys: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum ModelMeaning {
    Model { provider: String, id: String, thinking: Option<String>, is_listed: bool, has_key: bool },
    Ambiguous,
    Unknown,
}

/// Another model for an agent that has ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct ModelSwitch {
    pub name: String,
    pub caller: Caller,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SpawnOptions {
    pub template: Option<String>,
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub worktree: Option<bool>,
    /// The name or id of the agent whose waiting changes it starts from.
    pub from: Option<String>,
    pub restrictions: Option<Restrictions>,
}

/// What another extension wants taken away from an agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Restrictions {
    /// It can only lower the limit that would apply.
    pub turns: Option<NonZeroU32>,
    /// No extensions, skills or context files.
    pub is_isolated: bool,
    pub needs_worktree: bool,
}
