//! A batch has more items than memory should hold, so a settled one is let go, and recalled when it is named.

use super::Parent;
use super::occupation::Occupation;
use crate::model::{Agent, AgentId, Status};

impl Parent {
    pub fn knows(&self, id: &str) -> bool {
        self.agents.contains_key(id)
    }

    /// For an agent that was let go, and so has no run under way.
    pub fn recall(&mut self, agent: Agent) {
        if !self.knows(&agent.id) && !self.occupied.0.contains_key(&agent.id) {
            if agent.taken_over_at.is_some() {
                self.occupy(&agent.id, Occupation::TakenOver);
            }
            self.agents.insert(agent.id.clone(), agent);
        }
    }

    /// The agents whose results are delivered, and that no running agent has to be compared with for overlaps.
    pub fn spent(&self) -> Vec<AgentId> {
        let running = self.agents().map(Agent::run).filter(|run| run.status() == Status::Running);
        let oldest_start = running.filter_map(|run| run.started_at).min();
        let may_overlap = |agent: &Agent| {
            let run = agent.run();
            !run.changed_files.is_empty() && run.end.as_ref().zip(oldest_start).is_some_and(|(end, at)| end.at > at)
        };
        let is_spent =
            |agent: &&Agent| !agent.is_outstanding() && !self.occupied.0.contains_key(&agent.id) && !may_overlap(agent);
        self.agents().filter(is_spent).map(|agent| agent.id.clone()).collect()
    }
}
