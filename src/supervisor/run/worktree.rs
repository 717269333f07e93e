//! A run's git work, off the supervisor's task. For an agent without a worktree, every step does nothing.

use crate::driver::{Command, Reporter};
use crate::model::{Agent, Note, WorkspaceNote};
use crate::os::sweep::sweep;
use crate::state::Progress;
use crate::workspace::{self, Keep, Place, Watch};
use anyhow::{Result, bail};
use std::time::Duration;
use tokio::sync::mpsc;

const SWEEP_AGAIN: Duration = Duration::from_millis(250);

pub struct Worksite {
    id: String,
    place: Option<Place>,
    reporter: Reporter,
}

impl Worksite {
    pub fn of(agent: &Agent, reporter: &Reporter) -> Worksite {
        Worksite { id: agent.id.clone(), place: Place::of(agent), reporter: reporter.clone() }
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Place) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(place) = self.place.clone() else { return Ok(None) };
        tokio::task::spawn_blocking(move || work(&place)).await?.map(Some)
    }

    /// Returns whether the worktree is new, so that its set-up and `ready` must follow. Commands that come meanwhile
    /// go to `kept`. A stop ends the checkout, whose hooks and filters may hang.
    pub async fn open(&self, commands: &mut mpsc::UnboundedReceiver<Command>, kept: &mut Vec<Command>) -> Result<bool> {
        let mut opening = std::pin::pin!(self.run(workspace::open));
        loop {
            tokio::select! {
                biased;
                opened = &mut opening => {
                    let Some(opened) = opened? else { return Ok(false) };
                    for note in opened.notes {
                        self.reporter.report(Progress::Note(Note::Workspace(note))).await;
                    }
                    return Ok(opened.is_new);
                }
                Some(command) = commands.recv() => match command {
                    Command::Halt => break,
                    other => kept.push(other),
                },
            }
        }
        // It may still be waiting for its turn at the repository, and start git only later.
        loop {
            sweep(vec![self.id.clone()], None).await;
            if tokio::time::timeout(SWEEP_AGAIN, &mut opening).await.is_ok() {
                bail!("the run was stopped");
            }
        }
    }

    pub async fn has_conflicts(&self) -> Result<bool> {
        Ok(self.run(Place::load).await?.is_some_and(|workspace| !workspace.conflicts.is_empty()))
    }

    pub async fn ready(&self, was_set_up: bool) -> Result<()> {
        self.run(move |place| workspace::ready(place, was_set_up)).await.map(drop)
    }

    /// If git fails here or in `after_check`, the changes count as unchecked, and `close` reports the failure.
    pub async fn before_check(&self) -> Option<Watch> {
        self.run(workspace::before_check).await.ok().flatten()
    }

    pub async fn after_check(&self, watch: Option<Watch>, verdict: Option<bool>) {
        if let Some(watch) = watch {
            self.run(move |place| workspace::after_check(place, &watch, verdict)).await.ok();
        }
    }

    /// Stores the changes, and returns the notes for the result. Every process of the run must be gone.
    pub async fn close(&self, keep: Keep) -> Vec<Note> {
        let closed = self.run(move |place| workspace::close_and_compare(place, keep));
        let notes =
            closed.await.unwrap_or_else(|error| Some(vec![WorkspaceNote::LeftAsItIs { error: format!("{error:#}") }]));
        if let Ok(Some(changes)) = self.run(Place::brief).await {
            self.reporter.report(Progress::Changes(changes)).await;
        }
        notes.into_iter().flatten().map(Note::Workspace).collect()
    }

    /// The slow end of a removal. Returns a complaint.
    pub async fn empty_trash(&self) -> Option<String> {
        self.run(workspace::empty_trash).await.err().map(|error| format!("{error:#}"))
    }
}
