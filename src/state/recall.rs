//! A batch has more items than memory should hold, so a settled one is let go, and recalled when it is named.

use super::{ClientId, Parent};
use crate::model::{Agent, AgentId, Status};

impl Parent {
    pub fn knows(&self, id: &str) -> bool {
        self.agents.contains_key(id)
    }

    pub fn is_owner(&self, client: ClientId) -> bool {
        self.clients.is_owner(client)
    }

    pub fn is_landing(&self, id: &str) -> bool {
        self.landing.contains(id)
    }

    /// For an agent that was let go, and so has no run under way.
    pub fn recall(&mut self, agent: Agent) {
        self.agents.entry(agent.id.clone()).or_insert(agent);
    }

    /// Whether nothing in the state refers to it but its record.
    pub fn is_at_rest(&self, id: &str) -> bool {
        !self.agent(id).is_active()
            && self.is_unused(id)
            && !self.is_awaited(id)
            && self.agent(id).taken_over_at.is_none()
    }

    /// The agents whose results are delivered, and that no running agent has to be compared with for overlaps.
    pub fn spent(&self) -> Vec<AgentId> {
        let running = self.agents().map(Agent::run).filter(|run| run.status() == Status::Running);
        let oldest_start = running.filter_map(|run| run.started_at).min();
        let may_overlap = |agent: &Agent| {
            let run = agent.run();
            !run.changed_files.is_empty() && run.end.as_ref().zip(oldest_start).is_some_and(|(end, at)| end.at > at)
        };
        let is_spent = |agent: &&Agent| !agent.is_outstanding() && self.is_at_rest(&agent.id) && !may_overlap(agent);
        self.agents().filter(is_spent).map(|agent| agent.id.clone()).collect()
    }

    /// For an agent that `is_at_rest`.
    pub fn forget(&mut self, id: &str) {
        for run in self.agents.remove(id).into_iter().flat_map(|agent| agent.runs) {
            self.claims.remove(&run.id);
        }
    }
}
