//! tmux runs an argument vector in a new pane, after its own parsing.

use super::{Pane, run, variable};
use anyhow::Result;
use std::process::Command;

/// tmux closes a pane when its command ends, and with it the reason for a failed start.
const STAY_ON_FAILURE: &str = r#""$@" || { echo "Pi ended with status $?. Press Enter to close."; read -r _; }"#;

pub fn open(program: &str, pane: &Pane) -> Result<()> {
    // It would take a final `;` as the end of a command, and `#` in the folder as a format.
    let literal = |word: String| word.strip_suffix(';').map_or(word.clone(), |start| format!("{start}\\;"));
    run(Command::new(program)
        .args(["split-window", "-h"])
        .args((!pane.takes_focus()).then_some("-d"))
        .args(variable("TMUX_PANE").iter().flat_map(|id| ["-t", id]))
        .args(["-c", &literal(pane.cwd.replace('#', "##")), "--", "sh", "-c", STAY_ON_FAILURE, "sh"])
        .args(pane.command().into_iter().map(literal)))
    .map(drop)
}
