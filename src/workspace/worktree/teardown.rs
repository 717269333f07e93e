//! The user's `teardown` command, which runs before a worktree is removed. Neither its failure nor a stop keeps the
//! worktree, so it has a time limit of its own.

use super::Worktree;
use crate::confine::denials;
use crate::environment;
use crate::model::{Check, Spec};
use crate::os::clock::within;
use crate::os::job::marker_beside;
use crate::os::process::Process;
use crate::os::{files, platform};
use crate::wording::{Reader, confinement, text};
use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const REPORTED_BYTES: usize = 1000;
/// In the worktree's git folder, once the command has ended. One that a crash has cut short runs again.
const DONE: &str = "offshoot-torn-down";

#[derive(Clone, Serialize, Deserialize)]
pub struct Teardown {
    command: String,
    launcher: Vec<String>,
    subfolder: PathBuf,
}

/// For a worktree that is used again, since its removal failed or was cut short.
pub fn make_due(worktree: &Worktree) -> Result<()> {
    Ok(files::absent_is_fine(std::fs::remove_file(worktree.git().git_folder.join(DONE))).map(drop)?)
}

/// Returns the command's failure. An error means that the user's own environment still needs the worktree.
pub fn before_removal(worktree: &Worktree, teardown: Option<&Teardown>) -> Result<Option<Check>> {
    let done = worktree.git().git_folder.join(DONE);
    let mut failure = None;
    if let Some(teardown) = teardown.filter(|_| worktree.exists() && !done.exists()) {
        failure = Some(teardown.run(worktree, TIME_LIMIT)).filter(|outcome| !outcome.passed);
        // The repository may be gone. The worktree then goes all the same.
        std::fs::write(done, "").ok();
    }
    environment::restore_users(&worktree.user.folder, &worktree.path, &worktree.user.job.env())?;
    Ok(failure)
}

impl Teardown {
    pub fn of(spec: &Spec) -> Option<Teardown> {
        let subfolder = spec.worktree.as_ref()?.subfolder.clone();
        Some(Teardown { command: spec.teardown.clone()?, launcher: spec.launcher.clone(), subfolder })
    }

    pub(in crate::workspace) fn run(&self, worktree: &Worktree, limit: Duration) -> Check {
        // On a thread of its own, since the caller may be on a runtime's.
        let run = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(self.run_within(worktree, limit))
        };
        let ended = std::thread::scope(|scope| scope.spawn(run).join()).unwrap_or_else(|_| Err(anyhow!("It crashed")));
        let (exit_code, output) = ended.unwrap_or_else(|error| (None, format!("{error:#}")));
        tracing::info!(agent = %worktree.id, exit_code, "teardown ended");
        let (command, output) = (self.command.clone(), text::tail(output.trim(), REPORTED_BYTES).to_owned());
        Check { command, passed: exit_code == Some(0), exit_code, attempts: 1, output, ..Check::default() }
    }

    async fn run_within(&self, worktree: &Worktree, limit: Duration) -> Result<(Option<i32>, String)> {
        let env = environment::of_worktree(&worktree.user.folder, &worktree.path, &worktree.user.job.env());
        let mut shell = platform::shell(&self.launcher, &self.command);
        let folder = worktree.path.join(&self.subfolder);
        env.apply_to(shell.current_dir(&folder).as_std_mut());
        // The command is confined, since it may run the agent's code, as `make clean` does.
        let shell = worktree.confinement().map(|scope| scope.confine(&shell)).unwrap_or(shell);
        let marker = marker_beside(worktree.user.job.marker(), &format!("teardown of {}", worktree.id));
        let process = Process::spawn_unattended(shell, &marker).context("It could not be started")?;
        let has_ended = within(limit, process.exit()).await.is_some();
        if let Some(sweep_failure) = process.end().await {
            tracing::warn!(?sweep_failure, "a teardown has left processes");
        }
        let mut output = process.stderr().await;
        if let Some(scope) = worktree.confinement().filter(|_| process.exit_code() != Some(0)) {
            let found = denials::in_output(scope, &env, &folder, &output)?;
            if !found.is_empty() {
                output = format!("{output}\n{}", confinement::denied(&found, Reader::Model));
            }
        }
        Ok(match has_ended {
            true => (process.exit_code(), output),
            false => (None, format!("{output}\nIt passed its time limit of {} s.", limit.as_secs())),
        })
    }
}
