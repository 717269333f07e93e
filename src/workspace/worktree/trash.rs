//! Deleting many files is slow, so a worktree is renamed at once and deleted later. What was written in it, and is in
//! no commit, is first moved to a folder that stays until the agent expires.

use super::output::{self, CACHE_MARK};
use super::{Worktree, place};
use crate::change::record::WorkspaceRecord;
use crate::model::{Agent, KEPT, Millis, Stage, new_id};
use crate::os::files;
use crate::workspace::disk;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub const PREFIX: &str = "trash-";
/// More new files than this among installed packages are an installer's, and no edits by hand.
const MOST_EDITED_PACKAGE_FILES: usize = 1000;

/// Tells the files that no commit holds. It lies beside the renamed worktree, and so outlasts a kill.
#[derive(Serialize, Deserialize)]
pub struct Uncaptured {
    ignored: Vec<OsString>,
    ready_at: Millis,
    captured_at: Millis,
    round: u32,
    /// When the teardown began and ended. What was written then is kept too, but is no surprise.
    #[serde(default)]
    pub teardown_times: Vec<(Millis, Millis)>,
}

impl Uncaptured {
    /// `ignored` is what a capture found that began at `captured_at`. None for a worktree that nobody has worked in.
    pub fn of(record: &WorkspaceRecord, ignored: Vec<PathBuf>, captured_at: Millis) -> Option<Uncaptured> {
        let Stage::Ready(ready_at) = record.stage else { return None };
        let ignored = ignored.into_iter().map(Into::into).collect();
        Some(Uncaptured { ignored, ready_at, captured_at, round: record.round, teardown_times: Vec::new() })
    }

    /// Returns whether a file that git does not ignore was written after the capture.
    fn move_out(&self, worktree: &Path, kept: &Path) -> Result<bool> {
        let ignored: HashSet<PathBuf> =
            self.ignored.iter().map(|path| worktree.join(path).components().collect()).collect();
        let is_captured = |entry: &DirEntry| entry.file_name() != ".git" && !ignored.contains(entry.path());
        let mut found: Vec<_> = written(worktree, is_captured, self.captured_at).collect();
        let has_late_edit = found.iter().any(|file| disk::is_newer(file, self.captured_at, &self.teardown_times));
        for top in &ignored {
            found.extend(written_by_agent(top, self.ready_at));
        }
        for file in found {
            let target = kept.join(file.strip_prefix(worktree)?);
            files::create_folder(target.parent().unwrap_or(kept))?;
            files::absent_is_fine(move_file(&file, &target))
                .with_context(|| format!("Cannot keep {}", file.display()))?;
        }
        Ok(has_late_edit)
    }
}

/// The store may be on another disk than the worktree. The original then goes with the trash.
fn move_file(from: &Path, to: &Path) -> io::Result<()> {
    match fs::rename(from, to) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            files::absent_is_fine(fs::remove_file(to))?;
            disk::copy_durably(from, to)
        }
        other => other,
    }
}

/// The files at or below an ignored path that are worth keeping.
fn written_by_agent(top: &Path, ready_at: Millis) -> Vec<PathBuf> {
    let is_no_cache = |entry: &DirEntry| !entry.file_type().is_dir() || !entry.path().join(CACHE_MARK).exists();
    let own = written(top, is_no_cache, ready_at);
    if !output::is_supply(top) {
        return own.collect();
    }
    let edited: Vec<_> = own.take(MOST_EDITED_PACKAGE_FILES + 1).collect();
    if edited.len() <= MOST_EDITED_PACKAGE_FILES { edited } else { Vec::new() }
}

fn written(top: &Path, enters: impl FnMut(&DirEntry) -> bool, since: Millis) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(enters).flatten();
    let is_written = move |entry: &DirEntry| entry.file_type().is_file() && disk::is_newer(entry.path(), since, &[]);
    entries.filter(is_written).map(DirEntry::into_path)
}

pub fn put(worktree: &Worktree, uncaptured: Option<&Uncaptured>) -> Result<()> {
    let folder = &worktree.path;
    let trash = folder.with_file_name(format!("{}{}", prefix_for(folder, &worktree.owner_folder), new_id()));
    if let Some(uncaptured) = uncaptured {
        files::write(&trash.with_extension("json"), &serde_json::to_vec(uncaptured)?)?;
    }
    fs::rename(folder, trash).with_context(|| format!("Cannot remove {}", folder.display()))
}

/// Beside the checkout, the trash of many owners shares a folder, and so is named after each.
fn prefix_for(worktree: &Path, owner_folder: &Path) -> String {
    if worktree.parent() == Some(owner_folder) {
        return PREFIX.into();
    }
    format!("{PREFIX}{}-", owner_folder.file_name().unwrap_or_default().to_string_lossy())
}

fn entries(worktree: &Path, owner_folder: &Path) -> Result<Vec<PathBuf>> {
    let prefix = prefix_for(worktree, owner_folder);
    let all = files::absent_is_fine(fs::read_dir(worktree.parent().unwrap_or(owner_folder)))?;
    let own =
        all.into_iter().flatten().flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(&prefix));
    Ok(own.map(|entry| entry.path()).collect())
}

/// The slow end of a removal, which nobody needs to wait for.
pub fn empty(agent: &Agent) -> Result<()> {
    let worktree = agent.worktree_path();
    for folder in entries(&worktree, &agent.folder)?.iter().filter(|entry| entry.is_dir()) {
        let (file, mut kept, mut has_late_edit) = (folder.with_extension("json"), agent.kept_path(), false);
        if let Some(json) = files::absent_is_fine(fs::read(&file))? {
            let uncaptured: Uncaptured =
                serde_json::from_slice(&json).with_context(|| format!("{} is damaged", file.display()))?;
            kept.push(uncaptured.round.to_string());
            has_late_edit = uncaptured.move_out(folder, &kept)?;
            files::absent_is_fine(fs::remove_file(&file))?;
        }
        disk::remove_folder(folder)?;
        place::tidy(&worktree)?;
        let (name, kept) = (&agent.name, kept.display());
        ensure!(
            !has_late_edit,
            "Files were edited in the worktree of {name} just as it was removed. They are in {kept}"
        );
    }
    Ok(())
}

/// For an agent that has expired.
pub fn delete_all(worktree: &Worktree) -> Result<()> {
    for entry in entries(&worktree.path, &worktree.owner_folder)? {
        if entry.is_dir() { disk::remove_folder(&entry)? } else { fs::remove_file(&entry)? }
    }
    place::tidy(&worktree.path)?;
    disk::remove_folder(&worktree.owner_folder.join(KEPT))
}
