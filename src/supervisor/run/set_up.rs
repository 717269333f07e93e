//! Opens a run's worktree, and runs the user's set-up command once in each new one.

use super::user_command;
use super::worktree::Worksite;
use crate::driver::{Command, Launch, Reporter};
use crate::model::{Agent, Cause, Note, WorkspaceNote};
use crate::os::sweep::sweep;
use crate::state::Progress;
use tokio::sync::mpsc;

/// Adds the commands that came meanwhile to `kept`.
pub async fn run(
    agent: &Agent,
    launch: &Launch,
    commands: &mut mpsc::UnboundedReceiver<Command>,
    kept: &mut Vec<Command>,
    reporter: &Reporter,
) -> Result<(), Cause> {
    let site = Worksite::of(agent, reporter);
    let unusable = |error: anyhow::Error| Cause::WorktreeFailed { error: format!("{error:#}") };
    if !site.open(commands, kept).await.map_err(unusable)? {
        return Ok(());
    }
    let Some(line) = &agent.spec.setup else { return site.ready(false).await.map_err(unusable) };
    reporter.report(Progress::SettingUp(line.clone())).await;
    // After a stop, the state puts the true cause in place of this one.
    let outcome = user_command::run(line, launch, commands, |command| kept.push(command)).await;
    let outcome = outcome.ok_or(Cause::StoppedByUser)?;
    tracing::info!(agent = agent.id, exit_code = outcome.exit_code, "set-up ended");
    if !outcome.succeeded() {
        sweep(vec![agent.id.clone()], None).await;
        let (command, exit_code, output) = (line.clone(), outcome.exit_code, outcome.last_lines());
        // Their markers may be what it failed on, and only the agent can remove those.
        if !site.has_conflicts().await.map_err(unusable)? {
            return Err(Cause::SetupFailed { command, exit_code, output });
        }
        reporter.report(Progress::Note(Note::Workspace(WorkspaceNote::SetupFailedOnConflicts { command }))).await;
    }
    site.ready(true).await.map_err(unusable)
}
