//! The end of a run in a worktree.

use crate::driver::{Command, Reporter};
use crate::model::{Agent, Note, Standing, WorkspaceNote};
use crate::os::job::{Cancelled, Job};
use crate::protocol::Env;
use crate::state::Progress;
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
    let read = Job::default().run(move |job| Ok(read_standing(&Workspace::read(&own, job)?))).await;
    // Changes that cannot be read count as waiting, so that nothing takes them for none.
    let (standing, is_judged) = read.unwrap_or((Some(Standing::default()), true));
    if !is_judged {
        reporter.report(Progress::Checked(None)).await;
    }
    reporter.report(Progress::Changes(standing)).await;
    notes.into_iter().map(Note::Workspace).collect()
}

/// Also returns whether the run's last verdict is for the work that waits. That may have been edited since.
fn read_standing(workspace: &Workspace) -> (Option<Standing>, bool) {
    let ledger = &workspace.record.ledger;
    let waiting = ledger.waiting().filter(|set| !set.files.is_empty());
    let is_judged = waiting.is_none_or(|set| ledger.judgement_on(&set.trees, &Default::default()).is_some());
    (workspace.stored_standing(), is_judged)
}

/// The slow end of a removal. Returns a complaint.
pub async fn empty_trash(agent: Agent) -> Option<String> {
    agent.spec.worktree.as_ref()?;
    Job::default().run(move |_| trash::empty(&agent)).await.err().map(|error| format!("{error:#}"))
}
