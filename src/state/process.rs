//! A live child. It outlasts its run's end by the time that cleaning up takes.

use crate::model::{Activity, Cause, Millis};
use crate::protocol::Dialog;

pub(super) struct Process {
    /// The index of its run.
    pub run: usize,
    pub phase: Phase,
    pub activity: Activity,
    pub output: String,
    pub dialogs: Vec<OpenDialog>,
}

/// Its times are steady ones.
pub(super) enum Phase {
    /// Its worktree is being made.
    Preparing {
        since: Millis,
    },
    SettingUp {
        since: Millis,
    },
    Booting {
        since: Millis,
    },
    Working {
        since: Millis,
        /// Absent while the model is not expected to speak.
        silent_since: Option<Millis>,
    },
    /// Its outcome is decided, and messages no longer reach it. A stop or the time limit only cuts its last steps short.
    Ending {
        /// When its time limit began. Absent once that has run out, or the run has ended.
        since: Option<Millis>,
        /// Set if the run was ended from outside, before the child settled.
        stopped: Option<Cause>,
        follow_up: FollowUp,
    },
}

/// Whether messages that the child has not read get a run of their own.
#[derive(Clone, Copy)]
pub(super) enum FollowUp {
    /// Broken-off work is not run again unasked, and a message from before a question does not answer it.
    IfCompleted,
    /// A message came after the outcome was decided.
    Always,
    /// A stop came after the last message.
    Never,
}

pub(super) struct OpenDialog {
    pub dialog: Dialog,
    /// When the child stops waiting.
    pub until: Option<Millis>,
}

impl Process {
    pub fn new(run: usize, activity: Activity, now: Millis) -> Process {
        Process { run, phase: Phase::Preparing { since: now }, activity, output: String::new(), dialogs: Vec::new() }
    }

    pub fn is_ending(&self) -> bool {
        matches!(self.phase, Phase::Ending { .. })
    }

    /// The outcome is the child's own, unless a stop came first.
    pub fn settle(&mut self, now: Millis) {
        let since = match self.phase {
            Phase::Ending { .. } => return,
            Phase::Preparing { since } | Phase::SettingUp { since } | Phase::Working { since, .. } => since,
            Phase::Booting { .. } => now,
        };
        self.phase = Phase::Ending { since: Some(since), stopped: None, follow_up: FollowUp::IfCompleted };
    }

    /// The time that a dialog was open does not count as a slow start, or as silence.
    pub fn restart_clocks(&mut self, now: Millis) {
        if let Phase::Booting { since } | Phase::Working { silent_since: Some(since), .. } = &mut self.phase {
            *since = now;
        }
    }
}
