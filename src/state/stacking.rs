//! An agent that starts from another's changes waits for that agent, and does not start if that does not finish.

use super::{Effect, Parent};
use crate::model::{Agent, AgentId, Cause};
use anyhow::{Result, bail, ensure};

/// Whether `first` has changes that `second` can start from, or may come to have some.
pub fn check_first(first: &Agent, second: &Agent) -> Result<()> {
    let name = &first.name;
    let Some(theirs) = &first.spec.worktree else {
        bail!("{name} has no worktree: whatever it changed is in your files already. Start without it.")
    };
    ensure!(
        second.spec.worktree.as_ref().is_some_and(|ours| ours.repository == theirs.repository),
        "{name} works on another checkout, {}. Start from there.",
        theirs.repository.display()
    );
    super::check_not_taken_over(first)?;
    if first.is_active() {
        ensure!(first.parent == second.parent, "{name} is still working for another session. Wait for its result.");
    } else {
        ensure!(first.has_waiting_changes(), "{name} has no waiting changes to start from. Start without it.");
    }
    Ok(())
}

impl Parent {
    /// The agent that its next worktree is made from. With changes of its own, it has its start already.
    fn first_of(&self, id: &AgentId) -> Option<&Agent> {
        let agent = self.agent(id);
        self.agents.get(&agent.on_top_of().filter(|_| agent.changes.is_none())?.id)
    }

    /// The agent for which a queued run has to wait.
    pub fn waits_for(&self, id: &AgentId) -> Option<&Agent> {
        let is_queued = || self.agent(id).is_active() && self.agent(id).run().started_at.is_none();
        self.first_of(id).filter(|first| is_queued() && (first.is_active() || self.is_landing(&first.id)))
    }

    /// For the runs that have ended in this step. A run that is ended here may have followers of its own.
    pub(super) fn end_followers_of_unfinished(&mut self) {
        let mut at = 0;
        while let Some(effect) = self.effects.get(at) {
            at += 1;
            let Effect::Concluded((id, _)) = effect else { continue };
            let first = self.agent(id);
            if !first.is_active() && !first.run().has_succeeded() {
                let cause = Cause::FirstDidNotFinish { name: first.name.clone() };
                let follows = |queued: &&AgentId| self.first_of(queued).is_some_and(|other| other.id == first.id);
                for follower in self.queue.iter().filter(follows).cloned().collect::<Vec<_>>() {
                    self.stop(&follower, cause.clone());
                }
            }
        }
    }
}
