//! One parent's supervisor: a single task that owns the pure state, feeds it, and performs its effects.

mod connection;
mod effects;
mod landing;
mod prestart;
mod pulse;
mod requests;
mod run;
mod serve;

pub use prestart::boot::remove_draft;
pub use requests::removal;
pub use serve::listen;

use crate::driver::{Command, Workers};
use crate::home::Home;
use crate::model::AgentId;
use crate::os::{clock::WakingClock, wall_clock};
use crate::protocol::{Env, Frame};
use crate::state::{ClientId, Effect, Input, Now, Parent, Progress};
use crate::store::lease::Lease;
use anyhow::Result;
use connection::Connection;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

pub struct Supervisor {
    home: Home,
    parent: String,
    state: Parent,
    clock: WakingClock,
    connections: HashMap<ClientId, Connection>,
    children: HashMap<AgentId, mpsc::UnboundedSender<Command>>,
    progress: mpsc::Sender<(AgentId, Progress)>,
    /// Everything that must finish before the supervisor may end.
    tasks: JoinSet<Option<String>>,
    git_work: JoinSet<landing::Finished>,
    early: Vec<prestart::Early>,
    workers: Workers,
    shells: requests::shell::Shells,
    take_overs: requests::take_over::TakeOvers,
    /// The latest environment from the Pi in control, and those of runs that were started from a terminal.
    env: Arc<Env>,
    terminal_envs: HashMap<AgentId, Arc<Env>>,
    /// Agents whose latest state the disk would not take.
    unsaved: HashSet<AgentId>,
    /// For every Pi that attaches.
    warnings: Vec<String>,
    /// How long it stays with nothing to do, and when that time is up.
    idle: Duration,
    idle_at: Instant,
    leaving: bool,
    scratch: tempfile::TempDir,
    lease: Lease,
}

impl Supervisor {
    fn is_busy(&self) -> bool {
        self.state.has_processes() || !self.early.is_empty() || !self.tasks.is_empty() || !self.git_work.is_empty()
    }

    /// A result that exists only in memory is kept for as long as a Pi is there to take it.
    fn may_leave(&mut self) -> bool {
        self.perform(self.unsaved.iter().cloned().map(Effect::Save).collect());
        let holds_results = self.unsaved.iter().any(|id| self.state.agent(id).is_outstanding());
        self.connections.is_empty() || !holds_results && !self.shells.is_anyone_waiting()
    }

    fn postpone_exit(&mut self) {
        self.idle_at = Instant::now() + self.idle;
    }

    fn now(&self) -> Now {
        Now { wall: wall_clock(), steady: self.clock.now() }
    }

    fn step(&mut self, input: Input) -> Result<()> {
        let effects = self.state.step(input, self.now())?;
        self.perform(effects);
        Ok(())
    }

    /// For inputs that nobody is waiting on.
    fn feed(&mut self, input: Input) {
        if let Err(error) = self.step(input) {
            self.warn(format!("{error:#}"));
        }
    }

    /// Reports that come together share their writes and their frames.
    fn take_reports(&mut self, reports: impl Iterator<Item = (AgentId, Progress)>) {
        let (mut effects, mut has_any_gone) = (Vec::new(), false);
        for (agent, progress) in reports {
            if matches!(progress, Progress::Gone) {
                self.children.remove(&agent);
                has_any_gone = true;
            }
            match self.state.step(Input::Child(agent, progress), self.now()) {
                Ok(more) => effects.extend(more),
                Err(error) => self.warn(format!("{error:#}")),
            }
        }
        self.perform(effects);
        if has_any_gone {
            self.let_go_of_spent_items();
        }
    }

    fn send(&mut self, client: ClientId, frame: &Frame) {
        if let Some(connection) = self.connections.get_mut(&client) {
            connection.send(frame);
        }
    }

    fn warn(&mut self, warning: String) {
        if !self.warnings.contains(&warning) {
            let frame = Frame::Warning(warning.clone());
            self.connections.values_mut().filter(|connection| connection.attached).for_each(|pi| pi.send(&frame));
            self.shells.to_warn().into_iter().for_each(|shell| self.send(shell, &frame));
            self.warnings.push(warning);
        }
    }
}
