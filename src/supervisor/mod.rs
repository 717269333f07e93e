//! One parent's supervisor: a single task that owns the pure state, feeds it, and performs its effects.

mod accept;
mod connection;
mod early;
mod effects;
mod listing;
mod requests;
mod runner;
mod viewer;

use crate::driver::{Command, Workers};
use crate::home::{Home, config::Config};
use crate::ipc::address::{socket_name, socket_path};
use crate::model::{AgentId, Millis, Status};
use crate::os::files;
use crate::os::sweep;
use crate::os::wall_clock;
use crate::protocol::{Endpoint, Env, Frame};
use crate::state::{ClientId, Effect, Input, Parent, Progress};
use crate::store::{Stored, lease::Lease};
use anyhow::{Context, Result};
use connection::{Connection, Incoming};
use interprocess::local_socket::{ListenerOptions, tokio::Listener, tokio::prelude::*};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

/// With no child and no request for this long, the supervisor ends.
const IDLE: Duration = Duration::from_secs(3);
const PROGRESS_BACKLOG: usize = 256;

pub struct Supervisor {
    home: Home,
    parent: String,
    state: Parent,
    epoch: (Instant, Millis),
    connections: HashMap<ClientId, Connection>,
    children: HashMap<AgentId, mpsc::UnboundedSender<Command>>,
    progress: mpsc::Sender<(AgentId, Progress)>,
    /// Everything that must finish before the supervisor may end.
    tasks: JoinSet<Option<String>>,
    early: Vec<early::Early>,
    workers: Workers,
    /// The latest environment from the Pi in control, and those of runs that were started from a terminal.
    env: Arc<Env>,
    terminal_envs: HashMap<AgentId, Arc<Env>>,
    /// Agents whose latest state the disk would not take.
    unsaved: HashSet<AgentId>,
    /// For every Pi that attaches.
    warnings: Vec<String>,
    idle_at: Instant,
    leaving: bool,
    scratch: tempfile::TempDir,
    lease: Lease,
}

pub struct Listening {
    supervisor: Supervisor,
    listener: Listener,
    progress: mpsc::Receiver<(AgentId, Progress)>,
}

/// `None` if another process holds this parent's lease.
pub async fn listen(home: Home, parent: String, starter: Option<String>) -> Result<Option<Listening>> {
    let Some(lease) = Lease::acquire(&home, &parent)? else { return Ok(None) };
    let config = Config::read(&home)?;
    let Stored { agents, mut warnings } = Stored::of_parent(&config.storage(&home), &parent)?;
    if lease.clear_predecessor(&home, &parent)? || agents.iter().any(|agent| agent.run().status() == Status::Running) {
        warnings.extend(sweep::sweep(agents.iter().map(|agent| agent.id.clone()).collect(), None).await);
    }
    let scratch = files::private_temp_folder()?;
    let socket = socket_path(scratch.path(), "socket");
    let listener = socket_name(&socket).and_then(|name| ListenerOptions::new().name(name).create_tokio());
    let listener = listener.with_context(|| format!("Cannot listen on {}; try a shorter TMPDIR", socket.display()))?;
    lease.publish(&Endpoint { socket, folder: scratch.path().to_owned() })?;

    let epoch = (Instant::now(), wall_clock());
    let (state, effects) = Parent::restore(agents, config.slots(), starter, epoch.1);
    let (sender, progress) = mpsc::channel(PROGRESS_BACKLOG);
    let mut supervisor = Supervisor {
        home,
        parent,
        state,
        epoch,
        connections: HashMap::new(),
        children: HashMap::new(),
        progress: sender,
        tasks: JoinSet::new(),
        early: Vec::new(),
        workers: Workers::new(scratch.path().to_owned()),
        env: Arc::new(own_env()),
        terminal_envs: HashMap::new(),
        unsaved: HashSet::new(),
        warnings,
        idle_at: Instant::now() + IDLE,
        leaving: false,
        scratch,
        lease,
    };
    supervisor.perform(effects);
    Ok(Some(Listening { supervisor, listener, progress }))
}

