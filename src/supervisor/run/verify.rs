//! The check: finished work is judged by the user's schema and command, and a failure goes back to the agent.

use super::user_command;
use super::worktree::Worksite;
use crate::driver::{Break, Command, Launch, Reporter, Run};
use crate::launch::schema;
use crate::model::{Activity, Agent, Cause, Check};
use crate::state::Progress;
use crate::wording::{check, text};
use std::sync::Arc;
use tokio::sync::mpsc;

const SENT_BACK_BYTES: usize = 8 * 1024;
/// A longer variable keeps a command from starting on Windows.
const ITEM_VARIABLE_BYTES: usize = 30_000;

/// Returns when the child has nothing more to do, and nothing more to mend.
pub async fn until_verified(
    run: &mut Run,
    agent: &Agent,
    launch: &Launch,
    commands: &mut mpsc::UnboundedReceiver<Command>,
    reporter: &Reporter,
) -> Result<(), Break> {
    let (mut attempts, mut chances) = (0, agent.run().limits.check_attempts);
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
        let site = Worksite::of(agent, reporter);
        let watch = site.before_check().await;
        let outcome = user_command::run(line, &with_item(launch, agent), commands, meanwhile).await;
        site.after_check(watch, outcome.as_ref().map(|outcome| outcome.succeeded())).await;
        let Some(outcome) = outcome else {
            run.obey(Command::Halt);
            return Ok(());
        };
        attempts += 1;
        let (passed, exit_code) = (outcome.succeeded(), outcome.exit_code);
        tracing::info!(agent = agent.id, exit_code, attempts, "check ended");
        let output = if passed { String::new() } else { outcome.last_lines() };
        let verdict = Check { command: line.clone(), passed, exit_code, attempts, output };
        reporter.report(Progress::Checked(Some(verdict).filter(|_| !passed || held.is_empty()))).await;
        if !passed && chances > 0 {
            chances -= 1;
            run.send_back(check::send_back(line, exit_code, text::tail(&outcome.output, SENT_BACK_BYTES)));
        } else if held.is_empty() {
            return Ok(());
        }
        held.into_iter().for_each(|command| run.obey(command));
    }
}

/// In a variable, a batch's item stays text, however the check quotes it.
fn with_item(launch: &Launch, agent: &Agent) -> Launch {
    let mut launch = launch.clone();
    if let Some(item) = agent.item.as_ref().filter(|item| item.text.len() <= ITEM_VARIABLE_BYTES) {
        Arc::make_mut(&mut launch.env).set("OFFSHOOT_ITEM", &item.text);
    }
    launch
}

/// What keeps finished work from fitting the agent's schema. Its answer becomes the last report alone, as bare JSON.
fn misfit(run: &mut Run, agent: &Agent) -> Option<String> {
    let schema = agent.spec.schema.as_ref().filter(|_| run.has_finished())?;
    let report = run.answer().last_report().to_owned();
    let fitted = schema::fit(schema, &report);
    run.answer().replace(fitted.as_deref().unwrap_or(&report).to_owned());
    fitted.err().map(|errors| errors.to_string())
}
