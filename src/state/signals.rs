//! What goes into the state, and what comes out.

use crate::model::{
    Activity, Actor, Agent, AgentId, Cause, Check, GroupEnd, GroupRules, LandAction, Message, Millis, Note, Remark,
    RunId, Slots, Standing, Trust, Turn, Usage,
};
use crate::protocol::{Dialog, DialogAnswer, Env, Runtime};
use std::path::PathBuf;
use std::sync::Arc;

pub type ClientId = u64;

/// A request that is owed a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

pub struct Offer {
    pub agent: AgentId,
    /// How often this command has started it. The command counts, since it outlives a supervisor.
    pub starts: u32,
    /// False if its stored conversation is damaged.
    pub can_resume: bool,
}

/// How the results of a landing's repairs go to the parent.
pub struct Handout {
    pub runs: Vec<RunId>,
    /// The agents whose changes have landed since those results were worded.
    pub landed: Vec<AgentId>,
    /// What came of the landing, if its request got no reply. It goes with the last result.
    pub report: Option<String>,
    /// Whether that result starts a turn.
    pub wake: bool,
}

pub struct Prestart {
    pub client: ClientId,
    /// The tool call that is being written.
    pub call: String,
    pub is_fork: bool,
}

/// What the Pi in a new pane is started with. A pane inherits nothing, and keys go on no disk and into no command.
#[derive(Clone, Default)]
pub struct PaneLaunch {
    pub runtime: Runtime,
    pub trust: Option<Trust>,
}

#[expect(clippy::large_enum_variant, reason = "inputs are handled one at a time")]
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
    /// The supervisor was told to end. The second time, it ends at once.
    Terminate,
    /// The supervisor is to leave as soon as it is idle.
    Retire,
    /// A child is about to boot for this agent, which `may_prestart`.
    Prestart {
        agent: AgentId,
        prestart: Prestart,
        slots: Slots,
    },
    /// These calls have been made, or never will be.
    Abandon {
        client: ClientId,
        calls: Vec<String>,
    },
    /// A record from `plan_spawn` or `plan_message`, now safely stored.
    Accept {
        client: ClientId,
        agent: Box<Agent>,
        slots: Slots,
        /// Set if a shell sent the message. A run that the message starts gets it, also if it came as a late steer.
        shell_env: Option<Arc<Env>>,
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
    /// A shell waits until the agent has no run or landing under way, and claims nothing.
    Join {
        ticket: Ticket,
        agent: AgentId,
    },
    OpenGroup {
        ticket: Ticket,
        rules: GroupRules,
    },
    Offer {
        ticket: Ticket,
        offer: Offer,
    },
    EndGroup {
        client: ClientId,
        end: GroupEnd,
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
    /// The results of these runs, which may not exist yet, are kept back until a `HandOut`.
    Withhold(Vec<RunId>),
    HandOut(Handout),
    Answer {
        agent: AgentId,
        dialog: String,
        answer: DialogAnswer,
    },
    Child(AgentId, Progress),
    /// Occupies all these agents, or refuses. `Landed` must follow for each.
    BeginLanding {
        ticket: Ticket,
        agents: Vec<AgentId>,
        action: LandAction,
        by: Actor,
    },
    /// What the agent's view shows meanwhile.
    #[allow(dead_code)]
    LandingProgress {
        agent: AgentId,
        activity: Option<Activity>,
    },
    Landed {
        agent: AgentId,
        changes: Option<Standing>,
    },
    /// Its changes were read anew. That counts unless they are no longer as `before`.
    Refreshed {
        agent: AgentId,
        before: Option<Standing>,
        changes: Option<Standing>,
    },
    /// The agent's repository has moved there.
    Reconnect {
        client: ClientId,
        agent: AgentId,
        repository: std::path::PathBuf,
        /// The folder that its worktree lies in from now on.
        place: Option<std::path::PathBuf>,
    },
    /// Unless this is refused, its files may be deleted, and `RemovalEnded` must follow.
    Remove {
        client: ClientId,
        agent: AgentId,
    },
    RemovalEnded {
        agent: AgentId,
        is_gone: bool,
    },
    AwaitPane {
        client: ClientId,
        agent: AgentId,
        launch: Box<PaneLaunch>,
    },
    TakeOver {
        client: ClientId,
        agent: AgentId,
    },
    /// The Pi that had it open has gone.
    ClosedByUser(AgentId),
    /// `run` has ended, and holds what the user did meanwhile.
    HandedBack {
        agent: AgentId,
        run: Option<Box<crate::model::Run>>,
        changes: Option<Standing>,
    },
    Tick,
}

/// What a child does, in order. Every process ends with `Ended`, then `Gone`.
#[expect(clippy::large_enum_variant, reason = "only a few wait at any time")]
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
    Changes(Option<Standing>),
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
    /// The agent is no longer in the list.
    Hide(AgentId),
    /// The run takes the child of a prestart, if there is one.
    Launch(AgentId),
    EndPrestart(AgentId),
    /// Clean up after a run that a dead supervisor left, then report it as a child would.
    Recover(AgentId),
    Prompt(AgentId, Message),
    /// It may come more than once, and at any time before the run has reported `Ended`.
    Halt(AgentId),
    /// The landing is to end as soon as it can, and still report `Landed`.
    CancelLanding(Ticket),
    /// Read what the user did, then report `HandedBack`.
    HandBack(AgentId),
    /// Kill what still runs, and end without waiting for it.
    Exit,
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
    /// The replies to `Join`, `Offer` and `OpenGroup`.
    Settled(Ticket, AgentId),
    Turn {
        ticket: Ticket,
        agent: AgentId,
        turn: Turn,
    },
    GroupEnded(Ticket, GroupEnd),
    /// What all the parent's agents have cost, for a group's command.
    Cost {
        client: ClientId,
        dollars: f64,
    },
    /// Whether the shared worker stays between runs.
    KeepWorker(bool),
    Owner {
        client: ClientId,
        owns: bool,
    },
}
