//! What a supervisor sends.

use super::AgentView;
use crate::model::AgentId;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Frame {
    Reply {
        id: u64,
        /// The `Call::Reply` of the request with that id.
        #[cfg_attr(test, ts(type = "unknown"))]
        reply: Box<RawValue>,
    },
    Error {
        id: u64,
        message: String,
    },
    /// What the landing of the request with that id is doing.
    Progress {
        id: u64,
        text: String,
    },
    /// Every agent; follows `attach`.
    Agents(Vec<AgentView>),
    Agent(Box<AgentView>),
    Removed(AgentId),
    /// Whether this client holds the right to deliver.
    Owner(bool),
    Warning(String),
    /// For the command that feeds a batch: what the batch has cost so far.
    Cost(f64),
    /// Read the session file again, then apply these events: they rebuild what is still in flight.
    Resync {
        agent: AgentId,
        #[cfg_attr(test, ts(type = "unknown[]"))]
        events: Vec<Box<RawValue>>,
    },
    /// One of the child's events, untouched.
    Event {
        agent: AgentId,
        #[cfg_attr(test, ts(type = "unknown"))]
        event: Box<RawValue>,
    },
    /// Comes every few seconds, so that a long wait can be told from a supervisor that hangs.
    Alive(()),
    /// The supervisor ends on purpose.
    Bye(()),
}
