//! Rex runs an argument vector in a new block.

use super::{Pane, run, variable};
use anyhow::{Context, Result};
use std::process::Command;

fn place() -> Option<(String, String)> {
    variable("REX_SESSION").zip(variable("REX_BLOCK"))
}

pub fn program() -> Option<String> {
    place().and_then(|_| which::which("rex").ok()).map(|path| path.to_string_lossy().into_owned())
}

pub fn open(program: &str, pane: &Pane) -> Result<()> {
    let (session, block) = place().context("REX_SESSION or REX_BLOCK is not set")?;
    let focus = format!("--focus={}", pane.takes_focus());
    let split = ["split", "-s", &session, "-b", &block, "--split=right", &focus, "--cwd", &pane.cwd];
    run(Command::new(program).args(split).args(["--keep-open", "--json", "--"]).args(pane.command())).map(drop)
}
