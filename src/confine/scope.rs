//! What is confined, and how a command gets there.

use crate::protocol::{Confined, SCOPE_VARIABLE, SCRIPT_VARIABLE};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use std::sync::LazyLock;
use tokio::process::Command;

/// Asked once, since Linux gives another answer after an upgrade has replaced the file.
pub(super) static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| std::env::current_exe().unwrap_or("offshoot".into()));

/// What is confined. It is cheap to make, and crosses to the process that runs a command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub worktree: PathBuf,
    pub checkout: PathBuf,
    /// Pi's agent folder and the store.
    pub guarded: Vec<PathBuf>,
    /// What the user has made writable.
    pub granted: Vec<PathBuf>,
}

impl Scope {
    /// What a child needs to run its commands in this scope.
    pub fn for_child(&self) -> Confined {
        Confined { program: PROGRAM.clone(), scope: serde_json::to_string(self).unwrap_or_default() }
    }

    /// The same command, run in this scope. The last argument of `shell` is its script, and it inherits no variable.
    pub fn confine(&self, shell: &Command) -> Command {
        let shell = shell.as_std();
        let Confined { program, scope } = self.for_child();
        let mut arguments: Vec<_> = shell.get_args().collect();
        let script = arguments.pop().unwrap_or_default();
        let variables = shell.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut command = Command::new(program);
        command.args(["confined", "run"]).arg(shell.get_program()).args(arguments);
        command.env_clear().envs(variables).env(SCOPE_VARIABLE, scope).env(SCRIPT_VARIABLE, script);
        command.current_dir(shell.get_current_dir().unwrap_or(&self.worktree));
        command
    }

    /// The same program, arguments and variables, confined with no keeper. The caller sets its streams.
    pub fn confine_apart(&self, free: &std::process::Command) -> std::process::Command {
        let Confined { program, scope } = self.for_child();
        let variables = free.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let mut command = std::process::Command::new(program);
        command.args(["confined", "apart", "--"]).arg(free.get_program()).args(free.get_args());
        command.env_clear().envs(variables).env(SCOPE_VARIABLE, scope);
        command
    }
}
