//! The output of an agent's latest set-ups and checks: a file for each, in `logs/` in its folder, named by its time.
//! A log only grows, so it can be followed. Beside it lies a file that says how its command stands: `.running`, which
//! its writer keeps locked, or `.failed`.

use crate::os::{files, platform};
use crate::wording::text;
use anstream::adapter::StripBytes;
use anyhow::{Context, Result};
use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Instant, UNIX_EPOCH};

pub const FOLDER: &str = "logs";
const KEPT_LOGS: usize = 10;
/// Of longer output, the middle is left out.
const START_BYTES: usize = 4 << 20;
const END_BYTES: usize = 1 << 20;
const RUNNING: &str = "running";
const FAILED: &str = "failed";

/// One command's output, as it is being written. A log that cannot be stored does not keep its command from running.
#[derive(Default)]
pub struct Recording {
    stored: Option<Stored>,
    colours: StripBytes,
    start: Vec<u8>,
    end: VecDeque<u8>,
    left_out_bytes: usize,
}

struct Stored {
    file: File,
    _lock: File,
    /// The same file, once for each agent.
    paths: Vec<PathBuf>,
    began: Instant,
}

impl Recording {
    /// `agent_folders` are those of all the agents whose changes the command runs on.
    pub fn begin(agent_folders: &[PathBuf], title: &str) -> Recording {
        let stored = Stored::create(agent_folders, title).unwrap_or_else(|error| {
            tracing::warn!(error = format!("{error:#}"), "a command's output is not stored");
            None
        });
        Recording { stored, ..Recording::default() }
    }

    pub fn add(&mut self, output: &[u8]) {
        let plain = self.without_colours(output);
        let (for_start, for_end) = plain.split_at(plain.len().min(START_BYTES - self.start.len()));
        self.store(for_start);
        self.start.extend(for_start);
        self.end.extend(for_end);
        let excess = self.end.len().saturating_sub(END_BYTES);
        self.end.drain(..excess);
        self.left_out_bytes += excess;
    }

    fn without_colours(&mut self, output: &[u8]) -> Vec<u8> {
        let mut plain = Vec::new();
        for (at, line) in output.split(|byte| *byte == b'\n').enumerate() {
            if at > 0 {
                // An escape sequence that is never closed would otherwise hide all that follows.
                self.colours = StripBytes::new();
                plain.push(b'\n');
            }
            plain.extend(self.colours.strip_next(line).flatten());
        }
        plain
    }

    fn store(&mut self, bytes: &[u8]) {
        if let Some(Err(error)) = self.stored.as_mut().map(|stored| stored.file.write_all(bytes)) {
            tracing::warn!(%error, "the rest of a command's output is not stored");
            self.stored = None;
        }
    }

    /// Returns the output. `exit_code` is absent if the command was ended, or never started.
    pub fn finish(mut self, exit_code: Option<i32>) -> String {
        let mut rest = Vec::new();
        if self.left_out_bytes > 0 {
            rest.extend(format!("\n[{} bytes are left out here]\n", self.left_out_bytes).bytes());
        }
        rest.extend(&self.end);
        self.store(&rest);
        self.start.extend(rest);
        let is_mid_line = self.start.last().is_some_and(|last| *last != b'\n');
        if let Some(Err(error)) = self.stored.map(|stored| stored.close(exit_code, is_mid_line)) {
            tracing::warn!(%error, "how a command ended is not stored");
        }
        text::plain(String::from_utf8_lossy(&self.start).trim())
    }
}

impl Stored {
    fn create(agent_folders: &[PathBuf], title: &str) -> Result<Option<Stored>> {
        let name = format!("{:020}.log", UNIX_EPOCH.elapsed()?.as_nanos());
        // The agent with which `init` proves its commands has no folder.
        let folders = agent_folders.iter().filter(|folder| folder.is_dir());
        let paths: Vec<_> = folders.map(|folder| folder.join(FOLDER).join(&name)).collect();
        let Some((first, others)) = paths.split_first() else { return Ok(None) };
        for folder in paths.iter().filter_map(|path| path.parent()) {
            files::create_folder(folder)?;
            make_room(folder)?;
        }
        let create = |path: &Path| platform::private_file().write(true).create_new(true).open(path);
        let lock = create(&first.with_extension(RUNNING))?;
        lock.lock()?;
        let mut file = create(first)?;
        writeln!(file, "[{}]", text::one_line(title, 1000))?;
        for other in others {
            fs::hard_link(first.with_extension(RUNNING), other.with_extension(RUNNING))?;
            fs::hard_link(first, other)?;
        }
        Ok(Some(Stored { file, _lock: lock, paths, began: Instant::now() }))
    }

