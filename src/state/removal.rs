//! An agent leaves the state before its files go, so that nothing can resume it meanwhile.

use super::occupation::Occupation;
use super::{ClientId, Effect, Parent};
use crate::model::{Agent, AgentId};
use anyhow::Result;

impl Parent {
    pub(super) fn remove(&mut self, client: ClientId, id: &AgentId) -> Result<()> {
        self.check_available(client, id)?;
        let agent = self.forget(id);
        self.occupy(id, Occupation::Removal(Box::new(agent)));
        self.effects.push(Effect::Hide(id.to_owned()));
        Ok(())
    }

    pub(super) fn removal_ended(&mut self, id: AgentId, is_gone: bool) {
        if let Some(Occupation::Removal(agent)) = self.vacate(&id).filter(|_| !is_gone) {
            self.agents.insert(id.clone(), *agent);
            self.changed.insert(id);
        }
    }

    /// The agent must be idle.
    pub(super) fn forget(&mut self, id: &AgentId) -> Agent {
        let agent = self.agents.remove(id).expect("inputs name known agents");
        self.claims.retain(|claimed, _| agent.runs.iter().all(|run| run.id != *claimed));
        self.waits.iter_mut().for_each(|wait| wait.forget(id));
        agent
    }
}
