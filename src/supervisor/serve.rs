//! A supervisor's life: taking over the stored agents, its one loop, and leaving.

use super::Supervisor;
use super::connection::{Connection, Incoming};
use super::disk::Disk;
use super::pulse::Pulse;
use crate::driver::Workers;
use crate::home::{Home, config::Config};
use crate::ipc::listener;
use crate::model::{AgentId, Status, parent_key};
use crate::os::platform::Terminations;
use crate::os::{clock::WakingClock, log, marks, sweep, wall_clock};
use crate::protocol::{Env, Frame};
use crate::state::{ClientId, Input, Now, Parent, Restored, Unloaded};
use crate::store::{Stored, lease::Lease, ledger};
use anyhow::Result;
use interprocess::local_socket::{tokio::Listener, tokio::Stream, tokio::prelude::*};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

/// With no child and no request for this long, the supervisor ends. Tests shorten it with OFFSHOOT_IDLE_MS.
const IDLE_MS: u64 = 3000;
const ACCEPT_AGAIN: Duration = Duration::from_millis(100);
/// As a shell reports a program that SIGTERM has ended.
const TERMINATED: i32 = 143;
const PROGRESS_BACKLOG: usize = 256;

pub struct Listening {
    supervisor: Supervisor,
    listener: Listener,
    pulse: Pulse,
}

/// `None` if another process holds this parent's lease.
pub async fn listen(home: Home, parent: String, starter: Option<String>) -> Result<Option<Listening>> {
    let Some(lease) = Lease::acquire(&home, &parent)? else { return Ok(None) };
    marks::shed();
    let logging = log::start(&home.log());
    let config = Config::read_or_salvage(&home);
    let mut unloaded = Unloaded::default();
    let Stored { mut agents, mut warnings } =
        Stored::of_parent_with(&config.storage(&home), &parent, |item| unloaded.add(item))?;
    warnings.extend(logging.err().map(|error| format!("Cannot write {}: {error}.", home.log().display())));
    let predecessor_died = lease.clear_predecessor(&home, &parent)?;
    tracing::info!(
        version = env!("CARGO_PKG_VERSION"),
        parent,
        agents = agents.len(),
        predecessor_died,
        "supervisor started"
    );
    if predecessor_died || agents.iter().any(|agent| agent.run().status() == Status::Running) {
        warnings.extend(super::recovery::clean_up(&home, &config, &parent).await?);
    }
    let (listener, endpoint, scratch) = listener::open()?;
    lease.publish(&endpoint)?;

    let found = Restored { recorded: ledger::catch_up(&mut agents), agents, unloaded, starter };
    let (state, effects) = Parent::restore(found, config.slots(), Now { wall: wall_clock(), steady: 0 });
    let idle =
        Duration::from_millis(std::env::var("OFFSHOOT_IDLE_MS").ok().and_then(|ms| ms.parse().ok()).unwrap_or(IDLE_MS));
    let (progress, reports) = mpsc::channel(PROGRESS_BACKLOG);
    let mut supervisor = Supervisor {
        home,
        parent,
        state,
        clock: WakingClock::start(),
        connections: HashMap::new(),
        children: HashMap::new(),
        progress,
        reports,
        postponed: Default::default(),
        disk: Disk::start()?,
        tasks: JoinSet::new(),
        line: Default::default(),
        landings: Default::default(),
        repairs: Default::default(),
        prestarts: HashMap::new(),
        workers: Workers::new(scratch.path().to_owned()),
        env: Arc::new(Env::of_this_process()),
        unsaved: HashSet::new(),
        has_retried_saves: false,
        pending_saves: HashMap::new(),
        warnings,
        idle,
        idle_at: Instant::now() + idle,
        scratch,
        lease,
    };
    supervisor.perform(effects);
    supervisor.restore_repairs();
    supervisor.notice_closed_pis();
    Ok(Some(Listening { supervisor, listener, pulse: Pulse::new(endpoint) }))
}

