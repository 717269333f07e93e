//! The message of an agent's commit: the one that it proposed with its report, or else one from its task.

use crate::change::ledger::Ledger;
use crate::model::{Agent, MESSAGE_HEADING};
use crate::os::job::Job;
use crate::protocol::CommitDraft;
use crate::store;
use crate::wording::text;
use crate::workspace::Workspace;
use crate::workspace::git::checkout;
use anyhow::{Context, Result};
use std::collections::BTreeSet;

const SUBJECT_LETTERS: usize = 72;
const MESSAGE_BYTES: usize = 4000;
const ANSWER_BYTES: u64 = 1 << 20;

pub fn draft(agents: &[Agent], job: &Job) -> Result<CommitDraft> {
    let first = agents.first().context("Name an agent")?;
    let branch = checkout::branch_of(Workspace::read(first, job)?.user())?;
    let mut made_for = BTreeSet::new();
    for agent in agents {
        let started_on = Workspace::read(agent, job)?.record.started_on;
        made_for.extend(started_on.filter(|name| Some(name) != branch.as_ref()));
    }
    Ok(CommitDraft { message: proposed(first)?, branch, made_for: made_for.into_iter().collect() })
}

/// What the agent said before an earlier landing describes that one, and is not used again.
pub fn proposed(agent: &Agent) -> Result<String> {
    let Workspace { record, plan, .. } = Workspace::read(agent, &Job::default())?;
    let ledger = &record.ledger;
    let earlier = ledger.parts().filter(|(index, part)| part.commit.is_some() || !ledger.is_of_current_set(*index));
    let since = earlier.map(|(_, part)| part.at).max();
    let Some(first) = agent.runs.iter().position(|run| since.is_none_or(|since| run.queued_at >= since)) else {
        return Ok(from_task(&of_uncommitted_files(ledger), &plan.recent_subjects));
    };
    for index in (first..agent.runs.len()).rev() {
        if let Some(message) = in_report(&store::read_answer(agent, index, ANSWER_BYTES)?) {
            return Ok(message);
        }
    }
    Ok(from_task(&agent.runs[first].task, &plan.recent_subjects))
}

/// For the rest of a change that is committed in parts.
fn of_uncommitted_files(ledger: &Ledger) -> String {
    let applied = ledger.current_parts().filter(|(_, part)| part.commit.is_none()).flat_map(|(_, part)| &part.paths);
    let files = &ledger.waiting_paths() | &applied.cloned().collect();
    match Vec::from_iter(&files)[..] {
        [] => "Update the remaining files".into(),
        [only] => format!("Update {}", only.display()),
        [first, ref others @ ..] => format!("Update {} and {} more", first.display(), others.len()),
    }
}

/// Models set the heading in bold or as a title, and the message in a code block or a quotation.
fn in_report(report: &str) -> Option<String> {
    let report = text::plain(report);
    let lines: Vec<_> = report.lines().collect();
    let is_markup = |letter: char| "*#_`: ".contains(letter);
    let after_heading = |line: &str| {
        let line = line.trim_start_matches(is_markup);
        let heading = MESSAGE_HEADING.trim_end_matches(':');
        let rest = line
            .get(..heading.len())
            .filter(|start| start.eq_ignore_ascii_case(heading))
            .map(|_| &line[heading.len()..])?;
        (rest.is_empty() || rest.trim_start_matches('*').starts_with(':') || rest.chars().all(is_markup))
            .then(|| rest.trim_matches(is_markup).to_owned())
    };
    let (at, first) = lines.iter().enumerate().rev().find_map(|(at, line)| Some((at, after_heading(line)?)))?;
    let mut rest =
        lines[at + 1..].iter().copied().skip_while(|line| first.is_empty() && line.trim().is_empty()).peekable();
    let is_fenced = rest.next_if(|line| line.starts_with("```")).is_some();
    // A later report follows under a line in brackets.
    let rest = rest.take_while(|line| !(is_fenced && line.starts_with("```") || line.starts_with("[After ")));
    let all: Vec<_> = [first.as_str()]
        .into_iter()
        .chain(rest)
        .map(|line| line.strip_prefix('>').map_or(line, str::trim_start))
        .collect();
    let all = all.join("\n");
    let (subject, body) = all.trim().split_once('\n').unwrap_or((all.trim(), ""));
    (!subject.is_empty())
        .then(|| joined(subject.trim(), text::head(body.trim(), text::Size { bytes: MESSAGE_BYTES, lines: 100 })))
}

