//! The end of a run in a worktree.

use crate::driver::{Command, Reporter};
use crate::model::{Agent, Note, WorkspaceNote};
use crate::os::job::{Cancelled, Job};
use crate::protocol::Env;
use crate::state::Progress;
use crate::store;
use crate::supervisor::jobs::Commands;
use crate::workspace::Workspace;
use crate::workspace::close::{self, RunEnd};
use crate::workspace::worktree::trash;
use std::sync::Arc;
use std::time::Duration;

/// How long a run that was stopped still has for storing its work. A filter may hang.
const CAPTURE_GRACE: Duration = Duration::from_secs(5);

/// Stores the changes, and returns the notes for the result. Every process of the run must be gone. Without `commands`, it
/// counts as stopped already.
pub async fn close(
    agent: &Agent,
    env: Arc<Env>,
    end: RunEnd,
    commands: Option<&mut Commands>,
    reporter: &Reporter,
) -> Vec<Note> {
    if agent.spec.worktree.is_none() {
        return Vec::new();
    }
    let (job, own) = (Job::of_run(&agent.id).with_env(env), agent.clone());
    let mut closing = std::pin::pin!(job.run(move |job| close::close(&mut Workspace::load(&own, job)?, end)));
    let out_of_time = async {
        if let Some(commands) = commands {
            while !matches!(commands.recv().await, Some(Command::Halt) | None) {}
        }
        tokio::time::sleep(CAPTURE_GRACE).await;
    };
    let closed = tokio::select! {
        closed = &mut closing => closed,
        () = out_of_time => {
            job.cancel();
            closing.await
        }
    };
    let notes = closed.unwrap_or_else(|error| {
        let stopped = "git was still reading it when the run was stopped, perhaps in a filter that hangs";
        vec![WorkspaceNote::LeftAsItIs {
            error: if error.is::<Cancelled>() { stopped.into() } else { format!("{error:#}") },
        }]
    });
    let own = agent.clone();
    let reading = Job::default();
    let brief = reading.run(move |_| {
        let workspace = Workspace::read(&own, &Job::default())?;
        Ok(store::workspace::brief_of(&workspace.record, workspace.worktree.exists()))
    });
    // Changes that cannot be read count as waiting, so that nothing takes them for none.
    reporter.report(Progress::Changes(brief.await.unwrap_or(Some(Default::default())))).await;
    notes.into_iter().map(Note::Workspace).collect()
}

/// The slow end of a removal. Returns a complaint.
pub async fn empty_trash(agent: Agent) -> Option<String> {
    agent.spec.worktree.as_ref()?;
    Job::default().run(move |_| trash::empty(&agent)).await.err().map(|error| format!("{error:#}"))
}
