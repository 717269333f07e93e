//! What differs on Linux and macOS. `windows.rs` has the same functions.

use std::fs;
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use tokio::signal::unix::{Signal, SignalKind, signal};

pub fn private_file() -> fs::OpenOptions {
    fs::File::options().mode(0o600).clone()
}

pub fn private_folder() -> fs::DirBuilder {
    let mut builder = fs::DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn private_temp_folder() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).clone()
}

pub fn make_private(file: &Path) -> io::Result<()> {
    fs::set_permissions(file, fs::Permissions::from_mode(0o600))
}

pub fn is_own(file: &fs::Metadata) -> bool {
    file.uid() == rustix::process::geteuid().as_raw()
}

pub fn is_same_disk(one: &Path, other: &Path) -> bool {
    let disk = |path: &Path| path.metadata().ok().map(|found| found.dev());
    disk(one) == disk(other)
}

/// When a file came to be as and where it is. No program can set this time back.
pub fn placed_at(file: &fs::Metadata) -> Option<SystemTime> {
    Some(UNIX_EPOCH + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?))
}

/// Neither its `kill 0` reaches us, nor our terminal's Ctrl-C it. It has no terminal in which to ask a question.
pub fn set_apart(command: &mut tokio::process::Command) {
    // A session of its own costs a copy of this process, and a supervisor has no terminal anyway.
    if fs::File::open("/dev/tty").is_err() {
        command.process_group(0);
        return;
    }
    // SAFETY: the child makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
}

pub fn hide_window(_command: &mut std::process::Command) {}

/// Starts a process that outlives this one. It has no terminal: anything below it that asked a question in ours would
/// stop its whole process group.
pub fn spawn_detached(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    // SAFETY: the child makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
    super::spawn::start_async(command)
}

/// For replacing or removing a file that others may have open.
pub fn despite_readers<T>(mut operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    operation()
}

/// Runs a line of the user's in a shell, behind a launcher. All its output goes to stderr, and so stays in order.
pub fn shell(launcher: &[String], line: &str) -> tokio::process::Command {
    let script = format!("exec >&2\n{}{line}", super::marks::shell_prefix());
    let words: Vec<&str> = launcher.iter().map(String::as_str).chain(["sh", "-c", &script]).collect();
    let mut command = tokio::process::Command::new(words[0]);
    command.args(&words[1..]);
    command
}

/// Where a folder for sockets may go, best first. `TMPDIR` can be missing, or too long for a socket's address.
pub fn socket_places() -> Vec<PathBuf> {
    vec![std::env::temp_dir(), "/tmp".into()]
}

pub fn is_socket_gone(_folder: &Path, socket: &Path) -> bool {
    !socket.exists()
}

pub fn socket_path(folder: &Path, name: &str) -> PathBuf {
    folder.join(name)
}

/// Requests to this process to end.
pub struct Terminations(Option<Signal>);

impl Terminations {
    /// Without a handler the signal ends the process, which is recovered like any killed supervisor.
    pub fn listen() -> Terminations {
        Terminations(signal(SignalKind::terminate()).ok())
    }

    pub async fn next(&mut self) {
        match &mut self.0 {
            Some(signal) => drop(signal.recv().await),
            None => std::future::pending().await,
        }
    }
}
