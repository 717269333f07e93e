//! Slow work that a stop, a limit and a crash can all end: git, a set-up or a check. Its processes carry the job's
//! marker, which ends in its owner's, so that a sweep for the owner finds them too.

use super::settings::{MARKER, run_job_marker};
use super::sweep::sweep;
use super::terminal::Terminal;
use crate::model::{AgentId, new_id, parent_key};
use crate::protocol::{Env, Foreground, ForegroundEnd};
use anyhow::{Context, Result, bail, ensure};
use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tokio::sync::{oneshot, watch};

/// The work may start one more process before it notices that it was cancelled.
const SWEEP_AGAIN: Duration = Duration::from_millis(100);
const TRY_LOCK_AGAIN: Duration = Duration::from_millis(5);

/// The default is for a command in the foreground, which Ctrl-C ends.
#[derive(Clone, Default)]
pub struct Job {
    marker: Option<String>,
    env: Option<Arc<Env>>,
    cancelled: watch::Sender<bool>,
    /// The socket that leads to the terminal of a person who waits for the job.
    terminal: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Cancelled;

impl std::fmt::Display for Cancelled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("it was stopped")
    }
}

impl std::error::Error for Cancelled {}

impl Job {
    /// A run has one job at a time.
    pub fn of_run(agent: &AgentId) -> Job {
        Job { marker: Some(run_job_marker(agent)), ..Job::default() }
    }

    pub fn of_request(parent: &str) -> Job {
        Job { marker: Some(format!("{}@{}", &new_id()[..15], parent_key(parent))), ..Job::default() }
    }

    /// Its processes get the environment of whoever asked, and not that of whoever started the supervisor.
    pub fn with_env(self, env: Arc<Env>) -> Job {
        Job { env: Some(env), ..self }
    }

    pub fn with_terminal(self, terminal: Option<PathBuf>) -> Job {
        Job { terminal, ..self }
    }

    pub fn has_terminal(&self) -> bool {
        self.terminal.as_deref().and_then(Terminal::at).is_some()
    }

    /// Blocks until the command has ended, and returns its exit code. Ctrl-C in that terminal cancels the job.
    pub fn run_in_terminal(&self, command: Foreground) -> Result<Option<i32>> {
        let terminal = self.terminal.as_deref().and_then(Terminal::at).context("The terminal is gone")?;
        // On a thread of its own, since a terminal that is suspended must not keep the job from being cancelled.
        let (sender, ended) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(terminal.run(&command)).is_ok())?;
        match self.wait_for(|| ended.try_recv().ok().transpose())? {
            ForegroundEnd::Exited(code) => Ok(code),
            ForegroundEnd::Failed(error) => bail!(error),
            ForegroundEnd::Interrupted => {
                self.cancel();
                bail!(Cancelled)
            }
        }
    }

    /// For steps that must not be left half done. They wait for no person, who may have left.
    pub fn uncancellable(&self) -> Job {
        Job { cancelled: watch::Sender::default(), terminal: None, ..self.clone() }
    }

    pub fn env(&self) -> Arc<Env> {
        self.env.clone().unwrap_or_else(|| Env::of_this_process().into())
    }

    pub fn marker(&self) -> &str {
        self.marker.as_deref().unwrap_or_default()
    }

    pub fn cancel(&self) {
        self.cancelled.send_replace(true);
    }

    pub fn is_cancelled(&self) -> bool {
        *self.cancelled.borrow()
    }

    pub fn go_on(&self) -> Result<()> {
        ensure!(!self.is_cancelled(), Cancelled);
        Ok(())
    }

    pub async fn cancelled(&self) {
        self.cancelled.subscribe().wait_for(|is_cancelled| *is_cancelled).await.ok();
    }

    /// The program is looked up here, since a bare name with another `PATH` makes Rust copy this whole process to start it.
    pub fn command(&self, program: &str) -> std::process::Command {
        let path =
            self.env.as_ref().and_then(|env| env.get("PATH")).map(Into::into).or_else(|| std::env::var_os("PATH"));
        let found = which::which_in_global(program, path).ok().and_then(|mut all| all.next());
        let mut command =
            super::process::windowless(found.filter(|found| found.is_absolute()).unwrap_or(program.into()));
        self.prepare(&mut command);
        command
    }

    pub fn prepare(&self, command: &mut std::process::Command) {
        self.env.iter().for_each(|env| env.apply_to(command));
        command.envs(self.marker.iter().map(|marker| (MARKER, marker)));
    }

    /// Runs `work` on a thread of its own. Once the job is cancelled, its processes are ended until `work` returns.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce(&Job) -> Result<T> + Send + 'static) -> Result<T> {
        let job = self.clone();
        // Not one of the runtime's threads: jobs that wait for a turn could use those up, and a sweep needs one.
        let (done, mut working) = oneshot::channel();
        std::thread::Builder::new().spawn(move || done.send(work(&job)).is_ok())?;
        tokio::select! {
            biased;
            done = &mut working => return done?,
            () = self.cancelled() => {}
        }
        loop {
            sweep(self.marker.iter().cloned().collect(), None).await;
            if let Ok(done) = tokio::time::timeout(SWEEP_AGAIN, &mut working).await {
                return done?;
            }
        }
    }

    /// The same, and the job is cancelled once `limit` has passed.
    pub async fn run_within<T: Send + 'static>(
        &self,
        limit: Duration,
        work: impl FnOnce(&Job) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut running = std::pin::pin!(self.run(work));
        if let Some(done) = super::clock::within(limit, &mut running).await {
            return done;
        }
        self.cancel();
        running.await
    }

    /// Blocks until `attempt` gives something, or the job is cancelled.
    pub fn wait_for<T>(&self, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<T> {
        let mut pause = TRY_LOCK_AGAIN;
        loop {
            if let Some(found) = attempt()? {
                return Ok(found);
            }
            self.go_on()?;
            std::thread::sleep(pause);
            pause = (pause + pause / 8).min(SWEEP_AGAIN);
        }
    }

    /// Blocks until this process holds the lock, which lasts until the file is dropped or the process ends.
    pub fn lock(&self, path: &Path) -> Result<File> {
        self.wait_for(|| try_lock(path, File::try_lock))
    }
}

/// A marker for processes that a sweep for the job must spare, and one for its owner must find.
pub fn marker_beside(marker: &str, purpose: &str) -> String {
    let owner = marker.split_once('@').map_or(marker, |(_, owner)| owner);
    format!("{}@{owner}", &crate::model::derived_id(&[purpose, marker])[..15])
}

/// `how` is `File::try_lock` or `File::try_lock_shared`.
pub fn try_lock(path: &Path, how: fn(&File) -> Result<(), TryLockError>) -> Result<Option<File>> {
    let attempt = || {
        let file = File::options().create(true).append(true).read(true).open(path)?;
        match how(&file) {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    };
    attempt().with_context(|| format!("Cannot lock {}", path.display()))
}
