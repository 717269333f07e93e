//! Rex runs an argument vector in a new block.

use super::{Pane, lossy, run, variable};
use anyhow::{Context, Result};
use std::path::Path;
use std::process::Command;

fn place() -> Option<(String, String)> {
    variable("REX_SESSION").zip(variable("REX_BLOCK"))
}

/// A shell's start-up files often drop Rex's folder from `PATH`.
pub fn program() -> Option<String> {
    place()?;
    let own = variable("REX_BIN_DIR").and_then(|folder| which::which(Path::new(&folder).join("rex")).ok());
    own.or_else(|| which::which("rex").ok()).map(|path| lossy(&path))
}

pub fn open(program: &str, pane: &Pane) -> Result<()> {
    let (session, block) = place().context("REX_SESSION or REX_BLOCK is not set")?;
    let focus = format!("--focus={}", pane.takes_focus());
    let split = ["split", "-s", &session, "-b", &block, "--split=right", &focus, "--cwd", &pane.cwd];
    run(Command::new(program).args(split).args(["--keep-open", "--json", "--"]).args(pane.command())).map(drop)
}
