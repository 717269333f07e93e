//! While the user has an agent's conversation open, nothing else writes to it or to its worktree.

use super::occupation::Occupation;
use super::{ClientId, Effect, PaneLaunch, Parent};
use crate::model::{Agent, AgentId, Millis, Run, Standing};
use anyhow::Result;

/// How long a pane may take to start.
const PANE_START: Millis = 20_000;

impl Parent {
    pub(super) fn await_pane(&mut self, client: ClientId, id: &AgentId, launch: Box<PaneLaunch>) -> Result<()> {
        self.check_available(client, id)?;
        self.occupy(id, Occupation::AwaitingPane { launch, until: self.now.steady + PANE_START });
        Ok(())
    }

    pub fn pane_launch(&self, id: &AgentId) -> Option<&PaneLaunch> {
        if let Occupation::AwaitingPane { launch, .. } = self.occupied.0.get(id)? { Some(launch) } else { None }
    }

    pub fn taken_over(&self) -> impl Iterator<Item = &Agent> {
        let open = self.occupied.0.iter().filter(|(_, one)| matches!(one, Occupation::TakenOver));
        open.map(|(id, _)| self.agent(id))
    }

    /// After a take-over that was never handed back, one run covers both.
    pub(super) fn take_over(&mut self, client: ClientId, id: &AgentId) -> Result<()> {
        if !self.taken_over().any(|agent| agent.id == *id) {
            self.check_available(client, id)?;
        }
        self.occupy(id, Occupation::TakenOver);
        let now = self.now.wall;
        self.edit(id).taken_over_at.get_or_insert(now);
        Ok(())
    }

    pub(super) fn closed_by_user(&mut self, id: AgentId) {
        if let Some(occupation @ Occupation::TakenOver) = self.occupied.0.get_mut(&id) {
            *occupation = Occupation::HandBack;
            self.effects.push(Effect::HandBack(id));
        }
    }

    pub(super) fn handed_back(&mut self, id: AgentId, run: Option<Run>, changes: Option<Standing>) {
        self.vacate(&id);
        let agent = self.edit(&id);
        (agent.taken_over_at, agent.changes) = (None, changes);
        if let Some(run) = run {
            let index = agent.runs.len();
            agent.runs.push(run);
            self.effects.push(Effect::Concluded((id, index)));
        }
    }
}
