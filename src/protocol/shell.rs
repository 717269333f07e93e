//! What only a shell asks and is told. The extension never sees these.

use crate::model::{Agent, AgentId, Attempt, Item, Turn};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// What `offshoot run` adds to a spawn. It is the user's own word, so it may name a command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ShellOrder {
    /// Chosen by the shell, so that an item that is asked for again is found and not started.
    pub agent: AgentId,
    pub item: Option<Item>,
    pub attempt: Option<Attempt>,
    /// The user chose no name, so a taken one gets a number.
    pub may_rename: bool,
    pub check: Option<String>,
    pub schema: Option<serde_json::Value>,
    pub cost_usd: Option<f64>,
}

/// An agent whose runs have all ended, from memory: a full disk may have refused its record.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Settled {
    #[cfg_attr(test, ts(type = "unknown"))]
    pub record: Agent,
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct MemberTurn {
    pub turn: Turn,
    /// Absent if it has never been started.
    pub agent: Option<Settled>,
}

/// An agent as `offshoot open` is to launch it.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Handover {
    #[cfg_attr(test, ts(type = "unknown"))]
    pub record: Agent,
    pub folder: PathBuf,
    /// The environment that was left for it, if any.
    pub env: Option<super::Env>,
}
