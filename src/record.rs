//! An agent as it is stored. Released records must stay readable: a new field needs a default, and any
//! other change a new `FORMAT` with a migration and a fixture.

use serde::{Deserialize, Serialize};
use std::ops::AddAssign;
use std::path::PathBuf;

pub const FORMAT: u32 = 1;
pub const READ_ONLY_TOOLS: [&str; 4] = ["read", "grep", "find", "ls"];

/// Milliseconds since the Unix epoch.
pub type Millis = u64;
pub type AgentId = String;
pub type RunId = String;

pub fn wall_clock() -> Millis {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as Millis)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub format: u32,
    pub id: AgentId,
    pub name: String,
    /// The id of the parent's Pi session.
    pub parent: String,
    pub parent_file: Option<PathBuf>,
    /// The Pi that last ran it, for a resume from the command line.
    pub pi: Installation,
    pub spec: Spec,
    /// Accepted messages that the child has not taken into its conversation yet.
    pub unread: Vec<String>,
    /// Oldest first, never empty. Only the last can be unfinished.
    pub runs: Vec<Run>,
    /// Where the record was found. Not stored, so that storage can be moved.
    #[serde(skip)]
    pub folder: PathBuf,
}

impl Agent {
    pub fn run(&self) -> &Run {
        self.runs.last().expect("an agent has a run")
    }

    pub fn run_mut(&mut self) -> &mut Run {
        self.runs.last_mut().expect("an agent has a run")
    }

    pub fn short_id(&self) -> &str {
        short_id(&self.id)
    }

    pub fn is_active(&self) -> bool {
        self.run().end.is_none()
    }

    /// Whether it still owes its parent a result.
    pub fn is_outstanding(&self) -> bool {
        self.is_active() || self.runs.iter().any(Run::is_undelivered)
    }

    pub fn session_file(&self) -> PathBuf {
        self.folder.join("session.jsonl")
    }

    pub fn answer_file(&self, run_index: usize) -> PathBuf {
        self.folder.join(format!("answer-{}.md", run_index + 1))
    }

    pub fn worktree_path(&self) -> PathBuf {
        self.folder.join("worktree")
    }

    pub fn working_folder(&self) -> PathBuf {
        match &self.spec.worktree {
            Some(worktree) => self.worktree_path().join(&worktree.subfolder).components().collect(),
            None => self.spec.cwd.clone(),
        }
    }

    pub fn cost(&self) -> f64 {
        self.runs.iter().map(|run| run.usage.cost.total).sum()
    }
}

pub fn short_id(id: &str) -> &str {
    id.get(..6).unwrap_or(id)
}

/// How to start the parent's own Pi, and where Offshoot's extension is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Installation {
    pub program: PathBuf,
    /// Set when `program` is Node.
    pub script: Option<PathBuf>,
    pub extension_folder: PathBuf,
}

/// Whether the project's own extensions and settings may load.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    Given,
    #[default]
    Withheld,
    /// The project had nothing that Pi guards, so nobody was asked. That vouches for nothing that is added later.
    Unasked,
}

/// Everything that decides how an agent's child is launched.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// The parent's working folder.
    pub cwd: PathBuf,
    pub trust: Trust,
    pub template: Option<String>,
    pub provider: String,
    pub model: String,
    pub thinking: String,
    /// `None` leaves the choice to Pi's normal activation.
    pub tools: Option<Vec<String>>,
    pub denied_tools: Vec<String>,
    pub skills: Vec<PathBuf>,
    pub extensions: Vec<String>,
    pub context_files: bool,
    pub launcher: Vec<String>,
    pub shared: bool,
    /// The template's limits. The configuration supplies the rest at each run.
    pub limits: LimitOverrides,
    pub worktree: Option<Worktree>,
    pub fork: Option<Fork>,
    /// The likely reason, should the child be unable to use its model.
    pub model_hint: Option<String>,
}

impl Spec {
    pub fn model_name(&self) -> String {
        format!("{}/{}", self.provider, self.model)
    }

    pub fn is_read_only(&self) -> bool {
        self.tools.as_ref().is_some_and(|tools| tools.iter().all(|tool| READ_ONLY_TOOLS.contains(&tool.as_str())))
    }

    pub fn is_private(&self) -> bool {
        self.fork.as_ref().is_some_and(|fork| fork.kind == ForkKind::Private)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Fork {
    pub kind: ForkKind,
    /// The flags that load Pi as the parent did.
    pub pi_args: Vec<String>,
    /// The parent's template list, which is part of the cached prefix.
    pub template_list: String,
    /// How many session entries came from the parent.
    pub inherited: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum ForkKind {
    Full,
    ReadOnly,
    /// Read-only, and for the user's eyes alone.
    Private,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub repository: PathBuf,
    pub subfolder: PathBuf,
    pub branch: String,
    /// The parent's HEAD when the agent was spawned.
    pub head: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LimitOverrides {
    pub wall_clock_seconds: Option<f64>,
    pub inactivity_seconds: Option<f64>,
    pub cost_usd: Option<f64>,
}

/// A run's limits; 0 turns one off.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunLimits {
    pub wall_clock_seconds: f64,
    pub inactivity_seconds: f64,
    pub startup_seconds: f64,
    pub cost_usd: f64,
}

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
    pub notes: Vec<String>,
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
    pub cause: Option<String>,
    /// Whether the result starts a turn in an idle parent.
    pub wake: bool,
    /// The start of the answer. If its file could not be written, this holds more and `answer_bytes` is 0.
    pub preview: String,
    pub answer_bytes: u64,
    pub acknowledged: bool,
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

/// Tokens and dollars, in Pi's own shape.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub total_tokens: u64,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", default)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.input += other.input;
        self.output += other.output;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.total_tokens += other.total_tokens;
        self.cost.input += other.cost.input;
        self.cost.output += other.cost.output;
        self.cost.cache_read += other.cost.cache_read;
        self.cost.cache_write += other.cost.cache_write;
        self.cost.total += other.cost.total;
    }
}
