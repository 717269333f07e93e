//! Systems that have no confinement for Offshoot, such as Windows.

use super::Policy;
use anyhow::{Result, bail};
use std::ffi::OsStr;
use std::process::{Child, Command};

pub fn command(_policy: &Policy, program: &OsStr) -> Command {
    Command::new(program)
}

pub fn spawn(_policy: &Policy, _command: &mut Command) -> Result<Child> {
    bail!("only Linux and macOS can do it")
}

#[cfg(unix)]
pub fn prepare_exec(_policy: &Policy) -> Result<()> {
    bail!("only Linux and macOS can do it")
}