fn joined(subject: &str, body: &str) -> String {
    if body.is_empty() { subject.to_owned() } else { format!("{subject}\n\n{body}") }
}

/// Only a subject. The rest of a task may be a log that was piped in, or anything else that is not for the history.
fn from_task(task: &str, recent: &[String]) -> String {
    let task = text::plain(task.trim());
    let sentence =
        task.lines().next().unwrap_or_default().split(". ").next().unwrap_or_default().trim_end_matches(['.', ':']);
    let most = |has: fn(&str) -> bool| 2 * recent.iter().filter(|subject| has(subject)).count() > recent.len();
    let is_conventional = most(|subject| {
        let kind = subject.split_once(": ").map_or("", |(start, _)| start.split(['(', '!']).next().unwrap_or_default());
        ["feat", "fix", "chore", "docs", "test", "refactor", "perf", "build", "ci", "style"].contains(&kind)
    });
    let mut letters = sentence.chars();
    let first = letters.next().unwrap_or_default();
    let first: String = match is_conventional || most(|subject| subject.starts_with(char::is_lowercase)) {
        true => first.to_lowercase().collect(),
        false => first.to_uppercase().collect(),
    };
    let whole = first + letters.as_str();
    let kind = match whole.split(' ').next() {
        _ if !is_conventional => "",
        Some("fix") => "fix: ",
        Some("add" | "implement" | "support") => "feat: ",
        _ => "chore: ",
    };
    let mut subject = kind.to_owned() + if kind == "fix: " { whole.trim_start_matches("fix ") } else { &whole };
    while subject.chars().count() > SUBJECT_LETTERS {
        subject.truncate(subject.rfind(' ').unwrap_or(subject.floor_char_boundary(SUBJECT_LETTERS)));
    }
    subject
}

#[test]
fn a_proposed_message_is_found_however_the_model_sets_it() {
    for report in [
        "Done.\n\nCommit message:\nFix the cart\n\nIt was empty.",
        "Done.\r\n\r\n**Commit message:**\r\n\r\n```text\r\nFix the cart\r\n\r\nIt was empty.\r\n```\r\nAnything else?",
        "Commit message: old\n\n[After the check failed]\n## Commit Message\n> Fix the cart\n>\n> It was empty.",
        "Commit message: `Fix the cart`\nIt was empty.\n\n[After the check failed]\nFixed a slip.",
    ] {
        assert_eq!(in_report(report).as_deref(), Some("Fix the cart\n\nIt was empty."), "{report}");
    }
    assert_eq!(in_report("Commit messages are linted here.\nCommit message:"), None);
}

#[test]
fn a_message_from_the_task_follows_the_log() {
    let log = |subjects: [&str; 3]| subjects.map(String::from);
    assert_eq!(from_task("fix the cart. It is empty.", &log(["Add a", "Drop b", "c"])), "Fix the cart");
    assert_eq!(from_task("Fix this\n\n<stdin>\nTOKEN=1\n</stdin>", &[]), "Fix this");
    assert_eq!(from_task("Fix the cart", &log(["feat(a): b", "fix: c", "First"])), "fix: the cart");
    let long = "word ".repeat(30);
    assert_eq!(from_task(&long, &[]), format!("Word{}", " word".repeat(13)));
}
