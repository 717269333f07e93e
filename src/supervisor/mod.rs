//! One parent's supervisor: a single task that owns the pure state, feeds it, and performs its effects.

mod connection;
mod disk;
mod effects;
pub mod jobs;
pub mod landing;
mod prestart;
mod pulse;
pub mod recovery;
pub mod repairs;
mod requests;
mod run;
mod serve;
pub mod tidy;

pub use requests::removal;
pub use serve::listen;

use crate::driver::{Command, Workers};
use crate::home::Home;
use crate::model::AgentId;
use crate::os::{clock::WakingClock, wall_clock};
use crate::protocol::{Env, Frame};
use crate::state::{ClientId, Effect, Input, Line, Now, Parent, Progress, Ticket};
use crate::store::lease::Lease;
use anyhow::Result;
use connection::{Connection, Incoming};
use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::Instant;

/// What is left to do on the supervisor's task once slow work has ended.
type Sequel = Box<dyn FnOnce(&mut Supervisor) + Send>;

pub struct Supervisor {
    home: Home,
    parent: String,
    state: Parent,
    clock: WakingClock,
    connections: HashMap<ClientId, Connection>,
    line: Line<(Ticket, Result<requests::prepare::Work>)>,
    /// What clients have sent during an admission.
    postponed: VecDeque<(ClientId, Incoming)>,
    disk: disk::Disk,
    /// The handles of what the state says is running or prestarted.
    prestarts: HashMap<AgentId, prestart::Prestarted>,
    children: HashMap<AgentId, mpsc::UnboundedSender<Command>>,
    landings: landing::Landings,
    repairs: repairs::Line,
    progress: mpsc::Sender<(AgentId, Progress)>,
    reports: mpsc::Receiver<(AgentId, Progress)>,
    /// Everything that must finish before the supervisor may end.
    tasks: JoinSet<Sequel>,
    workers: Workers,
    /// The latest environment from the Pi in control.
    env: Arc<Env>,
    /// Agents whose latest state the disk would not take.
    unsaved: HashSet<AgentId>,
    /// Whether those have been tried again since the idle time began.
    has_retried_saves: bool,
    /// How many saves of each agent the disk has yet to do.
    pending_saves: HashMap<AgentId, usize>,
    /// For every Pi that attaches.
    warnings: Vec<String>,
    /// How long it stays with nothing to do, and when that time is up.
    idle: Duration,
    idle_at: Instant,
    scratch: tempfile::TempDir,
    lease: Lease,
}

impl Supervisor {
    fn is_busy(&self) -> bool {
        self.state.is_busy() || !self.tasks.is_empty()
    }

    fn is_admitting(&self) -> bool {
        self.disk.admitted().is_some()
    }

    /// Runs `work` beside the supervisor's task once the present state is stored, and then `sequel` on the task.
    fn in_background<T: Send + 'static>(
        &mut self,
        work: impl Future<Output = T> + Send + 'static,
        sequel: impl FnOnce(&mut Supervisor, T) + Send + 'static,
    ) {
        let stored = self.all_stored();
        self.tasks.spawn(async {
            stored.await;
            let output = work.await;
            Box::new(|this: &mut Supervisor| sequel(this, output)) as Sequel
        });
    }

    /// Runs `work` on a thread where it may block, and then `sequel` on the supervisor's task.
    fn in_thread<T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        sequel: impl FnOnce(&mut Supervisor, T) + Send + 'static,
    ) {
        self.in_background(disk::off_task(work), sequel);
    }

    fn warn_if_any(&mut self, warning: Option<String>) {
        warning.into_iter().for_each(|warning| self.warn(warning));
    }

    /// A result that exists only in memory is kept for as long as a Pi is there to take it.
    fn may_leave(&self) -> bool {
        let holds_results = self.unsaved.iter().any(|id| self.state.agent(id).is_outstanding());
        let owes_reply = self.connections.values().any(Connection::is_preparing);
        self.connections.is_empty() || !holds_results && !owes_reply && self.state.waiting_shells().is_empty()
    }

    fn retry_saves(&mut self) {
        self.has_retried_saves = true;
        self.perform(self.unsaved.iter().cloned().map(Effect::Save).collect());
    }

    fn postpone_exit(&mut self) {
        self.has_retried_saves = false;
        self.idle_at = Instant::now() + self.idle;
    }

    fn now(&self) -> Now {
        Now { wall: wall_clock(), steady: self.clock.now() }
    }

    fn step(&mut self, input: Input) -> Result<()> {
        debug_assert!(!self.is_admitting(), "the state must not move under a plan that is being stored");
        let effects = self.state.step(input, self.now())?;
        self.perform(effects);
        Ok(())
    }

    /// For inputs that nobody is waiting on.
    fn feed(&mut self, input: Input) {
        if self.is_admitting() {
            self.disk.hold(input);
        } else if let Err(error) = self.step(input) {
            self.warn(format!("{error:#}"));
        }
    }

    fn take_waiting_reports(&mut self) {
        if !self.is_admitting() {
            let reports: Vec<_> = std::iter::from_fn(|| self.reports.try_recv().ok()).collect();
            self.take_reports(reports.into_iter());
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
            self.unload_delivered_items();
        }
    }

    /// The frame leaves once all that it may speak of is stored.
    fn send(&mut self, client: ClientId, frame: Frame) {
        self.send_to_each(vec![client], frame);
    }

    fn send_to_each(&mut self, clients: Vec<ClientId>, frame: Frame) {
        self.once_stored(move |this| clients.into_iter().for_each(|client| this.send_at_once(client, &frame)));
    }

    /// It overtakes the frames that wait for the disk, so it must promise nothing that they depend on.
    fn send_at_once(&mut self, client: ClientId, frame: &Frame) {
        if let Some(connection) = self.connections.get_mut(&client) {
            connection.send(frame);
        }
    }

    fn attached_pis(&self) -> Vec<ClientId> {
        self.connections.iter().filter(|(_, connection)| connection.attached).map(|(client, _)| *client).collect()
    }

    fn warn(&mut self, warning: String) {
        self.warn_with_shells(warning, self.state.waiting_shells());
    }

    fn warn_with_shells(&mut self, warning: String, shells: BTreeSet<ClientId>) {
        if !self.warnings.contains(&warning) {
            let frame = Frame::Warning(warning.clone());
            self.attached_pis().into_iter().chain(shells).for_each(|client| self.send_at_once(client, &frame));
            self.warnings.push(warning);
        }
    }
}
