//! One operating-system process: its exit and the end of its stderr.

use super::sweep::{self, MARKER};
use super::{marks, platform, spawn};
use crate::model::SweepFailure;
use crate::wording::text;
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::ffi::OsStr;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::watch;

const KEPT_STDERR_BYTES: usize = 16 * 1024;
/// A descendant may hold a pipe open after the process has gone.
pub const DRAIN: Duration = Duration::from_millis(500);

type Tail = watch::Sender<VecDeque<u8>>;
/// Gets each piece of a command's output as it comes.
pub type OnOutput = Arc<dyn Fn(&[u8]) + Send + Sync>;

async fn keep_end(mut pipe: impl AsyncRead + Unpin, tail: Tail, on_output: OnOutput) {
    let mut chunk = vec![0; 4096];
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await
        && !tail.is_closed()
    {
        on_output(&chunk[..length]);
        tail.send_modify(|tail| {
            tail.extend(&chunk[..length]);
            tail.drain(..tail.len().saturating_sub(KEPT_STDERR_BYTES));
        });
    }
}

struct Exit {
    how: String,
    code: Option<i32>,
}

/// For a helper such as git, which on Windows would open a console window, since a supervisor has none.
pub fn windowless(program: impl AsRef<OsStr>) -> std::process::Command {
    let mut command = std::process::Command::new(program);
    platform::hide_window(&mut command);
    command
}

pub struct Process {
    marker: String,
    pub root: Option<sweep::Identity>,
    exit: watch::Receiver<Option<Exit>>,
    stderr: watch::Receiver<VecDeque<u8>>,
}

impl Process {
    pub fn spawn(command: Command, marker: &str) -> Result<(Process, ChildStdout, ChildStdin)> {
        Process::start(command, marker, Tail::default(), Arc::new(|_| {}))
    }

    /// For a command that gets no input, and whose stdout counts as stderr.
    pub fn spawn_unattended(command: Command, marker: &str) -> Result<Process> {
        Process::spawn_watched(command, marker, Arc::new(|_| {}))
    }

    /// As `spawn_unattended`, for a caller that needs more than the end of the output.
    pub fn spawn_watched(command: Command, marker: &str, on_output: OnOutput) -> Result<Process> {
        let tail = Tail::default();
        let (process, stdout, _stdin) = Process::start(command, marker, tail.clone(), on_output.clone())?;
        tokio::spawn(keep_end(stdout, tail, on_output));
        Ok(process)
    }

    fn start(
        mut command: Command,
        marker: &str,
        tail: Tail,
        on_output: OnOutput,
    ) -> Result<(Process, ChildStdout, ChildStdin)> {
        command.env(MARKER, marker).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let bash_env = command.as_std().get_envs().find(|(name, _)| *name == "BASH_ENV");
        let variables = marks::variables(bash_env.and_then(|(_, value)| value?.to_str()))?;
        super::unattended::apply(command.as_std_mut());
        platform::set_apart(command.envs(variables));
        let mut child = spawn::start_async(command.kill_on_drop(true)).with_context(|| {
            let (program, folder) = (command.as_std().get_program(), command.as_std().get_current_dir());
            format!("Cannot start {} in {}", program.display(), folder.unwrap_or(".".as_ref()).display())
        })?;
        let (stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("The child has no pipes")?;
        let pipe = child.stderr.take().context("The child has no stderr")?;
        marks::apply(&child, marker);
        tracing::info!(agent = marker, pid = child.id(), "process started");
        let root = child.id().and_then(sweep::Identity::of);

        let stderr = tail.subscribe();
        tokio::spawn(keep_end(pipe, tail, on_output));
        let (ended, exit) = watch::channel(None);
        tokio::spawn(async move {
            let pid = child.id();
            let (how, code) = match child.wait().await {
                Ok(status) => (status.to_string(), status.code()),
                Err(error) => (error.to_string(), None),
            };
            tracing::info!(pid, how, "process ended");
            ended.send_replace(Some(Exit { how, code }));
        });
        Ok((Process { marker: marker.to_owned(), root, exit, stderr }, stdout, stdin))
    }

    pub fn has_exited(&self) -> bool {
        self.exit.borrow().is_some()
    }

    /// Resolves when the process has gone, with words such as `signal: 9 (SIGKILL)`.
    pub fn exit(&self) -> impl Future<Output = String> + use<> {
        let mut exit = self.exit.clone();
        async move {
            let ended = exit.wait_for(Option::is_some).await;
            ended.ok().and_then(|exit| Some(exit.as_ref()?.how.clone())).unwrap_or_default()
        }
    }

    pub fn exit_code(&self) -> Option<i32> {
        self.exit.borrow().as_ref()?.code
    }

    /// If it has exited, waits for its last words.
    pub async fn drain(&self) {
        let mut stderr = self.stderr.clone();
        if self.has_exited() {
            tokio::time::timeout(DRAIN, async { while stderr.changed().await.is_ok() {} }).await.ok();
        }
    }

    /// The end of its stderr; if it has exited, with its last words.
    pub async fn stderr(&self) -> String {
        self.drain().await;
        let bytes: Vec<u8> = self.stderr.borrow().iter().copied().collect();
        text::plain(String::from_utf8_lossy(&bytes).trim())
    }

    /// Ends it, if it is still there, and all that it started.
    pub async fn end(&self) -> Option<SweepFailure> {
        sweep::sweep(vec![self.marker.clone()], self.root).await
    }
}
