//! Herdr splits off a shell, then types `pi`, or another command, into it.

use super::{Pane, SCOPE, run, variable};
use crate::wording::text;
use anyhow::{Context, Result};
use std::process::Command;
use std::time::{Duration, Instant};

/// How long a new pane's shell may take to come up.
const SHELL_PATIENCE: Duration = Duration::from_secs(15);

pub fn program() -> Option<String> {
    (variable("HERDR_ENV")? == "1").then(|| variable("HERDR_BIN_PATH").unwrap_or_else(|| "herdr".into()))
}

pub fn open(program: &str, pane: &Pane) -> Result<()> {
    // Herdr cannot clear a variable, so an unscoped pane gets an empty one.
    let scope = format!("{SCOPE}={}", pane.scope.as_deref().unwrap_or_default());
    let reply = run(Command::new(program)
        .args(["pane", "split", "--current", "--direction", "right", "--cwd", &pane.cwd])
        .args(pane.settings.iter().chain([&scope]).flat_map(|setting| ["--env", setting]))
        .arg(if pane.takes_focus() { "--focus" } else { "--no-focus" }))?;
    let reply: serde_json::Value = serde_json::from_str(&reply).context("its reply is not JSON")?;
    let id = reply["result"]["pane"]["pane_id"].as_str().context("its reply names no pane")?;
    let Some(question_file) = &pane.question_file else {
        let line = text::shell_line(pane.program.iter().chain(&pane.args).map(String::as_str));
        return run(Command::new(program).args(["pane", "run", id, &line])).map(drop);
    };

    let name = format!("btw-{}", crate::model::short_id(&crate::model::new_id()));
    let began = Instant::now();
    loop {
        let start = ["agent", "start", &name, "--kind", "pi", "--pane", id, "--timeout", "30000", "--"];
        match run(Command::new(program).args(start).args(&pane.args)) {
            Err(error) if error.to_string().contains("agent_pane_busy") && began.elapsed() < SHELL_PATIENCE => {
                std::thread::sleep(Duration::from_millis(100))
            }
            // A Pi that is already answering may not count as ready, but it has taken the question.
            Err(error) if question_file.exists() => return Err(error),
            _ => return Ok(()),
        }
    }
}
