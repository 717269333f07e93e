//! `offshoot rm`.

use crate::home::{Home, repositories};
use crate::launch::commands;
use crate::model::{Agent, Landing, LandingNote};
use crate::os::job::Job;
use crate::protocol::request;
use crate::state::{ClientId, Input, Ticket, check_not_taken_over};
use crate::store::retention;
use crate::supervisor::Supervisor;
use crate::wording::{check, receipt};
use crate::workspace::land::discard::discard;
use crate::workspace::outlook::Look;
use crate::workspace::worktree::teardown::{self, Teardown};
use crate::workspace::{Workspace, remove};
use anyhow::{Context, Result, bail, ensure};

/// Refuses an agent whose removal would lose something.
pub fn check_removable(agent: &Agent, force: bool) -> Result<()> {
    check_not_taken_over(agent)?;
    let loses = agent.is_outstanding() || agent.has_waiting_changes() || agent.worktree_path().exists();
    ensure!(!agent.is_active() && (force || !loses), receipt::not_removable(agent));
    Ok(())
}

/// With its worktree and branch. The caller holds the parent's lease. Returns warnings.
pub fn erase(home: &Home, agent: &Agent, job: &Job) -> Result<Vec<String>> {
    let (mut agent, mut warnings) = (agent.clone(), Vec::new());
    if agent.spec.worktree.is_some() {
        let worktree = agent.worktree_path();
        if worktree.exists() {
            warnings.extend(commands::refresh_or_keep(home, &mut agent.spec, &job.env()));
        }
        let (workspace, mut failure) = (Workspace::read(&agent, job)?, None);
        if !workspace.user().is_checkout() && worktree.exists() {
            failure = teardown::before_removal(&workspace.worktree, Teardown::of(&agent.spec).as_ref())?;
            std::fs::remove_dir_all(&worktree).with_context(|| format!("Cannot remove {}", worktree.display()))?;
        } else if workspace.user().is_checkout()
            && (worktree.exists() || agent.has_waiting_changes())
            && let Landing::Discarded { notes, .. } = discard(&agent, true, job)?
        {
            for note in notes {
                match note {
                    LandingNote::NotRemoved { error } => {
                        bail!("The worktree or branch of {} could not be removed: {error}", agent.name)
                    }
                    LandingNote::TeardownFailed(check) => failure = Some(check),
                    _ => {}
                }
            }
        }
        warnings.extend(failure.map(|failure| check::teardown_failure(&failure, &agent.spec)));
        repositories::remember(home, &workspace.plan.repository)?;
        remove::forget(&Workspace::read(&agent, job)?)?;
    }
    retention::remove(&agent).map(|()| warnings)
}

impl Supervisor {
    pub fn remove(&mut self, ticket: Ticket, request::Remove { agent: id, force }: request::Remove) -> Result<()> {
        // A request that is repeated finds it gone.
        if !self.state.knows(&id) {
            self.reply::<request::Remove>(ticket, Ok(Vec::new()));
            return Ok(());
        }
        let agent = self.state.agent(&id).clone();
        check_removable(&agent, force)?;
        self.step(Input::Remove { client: ticket.client, agent: id.clone() })?;
        tracing::info!(agent = %id, force, "removing");
        let home = self.home.clone();
        self.as_job(
            ticket,
            move |job| {
                if !force {
                    check_removable(&Look::new(job).confirmed(&agent)?, false)?;
                }
                erase(&home, &agent, job)
            },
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
