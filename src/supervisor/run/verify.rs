//! The check: finished work is judged by the user's schema and command, and a failure goes back to the agent.

use crate::driver::{Break, Command, Reporter, Run};
use crate::launch::schema;
use crate::model::{Activity, Agent, Cause, Check, Note, WorkspaceNote};
use crate::os::job::Job;
use crate::state::Progress;
use crate::supervisor::jobs::{Commands, UserShell, attend};
use crate::wording::{check, excerpt, text::Size};
use crate::workspace::Workspace;
use crate::workspace::capture::check::{self as in_worktree, Judged, Work};
use crate::workspace::land::gate;
use anyhow::Result;

const SENT_BACK: Size = Size { bytes: 8 * 1024, lines: 200 };

/// Returns when the child has nothing more to do, and nothing more to fix.
pub async fn until_verified(
    run: &mut Run,
    agent: &Agent,
    shell: &UserShell,
    commands: &mut Commands,
    reporter: &Reporter,
) -> Result<(), Break> {
    let (mut attempts, mut chances, mut sent_back) = (0, agent.run().limits.check_attempts, None);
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
        // A message would set the agent to work on the files that are being judged.
        let mut held = Vec::new();
        let meanwhile = |command| match command {
            Command::Prompt(_) => held.push(command),
            other => run.obey(other),
        };
        attempts += 1;
        let (own, own_shell, own_line, earlier) = (agent.clone(), shell.clone(), line.clone(), sent_back.take());
        let checking = move |job: &Job| check_once(&own, &own_line, &own_shell, attempts, earlier, job);
        let Checked { verdict, output, work } = match attend(&shell.job, commands, meanwhile, checking).await {
            Ok(checked) => checked,
            // Work that cannot be read gets no verdict, and the end of the run says why.
            Err(error) => {
                tracing::info!(agent = %agent.id, is_stopped = shell.job.is_cancelled(), "no verdict");
                if shell.job.is_cancelled() {
                    run.obey(Command::Halt);
                } else {
                    reporter.report(Progress::Checked(None)).await;
                    reporter
                        .report(Progress::Note(Note::Workspace(WorkspaceNote::NotChecked {
                            error: format!("{error:#}"),
                        })))
                        .await;
                }
                return Ok(());
            }
        };
        let (passed, exit_code, has_given_up) = (verdict.passed, verdict.exit_code, verdict.start_fails.is_some());
        reporter.report(Progress::Checked(Some(verdict).filter(|_| !passed || held.is_empty()))).await;
        if !passed && chances > 0 && !has_given_up {
            (chances, sent_back) = (chances - 1, work);
            run.send_back(check::send_back(line, exit_code, &excerpt::of(&output, SENT_BACK)));
        } else if held.is_empty() {
            return Ok(());
        }
        held.into_iter().for_each(|command| run.obey(command));
    }
}

struct Checked {
    verdict: Check,
    output: String,
    /// Absent without a worktree.
    work: Option<Work>,
}

/// Blocks. `sent_back` is the work whose failure the agent has just answered.
fn check_once(
    agent: &Agent,
    line: &str,
    shell: &UserShell,
    attempts: u32,
    sent_back: Option<Work>,
    job: &Job,
) -> Result<Checked> {
    let mut output = String::new();
    let mut run_check = || {
        let outcome = shell.run_check(line, agent, None)?;
        output.clone_from(&outcome.output);
        Ok(Check { attempts, ..outcome.verdict(line) })
    };
    if agent.spec.worktree.is_none() {
        return Ok(Checked { verdict: run_check()?, output, work: None });
    }
    let mut workspace = Workspace::load(agent, job)?;
    let Judged { mut check, work, holds_anywhere } = in_worktree::run(&mut workspace, run_check)?;
    gate::remember(&workspace, &work.files, holds_anywhere)?;
    if !check.passed && sent_back.is_some_and(|earlier| earlier.trees == work.trees) {
        check.start_fails = Some(work.trees.is_empty() || gate::start_fails(&workspace, shell)?);
        in_worktree::add_verdict(&mut workspace, &mut check)?;
        workspace.save()?;
    }
    Ok(Checked { verdict: check, output, work: Some(work) })
}

/// What keeps finished work from fitting the agent's schema. Its answer becomes the last report alone, as bare JSON.
fn misfit(run: &mut Run, agent: &Agent) -> Option<String> {
    let schema = agent.spec.schema.as_ref().filter(|_| run.has_finished())?;
    let report = run.answer().last_report().to_owned();
    let fitted = schema::fit(schema, &report);
    run.answer().replace(fitted.as_deref().unwrap_or(&report).to_owned());
    fitted.err().map(|errors| errors.to_string())
}
