//! `offshoot diff`: to be read in a terminal, and for `git apply` in a pipe. The Control Tower gets it as values.

use super::output::{self, BOLD, GREEN, RED};
use super::selection::Selection;
use crate::home::{Home, config::Config};
use crate::model::{Agent, AgentAddress, Landing};
use crate::os::job::Job;
use crate::protocol::{Diff, LineKind};
use crate::store;
use crate::wording::{Reader, joins, landing, text, workspace};
use crate::workspace::capture::diff::{DiffStyle, Present};
use crate::workspace::hunks;
use crate::workspace::land::candidate;
use anstyle::{AnsiColor, Style};
use anyhow::Result;
use std::io::IsTerminal;

/// As much of a patch as the Control Tower shows.
const SCREEN_BYTES: u64 = 16 << 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Only the files, with the number of changed lines
    #[arg(long)]
    stat: bool,
    /// Only what the agent has changed since your last message to it
    #[arg(long, conflicts_with = "stat")]
    since_feedback: bool,
    /// Only what the agent has changed to make its changes fit the others
    #[arg(long, conflicts_with_all = ["stat", "since_feedback"])]
    repair: bool,
}

pub fn run(home: &Home, args: Args) -> Result<()> {
    let agents = args.selection.with_waiting_changes(home)?;
    if agents.is_empty() {
        output::tell("No changes wait.");
    }
    for agent in &agents {
        let mut present = match present_changes(agent, Reader::Shell)? {
            Ok(present) => present,
            Err(why_none) => {
                output::complain(&why_none);
                continue;
            }
        };
        if args.since_feedback && !present.narrow_to_feedback() {
            let name = &agent.name;
            output::tell(&format!(
                "This is the whole diff: {name} has not revised these changes after a message of yours."
            ));
        }
        if args.repair && !present.narrow_to_repair() {
            output::tell(&format!("This is the whole diff: the changes of {} have not been repaired.", agent.name));
        }
        let joins = candidate::joins_of(&present.workspace)?;
        if !joins.is_empty() {
            output::tell(&format!("{}: {}", agent.name, joins::describe(&joins)));
        }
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

/// Or else the reason why there are none to show.
fn present_changes(agent: &Agent, reader: Reader) -> Result<Result<Present, String>> {
    let nothing = match Present::of(agent, &Job::default())? {
        Some(present) if !present.set.pairs.is_empty() => return Ok(Ok(present)),
        Some(present) => Landing::Held(present.set.nothing_lands()),
        None => Landing::NoChanges,
    };
    Ok(Err(landing::describe(&nothing, agent, reader)))
}

pub fn for_screen(home: &Home, address: &AgentAddress, since_feedback: bool) -> Result<Diff> {
    let agent = store::agent_at(&Config::read_or_salvage(home).storage(home), address)?;
    let mut present = match present_changes(&agent, Reader::Pi)? {
        Ok(present) => present,
        Err(why_none) => return Ok(Diff { note: Some(why_none), ..Diff::default() }),
    };
    let is_since_feedback = since_feedback && (present.narrow_to_feedback() || present.narrow_to_repair());
    let (mut files, is_cut) = present.files(SCREEN_BYTES)?;
    for join in candidate::joins_of(&present.workspace)? {
        let file = files.iter_mut().find(|file| join.path.as_os_str() == file.path.as_str());
        file.into_iter().for_each(|file| file.notes.push(joins::in_file(&join)));
    }
    let note = if is_cut {
        Some(format!("This diff is cut short. `offshoot diff {}` prints all of it.", agent.short_id()))
    } else {
        (files.is_empty() && is_since_feedback).then(|| "Nothing has changed since your comments.".into())
    };
    let left_out = if agent.has_waiting_changes() { hunks::left_out(&present)? } else { Vec::new() };
    Ok(Diff { files, left_out, is_since_feedback, note })
}

fn print_coloured(present: &Present) -> Result<()> {
    let cyan = AnsiColor::Cyan.on_default();
    for file in present.files(u64::MAX)?.0 {
        let names: Vec<_> = file.renamed_from.iter().chain([&file.path]).map(|name| text::plain_line(name)).collect();
        let notes: String = file.notes.iter().map(|note| format!(", {note}")).collect();
        output::print(format!("{BOLD}{} | +{} -{}{notes}{BOLD:#}", names.join(" => "), file.added, file.removed))?;
        for hunk in file.hunks {
            output::print(format!("{cyan}@@ {}{cyan:#}", hunk.heading))?;
            for line in hunk.lines {
                let (sign, style) = match line.kind {
                    LineKind::Added => ('+', GREEN),
                    LineKind::Removed => ('-', RED),
                    LineKind::Context => (' ', Style::new()),
                };
                output::print(format!("{style}{:>5} {sign}{}{style:#}", line.number, line.text))?;
            }
        }
    }
    Ok(())
}
