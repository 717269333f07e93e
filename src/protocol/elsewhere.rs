//! The agents of other parents, as the Control Tower asks for them with `offshoot elsewhere`.

use super::AgentView;
use crate::model::{AgentId, Millis};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::path::PathBuf;

#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ElsewhereQuery {
    /// The session that asks. Its own agents are left out.
    pub parent: String,
    /// A folder in the project whose waiting agents are wanted. Without it, all agents of all projects are.
    pub project: Option<PathBuf>,
    /// Agents that are on the screen, and stay there when they no longer wait.
    pub shown: HashSet<AgentId>,
    /// The parents of the batches of which every item is wanted.
    pub opened: HashSet<String>,
    /// Whether to find out which changes conflict with each other, which can take long.
    pub compares: bool,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Elsewhere {
    pub agents: Vec<AgentView>,
    pub batches: Vec<BatchView>,
    pub warnings: Vec<String>,
}

/// The figures cover all its items, also those that were not asked for.
#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct BatchView {
    pub parent: String,
    pub name: String,
    pub task: String,
    pub created_at: Millis,
    pub items: usize,
    pub failed: usize,
    pub cost: f64,
}
