//! The shared worker: one child Pi that hosts many sessions, a socket connection each. It lives for as long as
//! an agent uses it.

use super::login::Login;
use super::{EXIT_GRACE, Launch};
use crate::ipc::address::socket_name;
use crate::model::SweepFailure;
use crate::os::platform::{is_socket_gone, socket_path};
use crate::os::process::Process;
use crate::protocol::WORKER_LISTENING;
use anyhow::Result;
use interprocess::local_socket::tokio::{Stream, prelude::*};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::process::ChildStdin;
use tokio::sync::watch;
use tokio::task::AbortHandle;

/// As Linux and macOS report it.
const BACKLOG_FULL: [ErrorKind; 2] = [ErrorKind::NotConnected, ErrorKind::ConnectionRefused];
const CONNECT_AGAIN: Duration = Duration::from_millis(50);

pub struct Worker {
    pub(super) process: Process,
    /// The launch that started it. Sessions share a worker only if they share its Pi and environment.
    origin: Launch,
    socket: PathBuf,
    listening: watch::Receiver<bool>,
    stdin: ChildStdin,
}

#[derive(Clone)]
pub struct Workers {
    sockets: Arc<Mutex<PathBuf>>,
    running: Arc<Mutex<Vec<Weak<Worker>>>>,
    /// Set while a batch is fed, so that no worker ends in the gap between two items.
    kept: Arc<Mutex<Option<Vec<Arc<Worker>>>>>,
}

impl Workers {
    pub fn new(sockets: PathBuf) -> Workers {
        Workers { sockets: Arc::new(Mutex::new(sockets)), running: Arc::default(), kept: Arc::default() }
    }

    fn sockets(&self) -> MutexGuard<'_, PathBuf> {
        self.sockets.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn move_sockets(&self, folder: PathBuf) {
        *self.sockets() = folder;
    }

    fn kept(&self) -> MutexGuard<'_, Option<Vec<Arc<Worker>>>> {
        self.kept.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn keep_between_runs(&self) {
        self.kept().get_or_insert_default();
    }

    pub fn stop_keeping(&self) -> impl Future<Output = Option<SweepFailure>> + use<> {
        let kept = self.kept().take().unwrap_or_default();
        async {
            let mut sweep_failure = None;
            for worker in kept {
                sweep_failure = worker.release().await.or(sweep_failure);
            }
            sweep_failure
        }
    }

    pub(super) fn for_launch(&self, launch: &Launch) -> Result<Arc<Worker>> {
        let worker = self.find_or_start(launch)?;
        if let Some(kept) = self.kept().as_mut().filter(|kept| !kept.iter().any(|one| Arc::ptr_eq(one, &worker))) {
            kept.push(worker.clone());
        }
        Ok(worker)
    }

    fn find_or_start(&self, launch: &Launch) -> Result<Arc<Worker>> {
        let mut running = self.running.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        running.retain(|worker| worker.strong_count() > 0);
        let fits = |worker: &Arc<Worker>| {
            worker.origin.pi == launch.pi && worker.origin.env == launch.env && worker.can_be_reached(&self.sockets())
        };
        if let Some(worker) = running.iter().filter_map(Weak::upgrade).find(fits) {
            return Ok(worker);
        }
        let id = crate::model::new_id();
        let socket = socket_path(&self.sockets(), crate::model::short_id(&id));
        let (process, stdout, stdin) = Process::spawn(launch.worker_command(&socket), &id)?;
        let (announce, listening) = watch::channel(false);
        tokio::spawn(async move {
            let mut lines = BufReader::new(stdout).split(b'\n');
            while let Ok(Some(line)) = lines.next_segment().await {
                announce.send_if_modified(|ready| {
                    *ready |= String::from_utf8_lossy(&line).contains(WORKER_LISTENING);
                    *ready
                });
            }
        });
        let worker = Arc::new(Worker { process, origin: launch.clone(), socket, listening, stdin });
        running.push(Arc::downgrade(&worker));
        Ok(worker)
    }
}

impl Worker {
    pub(super) fn is_listening(&self) -> bool {
        *self.listening.borrow()
    }

    /// One whose socket was removed still serves the sessions that it has.
    fn can_be_reached(&self, sockets: &Path) -> bool {
        let lost_its_socket = self.is_listening() && is_socket_gone(sockets, &self.socket);
        !self.process.has_exited() && !lost_its_socket
    }

    /// A pipe that is joined to the worker as soon as that listens.
    pub(super) fn connect(&self) -> (DuplexStream, AbortHandle) {
        let (ours, mut theirs) = tokio::io::duplex(16 * 1024);
        let (mut listening, socket) = (self.listening.clone(), self.socket.clone());
        // Any failure closes the pipe, which the run reports with the worker's exit and stderr.
        let link = tokio::spawn(async move {
            listening.wait_for(|ready| *ready).await.ok()?;
            let mut stream = loop {
                match connect_to(&socket).await {
                    // A busy worker's backlog is full, and its stdout still open.
                    Err(error) if BACKLOG_FULL.contains(&error.kind()) && listening.has_changed().is_ok() => {
                        tokio::time::sleep(CONNECT_AGAIN).await
                    }
                    outcome => break outcome.ok()?,
                }
            };
            tokio::io::copy_bidirectional(&mut theirs, &mut stream).await.ok()
        });
        (ours, link.abort_handle())
    }

    /// The last user ends the worker.
    pub(super) async fn release(self: Arc<Worker>) -> Option<SweepFailure> {
        let Worker { process, stdin, origin, .. } = Arc::into_inner(self)?;
        if !process.has_exited() {
            Login::of(&origin).stored().await;
        }
        drop(stdin);
        tokio::time::timeout(EXIT_GRACE, process.exit()).await.ok();
        process.end().await
    }
}

async fn connect_to(socket: &Path) -> std::io::Result<Stream> {
    let mut stream = Stream::connect(socket_name(socket)?).await?;
    // On Linux a full backlog gives a stream that is not connected, which only a write shows.
    if cfg!(target_os = "linux") {
        let _nothing = stream.write(&[]).await?;
    }
    Ok(stream)
}
