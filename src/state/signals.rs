//! What goes into the state, and what comes out.

use crate::model::{
    Activity, Actor, Agent, AgentId, Cause, ChangesBrief, Check, Message, Millis, Note, Remark, RunId, Slots, Usage,
};
use crate::protocol::{Dialog, DialogAnswer};
use std::path::PathBuf;

pub type ClientId = u64;

/// A request that is owed a reply.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ticket {
    pub client: ClientId,
    pub request: u64,
}

/// An agent and the index of one of its runs.
pub type RunRef = (AgentId, usize);

#[derive(Clone, Copy, Debug, Default)]
pub struct Now {
    /// For records. It jumps when the machine wakes or its clock is corrected.
    pub wall: Millis,
    /// For limits. It never jumps, and has no fixed start.
    pub steady: Millis,
}

pub enum Input {
    Attach {
        client: ClientId,
        host: String,
        can_answer: bool,
    },
    Park {
        client: ClientId,
        reloading: bool,
    },
    Quit {
        client: ClientId,
        keep: bool,
    },
    Disconnect(ClientId),
    /// The supervisor was told to end.
    Terminate,
    /// A record from `plan_spawn` or `plan_message`, now safely stored.
    Accept {
        client: ClientId,
        agent: Box<Agent>,
        slots: Slots,
    },
    Stop {
        ticket: Ticket,
        target: Option<String>,
        by: Actor,
    },
    Wait {
        ticket: Ticket,
        targets: Vec<String>,
        all: bool,
        elsewhere: Vec<RunId>,
    },
    Cancel(Ticket),
    Read {
        ticket: Ticket,
        target: String,
    },
    Claim {
        ticket: Ticket,
        runs: Vec<RunId>,
    },
    Release {
        client: ClientId,
        runs: Vec<RunId>,
    },
    Acknowledge(Vec<RunId>),
    Answer {
        agent: AgentId,
        dialog: String,
        answer: DialogAnswer,
    },
    Child(AgentId, Progress),
    /// Ends what `begin_landing` began.
    Landed {
        agent: AgentId,
        changes: Option<ChangesBrief>,
    },
    TakenOver(AgentId),
    /// `run` has ended, and holds what the user did meanwhile.
    HandedBack {
        agent: AgentId,
        run: Option<Box<crate::model::Run>>,
        changes: Option<ChangesBrief>,
    },
    Tick,
}

/// What a child does, in order. Every process ends with `Ended`, then `Gone`.
pub enum Progress {
    /// The user's command that readies its worktree has been started.
    SettingUp(String),
    /// Its worktree, if any, is made, and its process has been started.
    Booting,
    Ready,
    /// A sign of life. The model is not expected to speak during a tool call, a retry delay or a compaction.
    Alive {
        awaits_model: bool,
    },
    Activity(Activity),
    Output(String),
    /// The message with this id is now in the conversation.
    Took(String),
    Spent(Usage),
    Changed(PathBuf),
    /// What its worktree has left.
    Changes(Option<ChangesBrief>),
    Note(Note),
    /// `None` withdraws a verdict.
    Checked(Option<Check>),
    Dialog(Dialog),
    /// The outcome is decided, and the child takes no more messages.
    Settled,
    Ended(Report),
    Gone,
}

#[derive(Default)]
pub struct Report {
    /// Why the run did not complete, if it did not.
    pub cause: Option<Cause>,
    pub question: Option<String>,
    pub hint: Option<String>,
    /// The end of the child's stderr.
    pub stderr: String,
    pub preview: String,
    pub answer_bytes: u64,
    pub notes: Vec<Note>,
}

/// To be performed in order: a `Save` comes before whatever announces it.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Save(AgentId),
    Show(AgentId),
    Launch(AgentId),
    /// Clean up after a run that a dead supervisor left, then report it as a child would.
    Recover(AgentId),
    Prompt(AgentId, Message),
    Halt(AgentId),
    /// The run has its outcome.
    Concluded(RunRef),
    Answer {
        agent: AgentId,
        dialog: String,
        answer: DialogAnswer,
    },
    Reply {
        ticket: Ticket,
        results: Vec<RunRef>,
        remarks: Vec<Remark>,
    },
    Owner {
        client: ClientId,
        owns: bool,
    },
}
