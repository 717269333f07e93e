//! What a rehearsal has found out about changes that wait. It holds only while nothing that it saw has moved.

use super::ledger::{Ledger, Paths};
use super::verdict::{CommandsId, CopiesId};
use crate::model::{AgentId, Forecast, Trees};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rehearsal {
    /// The user's files, onto which the changes were merged.
    pub files: Trees,
    pub entrants: BTreeMap<AgentId, Entrant>,
    pub forecasts: BTreeMap<AgentId, Forecast>,
}

/// All of a change that sways a check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    trees: Trees,
    paths: Paths,
    commands: Option<CommandsId>,
    #[serde(default)]
    copies: CopiesId,
}

impl Entrant {
    /// None unless the ledger has changes that wait.
    pub fn of(ledger: &Ledger, commands: Option<CommandsId>, copies: CopiesId) -> Option<Entrant> {
        Some(Entrant { trees: ledger.waiting()?.trees.clone(), paths: ledger.waiting_paths(), commands, copies })
    }
}

impl Rehearsal {
    /// Whether each change that took part is among `waiting`, just as it was. The user's files must be the same too.
    pub fn is_about(&self, waiting: &BTreeMap<AgentId, Entrant>) -> bool {
        self.entrants.iter().all(|(id, entrant)| waiting.get(id) == Some(entrant))
    }
}
