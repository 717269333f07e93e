//! A child that boots before its run is certain, in a new worktree if it needs one. The child holds back its
//! extensions, and with them its MCP servers, until its first command: see `extension/child/stand-by.ts`.

use crate::driver::{Child, Command, Launch, Reporter, Workers};
use crate::model::{Agent, Cause, Note, WorkspaceNote};
use crate::os::sweep::sweep;
use crate::state::Progress;
use crate::store::drafts;
use crate::wording::note;
use crate::workspace::{self, Place};
use anyhow::{Context, Result};
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::{JoinHandle, spawn_blocking};

/// A checkout that takes longer is ended, since its filters may hang.
const CHECKOUT_GRACE: Duration = Duration::from_secs(1);

pub struct HeadStart {
    agent: Agent,
    is_new: bool,
    /// Gives nothing if that failed. The run then starts cold, and reports the fault itself.
    booting: JoinHandle<Option<Booted>>,
}

struct Booted {
    child: Child,
    notes: Vec<WorkspaceNote>,
}

async fn boot(place: Option<Place>, launch: Launch, workers: Workers) -> Option<Booted> {
    let notes = match place {
        Some(place) => spawn_blocking(move || workspace::open_in_advance(&place)).await.ok()?.ok()??.notes,
        None => Vec::new(),
    };
    Some(Booted { child: Child::start(&Launch { is_early: true, ..launch }, &workers).ok()?, notes })
}

impl HeadStart {
    pub fn of_new(agent: Agent, launch: Launch, workers: Workers) -> HeadStart {
        HeadStart { booting: tokio::spawn(boot(Place::of(&agent), launch, workers)), agent, is_new: true }
    }

    pub fn of_stored(agent: Agent, launch: Launch, workers: Workers) -> HeadStart {
        HeadStart { booting: tokio::spawn(boot(None, launch, workers)), agent, is_new: false }
    }

    fn new_worktree(&self) -> Option<Place> {
        Place::of(&self.agent).filter(|_| self.is_new)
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
        let Some(place) = self.new_worktree() else { return Ok(booted.map(|booted| booted.child)) };
        if let Some(Booted { child, notes }) = booted {
            let asked = place.clone();
            if let Ok(Ok(true)) = spawn_blocking(move || workspace::is_current(&asked)).await {
                for note in notes {
                    reporter.report(Progress::Note(Note::Workspace(note))).await;
                }
                return Ok(Some(child));
            }
            child.end(false).await;
        } else if !self.agent.worktree_path().exists() {
            return Ok(None);
        }
        tracing::info!(agent = self.agent.id, "early worktree not used");
        let withdrawn =
            spawn_blocking(move || workspace::withdraw(&place)).await.map_err(anyhow::Error::from).flatten();
        withdrawn.map(|()| None).map_err(|error| Cause::WorktreeFailed { error: format!("{error:#}") })
    }

    /// Returns a complaint.
    pub async fn abandon(mut self) -> Option<String> {
        let booted = loop {
            match tokio::time::timeout(CHECKOUT_GRACE, &mut self.booting).await {
                Ok(booted) => break booted.ok().flatten(),
                Err(_) if self.is_new => drop(sweep(vec![self.agent.id.clone()], None).await),
                Err(_) => {}
            }
        };
        let leftovers = match booted {
            Some(Booted { child, .. }) if self.is_new => child.end(false).await,
            // Another run of the agent may be starting, under the same marker.
            Some(Booted { child, .. }) => child.end_alone().await,
            None => None,
        };
        let mut complaint = leftovers.as_ref().map(note::leftovers);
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
    let withdrawn = Place::of(agent).map_or(Ok(()), |place| workspace::withdraw(&place));
    let removed = drafts::remove(agent);
    withdrawn.and(removed).context("What was prepared for an agent that never started could not all be removed")
}
