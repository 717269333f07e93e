//! A settled agent's result, as `run` and `wait` print it, and the exit code that it gives.

use super::agents::{self, AgentJson};
use super::output::{self, BOLD};
use crate::model::{Agent, Cause, Note, ParentKind, Status, WorkspaceNote};
use crate::store;
use crate::wording::{Reader, cause, check, note, text, workspace};
use anyhow::{Result, anyhow};
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

const FAILED: u8 = 1;
const QUESTION: u8 = 5;

/// How a command exits for an agent's run. Among several agents, the greatest value decides.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum RunExit {
    #[default]
    Done,
    Question,
    Failed,
}

impl RunExit {
    pub fn of(agent: &Agent) -> RunExit {
        match agent.run().question() {
            _ if agent.has_failed() || agent.has_unreadable_changes() => RunExit::Failed,
            Some(_) => RunExit::Question,
            None => RunExit::Done,
        }
    }

    /// The cause has been printed.
    pub fn exit(self) -> Result<()> {
        match self {
            RunExit::Done => Ok(()),
            RunExit::Question => Err(output::Exit(QUESTION).into()),
            RunExit::Failed => Err(output::Exit(FAILED).into()),
        }
    }
}

/// How an item counts wherever its batch is summed up.
#[derive(Clone, Copy, PartialEq)]
pub enum Counted {
    Done,
    Asking,
    Stopped,
    Failed,
}

impl Counted {
    pub fn of(item: &Agent) -> Counted {
        match RunExit::of(item) {
            RunExit::Failed if item.run().cause().is_some_and(Cause::is_requested) => Counted::Stopped,
            RunExit::Failed => Counted::Failed,
            RunExit::Question => Counted::Asking,
            RunExit::Done => Counted::Done,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// The answer alone.
    Bare,
    /// Under the item, or the agent's name.
    Headed,
    /// The same among many: what went as planned takes one line.
    Item,
    Json,
}

pub struct Outcome {
    pub agent: Agent,
    /// What `--apply` did, or why it did not.
    pub applied: Option<Result<String, String>>,
}

/// Public.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct OutcomeJson<'a> {
    #[serde(flatten)]
    agent: AgentJson<'a>,
    ok: bool,
    notes: Vec<String>,
    changed_files: &'a [PathBuf],
    answer: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    apply_error: Option<&'a String>,
}

impl Outcome {
    pub fn of(agent: Agent) -> Outcome {
        Outcome { agent, applied: None }
    }

    pub fn run_exit(&self) -> RunExit {
        if let Some(Err(_)) = self.applied { RunExit::Failed } else { RunExit::of(&self.agent) }
    }

    /// The agent as it was after an earlier run.
    fn as_after(&self, run: usize) -> Outcome {
        Outcome::of(Agent { runs: self.agent.runs[..=run].to_vec(), changes: None, ..self.agent.clone() })
    }

    /// Earlier results that nobody has read come first. Of a batch's item, a run that was broken off is left out.
    pub fn print(&self, layout: Layout) -> Result<()> {
        // As text, since a closed pipe would otherwise end the command with the code of success.
        let id = self.agent.short_id();
        let earlier = self.agent.runs.iter().enumerate().rev().skip(1).rev().filter(|(_, run)| {
            run.is_undelivered()
                && ParentKind::of(&self.agent.parent) != ParentKind::Pi
                && !(self.agent.item.is_some() && run.cause().is_some())
        });
        let mut earlier = earlier.map(|(at, _)| self.as_after(at));
        earlier
            .try_for_each(|outcome| outcome.try_print(layout))
            .and_then(|()| self.try_print(layout))
            .map_err(|error| anyhow!("Cannot print the result that `offshoot wait {id}` has: {error:#}"))
    }

    fn try_print(&self, layout: Layout) -> Result<()> {
        let (agent, run) = (&self.agent, self.agent.run());
        let answer = store::read_answer(agent, agent.runs.len() - 1, u64::MAX)?;
        let is_whole = run.status() == Status::Completed && run.question().is_none();
        if layout == Layout::Json {
            let data = agent.spec.schema.as_ref().filter(|_| is_whole).and_then(|_| serde_json::from_str(&answer).ok());
            let (ok, changed_files) = (self.run_exit() == RunExit::Done, &run.changed_files);
            let json = agents::json(agent);
            output::print_json(&OutcomeJson {
                agent: json,
                ok,
                notes: self.notes(layout),
                changed_files,
                answer: &answer,
                data,
                apply_error: self.applied.as_ref().and_then(|applied| applied.as_ref().err()),
            })?;
        } else if is_whole {
            self.print_answer(&answer, layout)?;
        }
        let mut remarks = if layout == Layout::Json { Vec::new() } else { self.notes(layout) };
        remarks.extend(self.trouble(&answer));
        for remark in remarks {
            match layout {
                Layout::Bare => output::tell(&remark),
                _ => output::tell(&format!("{}: {remark}", self.title())),
            }
        }
        Ok(())
    }