pub fn own_env() -> Env {
    std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
        .collect()
}

async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut signal) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        signal.recv().await;
        return;
    }
    std::future::pending().await
}

impl Listening {
    pub async fn serve(self) -> Result<()> {
        let Listening { mut supervisor, listener, mut progress } = self;
        let (inbox, mut incoming) = mpsc::channel::<(ClientId, Incoming)>(64);
        let (mut sockets, mut last_client) = (JoinSet::new(), 0);
        let mut terminated = std::pin::pin!(terminated());
        let (mut was_terminated, mut reports) = (false, Vec::new());
        loop {
            let busy = supervisor.is_busy();
            let alarm = supervisor.state.deadline().and_then(|at| supervisor.instant(at));
            if supervisor.leaving && !busy {
                break;
            }
            tokio::select! {
                1.. = progress.recv_many(&mut reports, PROGRESS_BACKLOG) => supervisor.hear(reports.drain(..)),
                Some((client, incoming)) = incoming.recv() => supervisor.receive(client, incoming),
                stream = listener.accept() => {
                    last_client += 1;
                    let stream = stream.context("Cannot accept a connection")?;
                    let (connection, task) = Connection::open(last_client, stream, supervisor.home.clone(), inbox.clone());
                    supervisor.connections.insert(last_client, connection);
                    sockets.spawn(task);
                }
                Some(finished) = supervisor.tasks.join_next() => {
                    finished?.into_iter().for_each(|complaint| supervisor.warn(complaint));
                    supervisor.idle_at = Instant::now() + IDLE;
                }
                Some(_) = sockets.join_next() => {}
                () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => supervisor.feed(Input::Tick),
                () = sleep_until(supervisor.idle_at), if !busy => {
                    if supervisor.may_leave() {
                        break;
                    }
                    supervisor.idle_at = Instant::now() + IDLE;
                }
                () = &mut terminated, if !was_terminated => {
                    (was_terminated, supervisor.leaving) = (true, true);
                    supervisor.abandon_early(|_| true);
                    supervisor.feed(Input::Terminate);
                }
            }
        }
        // A client that connects from here on finds nobody, or is cut off, and starts over.
        supervisor.lease.withdraw()?;
        drop((listener, incoming));
        for (_, mut connection) in supervisor.connections.drain() {
            connection.send(&Frame::Bye(()));
        }
        drop(supervisor);
        tokio::time::timeout(Duration::from_secs(1), sockets.join_all()).await.ok();
        Ok(())
    }
}

impl Supervisor {
    fn is_busy(&self) -> bool {
        self.state.has_processes() || !self.early.is_empty() || !self.tasks.is_empty()
    }

    /// A result that exists only in memory is kept for as long as a Pi is there to take it.
    fn may_leave(&mut self) -> bool {
        self.perform(self.unsaved.iter().cloned().map(Effect::Save).collect());
        self.connections.is_empty() || !self.unsaved.iter().any(|id| self.state.agent(id).is_outstanding())
    }

    /// Wall-clock time that never jumps, so that a corrected clock times no run out.
    fn now(&self) -> Millis {
        self.epoch.1 + self.epoch.0.elapsed().as_millis() as Millis
    }

    fn instant(&self, at: Millis) -> Option<Instant> {
        self.epoch.0.checked_add(Duration::from_millis(at.saturating_sub(self.epoch.1)))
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
    fn hear(&mut self, reports: impl Iterator<Item = (AgentId, Progress)>) {
        let mut effects = Vec::new();
        for (agent, progress) in reports {
            if matches!(progress, Progress::Gone) {
                self.children.remove(&agent);
            }
            match self.state.step(Input::Child(agent, progress), self.now()) {
                Ok(more) => effects.extend(more),
                Err(error) => self.warn(format!("{error:#}")),
            }
        }
        self.perform(effects);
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
            self.warnings.push(warning);
        }
    }
}
