//! Finds out what this system confines, by trying it on decoys.

use super::{Policy, system};
use crate::os::{files, platform};
use crate::wording::text;
use anyhow::{Context, Result, ensure};
use std::fs;
use std::process::Stdio;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strength {
    WritesAndSignals,
    /// Linux confines signals from 6.12 on.
    Writes,
}

/// Signal 0 only asks whether one could be sent, here to the process that makes the trial.
const TRIAL: &str = "echo new > inside/file; (echo new > decoy); kill -0 $PPID && echo signalled";

/// The error says why nothing is confined here.
pub fn strength() -> Result<Strength, &'static str> {
    static FOUND: LazyLock<Result<Strength, String>> = LazyLock::new(|| try_it().map_err(|error| error.to_string()));
    FOUND.as_ref().copied().map_err(String::as_str)
}

fn try_it() -> Result<Strength> {
    let folder = platform::socket_places().iter().find_map(|place| files::private_folder_in(place).ok());
    let folder = folder.context("there is no temporary folder to try it in")?;
    let root = dunce::canonicalize(folder.path())?;
    fs::create_dir(root.join("inside"))?;
    fs::write(root.join("decoy"), "old")?;

    let policy = Policy { writable: vec![root.join("inside")], devices: vec!["/dev/null".into()], links: None };
    let mut trial = system::command(&policy, "/bin/sh".as_ref());
    trial.args(["-c", TRIAL]).current_dir(&root).env_clear();
    trial.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let output = system::spawn(&policy, &mut trial)?.wait_with_output()?;

    let complaint = text::one_line(&String::from_utf8_lossy(&output.stderr), 200);
    ensure!(root.join("inside/file").exists(), "a confined command could not write at all ({complaint})");
    ensure!(fs::read(root.join("decoy"))? == b"old", "a confined command could still change a decoy");
    Ok(if output.stdout.is_empty() { Strength::WritesAndSignals } else { Strength::Writes })
}
