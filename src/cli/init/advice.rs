//! Has a read-only agent work a project's commands out. Nothing runs them until the person has accepted them.

use crate::cli::run::{Question, consult};
use crate::home::Home;
use crate::protocol::Proposal;
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::json;

const TASK: &str = "\
Work out two shell commands for this project, from its CI files, its contributing guide and its manifests. Both run in \
the current folder of a fresh copy of the repository, with nobody to answer a prompt.

setup: gets the copy ready, such as by installing its dependencies. It changes nothing outside the copy: no sudo, no \
global install, no migration of a database. Leave it empty if nothing is needed.
check: what CI runs to judge a change, as far as it needs no service, secret or browser: the tests, and the type check \
and lint if there are any. It ends by itself, rewrites no source file, and fails if any part fails.
why: one sentence that names the files that you took them from.

Each command is one line, with && between its steps.";
const LONGEST_COMMAND: usize = 2000;
const LONGEST_REASON: usize = 400;

#[derive(Deserialize)]
struct Answer {
    setup: String,
    check: String,
    why: String,
}

/// `failure` is what came of the commands that were `tried`, if anything.
pub async fn ask_agent(home: &Home, tried: &Proposal, failure: &str, model: Option<String>) -> Result<Proposal> {
    let mut text = TASK.to_owned();
    if !failure.is_empty() {
        let attempt = json!({ "setup": tried.setup, "check": tried.check, "failure": failure });
        text += &format!("\n\nThese have been tried, and failed: {attempt}");
    }
    let line = json!({ "type": "string" });
    let schema = json!({
        "type": "object",
        "required": ["setup", "check", "why"],
        "properties": { "setup": line, "check": line, "why": line },
    });
    let answer = consult(home, Question { name: "init", text, schema, model }).await?;
    let Answer { setup, check, why } = serde_json::from_value(answer).context("The agent's answer cannot be read")?;
    let why = text::one_line(&why, LONGEST_REASON);
    ensure!(!check.trim().is_empty(), "The agent found no check: {why}");
    Ok(Proposal {
        setup: readable(&setup)?,
        check: readable(&check)?,
        copy: tried.copy.clone(),
        notes: vec![format!("A model wrote these commands, so read them before you accept them. {why}")],
    })
}

/// What the person reads must be all that runs.
fn readable(command: &str) -> Result<String> {
    let command = command.trim();
    let is_plain = command.chars().all(|letter| !letter.is_control()) && text::plain(command) == command;
    ensure!(
        is_plain && command.len() <= LONGEST_COMMAND,
        "The agent's command is not one plain line of at most {LONGEST_COMMAND} bytes, so it was not taken"
    );
    Ok(command.to_owned())
}

#[test]
fn a_command_that_could_hide_a_part_of_itself_is_refused() {
    assert_eq!(readable(" make test\n").unwrap(), "make test");
    for hiding in ["make test\nrm x", "rm x #\rmake test", "rm x \u{1b}[2K", &" x".repeat(2000)] {
        assert!(readable(hiding).is_err(), "{hiding:?}");
    }
}
