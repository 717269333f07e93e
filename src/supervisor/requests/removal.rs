//! `offshoot rm`.

use crate::model::{Agent, Landing, LandingNote};
use crate::os::job::Job;
use crate::protocol::request;
use crate::state::{ClientId, Input, Ticket, check_not_taken_over};
use crate::store::retention;
use crate::supervisor::Supervisor;
use crate::wording::receipt;
use crate::workspace::land::discard::discard;
use crate::workspace::{Workspace, remove};
use anyhow::{Context, Result, bail, ensure};

/// Refuses an agent whose removal would lose something.
pub fn check_removable(agent: &Agent, force: bool) -> Result<()> {
    check_not_taken_over(agent)?;
    let loses = agent.is_outstanding() || agent.has_waiting_changes() || agent.worktree_path().exists();
    ensure!(!agent.is_active() && (force || !loses), receipt::not_removable(agent));
    Ok(())
}

/// With its worktree and branch. The caller holds the parent's lease.
pub fn erase(agent: &Agent, job: &Job) -> Result<()> {
    if agent.spec.worktree.is_some() {
        let (workspace, worktree) = (Workspace::read(agent, job)?, agent.worktree_path());
        if !workspace.user().is_checkout() && worktree.exists() {
            std::fs::remove_dir_all(&worktree).with_context(|| format!("Cannot remove {}", worktree.display()))?;
        } else if workspace.user().is_checkout()
            && (worktree.exists() || agent.has_waiting_changes())
            && let Landing::Discarded { notes, .. } = discard(agent, true, job)?
            && let Some(LandingNote::NotRemoved { error }) = notes.first()
        {
            bail!("The worktree or branch of {} could not be removed: {error}", agent.name);
        }
        remove::forget(&Workspace::read(agent, job)?)?;
    }
    retention::remove(agent)
}

impl Supervisor {
    pub fn remove(&mut self, ticket: Ticket, request::Remove { agent: id, force }: request::Remove) -> Result<()> {
        // A request that is repeated finds it gone.
        if !self.state.knows(&id) {
            self.reply::<request::Remove>(ticket, Ok(()));
            return Ok(());
        }
        let agent = self.state.agent(&id).clone();
        check_removable(&agent, force)?;
        self.step(Input::Remove { client: ticket.client, agent: id.clone() })?;
        tracing::info!(agent = id, force, "removing");
        self.as_job(
            ticket,
            move |job| erase(&agent, job),
            move |this, erased| {
                this.feed(Input::RemovalEnded { agent: id, is_gone: erased.is_ok() });
                this.reply::<request::Remove>(ticket, erased);
            },
        );
        Ok(())
    }

    pub fn retire(&mut self, _: ClientId, _: request::Retire) -> Result<bool> {
        let is_idle = self.state.waiting_shells().is_empty() && !self.state.agents().any(Agent::is_active);
        if is_idle {
            self.step(Input::Retire)?;
        }
        Ok(is_idle)
    }
}
