//! A command that is confined by itself, with no keeper. It keeps its terminal, where a hook may ask a question, but
//! cannot signal what the worktree's other commands have started.

use super::own_folder::OwnFolder;
use super::{Policy, Scope, system, variables};
use crate::protocol::Env;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;

/// Replaces this process with the program, and so returns only an error.
pub fn become_program(scope: &Scope, program: &OsStr, arguments: &[OsString]) -> Result<()> {
    let env = Env::of_this_process();
    let own = OwnFolder::of(scope)?;
    scope.create_missing(&env);
    let policy = Policy::of(scope, &env)?;
    let mut command = system::command(&policy, program);
    command.args(arguments).env_clear().envs(variables::of_command(scope, &env, &own));
    system::prepare_exec(&policy).context("The command was not run, since it could not be confined")?;
    Err(command.exec()).with_context(|| format!("Cannot start {}", program.display()))
}