/// A failure, such as too many open files, passes. The client waits in the backlog meanwhile.
async fn accept(listener: &Listener, not_before: Instant) -> std::io::Result<Stream> {
    if Instant::now() < not_before {
        sleep_until(not_before).await;
    }
    listener.accept().await
}

impl Supervisor {
    /// The address stays, so the next supervisor recovers as after a crash.
    pub(super) fn exit_at_once(&mut self) {
        let markers = self
            .children
            .keys()
            .chain(self.prestarts.keys())
            .map(AgentId::to_string)
            .chain([parent_key(&self.parent)])
            .collect();
        // It does not wait for the disk, which may be why the first signal was not enough.
        self.tasks.spawn(async {
            sweep::sweep(markers, None).await;
            std::process::exit(TERMINATED)
        });
    }
}

impl Listening {
    pub async fn serve(self) -> Result<()> {
        let Listening { mut supervisor, mut listener, mut pulse } = self;
        let (inbox, mut incoming) = mpsc::channel::<(ClientId, Incoming)>(64);
        let (mut sockets, mut last_client) = (JoinSet::new(), 0);
        let mut accept_from = Instant::now();
        let (mut terminations, mut reports) = (Terminations::listen(), Vec::new());
        let mut was_told_to_end = false;
        loop {
            supervisor.serve_line();
            supervisor.mind_rehearsal();
            let busy = supervisor.is_busy() || !supervisor.disk.is_idle();
            let takes_input = !supervisor.is_admitting();
            if supervisor.state.is_shutting_down() && !busy {
                break;
            }
            tokio::select! {
                // Reports gather while the disk works, and then share their writes. The beat takes them in any case.
                1.. = supervisor.reports.recv_many(&mut reports, PROGRESS_BACKLOG), if supervisor.disk.is_idle() => {
                    supervisor.take_reports(reports.drain(..));
                }
                sequel = supervisor.disk.next_sequel() => supervisor.end_chore(sequel?),
                Some((client, incoming)) = incoming.recv() => {
                    // A request may start a worker, whose socket goes into the same folder.
                    pulse.stay_reachable(&mut supervisor, &mut listener);
                    supervisor.receive(client, incoming);
                }
                accepted = accept(&listener, accept_from) => match accepted {
                    Ok(stream) => {
                        last_client += 1;
                        let (connection, task) = Connection::open(last_client, stream, supervisor.home.clone(), supervisor.parent.clone(), inbox.clone());
                        supervisor.connections.insert(last_client, connection);
                        sockets.spawn(task);
                    }
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        accept_from = Instant::now() + ACCEPT_AGAIN;
                    }
                },
                Some(finished) = supervisor.tasks.join_next(), if takes_input => {
                    finished?(&mut supervisor);
                    supervisor.postpone_exit();
                }
                Some(_) = sockets.join_next() => {}
                () = sleep_until(pulse.next_beat) => {
                    supervisor.take_waiting_reports();
                    pulse.beat(&mut supervisor, &mut listener);
                }
                () = sleep_until(supervisor.idle_at), if !busy => {
                    if !supervisor.unsaved.is_empty() && !supervisor.has_retried_saves {
                        supervisor.retry_saves();
                    } else if supervisor.may_leave() {
                        break;
                    } else {
                        supervisor.postpone_exit();
                    }
                }
                () = terminations.next() => {
                    tracing::info!("told to end");
                    // The state would hear of the second signal only once the disk has answered.
                    if std::mem::replace(&mut was_told_to_end, true) && supervisor.is_admitting() {
                        supervisor.exit_at_once();
                    }
                    supervisor.cancel_jobs(|_| true);
                    supervisor.feed(Input::Terminate);
                }
            }
        }
        tracing::info!(unsaved = supervisor.unsaved.len(), "supervisor leaves");
        supervisor.remove_unused_folder();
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
