//! Agents that one command runs under common rules, such as the items of a batch.

use super::{AgentId, derived_id};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct GroupRules {
    /// How many run at once.
    pub jobs: usize,
    /// No member starts once the parent's agents have cost this many dollars.
    pub budget: Option<f64>,
    pub retry_failed: bool,
}

/// Why a group starts no more members.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum GroupEnd {
    BudgetUsed,
    KeepsFailing,
    /// Its command cannot go on, and lets the running members finish.
    Closed,
    /// Its running members are stopped too.
    Stopped,
}

/// What a command is to do about a member that it has offered. After the first two it offers the member again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub enum Turn {
    Start,
    Resume,
    /// It has its outcome now.
    Ended,
    /// It had its outcome before.
    Stored,
    /// It needs another run, which would be refused. That fails this member alone.
    CannotResume,
    /// The group has ended first. The next command takes it up.
    Dropped,
}

/// One of several agents that try the same task. Landing one discards the others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub group: String,
    /// The agents' ids are derived from it, so each of them can find the others.
    pub group_id: String,
    /// From 1.
    pub number: u32,
    pub of: u32,
}

impl Attempt {
    pub fn agent_id(&self) -> AgentId {
        derived_id(&[&self.group_id, &self.number.to_string()]).into()
    }

    pub fn others(&self) -> impl Iterator<Item = Attempt> {
        (1..=self.of).filter(|number| *number != self.number).map(|number| Attempt { number, ..self.clone() })
    }
}
