//! How the user's commands are run. The supervisor supplies that, since it knows launchers, limits and progress.

use crate::model::{Agent, Check};
use crate::workspace::worktree::Worktree;
use anyhow::Result;
use std::path::PathBuf;

/// How a command has ended.
pub struct Ran {
    pub check: Check,
    /// More of the output than the check keeps.
    pub output: String,
}

/// Runs the user's commands in a worktree, as they would run in the agent's own. Each call blocks.
pub trait Shell {
    /// What it leaves running, such as a database, stays until `end`.
    fn set_up(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran>;
    fn check(&self, line: &str, agent: &Agent, worktree: &Worktree) -> Result<Ran>;
    /// Waits for a turn among the checks of this machine, and calls `attempt`, which returns whether it passed. Checks
    /// can fail each other, as over a fixed port. So one that fails beside another is attempted again by itself.
    fn in_turn(&self, agent: &Agent, attempt: &mut dyn FnMut() -> Result<bool>) -> Result<()>;
    /// The agents in these folders get the logs of the commands that follow. With none, a command's own agent does.
    fn log_for(&self, _agent_folders: Vec<PathBuf>) {}
    /// Ends what the job with this marker has left running.
    fn end(&self, marker: &str);
    /// Does slow work that nobody waits for, but that has ended before the program does.
    fn afterwards(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}
