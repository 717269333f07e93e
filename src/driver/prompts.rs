//! The messages that a child has been sent, and which of them are in its conversation.

use crate::model::Message;
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Prompts {
    /// The ids that Pi has not responded to.
    unanswered: BTreeSet<String>,
    untaken: Vec<(Message, Fate)>,
    intake: Intake,
    /// The end of Pi's steering queue, where a prompt stands as its extensions have rewritten it.
    last_queued: String,
}

#[derive(PartialEq)]
enum Fate {
    Unknown,
    /// It opens a turn, so it is the next message whatever its text has become.
    Started,
    Queued {
        text: String,
    },
}

#[derive(Default)]
enum Intake {
    #[default]
    AwaitingTask,
    Open,
    /// Pi refuses messages while an extension compacts. That one and those after it stay unread, in order, for a next run.
    Closed,
    Rejected {
        error: String,
    },
}

impl Prompts {
    /// False if the message must not be sent.
    pub fn admit(&mut self, message: &Message) -> bool {
        let is_open = matches!(self.intake, Intake::AwaitingTask | Intake::Open);
        if is_open {
            self.unanswered.insert(message.id.clone());
            self.untaken.push((message.clone(), Fate::Unknown));
        }
        is_open
    }

    pub fn all_answered(&self) -> bool {
        self.unanswered.is_empty()
    }

    /// Pi's reason, if it refused the task itself.
    pub fn rejection(&self) -> Option<&str> {
        if let Intake::Rejected { error } = &self.intake { Some(error) } else { None }
    }

    pub fn refused(&mut self, id: &str, error: String) {
        self.unanswered.remove(id);
        self.untaken.retain(|(message, _)| message.id != id);
        match self.intake {
            Intake::AwaitingTask => self.intake = Intake::Rejected { error },
            Intake::Open => self.intake = Intake::Closed,
            Intake::Closed | Intake::Rejected { .. } => {}
        }
    }

    pub fn queue_ends_in(&mut self, text: String) {
        self.last_queued = text;
    }

    /// Returns the id if that was all: an extension has handled the message.
    pub fn accepted(&mut self, id: &str, disposition: &str) -> Option<String> {
        self.unanswered.remove(id);
        if matches!(self.intake, Intake::AwaitingTask) {
            self.intake = Intake::Open;
        }
        let at = self.untaken.iter().position(|(message, _)| message.id == id)?;
        self.untaken[at].1 = match disposition {
            "handled" => return Some(self.untaken.remove(at).0.id),
            "started" => Fate::Started,
            _ => Fate::Queued { text: std::mem::take(&mut self.last_queued) },
        };
        None
    }

    /// The id of the message that has entered the conversation as `said`. The child's extensions speak there too.
    pub fn took(&mut self, said: &str) -> Option<String> {
        let is_same = |(message, fate): &(Message, Fate)| {
            message.text.trim() == said.trim() || matches!(fate, Fate::Queued { text } if text == said)
        };
        let started = self.untaken.iter().position(|(_, fate)| *fate == Fate::Started);
        let at = started.or_else(|| self.untaken.iter().position(is_same))?;
        Some(self.untaken.remove(at).0.id)
    }

    pub fn untaken(&self) -> Vec<Message> {
        self.untaken.iter().map(|(message, _)| message.clone()).collect()
    }
}
