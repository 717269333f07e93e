use super::agents;
use super::output::{self, BOLD, GREEN, RED};
use crate::home::Home;
use crate::model::Landing;
use crate::wording::{Reader, landing, text};
use crate::workspace::{self, DiffStyle, Place};
use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Args {
    /// A name or id
    agent: String,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let agent = agents::named(home, &args.agent)?;
    let place = Place::of(&agent).with_context(|| landing::no_worktree(&agent))?;
    let mut patch = Vec::new();
    let changes = match std::io::stdout().lock() {
        terminal if terminal.is_terminal() => workspace::diff(&place, DiffStyle::Text, u64::MAX, &mut patch)?,
        mut pipe => workspace::diff(&place, DiffStyle::Binary, u64::MAX, &mut pipe)?,
    };
    if changes.is_none_or(|changes| changes.pairs.is_empty()) {
        output::complain(&landing::describe(&Landing::NoChanges, &agent, Reader::Shell));
    }
    let mut is_in_hunk = false;
    for line in String::from_utf8_lossy(&patch).lines().map(text::plain_line) {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff ");
        let style = match line.chars().next() {
            _ if !is_in_hunk => BOLD,
            Some('@') => AnsiColor::Cyan.on_default(),
            Some('+') => GREEN,
            Some('-') => RED,
            _ => Style::new(),
        };
        output::print(format!("{style}{line}{style:#}"))?;
    }
    Ok(())
}
