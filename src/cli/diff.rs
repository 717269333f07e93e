//! `offshoot diff`: to be read in a terminal, and for `git apply` in a pipe.

use super::output::{self, BOLD, GREEN, RED};
use super::selection::Selection;
use crate::home::Home;
use crate::model::{LandAction, Landing};
use crate::os::job::Job;
use crate::wording::{Reader, landing, text, workspace};
use crate::workspace::capture::diff::{DiffStyle, Present};
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use std::io::IsTerminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Only the files, with the number of changed lines
    #[arg(long)]
    stat: bool,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let agents = args.selection.agents(home, LandAction::Discard, false)?;
    if agents.is_empty() {
        output::tell("No changes wait.");
    }
    for agent in &agents {
        let present = match Present::of(agent, &Job::default())? {
            Some(present) if !present.set.pairs.is_empty() => present,
            other => {
                let nothing = other.map_or(Landing::NoChanges, |present| Landing::Held(present.set.nothing_lands()));
                output::complain(&landing::describe(&nothing, agent, Reader::Shell));
                continue;
            }
        };
        // `git apply` passes over such a line.
        if agents.len() > 1 {
            output::print(format!("{BOLD}==> {} <=={BOLD:#}", agent.name))?;
        }
        if args.stat {
            present.set.files.iter().try_for_each(|file| output::print(workspace::file_line(file)))?;
            output::print(format!(" {}", workspace::size(present.set.size())))?;
        } else if std::io::stdout().is_terminal() {
            print_coloured(&present)?;
        } else {
            present.write_patch(DiffStyle::Binary, u64::MAX, &mut std::io::stdout().lock())?;
        }
    }
    Ok(())
}

fn print_coloured(present: &Present) -> Result<()> {
    let (mut patch, mut is_in_hunk) = (Vec::new(), false);
    present.write_patch(DiffStyle::Text, u64::MAX, &mut patch)?;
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
