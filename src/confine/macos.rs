//! Confinement on macOS.

use super::{Policy, seatbelt};
use anyhow::{Context, Result};
use std::ffi::OsStr;
use std::process::{Child, Command};

pub fn command(policy: &Policy, program: &OsStr) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.args(seatbelt::arguments(policy)).arg(program);
    command
}

pub fn spawn(_policy: &Policy, command: &mut Command) -> Result<Child> {
    crate::os::spawn::start(command).context("sandbox-exec cannot be run")
}

/// A `command` confines itself.
pub fn prepare_exec(_policy: &Policy) -> Result<()> {
    Ok(())
}