    pub fn title(&self) -> String {
        text::one_line(self.agent.item.as_ref().map_or(&self.agent.name, |item| &item.text), 200)
    }

    fn print_answer(&self, answer: &str, layout: Layout) -> Result<()> {
        let answer = answer.strip_suffix('\n').unwrap_or(answer);
        if matches!(layout, Layout::Headed | Layout::Item) {
            output::print(format!("{BOLD}==> {} <=={BOLD:#}\n{}\n", self.title(), text::plain(answer)))
        } else if answer.is_empty() {
            Ok(())
        } else if std::io::stdout().is_terminal() {
            output::print(text::plain(answer))
        } else {
            // A file or a program gets the very bytes.
            match writeln!(std::io::stdout(), "{answer}") {
                // A reader such as `head` has had all that it wants.
                Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => Ok(()),
                written => Ok(written?),
            }
        }
    }

    fn notes(&self, layout: Layout) -> Vec<String> {
        let (agent, run) = (&self.agent, self.agent.run());
        let describe = |one: &Note| match one {
            // The reader is the user.
            Note::UserStarted { .. } | Note::UserResumed { .. } => None,
            Note::Workspace(WorkspaceNote::Overlap { .. }) if !agent.has_waiting_changes() => None,
            // Its advice is for changes that wait.
            Note::Workspace(WorkspaceNote::Changed(summary))
                if layout == Layout::Item || self.applied.is_some() || !agent.has_waiting_changes() =>
            {
                let files = text::file_list(&[&summary.left_out[..], &summary.ignored].concat(), Path::new(""));
                (!files.is_empty()).then(|| format!("Not among its changes, as generated or ignored by git: {files}"))
            }
            _ => Some(note::describe(one, agent, Reader::Shell)),
        };
        let mut notes: Vec<_> = workspace::changed_in_place(agent, run).into_iter().collect();
        notes.extend(run.notes.iter().filter_map(describe));
        if layout == Layout::Item {
            let passed = agent
                .check()
                .into_iter()
                .filter(|check| check.passed)
                .map(|pass| format!("check {}", check::brief(pass)));
            let facts: Vec<_> = agent.changes.iter().map(workspace::brief).chain(passed).collect();
            notes.extend((!facts.is_empty()).then(|| facts.join(", ")));
            return notes;
        }
        notes.extend(agent.check().into_iter().filter(|check| check.passed).map(check::describe));
        notes.extend(self.applied.clone().and_then(Result::ok));
        notes
    }

    /// Why the exit is not `Done`, and the next step.
    fn trouble(&self, answer: &str) -> Option<String> {
        let (run, id) = (self.agent.run(), self.agent.short_id());
        if let Some(mut cause) = cause::describe(&self.agent, run.end.as_ref()?, Some(Reader::Shell)) {
            if run.cause() == Some(&Cause::StoppedByUser) {
                cause = format!("Stopped. `offshoot send {id} <message>` resumes it.");
            }
            return Some(if answer.is_empty() {
                cause
            } else {
                format!("{cause}\n`offshoot show {id}` has what it wrote.")
            });
        }
        if run.question().is_some() {
            return Some(format!("It asks: {answer}\nTo answer: offshoot send {id} <answer> && offshoot wait {id}"));
        }
        let latest = self.agent.check().filter(|check| !check.passed).or(run.check.as_ref());
        let failed_check = latest.filter(|check| !check.passed && self.agent.has_failed());
        let unreadable = format!("Its changes could not be read. They are kept, and `offshoot diff {id}` tries again.");
        let trouble = self
            .applied
            .clone()
            .and_then(Result::err)
            .or(failed_check.map(|failure| check::with_origin(failure, &self.agent.spec)));
        trouble.or(self.agent.has_unreadable_changes().then_some(unreadable))
    }
}
