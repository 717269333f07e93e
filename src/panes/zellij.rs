//! Zellij runs an argument vector in a new pane, which stays after the command ends.

use super::{Pane, run};
use anyhow::Result;
use std::process::Command;

pub fn open(program: &str, pane: &Pane) -> Result<()> {
    // Older releases, 0.43 among them, always take the focus.
    let keeps_focus = !pane.takes_focus() && run(Command::new(program).args(["run", "--help"]))?.contains("--no-focus");
    run(Command::new(program)
        .args(["run", "--direction", "right", "--cwd", &pane.cwd, &format!("--name={}", pane.label)])
        .args(keeps_focus.then_some("--no-focus"))
        .arg("--")
        .args(pane.command()))?;
    if !keeps_focus && !pane.takes_focus() {
        run(Command::new(program).args(["action", "move-focus", "left"]))?;
    }
    Ok(())
}
