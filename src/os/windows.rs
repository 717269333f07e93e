//! What differs on Windows. `unix.rs` has the same functions. Files inherit the rights of the user's profile.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

const CREATE_NO_WINDOW: u32 = 0x0800_0000;

pub fn private_file() -> fs::OpenOptions {
    fs::File::options()
}

pub fn private_folder() -> fs::DirBuilder {
    fs::DirBuilder::new()
}

pub fn private_temp_folder() -> tempfile::Builder<'static, 'static> {
    tempfile::Builder::new()
}

pub fn make_private(_file: &Path) -> io::Result<()> {
    Ok(())
}

pub fn set_apart(command: &mut tokio::process::Command) {
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Runs a line of the user's in a shell, behind a launcher, with all its output on stderr.
pub fn shell(launcher: &[String], line: &str) -> tokio::process::Command {
    let words: Vec<&str> = launcher.iter().map(String::as_str).chain(["cmd", "/d", "/s", "/c"]).collect();
    let mut command = tokio::process::Command::new(words[0]);
    // cmd does not read quotes as other programs do.
    command.args(&words[1..]).raw_arg(format!("\"({line}) 1>&2\""));
    command
}

/// A named pipe that is called after the folder.
pub fn socket_path(folder: &Path, name: &str) -> PathBuf {
    format!(r"\\.\pipe\{}-{name}", folder.file_name().unwrap_or_default().display()).into()
}

/// Windows has no such request.
pub async fn terminated() {
    std::future::pending().await
}
