//! A batch has more items than memory should hold, so a settled one is unloaded, and recalled when it is named.

use super::Parent;
use super::occupation::Occupation;
use crate::model::{Agent, AgentId, Status};
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// What still counts of the agents that are only on disk.
#[derive(Default)]
pub struct Unloaded {
    cost: f64,
    name_hashes: HashSet<u64>,
}

fn hash(name: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(name)
}

impl Unloaded {
    pub fn add(&mut self, agent: &Agent) {
        self.cost += agent.cost();
        self.name_hashes.insert(hash(&agent.name));
    }

    pub(super) fn has_name(&self, name: &str) -> bool {
        self.name_hashes.contains(&hash(name))
    }
}

impl Parent {
    pub fn knows(&self, id: &AgentId) -> bool {
        self.agents.contains_key(id)
    }

    /// For an agent that was unloaded, and so has no run under way.
    pub fn recall(&mut self, agent: Agent) {
        if !self.knows(&agent.id) && !self.occupied.0.contains_key(&agent.id) {
            if agent.taken_over_at.is_some() {
                self.occupy(&agent.id, Occupation::TakenOver);
            }
            self.unloaded.cost -= agent.cost();
            self.unloaded.name_hashes.remove(&hash(&agent.name));
            self.agents.insert(agent.id.clone(), agent);
        }
    }

    pub(super) fn cost(&self) -> f64 {
        (self.unloaded.cost + self.agents().map(Agent::cost).sum::<f64>()).max(0.0)
    }

    /// Drops the agents whose results are delivered, and that no running agent has to be compared with for overlaps.
    pub fn unload(&mut self, is_stored: impl Fn(&AgentId) -> bool) {
        let running = self.agents().map(Agent::run).filter(|run| run.status() == Status::Running);
        let oldest_start = running.filter_map(|run| run.started_at).min();
        let may_overlap = |agent: &Agent| {
            let run = agent.run();
            !run.changed_files.is_empty() && run.end.as_ref().zip(oldest_start).is_some_and(|(end, at)| end.at > at)
        };
        let is_needed = |agent: &Agent| {
            agent.is_outstanding()
                || self.occupied.0.contains_key(&agent.id)
                || may_overlap(agent)
                || self.is_member(&agent.id)
        };
        let unneeded = self.agents().filter(|agent| !is_needed(agent) && is_stored(&agent.id));
        for id in unneeded.map(|agent| agent.id.clone()).collect::<Vec<AgentId>>() {
            let agent = self.forget(&id);
            self.unloaded.add(&agent);
        }
    }
}
