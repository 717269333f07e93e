//! What differs on Windows. `unix.rs` has the same functions. Files inherit the rights of the user's profile.

use std::fs;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use windows::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, HANDLE, HANDLE_FLAG_INHERIT, HANDLE_FLAGS, SetHandleInformation,
};
use windows::Win32::System::Threading::{CREATE_BREAKAWAY_FROM_JOB, CREATE_NEW_PROCESS_GROUP, CREATE_NO_WINDOW};

const READER_PATIENCE: Duration = Duration::from_secs(2);

pub fn private_file() -> fs::OpenOptions {
    fs::File::options()
}

pub fn private_folder() -> fs::DirBuilder {
    fs::DirBuilder::new()
}

pub fn private_temp_folder() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

pub fn is_own(_file: &fs::Metadata) -> bool {
    true
}

pub fn is_same_disk(one: &Path, other: &Path) -> bool {
    one.components().next() == other.components().next()
}

pub fn make_private(_file: &Path) -> io::Result<()> {
    Ok(())
}

pub fn placed_at(file: &fs::Metadata) -> Option<SystemTime> {
    file.created().ok()
}

pub fn set_apart(command: &mut tokio::process::Command) {
    hide_window(command.as_std_mut());
}

pub fn hide_window(command: &mut std::process::Command) {
    command.creation_flags(CREATE_NO_WINDOW.0);
}

/// Starts a process that outlives this one, its console and, where that is allowed, its job object.
pub fn spawn_detached(command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
    // It would inherit these too, and whoever reads our output would wait for its end.
    for handle in [io::stdin().as_raw_handle(), io::stdout().as_raw_handle(), io::stderr().as_raw_handle()] {
        // SAFETY: only a flag is changed, and a handle that is missing gives an error.
        unsafe { SetHandleInformation(HANDLE(handle), HANDLE_FLAG_INHERIT.0, HANDLE_FLAGS(0)) }.ok();
    }
    let flags = CREATE_NO_WINDOW | CREATE_NEW_PROCESS_GROUP;
    match super::spawn::start_async(command.creation_flags((flags | CREATE_BREAKAWAY_FROM_JOB).0)) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            super::spawn::start_async(command.creation_flags(flags.0))
        }
        other => other,
    }
}

/// For replacing or removing a file that others may have open. Windows refuses that until they let go.
pub fn despite_readers<T>(mut operation: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let is_busy = |error: &io::Error| {
        [ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION].iter().any(|code| error.raw_os_error() == Some(code.0 as i32))
    };
    let began = Instant::now();
    loop {
        match operation() {
            Err(error) if is_busy(&error) && began.elapsed() < READER_PATIENCE => {
                std::thread::sleep(Duration::from_millis(10))
            }
            outcome => return outcome,
        }
    }
}

/// Runs a line of the user's in a shell, behind a launcher.
pub fn shell(launcher: &[String], line: &str) -> tokio::process::Command {
    let words: Vec<&str> = launcher.iter().map(String::as_str).chain(["cmd", "/d", "/s", "/c"]).collect();
    let mut command = tokio::process::Command::new(words[0]);
    // cmd does not read quotes as other programs do.
    command.args(&words[1..]).raw_arg(format!("\"{line}\""));
    command
}

pub fn socket_places() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// A named pipe is no file, but other things are kept in its folder.
pub fn is_socket_gone(folder: &Path, _socket: &Path) -> bool {
    !folder.exists()
}

/// A named pipe that is called after the folder.
pub fn socket_path(folder: &Path, name: &str) -> PathBuf {
    format!(r"\\.\pipe\{}-{name}", folder.file_name().unwrap_or_default().display()).into()
}

/// Windows has no such request.
pub struct Terminations;

impl Terminations {
    pub fn listen() -> Terminations {
        Terminations
    }

    pub async fn next(&mut self) {
        std::future::pending().await
    }
}
