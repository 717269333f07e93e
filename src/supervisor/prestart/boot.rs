//! A child that boots before its run is certain, in a new worktree if it needs one. The child holds back its
//! extensions, and with them its MCP servers, until its first command: see `extension/child/stand-by.ts`.

use crate::driver::{Child, Command, Launch, Reporter, Workers};
use crate::model::{Agent, Cause, Note, WorkspaceNote};
use crate::os::job::Job;
use crate::state::Progress;
use crate::store::drafts;
use crate::supervisor::jobs::attend;
use crate::wording::note;
use crate::workspace::{Workspace, prestart};
use anyhow::{Context, Result};
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

pub struct BootingChild {
    agent: Agent,
    is_new: bool,
    /// Makes the new worktree, if there is one.
    job: Option<Job>,
    /// Gives nothing if that failed. The run then starts cold, and reports the fault itself.
    booting: JoinHandle<Option<Booted>>,
}

struct Booted {
    child: Child,
    notes: Vec<WorkspaceNote>,
}

/// With a job, it makes the worktree first.
async fn boot(agent: Agent, job: Option<Job>, launch: Launch, workers: Workers) -> Option<Booted> {
    let notes = match job {
        Some(job) => job.run(move |job| prestart::open(&mut Workspace::load(&agent, job)?)).await.ok()??.notes,
        None => Vec::new(),
    };
    Some(Booted { child: Child::start(&Launch { is_prestart: true, ..launch }, &workers).ok()?, notes })
}

impl BootingChild {
    pub fn of_new(agent: Agent, launch: Launch, workers: Workers) -> BootingChild {
        let job = agent.spec.worktree.as_ref().map(|_| Job::of_run(&agent.id).with_env(launch.env.clone()));
        BootingChild {
            booting: tokio::spawn(boot(agent.clone(), job.clone(), launch, workers)),
            agent,
            is_new: true,
            job,
        }
    }

    pub fn of_stored(agent: Agent, launch: Launch, workers: Workers) -> BootingChild {
        BootingChild {
            booting: tokio::spawn(boot(agent.clone(), None, launch, workers)),
            agent,
            is_new: false,
            job: None,
        }
    }

    /// Gives no child if the run has to start cold after all. Commands that come meanwhile go to `kept`.
    pub async fn adopt(
        mut self,
        commands: &mut mpsc::UnboundedReceiver<Command>,
        kept: &mut Vec<Command>,
        reporter: &Reporter,
    ) -> Result<Option<Child>, Cause> {
        let mut booted = loop {
            tokio::select! {
                biased;
                booted = &mut self.booting => break booted.ok().flatten(),
                Some(command) = commands.recv() => match command {
                    Command::Halt => {
                        self.abandon().await;
                        return Err(Cause::StoppedByUser);
                    }
                    other => kept.push(other),
                },
            }
        };
        if let Some(Booted { child, .. }) = booted.take_if(|booted| booted.child.has_exited()) {
            child.end(false).await;
        }
        let Some(job) = self.job.clone() else { return Ok(booted.map(|booted| booted.child)) };
        if let Some(Booted { child, notes }) = booted {
            let agent = self.agent.clone();
            let comparing = move |job: &Job| prestart::is_current(&Workspace::load(&agent, job)?);
            if let Ok(true) = attend(&job, commands, |command| kept.push(command), comparing).await {
                for note in notes {
                    reporter.report(Progress::Note(Note::Workspace(note))).await;
                }
                return Ok(Some(child));
            }
            child.end(false).await;
        } else if !self.agent.worktree_path().exists() {
            return Ok(None);
        }
        tracing::info!(agent = %self.agent.id, "prestarted worktree not used");
        let withdrawn =
            Job::of_run(&self.agent.id).run(move |job| prestart::withdraw(&Workspace::read(&self.agent, job)?)).await;
        if job.is_cancelled() {
            return Err(Cause::StoppedByUser);
        }
        withdrawn.map(|()| None).map_err(|error| Cause::WorktreeFailed { error: format!("{error:#}") })
    }

    /// Returns a complaint.
    pub async fn abandon(mut self) -> Option<String> {
        self.job.iter().for_each(Job::cancel);
        let booted = (&mut self.booting).await.ok().flatten();
        let sweep_failure = match booted {
            Some(Booted { child, .. }) if self.is_new => child.end(false).await,
            // Another run of the agent may be starting, under the same marker.
            Some(Booted { child, .. }) => child.end_alone().await,
            None => None,
        };
        let mut complaint = sweep_failure.as_ref().map(note::sweep_failure);
        if self.is_new {
            let removed =
                spawn_blocking(move || remove_draft(&self.agent)).await.map_err(anyhow::Error::from).flatten();
            complaint = complaint.or(removed.err().map(|error| format!("{error:#}")));
        }
        complaint
    }
}

/// Removes all that was made for an agent that was never accepted. None of its processes may be left.
pub fn remove_draft(agent: &Agent) -> Result<()> {
    if !drafts::is_draft(&agent.folder) {
        return Ok(());
    }
    let withdrawn =
        agent.spec.worktree.iter().try_for_each(|_| prestart::withdraw(&Workspace::read(agent, &Job::default())?));
    let removed = drafts::remove(agent);
    withdrawn.and(removed).context("What was prepared for an agent that never started could not all be removed")
}
