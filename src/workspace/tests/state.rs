//! All that is the user's, for comparing it before and after; and which programs this machine has.

use super::*;
use std::io::Write;

#[derive(Clone, PartialEq)]
pub struct UsersState {
    pub files: Files,
    /// The index, the hooks, the settings, and all else in the git folder that is no ref, object or Offshoot's own.
    pub git_files: Files,
    /// HEAD, the stash, and every ref that is not Offshoot's to move.
    pub refs: Vec<String>,
}

impl UsersState {
    /// Also returns the commits that Offshoot's store keeps.
    pub fn with_pins(project: &Project) -> (UsersState, String) {
        let listing = project.user(
            "git for-each-ref --format='%(HEAD)%(refname) %(objectname)'; git rev-parse HEAD
            git rev-list --ignore-missing --walk-reflogs refs/stash --",
        );
        let refs =
            listing.lines().filter(|line| !line.starts_with(" refs/heads/offshoot/")).map(String::from).collect();
        let is_compared = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            !["objects", "lfs", "refs", "packed-refs", "reftable", "logs"].contains(&&*name)
                && !name.starts_with("offshoot")
        };
        let folder = Git::of_checkout(&project.path, &Job::default()).common_folder();
        let entries = walkdir::WalkDir::new(&folder).into_iter().filter_entry(is_compared).map(Result::unwrap);
        let read = |entry: walkdir::DirEntry| {
            let path = entry.path().strip_prefix(&folder).unwrap().to_owned();
            (path, (entry.path().metadata().unwrap().mode(), std::fs::read(entry.path()).unwrap()))
        };
        let git_files = entries.filter(|entry| entry.file_type().is_file()).map(read).collect();
        let pins = walkdir::WalkDir::new(folder.join("offshoot-store/refs")).into_iter().flatten();
        let pins = pins.map(|pin| format!("{}\n", pin.file_name().display())).collect();
        (UsersState { files: project.files(), git_files, refs }, pins)
    }

    #[track_caller]
    pub fn assert_is(&self, expected: &UsersState) {
        assert_same_files(&self.files, &expected.files);
        assert_same_files(&self.git_files, &expected.git_files);
        assert_eq!(self.refs, expected.refs);
    }
}

impl Project {
    pub fn state(&self) -> UsersState {
        UsersState::with_pins(self).0
    }
}

#[track_caller]
pub fn assert_same_files(found: &Files, expected: &Files) {
    let show = |file: Option<&(u32, Vec<u8>)>| file.map(|(mode, bytes)| format!("{mode:o} {}", bytes.escape_ascii()));
    for path in found.keys().chain(expected.keys()).filter(|path| found.get(*path) != expected.get(*path)) {
        assert_eq!(show(found.get(path)), show(expected.get(path)), "{path:?}");
    }
}

/// Says on the terminal which test goes without it.
#[expect(clippy::explicit_write, reason = "what `eprintln!` prints is hidden when a test passes")]
fn or_skip(is_there: bool, what: &str) -> bool {
    if !is_there {
        let test = std::thread::current();
        writeln!(std::io::stderr(), "{} skips what needs {what}", test.name().unwrap_or_default()).unwrap();
    }
    is_there
}

pub fn has_program(name: &str) -> bool {
    is_required(which::which(name).is_ok(), name)
}

/// CI has every program.
pub fn is_required(is_there: bool, name: &str) -> bool {
    assert!(is_there || std::env::var_os("CI").is_none(), "CI lacks {name}");
    or_skip(is_there, name)
}

/// Whether git has at least the version 2.`minor`.
pub fn has_git(minor: u32) -> bool {
    let version = String::from_utf8(Command::new("git").arg("version").output().unwrap().stdout).unwrap();
    let numbers =
        version.trim_start_matches("git version ").split('.').take(2).map(|number| number.parse::<u32>().unwrap());
    or_skip(numbers.ge([2, minor]), &format!("git 2.{minor}"))
}

pub const WITH_REFTABLE: u32 = 45;
pub const WITH_CONFIGURED_HOOKS: u32 = 54;
