//! Deleting many files is slow, so a worktree is renamed at once and deleted later. What was written in it, and is in
//! no commit, is first moved to a folder that stays until the agent expires.

use super::Worktree;
use super::output::CACHE_MARK;
use crate::model::{Agent, KEPT, Millis, Stage, WorkspaceRecord, new_id};
use crate::os::files;
use crate::workspace::disk;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

pub const PREFIX: &str = "trash-";
/// An ignored folder with more new files than this is taken for a build's or an installer's.
const MOST_KEPT_FILES: usize = 1000;

/// Tells the files that no commit holds. It lies beside the renamed worktree, and so outlasts a kill.
#[derive(Serialize, Deserialize)]
pub struct Uncaptured {
    ignored: Vec<OsString>,
    ready_at: Millis,
    check_times: Vec<(Millis, Millis)>,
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
        Some(Uncaptured {
            ignored,
            ready_at,
            check_times: record.check_times.clone(),
            captured_at,
            round: record.round,
            teardown_times: Vec::new(),
        })
    }

    /// Returns whether a file that git does not ignore was written after the capture.
    fn move_out(&self, worktree: &Path, kept: &Path) -> Result<bool> {
        let ignored: HashSet<PathBuf> =
            self.ignored.iter().map(|path| worktree.join(path).components().collect()).collect();
        let is_captured = |entry: &DirEntry| entry.file_name() != ".git" && !ignored.contains(entry.path());
        let mut found: Vec<_> = written(worktree, is_captured, self.captured_at, &[]).collect();
        let has_late_edit = found.iter().any(|file| disk::is_newer(file, self.captured_at, &self.teardown_times));
        for top in &ignored {
            found.extend(written_by_agent(top, self.ready_at, &self.check_times));
        }
        for file in found {
            let target = kept.join(file.strip_prefix(worktree)?);
            files::create_folder(target.parent().unwrap_or(kept))?;
            files::absent_is_fine(fs::rename(&file, target))
                .with_context(|| format!("Cannot keep {}", file.display()))?;
        }
        Ok(has_late_edit)
    }
}

/// The files at or below an ignored path that are worth keeping.
pub fn written_by_agent(top: &Path, ready_at: Millis, check_times: &[(Millis, Millis)]) -> Vec<PathBuf> {
    let is_no_cache = |entry: &DirEntry| !entry.file_type().is_dir() || !entry.path().join(CACHE_MARK).exists();
    let own: Vec<_> = written(top, is_no_cache, ready_at, check_times).take(MOST_KEPT_FILES + 1).collect();
    if own.len() <= MOST_KEPT_FILES { own } else { Vec::new() }
}

fn written(
    top: &Path,
    enters: impl FnMut(&DirEntry) -> bool,
    since: Millis,
    except: &[(Millis, Millis)],
) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(top).follow_root_links(false).into_iter().filter_entry(enters).flatten();
    let is_written = move |entry: &DirEntry| entry.file_type().is_file() && disk::is_newer(entry.path(), since, except);
    entries.filter(is_written).map(DirEntry::into_path)
}

pub fn put(worktree: &Worktree, uncaptured: Option<&Uncaptured>) -> Result<()> {
    let (folder, trash) = (&worktree.path, worktree.owner_folder().join(format!("{PREFIX}{}", new_id())));
    if let Some(uncaptured) = uncaptured {
        files::write(&trash.with_extension("json"), &serde_json::to_vec(uncaptured)?)?;
    }
    fs::rename(folder, trash).with_context(|| format!("Cannot remove {}", folder.display()))
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let all = files::absent_is_fine(fs::read_dir(folder))?.into_iter().flatten().flatten();
    Ok(all.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)).map(|entry| entry.path()).collect())
}

/// The slow end of a removal, which nobody needs to wait for.
pub fn empty(agent: &Agent) -> Result<()> {
    for folder in entries(&agent.folder)?.iter().filter(|entry| entry.is_dir()) {
        let (file, mut kept, mut has_late_edit) = (folder.with_extension("json"), agent.kept_path(), false);
        if let Some(json) = files::absent_is_fine(fs::read(&file))? {
            let uncaptured: Uncaptured =
                serde_json::from_slice(&json).with_context(|| format!("{} is damaged", file.display()))?;
            kept.push(uncaptured.round.to_string());
            has_late_edit = uncaptured.move_out(folder, &kept)?;
            files::absent_is_fine(fs::remove_file(&file))?;
        }
        disk::remove_folder(folder)?;
        let (name, kept) = (&agent.name, kept.display());
        ensure!(
            !has_late_edit,
            "Files were edited in the worktree of {name} just as it was removed. They are in {kept}"
        );
    }
    Ok(())
}

/// For an agent that has expired.
pub fn delete_all(folder: &Path) -> Result<()> {
    for entry in entries(folder)? {
        if entry.is_dir() { disk::remove_folder(&entry)? } else { fs::remove_file(&entry)? }
    }
    disk::remove_folder(&folder.join(KEPT))
}
