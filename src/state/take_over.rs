//! While the user has an agent's conversation open, nothing else writes to it or to its worktree.

use super::{ClientId, Effect, Parent};
use crate::model::{Agent, AgentId, ChangesBrief, Run};
use anyhow::{Result, ensure};

pub fn check_not_taken_over(agent: &Agent) -> Result<()> {
    ensure!(
        agent.taken_over_at.is_none(),
        "{} is taken over: the user has it open in another Pi. It is free again when that Pi quits.",
        agent.name
    );
    Ok(())
}

impl Parent {
    pub fn check_settled(&self, id: &str) -> Result<()> {
        let agent = self.agent(id);
        ensure!(!agent.is_active(), "{} is still working. Wait for its result, or stop it.", agent.name);
        Ok(())
    }

    /// Whether this client may take it over, or land its changes.
    pub fn check_at_disposal(&self, client: ClientId, id: &str) -> Result<()> {
        self.check_control(client)?;
        self.check_settled(id)?;
        check_not_taken_over(self.agent(id))
    }

    /// Whether its last process has gone, and its changes are not being landed.
    pub fn is_unused(&self, id: &str) -> bool {
        !self.processes.contains_key(id) && !self.landing.contains(id)
    }

    /// After a take-over that was never handed back, one run covers both.
    pub(super) fn taken_over(&mut self, id: &str) {
        let now = self.now.wall;
        self.edit(id).taken_over_at.get_or_insert(now);
    }

    pub(super) fn handed_back(&mut self, id: AgentId, run: Option<Run>, changes: Option<ChangesBrief>) {
        let agent = self.edit(&id);
        (agent.taken_over_at, agent.changes) = (None, changes);
        if let Some(run) = run {
            let index = agent.runs.len();
            agent.runs.push(run);
            self.effects.push(Effect::Concluded((id, index)));
        }
    }
}
