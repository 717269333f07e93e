//! The log that all supervisors of one home share. Only ids, codes and numbers go into it: names and error
//! messages can hold a prompt's words.

use super::{files, platform};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

/// A file of this size takes the place of the one older file that is kept.
const MAX_BYTES: u64 = 512 * 1024;

struct Log {
    path: PathBuf,
    /// Kept open, so that running out of descriptors can still be logged.
    file: File,
    prefix: String,
}

fn older(path: &Path) -> PathBuf {
    path.with_extension("log.1")
}

fn open(path: &Path) -> io::Result<File> {
    platform::private_file().create(true).append(true).open(path)
}

impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        while self.file.metadata()?.len() >= MAX_BYTES {
            // Another supervisor may have moved it aside already.
            if fs::metadata(&self.path).is_ok_and(|current| current.len() >= MAX_BYTES) {
                fs::rename(&self.path, older(&self.path))?;
            }
            self.file = open(&self.path)?;
        }
        self.file.write_all(&[self.prefix.as_bytes(), line].concat()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Sends this process's `tracing` events to `path`, each line marked with the process id.
pub fn start(path: &Path) -> io::Result<()> {
    let log = Log { path: path.to_owned(), file: open(path)?, prefix: format!("[{}] ", std::process::id()) };
    tracing_subscriber::fmt().with_target(false).with_writer(Mutex::new(log)).init();
    Ok(())
}

/// The last `count` lines.
pub fn tail(path: &Path, count: usize) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    for file in [older(path), path.to_owned()] {
        let bytes = files::absent_is_fine(fs::read(file))?.unwrap_or_default();
        lines.extend(String::from_utf8_lossy(&bytes).lines().map(str::to_owned));
    }
    Ok(lines.split_off(lines.len().saturating_sub(count)))
}

#[test]
fn two_writers_keep_the_log_bounded_and_its_end_whole() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("supervisor.log");
    let mut logs = [0, 1].map(|_| Log { path: path.clone(), file: open(&path).unwrap(), prefix: "x".repeat(990) });
    for number in 0..2000 {
        logs[number % 2].write_all(format!("{number:9}\n").as_bytes()).unwrap();
    }
    let size: u64 = fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(size <= 2 * (MAX_BYTES + 1000), "{size}");
    let numbers: Vec<usize> =
        tail(&path, 500).unwrap().iter().map(|line| line[990..].trim().parse().unwrap()).collect();
    assert_eq!(numbers, Vec::from_iter(1500..2000));
}
