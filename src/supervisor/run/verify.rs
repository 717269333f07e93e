//! The check: finished work is judged by the user's schema and command, and a failure goes back to the agent.

use crate::driver::{Break, Command, Reporter, Run};
use crate::launch::schema;
use crate::model::{Activity, Agent, Cause, Check, LeftRunning, Note, Trees, WorkspaceNote};
use crate::os::job::Job;
use crate::state::Progress;
use crate::supervisor::jobs::{Commands, UserShell, attend};
use crate::wording::{check, excerpt, text::Size};
use crate::workspace::Workspace;
use crate::workspace::check::checker::Checker;
use crate::workspace::check::own::{self, Judged, Occasion};
use crate::workspace::check::shell::Ran;
use anyhow::Result;
use std::path::PathBuf;

const SENT_BACK: Size = Size { bytes: 8 * 1024, lines: 200 };

/// Returns when the child has nothing more to do, and nothing more to fix.
pub async fn until_verified(
    run: &mut Run,
    agent: &Agent,
    shell: &UserShell,
    commands: &mut Commands,
    reporter: &Reporter,
) -> Result<(), Break> {
    let mut chances = agent.run().limits.check_attempts;
    let mut attempt = Attempt::default();
    loop {
        run.until_idle(commands).await?;
        if let Some(errors) = misfit(run, agent) {
            if chances == 0 {
                run.reject(Cause::SchemaMismatch { errors });
                return Ok(());
            }
            chances -= 1;
            run.send_back(check::send_back_misfit(&errors));
            continue;
        }
        let Some(line) = agent.spec.check.as_ref().filter(|_| run.has_finished()) else { return Ok(()) };
        run.stand_by(Activity::Checking(line.clone())).await;
        if agent.spec.worktree.is_some() {
            end_leftovers(run, reporter).await;
        }
        // A message would set the agent to work on the files that are being judged.
        let mut held = Vec::new();
        let meanwhile = |command| match command {
            Command::Prompt(_) => held.push(command),
            other => run.obey(other),
        };
        attempt.number += 1;
        attempt.is_last = chances == 0;
        let checking = attempt.job(agent, shell);
        let checked = match attend(&shell.job, commands, meanwhile, checking).await {
            Ok(checked) => checked,
            Err(error) => {
                report_no_verdict(run, agent, shell, reporter, &error).await;
                return Ok(());
            }
        };
        let verdict = checked.check;
        if let Some(note) = checked.teardown_failure.map(WorkspaceNote::TeardownFailed) {
            reporter.report(Progress::Note(Note::Workspace(note))).await;
        }
        // A pass is not for the work that a waiting message is about to change.
        reporter.report(Progress::Checked(Some(verdict.clone()).filter(|one| !one.passed || held.is_empty()))).await;
        attempt.sent_back = None;
        if !verdict.passed && chances > 0 && verdict.start_fails.is_none() {
            chances -= 1;
            attempt.sent_back = checked.trees;
            run.send_back(check::send_back(
                &verdict,
                &excerpt::of(&checked.output, SENT_BACK),
                checked.ignored.as_deref(),
            ));
        } else if held.is_empty() {
            return Ok(());
        }
        held.into_iter().for_each(|command| run.obey(command));
    }
}

/// A server that the agent has left running could answer for the files that are checked.
async fn end_leftovers(run: &mut Run, reporter: &Reporter) {
    let ended = run.end_commands().await;
    if !ended.is_empty() {
        reporter.report(Progress::Note(Note::LeftRunning(LeftRunning { ended, spared: Vec::new() }))).await;
    }
}

/// Work that cannot be read gets no verdict, and the end of the run says why.
async fn report_no_verdict(
    run: &mut Run,
    agent: &Agent,
    shell: &UserShell,
    reporter: &Reporter,
    error: &anyhow::Error,
) {
    tracing::info!(agent = %agent.id, is_stopped = shell.job.is_cancelled(), "no verdict");
    if shell.job.is_cancelled() {
        return run.obey(Command::Halt);
    }
    reporter.report(Progress::Checked(None)).await;
    reporter.report(Progress::Note(Note::Workspace(WorkspaceNote::NotChecked { error: format!("{error:#}") }))).await;
}

/// One of the checks of a run.
#[derive(Clone, Default)]
struct Attempt {
    number: u32,
    /// Whether a failure would not go back to the agent.
    is_last: bool,
    /// The trees of the work whose failure the agent has just answered.
    sent_back: Option<Trees>,
}

#[derive(Default)]
struct Checked {
    check: Check,
    output: String,
    /// The rest is absent without a worktree. `ignored` is what the agent wrote that the check did not see.
    trees: Option<Trees>,
    ignored: Option<Vec<PathBuf>>,
    teardown_failure: Option<Check>,
}

impl Attempt {
    /// The blocking work of this attempt.
    fn job(&self, agent: &Agent, shell: &UserShell) -> impl FnOnce(&Job) -> Result<Checked> + use<> {
        let attempt = self.clone();
        let agent = agent.clone();
        let shell = shell.clone();
        move |job| match agent.spec.worktree {
            Some(_) => attempt.in_clean_place(&agent, &shell, job),
            None => {
                let Ran { check, output } = shell.check_in_users_files(&agent)?;
                Ok(Checked { check: Check { attempts: attempt.number, ..check }, output, ..Checked::default() })
            }
        }
    }

    fn in_clean_place(&self, agent: &Agent, shell: &UserShell, job: &Job) -> Result<Checked> {
        let mut workspace = Workspace::load(agent, job)?;
        // The agent has finished, so what it has left without markers is settled.
        workspace.record.resolving = None;
        let mut checker = Checker::new(&workspace, shell);
        let Judged { mut check, output, trees } = own::judge(&mut workspace, &mut checker, Occasion::EndOfWork)?;
        check.attempts = self.number;
        let has_given_up = !check.passed && self.sent_back.as_ref() == Some(&trees);
        if has_given_up {
            check.start_fails = Some(trees.is_empty() || own::start_fails(&workspace, &mut checker)?);
        }
        if has_given_up || self.is_last && !check.passed {
            own::explain_failure(&workspace, &mut checker, &mut check)?;
        }
        own::amend(&mut workspace, &trees, &Default::default(), &check);
        let ignored = if check.passed { Vec::new() } else { own::written_and_ignored(&workspace)? };
        // The agent may go on.
        workspace.record.is_uncaptured = true;
        workspace.save()?;
        let teardown_failure = checker.teardown_failure;
        Ok(Checked { check, output, trees: Some(trees), ignored: Some(ignored), teardown_failure })
    }
}

/// What keeps finished work from fitting the agent's schema. Its answer becomes the last report alone, as bare JSON.
fn misfit(run: &mut Run, agent: &Agent) -> Option<String> {
    let schema = agent.spec.schema.as_ref().filter(|_| run.has_finished())?;
    let report = run.answer().last_report().to_owned();
    let fitted = schema::fit(schema, &report);
    run.answer().replace(fitted.as_deref().unwrap_or(&report).to_owned());
    fitted.err().map(|errors| errors.to_string())
}
