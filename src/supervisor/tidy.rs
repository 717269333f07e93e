//! Removes expired agents, and ends the processes and half-done applies that dead supervisors left.
//! A starting Pi and `offshoot run` both do it.

use super::recovery::{clean_up_if_crashed, take_lease};
use crate::home::{Home, config::Config, repositories};
use crate::ipc::address::endpoint;
use crate::launch::commands;
use crate::model::Agent;
use crate::os::{job::Job, wall_clock};
use crate::store::batch::Batch;
use crate::store::{Stored, drafts, retention};
use crate::workspace::check::place;
use crate::workspace::outlook::Look;
use crate::workspace::{self, Workspace, journal, spare};
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;

pub async fn run(home: &Home, config: &Config, own_parent: &str) -> Result<()> {
    let agents = tidy_agents(home, config, own_parent).await;
    let batches = tidy_batches(home, config, own_parent).await;
    let handovers = retention::remove_handovers(&home.btw(), config.retention_days(), wall_clock());
    let checks = place::tidy(&config.storage(home), config.retention_days(), wall_clock());
    agents.and(batches).and(handovers).and(checks).context("Storage could not be tidied")
}

async fn tidy_agents(home: &Home, config: &Config, own_parent: &str) -> Result<()> {
    let (storage, days, now) = (config.storage(home), config.retention_days(), wall_clock());
    let is_expired = |agent: &&Agent| retention::is_expired(agent, days, now);
    let has_old_worktree = |agent: &&Agent| retention::has_old_worktree(agent, days, now);
    let all = Stored::of_all(&storage)?.agents;
    let drafts = drafts::of_all(&storage)?;
    let parents: BTreeSet<_> = all.iter().chain(&drafts).map(|agent| &agent.parent).collect();
    let with_expired: BTreeSet<_> =
        all.iter().filter(|agent| is_expired(agent) || has_old_worktree(agent)).map(|agent| &agent.parent).collect();
    // This session's own leftovers are for its supervisor.
    let has_address = |parent: &str| parent != own_parent && endpoint(home, parent).is_some();
    let with_changes = all.iter().filter(|agent| agent.changes.is_some());
    let folders: BTreeSet<_> = with_changes.map(|agent| &agent.spec.cwd).collect();
    let mut outcome = folders.into_iter().map(|folder| journal::recover(folder)).fold(Ok(()), Result::and);
    let mut look = Look::new(&Job::default());
    for parent in parents.into_iter().filter(|parent| with_expired.contains(parent) || has_address(parent)) {
        let Some(lease) = take_lease(home, parent)? else { continue };
        outcome = outcome.and(clean_up_if_crashed(home, config, parent, &lease).await);
        let agents = Stored::of_parent(&storage, parent)?.agents;
        for agent in agents.iter().filter(has_old_worktree) {
            outcome = outcome.and(remove_worktree(home, agent));
        }
        for agent in agents.iter().filter(is_expired).filter(|agent| !may_wait_again(agent, &mut look)) {
            outcome = outcome.and(remove(home, agent));
        }
    }
    outcome
}

/// A batch expires whole: were only its older items gone, running it again would pay for them twice.
async fn tidy_batches(home: &Home, config: &Config, own_parent: &str) -> Result<()> {
    let (days, now) = (config.retention_days(), wall_clock());
    let mut outcome = Ok(());
    let mut look = Look::new(&Job::default());
    for batch in Batch::all(&config.storage(home))?.0.iter().filter(|batch| batch.parent != own_parent) {
        outcome = outcome.and(journal::recover(&batch.definition.cwd));
        let mut is_expired = retention::is_older(batch.created_at, days, now);
        if !is_expired && endpoint(home, &batch.parent).is_none() {
            continue;
        }
        let Some(lease) = take_lease(home, &batch.parent)? else { continue };
        outcome = outcome.and(clean_up_if_crashed(home, config, &batch.parent, &lease).await);
        let mut worktrees = Ok(());
        let damaged = batch.each_item(|item| {
            if retention::has_old_worktree(&item, days, now) && worktrees.is_ok() {
                worktrees = remove_worktree(home, &item);
            }
            is_expired = is_expired && retention::is_expired(&item, days, now) && !may_wait_again(&item, &mut look);
            Ok(())
        })?;
        outcome = outcome.and(worktrees);
        if is_expired && damaged.is_empty() {
            outcome = outcome.and(batch.each_item(|item| remove(home, &item)).and_then(|_| batch.remove()));
        }
    }
    outcome
}

/// If git cannot say, the agent stays, and `offshoot clean` says why.
fn may_wait_again(agent: &Agent, look: &mut Look) -> bool {
    look.confirmed(agent).map_or(true, |agent| agent.has_waiting_changes())
}

/// One that cannot be read may hold work. It stays, and `offshoot clean` says why.
fn remove_worktree(home: &Home, agent: &Agent) -> Result<()> {
    let job = Job::default();
    if !matches!(spare::reason_to_keep(agent, &job), Ok(None)) {
        return Ok(());
    }
    let mut agent = agent.clone();
    let mut warnings = Vec::from_iter(commands::refresh_or_keep(home, &mut agent.spec, &job.env()));
    warnings.extend(spare::remove_unneeded(&agent, &job)?);
    ensure!(warnings.is_empty(), warnings.join(" "));
    Ok(())
}

fn remove(home: &Home, agent: &Agent) -> Result<()> {
    if let Some(plan) = &agent.spec.worktree {
        repositories::remember(home, &plan.repository)?;
        workspace::remove::forget(&Workspace::read(agent, &Job::default())?)?;
    }
    retention::remove(agent)
}
