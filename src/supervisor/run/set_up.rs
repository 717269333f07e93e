//! Opens a run's worktree, and runs the user's set-up command once in each new one.

use crate::driver::{Command, Reporter};
use crate::model::{Agent, Cause, Note, WorkspaceNote};
use crate::os::job::Job;
use crate::os::sweep::sweep;
use crate::state::Progress;
use crate::supervisor::jobs::{Commands, UserShell, attend};
use crate::workspace::{Workspace, open};

/// Adds the commands that came meanwhile to `kept`. After a stop, the state puts the true cause in place of this one.
pub async fn run(
    agent: &Agent,
    shell: &UserShell,
    commands: &mut Commands,
    kept: &mut Vec<Command>,
    reporter: &Reporter,
) -> Result<(), Cause> {
    if agent.spec.worktree.is_none() {
        return Ok(());
    }
    let unusable = |error: anyhow::Error| Cause::WorktreeFailed { error: format!("{error:#}") };
    let own = agent.clone();
    let opening = move |job: &Job| {
        let mut workspace = Workspace::load(&own, job)?;
        crate::driver::session_file::follow_move(&own.session_file(), &own.working_folder())?;
        Ok((open::open(&mut workspace)?, workspace))
    };
    let (opened, mut workspace) =
        attend(&shell.job, commands, |command| kept.push(command), opening).await.map_err(unusable)?;
    for note in opened.notes {
        reporter.report(Progress::Note(Note::Workspace(note))).await;
    }
    if !opened.is_new {
        return Ok(());
    }
    if let Some(command) = agent.spec.setup.clone() {
        reporter.report(Progress::SettingUp(command.clone())).await;
        let (own_shell, own, line) = (shell.clone(), agent.clone(), command.clone());
        let setting_up = move |_: &Job| own_shell.set_up_for_run(&line, &own);
        let outcome = attend(&shell.job, commands, |command| kept.push(command), setting_up).await.map_err(unusable)?;
        tracing::info!(agent = %agent.id, exit_code = outcome.exit_code, "set-up ended");
        if !outcome.succeeded() {
            sweep(vec![agent.id.to_string()], None).await;
            // Their markers may be what it failed on, and only the agent can remove those.
            if workspace.record.conflicts.is_empty() {
                return Err(Cause::SetupFailed { command, exit_code: outcome.exit_code, output: outcome.excerpt() });
            }
            reporter.report(Progress::Note(Note::Workspace(WorkspaceNote::SetupFailedOnConflicts { command }))).await;
        }
    }
    let was_set_up = agent.spec.setup.is_some();
    attend(&shell.job, commands, |command| kept.push(command), move |_| open::ready(&mut workspace, was_set_up))
        .await
        .map_err(unusable)
}
