//! The one way to start a process. `clippy.toml` forbids the others.
//!
//! macOS cannot make a pipe and mark it close-on-exec in one step. A process that another thread starts in between
//! inherits the pipe, and whoever reads it then waits for as long as that stranger lives. So starts take turns there.
#![allow(clippy::disallowed_methods)]

use crate::protocol::{LIMITS_VARIABLE, ProcessLimits};
use std::io;
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

static TURN: Mutex<()> = Mutex::new(());

fn take_turn() -> Option<MutexGuard<'static, ()>> {
    cfg!(target_os = "macos").then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner))
}

/// The limits of whoever asked for the command came with their variables.
fn pass_limits_on(command: &mut Command) {
    let given = command.get_envs().find(|(name, _)| *name == LIMITS_VARIABLE).and_then(|(_, json)| json?.to_str());
    if let Some(limits) = given.and_then(|json| serde_json::from_str::<ProcessLimits>(json).ok()) {
        limits.give_to(command.env_remove(LIMITS_VARIABLE));
    }
}

pub fn start(command: &mut Command) -> io::Result<Child> {
    pass_limits_on(command);
    let _turn = take_turn();
    command.spawn()
}

pub fn start_async(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    pass_limits_on(command.as_std_mut());
    let _turn = take_turn();
    command.spawn()
}

/// Runs a command to its end, and collects its stdout and stderr. Its stdin is ours unless the caller has set another.
pub fn output(command: &mut Command) -> io::Result<Output> {
    start(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?.wait_with_output()
}

pub fn status(command: &mut Command) -> io::Result<ExitStatus> {
    start(command)?.wait()
}
