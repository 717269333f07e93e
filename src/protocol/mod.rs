//! The wire contract between the extension and this program, and the source of `extension/protocol.ts`.
//! Internal: it may change in any release, together with `VERSION`.
//!
//! A client sends `{id, op, ...}` lines and gets `Frame` lines. `hello`, `reply`, `error` and `bye` keep their
//! shape in every version, so that any two releases can tell that they differ.

#[cfg(test)]
mod typescript;

use crate::model::{Actor, AgentId, Fork, Installation, Millis, RunId, Status, Trust, Usage};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::collections::BTreeMap;
use std::path::PathBuf;

pub const VERSION: u32 = 1;

/// Follows a cause, for the model. The extension takes it off before it shows the cause to the user.
pub const RESUME_ADVICE: &str = "send_message resumes the agent.";

pub type Env = BTreeMap<String, String>;

#[derive(Debug, Serialize, Deserialize)]
pub struct Numbered {
    pub id: u64,
    #[serde(flatten)]
    pub request: Request,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "op", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Request {
    Hello {
        version: u32,
    },
    /// A Pi shows this session. `host` names its process and survives `/reload`.
    Attach {
        host: String,
        can_answer: bool,
        means: Means,
    },
    /// The Pi lives on, but is reloading or shows another session.
    Park {
        reloading: bool,
    },
    Quit,
    /// The model has begun to write the spawn call `call`.
    Anticipate {
        call: String,
        options: SpawnOptions,
        caller: Caller,
    },
    /// The spawn calls that were anticipated and not made will not come.
    Abandon,
    Spawn {
        run: RunId,
        call: String,
        name: String,
        message: String,
        options: SpawnOptions,
        caller: Caller,
    },
    Fork {
        run: RunId,
        task: String,
        by: Actor,
        snapshot: PathBuf,
        fork: Fork,
        caller: Caller,
    },
    Send {
        run: RunId,
        target: String,
        message: String,
        by: Actor,
        anchor: Option<String>,
        means: Means,
        /// Absent from the command line, which leaves the agent's as it is.
        trust: Option<Trust>,
    },
    /// Without a target, stops every run.
    Stop {
        target: Option<String>,
        by: Actor,
    },
    /// `elsewhere` lists the runs that belong to other branches.
    Wait {
        targets: Vec<String>,
        all: bool,
        elsewhere: Vec<RunId>,
    },
    Cancel {
        request: u64,
    },
    Read {
        target: String,
    },
    Claim {
        runs: Vec<RunId>,
    },
    Release {
        runs: Vec<RunId>,
    },
    Acknowledge {
        runs: Vec<RunId>,
    },
    List {
        prefix: Option<String>,
        everywhere: bool,
    },
    /// The agents of the other parents.
    Others,
    Answer {
        agent: AgentId,
        question: String,
        answer: Answer,
    },
    /// Follows one agent's events, or none.
    Watch {
        agent: Option<AgentId>,
    },
}

/// What it takes to start a child. The environment holds keys, so it stays in memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Means {
    pub env: Env,
    /// Absent from the command line, which uses the agent's last Pi.
    pub pi: Option<Installation>,
}

/// The parent at the moment of a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    pub means: Means,
    pub cwd: PathBuf,
    pub trust: Trust,
    pub session_file: Option<PathBuf>,
    pub anchor: Option<String>,
    pub provider: String,
    pub model: String,
    pub thinking: String,
    /// The active tools; for a fresh agent, without Offshoot's own.
    pub tools: Vec<String>,
    /// Every usable model, as `provider/id`.
    pub models: Vec<String>,
    pub skills: BTreeMap<String, PathBuf>,
    /// Providers that an extension registered, and whether it also supplies their models.
    pub extension_providers: BTreeMap<String, bool>,
    /// Providers whose key came from `--api-key`.
    pub transient_keys: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
