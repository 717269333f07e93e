//! The mark on macOS, which hides the environment of Apple's own programs. Each shell of an agent opens a file that
//! is named after the agent, all that it starts inherits the descriptor, and `lsof` tells who holds it.

use crate::os::settings::{MARKER, settings};
use crate::os::{files, spawn};
use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashSet};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const FOLDER_VARIABLE: &str = "OFFSHOOT_MARKS";
const USER_SCRIPT_VARIABLE: &str = "OFFSHOOT_BASH_ENV";
/// Out of the way of those that scripts use.
const BASH_DESCRIPTOR: i32 = 219;
/// The highest that every `sh` takes.
const SH_DESCRIPTOR: i32 = 9;

/// `None` where this mark is not used. Tests turn it on with OFFSHOOT_FILE_MARK.
fn folder() -> Option<&'static Path> {
    let is_used = cfg!(target_os = "macos") || std::env::var_os("OFFSHOOT_FILE_MARK").is_some();
    settings().filter(|_| is_used).map(|settings| settings.marks_folder.as_path())
}

/// A sandbox may forbid it, and the command then runs unmarked.
fn opening(descriptor: i32) -> String {
    format!("{{ command exec {descriptor}>>\"${{{FOLDER_VARIABLE}-}}/${{{MARKER}-}}\"; }} 2>/dev/null || :\n")
}

pub fn shell_prefix() -> String {
    folder().map(|_| opening(SH_DESCRIPTOR)).unwrap_or_default()
}

/// Node passes no descriptor on, so bash has to open the file itself, in the script that it reads first.
/// `bash_env` is the user's own such script.
pub fn variables(bash_env: Option<&str>) -> Result<BTreeMap<String, String>> {
    let Some(folder) = folder() else { return Ok(BTreeMap::new()) };
    let script = folder.join("mark.sh");
    let source = format!(
        "{}if [ -f \"${{{USER_SCRIPT_VARIABLE}-}}\" ]; then . \"${USER_SCRIPT_VARIABLE}\"; fi\n",
        opening(BASH_DESCRIPTOR)
    );
    if !std::fs::read_to_string(&script).is_ok_and(|stored| stored == source) {
        files::create_folder(folder)?;
        files::write_unsynced(&script, source.as_bytes())?;
    }
    let mut variables = BTreeMap::from([
        (FOLDER_VARIABLE.to_owned(), folder.display().to_string()),
        ("BASH_ENV".to_owned(), script.display().to_string()),
    ]);
    if let Some(users) = bash_env.filter(|users| Path::new(users) != script) {
        variables.insert(USER_SCRIPT_VARIABLE.to_owned(), users.to_owned());
    }
    Ok(variables)
}

/// An agent that has run no command has none.
fn files_of(markers: &[String]) -> Vec<PathBuf> {
    let Some(folder) = folder() else { return Vec::new() };
    markers.iter().map(|marker| folder.join(marker)).filter(|file| file.exists()).collect()
}

pub fn holders(markers: &[String]) -> Result<HashSet<u32>> {
    let files = files_of(markers);
    if files.is_empty() {
        return Ok(HashSet::new());
    }
    let mut lsof = Command::new(if cfg!(target_os = "macos") { "/usr/sbin/lsof" } else { "lsof" });
    // Its exit code is 1 also when nobody holds a file.
    let output = spawn::output(lsof.args(["-w", "-n", "-P", "-F", "pa", "--"]).args(files).stdin(Stdio::null()));
    Ok(writers(&String::from_utf8_lossy(&output.context("Cannot run lsof")?.stdout)))
}

/// Whoever only reads the file, such as an indexer or a backup, is no agent's.
fn writers(listing: &str) -> HashSet<u32> {
    let (mut writers, mut current) = (HashSet::new(), None::<u32>);
    for line in listing.lines() {
        if let Some(pid) = line.strip_prefix('p') {
            current = pid.parse().ok();
        } else if line == "aw" {
            writers.extend(current);
        }
    }
    writers
}

pub fn forget(markers: &[String]) {
    for file in files_of(markers) {
        // It is empty, and the agent's next run would use it again.
        std::fs::remove_file(file).ok();
    }
}

pub fn shed() {
    for descriptor in [BASH_DESCRIPTOR, SH_DESCRIPTOR] {
        // SAFETY: only a flag is set, which all of our own descriptors have. One that is not open gives an error.
        let descriptor = unsafe { BorrowedFd::borrow_raw(descriptor) };
        rustix::io::fcntl_setfd(descriptor, rustix::io::FdFlags::CLOEXEC).ok();
    }
}

#[test]
fn a_reader_of_the_file_is_not_marked() {
    assert_eq!(writers("p10\nf219\naw\np20\nf3\nar\np30\nf4\nar\nf9\naw\n"), [10, 30].into());
}
