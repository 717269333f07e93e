//! One run, from its worktree through its child to its stored answer. It always reports `Ended`, then `Gone`.

mod set_up;
mod verify;
mod worktree;

use super::disk::off_task;
use super::jobs::{Commands, UserShell};
use super::prestart::boot::BootingChild;
use crate::driver::{Child, Ending, Launch, Reporter, Run, Workers, session_file};
use crate::home::Home;
use crate::model::{Agent, Cause, LeftRunning, Message, Note};
use crate::os::files;
use crate::os::job::Job;
use crate::protocol::Env;
use crate::state::{Progress, Report};
use crate::store;
use crate::wording::{note, text};
use crate::workspace::close::RunEnd;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Pi's exit and the sweep would take the processor from the parent just as it delivers the result.
const DELIVERY_PAUSE: Duration = Duration::from_millis(50);
pub const PREVIEW_BYTES: usize = 600;
const UNSAVED_BYTES: usize = 40 * 1024;
const REPORTED_STDERR_BYTES: usize = 2000;

/// Returns a complaint that came too late for the result.
pub async fn run(
    agent: Agent,
    launch: Launch,
    prestart: Option<BootingChild>,
    workers: Workers,
    home: Home,
    mut commands: Commands,
    reporter: Reporter,
) -> Option<String> {
    let stored = agent.clone();
    if let Err(error) = off_task(move || store::check_memory(&stored)).await {
        let cause = Cause::CannotStart { error: error.to_string() };
        return call_off(agent, launch.env, prestart, cause, reporter).await;
    }
    let shell = UserShell::new(&Job::of_run(&agent.id).with_env(launch.env.clone()), &home, launch.env.clone());
    let mut kept = Vec::new();
    let mut prestarted = None;
    if let Some(prestart) = prestart {
        match prestart.adopt(&mut commands, &mut kept, &reporter).await {
            Ok(child) => prestarted = child,
            Err(cause) => return fail(agent, launch.env.clone(), cause, reporter).await,
        }
    }
    if let Err(cause) = set_up::run(&agent, &shell, &mut commands, &mut kept, &reporter).await {
        if let Some(child) = prestarted {
            child.end(false).await;
        }
        if let Some(note) = shell.denials.note_for_run(&launch) {
            reporter.report(Progress::Note(note)).await;
        }
        return fail(agent, launch.env.clone(), cause, reporter).await;
    }
    let mut run = match prestarted.map_or_else(|| Child::start(&launch, &workers), Ok) {
        Ok(child) => Run::new(&launch, child, reporter.clone()),
        Err(error) => {
            return fail(agent, launch.env.clone(), Cause::CannotStart { error: format!("{error:#}") }, reporter).await;
        }
    };
    reporter.report(Progress::Booting).await;
    kept.into_iter().for_each(|command| run.obey(command));
    let idle = verify::until_verified(&mut run, &agent, &shell, &mut commands, &reporter).await;
    let was_halted = run.is_halted();
    let (ending, mut child) = run.finish(idle).await;
    let mut report = store_ending(&agent, &ending).await;
    report.notes.extend(shell.denials.note_for_run(&launch));
    let has_run_commands = ending.has_run_commands || agent.spec.setup.is_some() || agent.spec.check.is_some();
    if has_run_commands {
        let left = child.survey().await;
        if left != LeftRunning::default() {
            report.notes.push(Note::LeftRunning(left));
        }
    }
    let listening = Some(&mut commands).filter(|_| !was_halted);
    // A finished answer does not wait for the clean-up. A stop does, and so does a worktree's summary.
    let sweep_failure = if ending.cause.is_none() && !was_halted && agent.spec.worktree.is_none() {
        reporter.report(Progress::Ended(report)).await;
        tokio::time::sleep(DELIVERY_PAUSE).await;
        if has_run_commands { child.end(ending.was_ready).await } else { child.end_unmarked(ending.was_ready).await }
    } else if child.is_held_up().await {
        report.notes.extend(child.end_commands().await.map(Note::SweepFailure));
        conclude(&agent, launch.env.clone(), report, ending.untaken, listening, &reporter).await;
        child.end(ending.was_ready).await
    } else {
        report.notes.extend(child.end(ending.was_ready).await.map(Note::SweepFailure));
        conclude(&agent, launch.env.clone(), report, ending.untaken, listening, &reporter).await;
        None
    };
    reporter.report(Progress::Gone).await;
    let trash = worktree::empty_trash(agent.clone()).await;
    sweep_failure.map(|sweep_failure| format!("{}: {}", agent.name, note::sweep_failure(&sweep_failure))).or(trash)
}

/// Ends a run that has not begun, and the child that may be booting for it.
pub async fn call_off(
    agent: Agent,
    env: Arc<Env>,
    prestart: Option<BootingChild>,
    cause: Cause,
    reporter: Reporter,
) -> Option<String> {
    let complaint = match prestart {
        Some(prestart) => prestart.abandon().await,
        None => None,
    };
    fail(agent, env, cause, reporter).await.or(complaint)
}

/// Ends a run that has no child.
async fn fail(agent: Agent, env: Arc<Env>, cause: Cause, reporter: Reporter) -> Option<String> {
    // A supervisor may have died after it stored the answer, and before it stored the outcome.
    let file = agent.answer_file(agent.runs.len() - 1);
    let answer = off_task(|| std::fs::read_to_string(file)).await.unwrap_or_default();
    conclude(&agent, env, Report { cause: Some(cause), ..report_of(&answer) }, agent.unread.clone(), None, &reporter)
        .await;
    reporter.report(Progress::Gone).await;
    worktree::empty_trash(agent).await
}

/// For a run whose child has gone. It may have taken a message in its last moment.
async fn conclude(
    agent: &Agent,
    env: Arc<Env>,
    mut report: Report,
    untaken: Vec<Message>,
    commands: Option<&mut Commands>,
    reporter: &Reporter,
) {
    let session = agent.session_file();
    for id in off_task(move || session_file::taken(&session, untaken)).await {
        reporter.report(Progress::Took(id)).await;
    }
    let end = match (&report.cause, &report.question) {
        (None, None) if commands.is_some() => RunEnd::Finished,
        (_, Some(_)) => RunEnd::Asked,
        _ => RunEnd::CutShort,
    };
    report.notes.extend(worktree::close(agent, env, end, commands, reporter).await);
    reporter.report(Progress::Ended(report)).await;
}

fn report_of(answer: &str) -> Report {
    Report { preview: text::clip(answer.trim(), PREVIEW_BYTES), answer_bytes: answer.len() as u64, ..Report::default() }
}

async fn store_ending(agent: &Agent, Ending { answer, cause, question, hint, stderr, .. }: &Ending) -> Report {
    let mut report = Report {
        cause: cause.clone(),
        question: question.clone(),
        hint: hint.clone(),
        stderr: text::tail(stderr, REPORTED_STDERR_BYTES).to_owned(),
        ..report_of(answer)
    };
    if !answer.is_empty()
        && let Err(error) = write(agent.answer_file(agent.runs.len() - 1), answer.clone()).await
    {
        report.notes.push(Note::AnswerUnsaved { error: format!("{error:#}") });
        (report.preview, report.answer_bytes) = (text::clip(answer, UNSAVED_BYTES), 0);
    }
    if !stderr.is_empty()
        && let Err(error) = write(agent.folder.join(store::LOG), stderr.clone()).await
    {
        report.notes.push(Note::StderrUnsaved { error: format!("{error:#}") });
    }
    report
}

async fn write(file: PathBuf, text: String) -> anyhow::Result<()> {
    off_task(move || files::write(&file, text.as_bytes())).await
}