pub struct SpawnOptions {
    pub template: Option<String>,
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub thinking: Option<String>,
    pub worktree: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Frame {
    Reply {
        id: u64,
        reply: Reply,
    },
    Error {
        id: u64,
        message: String,
    },
    /// Every agent; follows `attach`.
    Agents(Vec<AgentView>),
    Agent(Box<AgentView>),
    /// Whether this client holds the right to deliver.
    Owner(bool),
    Warning(String),
    /// Read the session file again, then apply these events: they rebuild what is still in flight.
    Resync {
        agent: AgentId,
        #[cfg_attr(test, ts(type = "unknown[]"))]
        events: Vec<Box<RawValue>>,
    },
    /// One of the child's events, untouched.
    Event {
        agent: AgentId,
        #[cfg_attr(test, ts(type = "unknown"))]
        event: Box<RawValue>,
    },
    /// The supervisor ends on purpose.
    Bye(()),
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Reply {
    /// For the model, or for the user where no model is involved.
    pub text: String,
    /// The results in `text`. The client holds the claim on those that were undelivered.
    pub results: Vec<ResultCard>,
    pub agents: Vec<AgentView>,
}

impl From<String> for Reply {
    fn from(text: String) -> Reply {
        Reply { text, ..Reply::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    pub id: AgentId,
    pub short_id: String,
    pub name: String,
    pub status: Status,
    pub run: RunId,
    pub anchors: Vec<String>,
    pub task: String,
    pub template: Option<String>,
    pub provider: String,
    pub model: String,
    pub tools: Option<Vec<String>>,
    pub read_only: bool,
    pub private: bool,
    /// For a fork, how many session entries came from the parent.
    pub inherited: Option<usize>,
    pub cwd: PathBuf,
    pub session_file: PathBuf,
    pub queued_at: Millis,
    pub started_at: Option<Millis>,
    pub ended_at: Option<Millis>,
    pub usage: Usage,
    pub cause: Option<String>,
    pub activity: String,
    pub output: String,
    pub questions: Vec<Question>,
    pub offers: Vec<Offer>,
}

/// A result that has not been acknowledged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Offer {
    pub run: RunId,
    pub anchors: Vec<String>,
    pub wake: bool,
    pub usage: Usage,
}

/// A delivered result, as the parent's session stores it for display. Released cards must stay readable.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct ResultCard {
    pub run: RunId,
    pub name: String,
    pub outcome: Status,
    pub cause: Option<String>,
    pub notes: Vec<String>,
    pub answer: String,
    pub answer_bytes: u64,
    pub duration_ms: Millis,
    pub cost: f64,
    pub fork: bool,
    pub template: Option<String>,
    pub model: String,
    pub session_file: PathBuf,
}

/// A dialog that a child's extension opened, in Pi's own shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default)]
pub struct Question {
    pub id: String,
    pub method: String,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    pub placeholder: String,
    pub prefill: String,
    pub timeout: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum Answer {
    Value(String),
    Confirmed(bool),
    Cancelled(bool),
}

/// What `offshoot load` tells a session that starts.
#[derive(Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Loaded {
    pub template_list: String,
    pub warnings: Vec<String>,
    pub activity: Activity,
    pub viewer: Viewer,
    /// Whether the session has runs or results that need a supervisor.
    pub outstanding: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Activity {
    #[default]
    Rail,
    Line,
    Off,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub enum Viewer {
    #[default]
    Overlay,
    Inline,
}

/// What `offshoot pane` reads. It answers with the name of the host that it used, or `null` if none applies.
#[derive(Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PaneRequest {
    pub pi: Installation,
    pub pi_args: Vec<String>,
    pub cwd: PathBuf,
    pub question: String,
    pub session_id: String,
    /// The fork's session, which is moved to `session_file` once a host applies.
    pub snapshot: PathBuf,
    pub session_file: PathBuf,
}

/// The content of `live/<parent>.json`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Endpoint {
    pub socket: PathBuf,
    pub folder: PathBuf,
}
