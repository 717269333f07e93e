//! All knowledge of a child Pi. A process of its own, one behind a launcher and a session in the shared worker
//! are each a `Child`: lines of Pi's RPC in, lines out, and a way to end it.

mod answer;
mod command;
mod conversation;
mod equipment;
pub mod events;
mod in_flight;
mod login;
mod prompts;
mod route;
mod run;
pub mod session_file;
mod worker;

pub use command::Launch;
pub use run::{Break, Command, Ending, Reporter, Run, Subscription};
pub use worker::Workers;

use crate::ipc::framing::{Bounds, Line, Lines};
use crate::model::{LeftRunning, SweepFailure};
use crate::os::{
    clock::{BEAT, within},
    process::Process,
    sweep,
};
use crate::protocol::ChildCommand;
use anyhow::Result;
use login::{LONGEST_REFRESH, Login};
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use worker::Worker;

/// Events above `keep` are skipped, not refused. None can pass `endless`, the longest string in V8.
const BOUNDS: Bounds = Bounds { keep: 16 << 20, endless: 512 << 20 };
/// How long Pi gets to clean up by itself once its stdin is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// Longer, since the alternative ends every session in the worker.
const SESSION_GRACE: Duration = Duration::from_secs(15);

enum Host {
    Own(Process),
    /// With the task that joins the child's pipe to the worker.
    Shared(Arc<Worker>, AbortHandle),
}

pub struct Child {
    /// The agent's id, which all its processes carry in their environment.
    marker: String,
    input: mpsc::UnboundedSender<ChildCommand>,
    output: Lines<Box<dyn AsyncRead + Send + Unpin>>,
    host: Host,
    login: Login,
}

impl Child {
    /// Returns at once; the child boots while its first commands wait in the pipe.
    pub fn start(launch: &Launch, workers: &Workers) -> Result<Child> {
        if launch.uses_worker() {
            let worker = workers.for_launch(launch)?;
            let (pipe, link) = worker.connect();
            let (reader, writer) = tokio::io::split(pipe);
            let child = Child::new(launch, reader, writer, Host::Shared(worker, link));
            child.send(ChildCommand::Open(Box::new(launch.worker_session())));
            Ok(child)
        } else {
            let (process, stdout, stdin) = Process::spawn(launch.command(), &launch.id)?;
            Ok(Child::new(launch, stdout, stdin, Host::Own(process)))
        }
    }

    fn new(
        launch: &Launch,
        reader: impl AsyncRead + Send + Unpin + 'static,
        mut writer: impl AsyncWrite + Send + Unpin + 'static,
        host: Host,
    ) -> Child {
        let (input, mut commands) = mpsc::unbounded_channel::<ChildCommand>();
        // A task of its own, so that a child that does not read blocks nobody. A failed write means that the
        // child has gone, which its reader reports.
        tokio::spawn(async move {
            while let Some(command) = commands.recv().await
                && let Ok(line) = serde_json::to_string(&command)
                && writer.write_all((line + "\n").as_bytes()).await.is_ok()
            {}
        });
        let output = Lines::new(Box::new(reader) as Box<dyn AsyncRead + Send + Unpin>, BOUNDS);
        Child { marker: launch.id.to_string(), input, output, host, login: Login::of(launch) }
    }

    fn send(&self, command: ChildCommand) {
        self.input.send(command).ok();
    }

    pub fn has_exited(&self) -> bool {
        self.process().has_exited()
    }

    fn process(&self) -> &Process {
        match &self.host {
            Host::Own(process) => process,
            Host::Shared(worker, _) => &worker.process,
        }
    }

    fn own_process(&self) -> Option<sweep::Identity> {
        match &self.host {
            Host::Own(process) => process.root,
            Host::Shared(..) => None,
        }
    }

    /// What its commands have left running.
    pub fn survey(&self) -> impl Future<Output = LeftRunning> + use<> {
        let (marker, root) = (self.marker.clone(), self.own_process());
        async move { sweep::survey(&marker, root).await }
    }

    /// Ends only that.
    pub fn end_commands(&self) -> impl Future<Output = Option<SweepFailure>> + use<> {
        let (marker, root) = (self.marker.clone(), self.own_process());
        async move { sweep::sweep_around(&marker, root).await }
    }

    /// Whether `end` would have to wait for a refresh of the login. Every Pi also takes that lock for moments.
    pub async fn is_held_up(&mut self) -> bool {
        !self.await_login(BEAT).await
    }

    /// False if the time ran out.
    async fn await_login(&mut self, limit: Duration) -> bool {
        if self.process().has_exited() || !self.login.may_be_refreshing() {
            return true;
        }
        let Child { input, output, login, .. } = self;
        // One that was stopped as it booted has still to find its task.
        let keep_idle = async {
            while let Ok(Some(line)) = output.next().await {
                if matches!(line, Line::Whole(event) if event.starts_with(br#"{"type":"agent_start""#)) {
                    input.send(ChildCommand::Abort).ok();
                }
            }
        };
        let waited = async {
            tokio::select! { () = login.stored() => {}, () = keep_idle => {} }
        };
        within(limit, waited).await.is_some()
    }

    /// Ends the child and all that it started. With `gently`, Pi first gets time to do so itself.
    pub async fn end(self, gently: bool) -> Option<SweepFailure> {
        let markers = vec![self.marker.clone()];
        self.end_with(markers, gently).await
    }

    /// For a run that has finished without a command. In the worker nothing else gets its marker, which saves a scan
    /// of every process: the dearest step of a batch's item.
    pub async fn end_unmarked(self, gently: bool) -> Option<SweepFailure> {
        if let Host::Own(_) = self.host {
            return self.end(gently).await;
        }
        crate::os::marks::forget(std::slice::from_ref(&self.marker));
        self.end_with(Vec::new(), gently).await
    }

    /// For a child that was never given a command. It spares whatever else carries the agent's marker.
    pub async fn end_alone(self) -> Option<SweepFailure> {
        self.end_with(Vec::new(), false).await
    }

    async fn end_with(mut self, markers: Vec<String>, gently: bool) -> Option<SweepFailure> {
        self.await_login(LONGEST_REFRESH).await;
        let Child { input, mut output, host, .. } = self;
        let drained = async { while let Ok(Some(_)) = output.next().await {} };
        match host {
            Host::Own(process) => {
                drop(input);
                let unblocked = async {
                    drained.await;
                    std::future::pending().await
                };
                let exited = async {
                    tokio::select! { _ = process.exit() => {}, () = unblocked => {} }
                };
                timeout(if gently { EXIT_GRACE } else { Duration::ZERO }, exited).await.ok();
                sweep::sweep(markers, process.root).await
            }
            Host::Shared(worker, link) => {
                input.send(ChildCommand::Close).ok();
                // A session that does not close could write to its file beside a resumed run.
                if worker.is_listening() && within(SESSION_GRACE, drained).await.is_none() {
                    worker.process.end().await;
                }
                // A worker that is still booting must not get the task later.
                link.abort();
                let sweep_failure = if markers.is_empty() { None } else { sweep::sweep(markers, None).await };
                worker.release().await.or(sweep_failure)
            }
        }
    }
}
