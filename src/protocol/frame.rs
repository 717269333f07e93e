//! What a supervisor sends.

use super::AgentView;
use crate::model::AgentId;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Frame {
    Reply {
        id: u64,
        /// The `Call::Reply` of the request with that id.
        #[cfg_attr(test, ts(type = "unknown"))]
        reply: Box<RawValue>,
    },
    Error {
        id: u64,
        message: String,
    },
    /// What the landing of the request with that id is doing.
    Progress {
        id: u64,
        text: String,
    },
    /// Every agent; follows `attach`.
    Agents(Vec<AgentView>),
    Agent(Box<AgentView>),
    Removed(AgentId),
    /// Whether this client holds the right to deliver.
    Owner(bool),
    Warning(String),
    /// For the command that feeds a batch: what the batch has cost so far.
    Cost(f64),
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
    /// Comes every few seconds, so that a long wait can be told from a supervisor that hangs.
    Alive(()),
    /// The supervisor ends on purpose.
    Bye(()),
}

/// A command that a supervisor has its client run, since only the client has the person's terminal.
#[derive(Serialize, Deserialize)]
pub struct Foreground {
    program: OsString,
    args: Vec<OsString>,
    /// All of them. They hold keys.
    variables: Vec<(OsString, OsString)>,
    /// The files that the client writes its output to.
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub enum ForegroundEnd {
    /// With no code, a signal has ended it.
    Exited(Option<i32>),
    /// The person has pressed Ctrl-C.
    Interrupted,
    /// It could not be run.
    Failed(String),
}

impl Foreground {
    /// For a command that inherits no variables.
    pub fn of(command: &Command, stdout: &Path, stderr: &Path) -> Foreground {
        let variables = command.get_envs().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned())));
        Foreground {
            program: command.get_program().to_owned(),
            args: command.get_args().map(OsStr::to_owned).collect(),
            variables: variables.collect(),
            stdout: stdout.to_owned(),
            stderr: stderr.to_owned(),
        }
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.args).env_clear().envs(self.variables.iter().cloned());
        command
    }
}

impl fmt::Debug for Foreground {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Foreground").finish_non_exhaustive()
    }
}
