//! While an agent's changes are being landed, no run of it starts.

use super::{ClientId, Parent};
use crate::model::{Actor, AgentId, ChangesBrief, ChangesState, LandAction};
use anyhow::{Result, ensure};

impl Parent {
    /// `Input::Landed` must follow, unless this refuses.
    pub fn begin_landing(&mut self, client: ClientId, id: &str, action: LandAction, by: Actor) -> Result<()> {
        self.check_at_disposal(client, id)?;
        let agent = self.agent(id);
        let name = &agent.name;
        ensure!(!self.landing.contains(id), "The changes of {name} are being landed right now. Try again in a moment.");
        // The model is not told of a discard by the user, and must not overrule one.
        let is_discarded = agent.changes.is_some_and(|changes| changes.state == ChangesState::Discarded);
        ensure!(
            !(is_discarded && by == Actor::Model && action != LandAction::Discard),
            "The changes of {name} were discarded. Only the user can bring them back."
        );
        self.landing.insert(id.to_owned());
        Ok(())
    }

    pub(super) fn landed(&mut self, id: AgentId, changes: Option<ChangesBrief>) {
        self.landing.remove(&id);
        self.set_changes(&id, changes);
    }

    /// They have a file of their own, so the record is not saved.
    pub(super) fn set_changes(&mut self, id: &str, changes: Option<ChangesBrief>) {
        if let Some(agent) = self.agents.get_mut(id) {
            agent.changes = changes;
            self.changed.insert(id.to_owned());
        }
    }
}