    fn close(mut self, exit_code: Option<i32>, is_mid_line: bool) -> std::io::Result<()> {
        let how = exit_code.map_or("stopped".into(), |code| format!("exit code {code}"));
        let line_break = if is_mid_line { "\n" } else { "" };
        writeln!(self.file, "{line_break}[{how}, after {:.1} s]", self.began.elapsed().as_secs_f64())?;
        self.paths.iter().try_for_each(|path| match exit_code {
            Some(0) => fs::remove_file(path.with_extension(RUNNING)),
            _ => fs::rename(path.with_extension(RUNNING), path.with_extension(FAILED)),
        })
    }
}

fn make_room(folder: &Path) -> Result<()> {
    for old in logs_in(folder)?.iter().rev().skip(KEPT_LOGS - 1).filter(|log| !log.is_running()) {
        for path in [old.path.with_extension(RUNNING), old.path.with_extension(FAILED), old.path.clone()] {
            files::absent_is_fine(fs::remove_file(path))?;
        }
    }
    Ok(())
}

/// Logs are ordered by their age, oldest first.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Log {
    pub path: PathBuf,
}

impl Log {
    /// False also if its writer was killed.
    pub fn is_running(&self) -> bool {
        let is_locked =
            |file: File| file.try_lock_shared().and_then(|()| file.unlock().map_err(fs::TryLockError::Error));
        File::open(self.path.with_extension(RUNNING)).is_ok_and(|file| is_locked(file).is_err())
    }

    pub fn has_failed(&self) -> bool {
        self.path.with_extension(FAILED).exists()
    }
}

/// Oldest first.
pub fn of_agent(agent_folder: &Path) -> Result<Vec<Log>> {
    logs_in(&agent_folder.join(FOLDER))
}

fn logs_in(folder: &Path) -> Result<Vec<Log>> {
    let entries =
        files::absent_is_fine(folder.read_dir()).with_context(|| format!("Cannot read {}", folder.display()))?;
    let mut logs = Vec::new();
    for entry in entries.into_iter().flatten() {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "log") {
            logs.push(Log { path });
        }
    }
    logs.sort();
    Ok(logs)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(folder: &Path, chunks: &[&[u8]], exit_code: i32) -> String {
        let mut recording = Recording::begin(&[folder.to_owned()], "check: test");
        chunks.iter().for_each(|chunk| recording.add(chunk));
        recording.finish(Some(exit_code))
    }

    #[test]
    fn every_agent_of_a_check_sees_it_run_and_fail() {
        let agents = [tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap()];
        let mut recording = Recording::begin(&agents.each_ref().map(|one| one.path().to_owned()), "check: test");
        recording.add(b"so far");
        let log = of_agent(agents[1].path()).unwrap().remove(0);
        assert!(log.is_running() && !log.has_failed());
        assert_eq!(fs::read_to_string(&log.path).unwrap(), "[check: test]\nso far");
        recording.finish(Some(3));
        assert!(!log.is_running() && log.has_failed());
        assert!(fs::read_to_string(&log.path).unwrap().contains("so far\n[exit code 3, after "));
    }

    #[test]
    fn a_log_whose_writer_has_gone_is_not_running() {
        let agent = tempfile::tempdir().unwrap();
        drop(Recording::begin(&[agent.path().to_owned()], "check: test"));
        // A process that another test starts at this moment shares the lock until it runs its program.
        File::open(of_agent(agent.path()).unwrap()[0].path.with_extension(RUNNING)).unwrap().lock_shared().unwrap();
        assert!(!of_agent(agent.path()).unwrap()[0].is_running());
    }

    #[test]
    fn colours_go_also_when_they_come_in_pieces_and_an_open_sequence_hides_only_its_line() {
        let agent = tempfile::tempdir().unwrap();
        let chunks: [&[u8]; 3] = [b"\x1b[3", b"1mr\xc3", b"\xa9d\x1b[0m\n\x1b]0;title\nnext"];
        assert_eq!(record(agent.path(), &chunks, 1), "réd\n\nnext");
    }

    #[test]
    fn long_output_loses_its_middle_and_old_logs_go() {
        let agent = tempfile::tempdir().unwrap();
        let filler = vec![b'x'; START_BYTES + END_BYTES];
        let output = record(agent.path(), &[b"first", &filler, b"last"], 1);
        assert!(output.starts_with("first") && output.ends_with("last") && output.contains("[9 bytes are left out"));
        assert!(fs::read_to_string(&of_agent(agent.path()).unwrap()[0].path).unwrap().contains(&output));
        for _ in 0..KEPT_LOGS {
            record(agent.path(), &[b"fine"], 0);
        }
        assert_eq!(agent.path().join(FOLDER).read_dir().unwrap().count(), KEPT_LOGS);
    }
}
