//! The user's set-up command, once in each new worktree.

use super::user_command;
use crate::driver::{Command, Launch, Reporter};
use crate::model::{Agent, Cause};
use crate::os::sweep::sweep;
use crate::state::Progress;
use anyhow::{Context, Result};
use std::path::PathBuf;
use tokio::sync::mpsc;

/// Adds the commands that came meanwhile to `kept`.
pub async fn run(
    agent: &Agent,
    launch: &Launch,
    commands: &mut mpsc::UnboundedReceiver<Command>,
    kept: &mut Vec<Command>,
    reporter: &Reporter,
) -> Result<(), Cause> {
    let Some(line) = &agent.spec.setup else { return Ok(()) };
    let unusable = |error: anyhow::Error| Cause::WorktreeFailed { error: format!("{error:#}") };
    let done = done_file(agent).map_err(unusable)?;
    if done.exists() {
        return Ok(());
    }
    reporter.report(Progress::SettingUp(line.clone())).await;
    // After a stop, the state puts the true cause in place of this one.
    let outcome = user_command::run(line, launch, commands, |command| kept.push(command)).await;
    let outcome = outcome.ok_or(Cause::StoppedByUser)?;
    tracing::info!(agent = agent.id, exit_code = outcome.exit_code, "set-up ended");
    if !outcome.succeeded() {
        sweep(vec![agent.id.clone()], None).await;
        let (exit_code, output) = (outcome.exit_code, outcome.last_lines());
        return Err(Cause::SetupFailed { command: line.clone(), exit_code, output });
    }
    std::fs::write(&done, "").with_context(|| format!("Cannot write {}", done.display())).map_err(unusable)
}

/// In git's own folder for the worktree, so that it goes when the worktree does.
fn done_file(agent: &Agent) -> Result<PathBuf> {
    let worktree = agent.worktree_path();
    let pointer = crate::home::read_text(&worktree.join(".git"))?;
    Ok(worktree.join(pointer.trim().trim_start_matches("gitdir: ")).join("offshoot-set-up"))
}
