//! `offshoot rm`. An agent leaves the state before its files go, so that nothing can resume it meanwhile.

use crate::model::{Agent, Landing, Remains};
use crate::protocol::{Frame, request};
use crate::state::{ClientId, Input, Ticket, check_not_taken_over};
use crate::store::retention;
use crate::supervisor::Supervisor;
use crate::supervisor::landing::Finished;
use crate::wording::receipt;
use crate::workspace::{self, Place};
use anyhow::{Context, Result, bail, ensure};

/// Refuses an agent whose removal would lose something.
pub fn check_removable(agent: &Agent, force: bool) -> Result<()> {
    check_not_taken_over(agent)?;
    let loses = agent.is_outstanding() || agent.has_waiting_changes() || agent.worktree_path().exists();
    ensure!(!agent.is_active() && (force || !loses), receipt::not_removable(agent));
    Ok(())
}

/// With its worktree and branch. The caller holds the parent's lease.
pub fn erase(agent: &Agent) -> Result<()> {
    if let Some((place, plan)) = Place::of(agent).zip(agent.spec.worktree.as_ref()) {
        let worktree = agent.worktree_path();
        if !plan.repository.join(".git").exists() && worktree.exists() {
            std::fs::remove_dir_all(&worktree).with_context(|| format!("Cannot remove {}", worktree.display()))?;
        } else if plan.repository.join(".git").exists()
            && (worktree.exists() || agent.has_waiting_changes())
            && let Landing::Discarded { remains: Some(Remains::Failed { error }), .. } =
                workspace::discard(&place, true)?
        {
            bail!("The worktree or branch of {} could not be removed: {error}", agent.name);
        }
        workspace::forget(&place)?;
    }
    retention::remove(agent)
}

impl Supervisor {
    pub fn remove(&mut self, ticket: Ticket, request::Remove { agent: id, force }: request::Remove) -> Result<()> {
        // A request that is repeated finds it gone.
        if !self.state.knows(&id) {
            self.reply::<request::Remove>(ticket, Ok(!self.shells.removing.contains(&id)));
            return Ok(());
        }
        let agent = self.state.agent(&id).clone();
        check_removable(&agent, force)?;
        if !self.state.is_at_rest(&id) {
            self.reply::<request::Remove>(ticket, Ok(false));
            return Ok(());
        }
        tracing::info!(agent = id, force, "removing");
        self.abandon_early(|early| early.id == id);
        self.state.forget(&id);
        self.unsaved.remove(&id);
        self.terminal_envs.remove(&id);
        self.shells.removing.insert(id);
        self.git_work.spawn_blocking(move || Finished::Remove(ticket, erase(&agent), Box::new(agent)));
        Ok(())
    }

    pub fn finish_removal(&mut self, ticket: Ticket, erased: Result<()>, agent: Agent) {
        self.shells.removing.remove(&agent.id);
        if erased.is_err() {
            self.state.recall(agent);
        }
        let all = Frame::Agents(self.state.agents().map(|agent| self.state.view(&agent.id)).collect());
        for (&client, pi) in self.connections.iter_mut().filter(|(_, connection)| connection.attached) {
            pi.send(&all);
            pi.send(&Frame::Owner(self.state.is_owner(client)));
        }
        // A wait for any result may now have none to wait for.
        self.feed(Input::Tick);
        self.reply::<request::Remove>(ticket, erased.map(|()| true));
    }

    pub fn retire(&mut self, _: ClientId, _: request::Retire) -> Result<bool> {
        let is_idle = !self.shells.is_anyone_waiting() && !self.state.agents().any(Agent::is_active);
        self.leaving |= is_idle;
        Ok(is_idle)
    }
}
