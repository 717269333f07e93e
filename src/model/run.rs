//! One prompt to one outcome.

use super::{Cause, Check, Millis, Note, RunId, RunLimits, Usage};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub const MAX_NOTES: usize = 20;
/// The child's tool that ends a run with a question.
pub const ASK_TOOL: &str = "ask_parent";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub id: RunId,
    /// The start of its first message, for display.
    pub task: String,
    pub by: Actor,
    /// Entries of the parent's session. The result belongs on a branch that has one of them; on any, if none.
    pub anchors: Vec<String>,
    /// The ids of the steering requests, so that a repeated one is recognised.
    pub steers: Vec<String>,
    pub limits: RunLimits,
    pub queued_at: Millis,
    pub started_at: Option<Millis>,
    pub usage: Usage,
    pub changed_files: Vec<PathBuf>,
    pub notes: Vec<Note>,
    /// The latest verdict. A pass is withdrawn when the work goes on.
    #[serde(default)]
    pub check: Option<Check>,
    pub end: Option<End>,
}

impl Run {
    pub fn is_undelivered(&self) -> bool {
        self.end.as_ref().is_some_and(|end| !end.acknowledged)
    }

    pub fn status(&self) -> Status {
        match (&self.end, self.started_at) {
            (Some(end), _) => end.outcome,
            (None, Some(_)) => Status::Running,
            (None, None) => Status::Queued,
        }
    }

    /// Whether it has ended without doing its task, or with work that fails the check. A question is neither.
    pub fn has_failed(&self) -> bool {
        let fails_check = self.question().is_none() && self.check.as_ref().is_some_and(|check| !check.passed);
        self.end.as_ref().is_some_and(|end| end.outcome != Status::Completed || fails_check)
    }

    /// Whether it has ended with its task done, and neither failed nor asked a question.
    pub fn has_succeeded(&self) -> bool {
        self.end.is_some() && !self.has_failed() && self.question().is_none()
    }

    /// For notes that a child can repeat without end.
    pub fn add_note(&mut self, note: Note) {
        if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn cause(&self) -> Option<&Cause> {
        self.end.as_ref()?.cause.as_ref()
    }

    pub fn question(&self) -> Option<&str> {
        self.end.as_ref()?.question.as_deref()
    }

    pub fn duration(&self, now: Millis) -> Millis {
        let until = self.end.as_ref().map_or(now, |end| end.at);
        self.started_at.map_or(0, |start| until.saturating_sub(start))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct End {
    pub at: Millis,
    pub outcome: Status,
    pub cause: Option<Cause>,
    /// Set if the run completed by asking its parent. The answer ends with it too.
    #[serde(default)]
    pub question: Option<String>,
    /// The likely reason for a failure, and the end of the child's stderr.
    #[serde(default)]
    pub hint: Option<String>,
    #[serde(default)]
    pub stderr: String,
    /// Whether the result starts a turn in an idle parent.
    pub wake: bool,
    /// The start of the answer. If its file could not be written, this holds more and `answer_bytes` is 0.
    pub preview: String,
    pub answer_bytes: u64,
    pub acknowledged: bool,
}

impl End {
    /// With no answer yet, and not delivered.
    pub fn new(at: Millis, cause: Option<Cause>) -> End {
        let outcome = match &cause {
            None => Status::Completed,
            Some(cause) if cause.is_requested() || cause.is_limit() => Status::Interrupted,
            Some(_) => Status::Failed,
        };
        End {
            at,
            outcome,
            wake: !cause.as_ref().is_some_and(Cause::is_requested),
            cause,
            question: None,
            hint: None,
            stderr: String::new(),
            preview: String::new(),
            answer_bytes: 0,
            acknowledged: false,
        }
    }
}

/// A task, a steer or a follow-up, on its way into an agent's conversation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Chosen by the client, so that a repeated request is recognised. The child's Pi answers under it.
    pub id: String,
    pub text: String,
    pub by: Actor,
    pub at: Millis,
}

/// The last three are outcomes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Queued,
    Running,
    Completed,
    Failed,
    Interrupted,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Status::Queued => "queued",
            Status::Running => "running",
            Status::Completed => "completed",
            Status::Failed => "failed",
            Status::Interrupted => "interrupted",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Actor {
    #[default]
    Model,
    User,
    /// The user, at the `offshoot` command.
    Terminal,
}
