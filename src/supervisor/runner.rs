//! One run, from its worktree through its child to its stored answer. It always reports `Ended`, then `Gone`.

use crate::driver::{self, Child, Command, Ending, Launch};
use crate::model::{Agent, AgentId, Worktree};
use crate::os::files;
use crate::os::sweep::sweep;
use crate::state::{Progress, Report};
use crate::store;
use crate::wording::text;
use crate::workspace;
use anyhow::{Result, bail};
use std::time::Duration;
use tokio::sync::mpsc;

/// Pi's exit and the sweep would take the processor from the parent just as it delivers the result.
const HEAD_START: Duration = Duration::from_millis(50);
const SWEEP_AGAIN: Duration = Duration::from_millis(250);
const PREVIEW_BYTES: usize = 600;
const UNSAVED_BYTES: usize = 40 * 1024;
const REPORTED_STDERR_BYTES: usize = 2000;

type Reporter = mpsc::Sender<(AgentId, Progress)>;

/// Returns a complaint that came too late for the result.
pub async fn run(
    agent: Agent,
    launch: Launch,
    start: impl FnOnce(&Launch) -> Result<Child>,
    mut commands: mpsc::UnboundedReceiver<Command>,
    reporter: Reporter,
) -> Option<String> {
    let kept = match open_worktree(&agent, &mut commands).await {
        Ok(kept) => kept,
        Err(error) => return fail(agent, format!("Its worktree could not be made: {error:#}"), reporter).await,
    };
    let child = match start(&launch) {
        Ok(child) => child,
        Err(error) => return fail(agent, format!("{error:#}"), reporter).await,
    };
    tell(&reporter, &agent, Progress::Booting).await;
    let (ending, child) = driver::drive(&launch, child, kept, &mut commands, &reporter).await;
    drop(commands);
    let mut report = store_ending(&agent, &ending);
    let clean_up = child.end(ending.was_ready);
    // A finished answer does not wait for the clean-up. A stop does, and so does a worktree's summary.
    let complaint = if ending.failure.is_none() && !ending.was_halted && agent.spec.worktree.is_none() {
        tell(&reporter, &agent, Progress::Ended(report)).await;
        tokio::time::sleep(HEAD_START).await;
        clean_up.await
    } else {
        report.notes.extend(clean_up.await);
        conclude(&agent, report, &reporter).await;
        None
    };
    tell(&reporter, &agent, Progress::Gone).await;
    complaint.map(|complaint| format!("{}: {complaint}", agent.name))
}

/// Ends a run that has no child.
pub async fn fail(agent: Agent, cause: String, reporter: Reporter) -> Option<String> {
    // A supervisor may have died after it stored the answer, and before it stored the outcome.
    let answer = std::fs::read_to_string(agent.answer_file(agent.runs.len() - 1)).unwrap_or_default();
    conclude(&agent, Report { failure: Some(cause), ..report_of(&answer) }, &reporter).await;
    tell(&reporter, &agent, Progress::Gone).await;
    None
}

/// Returns the commands that came meanwhile. A stop ends the checkout, whose hooks and filters may hang.
async fn open_worktree(agent: &Agent, commands: &mut mpsc::UnboundedReceiver<Command>) -> Result<Vec<Command>> {
    let (mut opening, mut kept) = (std::pin::pin!(in_worktree(agent, workspace::open)), Vec::new());
    loop {
        tokio::select! {
            biased;
            opened = &mut opening => return opened.transpose().map(|_| kept),
            Some(command) = commands.recv() => match command {
                Command::Halt => break,
                other => kept.push(other),
            },
        }
    }
    // It may still be waiting for its turn at the repository, and start git only later.
    loop {
        sweep(vec![agent.id.clone()], None).await;
        if tokio::time::timeout(SWEEP_AGAIN, &mut opening).await.is_ok() {
            bail!("the run was stopped");
        }
    }
}

async fn conclude(agent: &Agent, mut report: Report, reporter: &Reporter) {
    report.notes.extend(match in_worktree(agent, workspace::close).await {
        Some(Ok(note)) => note,
        Some(Err(error)) => {
            Some(format!("Its worktree is left as it is, at {}: {error:#}", agent.worktree_path().display()))
        }
        None => None,
    });
    tell(reporter, agent, Progress::Ended(report)).await;
}

async fn tell(reporter: &Reporter, agent: &Agent, progress: Progress) {
    // The supervisor outlives its runners.
    reporter.send((agent.id.clone(), progress)).await.ok();
}

async fn in_worktree<T: Send + 'static>(agent: &Agent, act: fn(&Agent, &Worktree) -> Result<T>) -> Option<Result<T>> {
    let (worktree, agent) = (agent.spec.worktree.clone()?, agent.clone());
    Some(tokio::task::spawn_blocking(move || act(&agent, &worktree)).await.map_err(Into::into).flatten())
}

fn report_of(answer: &str) -> Report {
    Report { preview: text::clip(answer.trim(), PREVIEW_BYTES), answer_bytes: answer.len() as u64, ..Report::default() }
}

fn store_ending(agent: &Agent, Ending { answer, failure, stderr, .. }: &Ending) -> Report {
    let mut report = Report {
        failure: failure.clone(),
        stderr: stderr[stderr.ceil_char_boundary(stderr.len().saturating_sub(REPORTED_STDERR_BYTES))..].to_owned(),
        ..report_of(answer)
    };
    if !answer.is_empty()
        && let Err(error) = files::write(&agent.answer_file(agent.runs.len() - 1), answer.as_bytes())
    {
        report.notes.push(format!("{error:#}. At most the first 40 KiB of the answer follow."));
        (report.preview, report.answer_bytes) = (text::clip(answer, UNSAVED_BYTES), 0);
    }
    if !stderr.is_empty()
        && let Err(error) = files::write(&agent.folder.join(store::LOG), stderr.as_bytes())
    {
        report.notes.push(format!("{error:#}."));
    }
    report
}
